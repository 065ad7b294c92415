"""What the nodes publish, given a working camera."""

import signal

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, Image

from support import media
from support.bags import write_bag
from support.ros import SCALE, Camera
from surg_assist import msg
from surg_assist.frames.decode import stamp_of
from surg_assist.results.types import Assistance, Event, Reason, State


def check_tips(messages):
    found = [
        media.misses([(tip.x, tip.y) for tip in message.tips], Camera.picture_of(message), SCALE)
        for message in messages
    ]
    assert (np.array(found) < media.MATCH).mean() > 0.8
    for message in messages:
        assert (message.header.frame_id, message.image_width) == ("scope", SCALE * media.SIZE[0])
        assert message.status.model.startswith("tips@")
        for tip in message.tips:
            assert tip.id > 0 and 0 < tip.saliency <= 1 and 0 < tip.uncertainty < 0.5
            assert np.linalg.det(np.reshape(tip.covariance, (2, 2))) > 0
            assert not tip.has_ray


def check_anticipation(messages):
    elapsed = (stamp_of(messages[-1]) - stamp_of(messages[0])) / 1e9
    assert messages[-1].history - messages[0].history == pytest.approx(elapsed, abs=1e-3)
    assert len({int(message.history) for message in messages}) == len(messages)
    for message in messages:
        assert (message.header.frame_id, message.horizon) == ("scope", 180)
        assert list(message.lead_times) == [10, 30, 60, 120]
        assert len(message.tool_names) == len(message.tool_presence) == 7
        assert [one.instrument for one in message.instruments] == media.INSTRUMENTS
        for one in message.instruments:
            assert 0 <= one.time_to_use <= 180
            assert one.time_epistemic_std > 0 and one.time_aleatoric_std > 0
            assert one.class_epistemic_variance > 0 and one.class_aleatoric_variance > 0
            assert one.p_present + one.p_anticipating + one.p_background == pytest.approx(1, 1e-5)
            assert len(one.p_within) == 4


@pytest.mark.parametrize("reliable", [True, False], ids=["reliable", "best effort"])
@pytest.mark.parametrize("camera_first", [True, False], ids=["before", "after"])
def test_any_camera_started_at_any_time(rig, reliable, camera_first):
    if camera_first:
        rig.camera(reliable=reliable)
    nodes = rig.start("tip_node"), rig.start("anticipation_node")
    if not camera_first:
        for received in (rig.tips, rig.anticipation):
            (silent, *_) = rig.collect(received, State.NO_INPUT)
            assert silent.status.detail == f"nothing publishes on {rig.namespace}/image"
        rig.camera(reliable=reliable)
    check_tips(rig.collect(rig.tips, State.OK, 15))
    check_anticipation(rig.collect(rig.anticipation, State.OK, 3))
    for node, number in zip(nodes, (signal.SIGINT, signal.SIGTERM), strict=True):
        assert ("(reliable)" if reliable else "(best_effort)") in rig.log(node)
        rig.stop(node, number if reliable else signal.SIGINT + signal.SIGTERM - number)


def test_a_remapped_camera_with_calibration_and_the_pictures(rig):
    rig.camera("scope/raw")
    rig.start("tip_node", "image:=scope/raw")
    info = CameraInfo(
        width=768, height=432, k=[500.0, 0.0, 384.0, 0.0, 500.0, 216.0, 0.0, 0.0, 1.0]
    )
    publisher = rig.node.create_publisher(CameraInfo, "scope/camera_info", 1)
    rig.node.create_timer(0.1, lambda: publisher.publish(info))
    names = ["overlay", "saliency", "uncertainty", "flow_weight"]
    overlays, *maps = (rig.listen(Image, f"tip_{name}") for name in names)
    tip = rig.until(lambda: [tip for message in rig.tips for tip in message.tips if tip.has_ray])[0]
    assert 384 + 500 * tip.ray.x / tip.ray.z == pytest.approx(tip.x, abs=0.01)
    rig.until(lambda: overlays and all(maps))
    assert (overlays[0].encoding, overlays[0].step, len(overlays[0].data)) == (
        "bgr8",
        2304,
        2304 * 432,
    )
    for image, *_ in maps:
        assert (image.encoding, image.width, image.height, image.step) == ("32FC1", 256, 144, 1024)
    saliency = np.frombuffer(maps[0][0].data, "<f4").reshape(144, 256)
    peak = np.unravel_index(saliency.argmax(), saliency.shape)[::-1]
    assert media.misses([peak], Camera.picture_of(maps[0][0]), 256 / 384).min() < media.MATCH
    entry = rig.until(
        lambda: [a.status[0] for a in rig.diagnostics if a.status[0].message == "OK"]
    )[0]
    assert entry.name == f"{rig.namespace}/tip_node"
    assert {pair.key: pair.value for pair in entry.values}["topic"] == f"{rig.namespace}/scope/raw"


@pytest.mark.parametrize("compressed", [False, True], ids=["video", "bag"])
def test_the_player_plays_a_file_and_ends(rig, clip, compressed, tmp_path):
    clip = write_bag(tmp_path / "bag", media.pictures(60), jpeg=True) if compressed else clip
    rig.start("tip_node", compressed=compressed)
    rig.collect(rig.tips, State.NO_INPUT)
    player = rig.start("player_node", input=clip, compressed=compressed, wait_for_subscribers=1)
    messages = rig.collect(rig.tips, State.OK, 3)
    assert all(len(message.tips) >= 2 and message.image_width == 384 for message in messages)
    assert {(stamp_of(one) - stamp_of(messages[0])) % 40_000_000 for one in messages} == {0}
    assert rig.exit_status(player) == 0


def test_the_example_planner(rig):
    rig.start("anticipation_node")
    planner = rig.spawn(
        media.ROOT / "examples/planner.py", "--ros-args", "-r", f"__ns:={rig.namespace}"
    )
    rig.until(lambda: "hold: nothing publishes" in rig.log(planner))
    camera = rig.camera()
    rig.until(lambda: "likely within 180 s" in rig.log(planner))
    assert rig.log(planner).split("next: ")[1].split(",")[0] in media.INSTRUMENTS
    camera.unplug()
    rig.until(lambda: rig.log(planner).splitlines()[-1].startswith("hold"))
    rig.stop(planner)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (State, msg.StreamStatus),
        (Assistance, msg.InstrumentAnticipation),
        (Event, msg.AssistanceTrigger),
        (Reason, msg.AssistanceTrigger),
    ],
)
def test_enumerations_match_the_messages(values, message):
    assert all(getattr(message, value.name) == value for value in values)
