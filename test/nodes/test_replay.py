"""Replay through DDS, beside `run`."""

from array import array

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from rosbags.rosbag2 import Reader
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from support import encodings, media
from support.bags import write_bag
from support.commands import works
from surg_assist import msg
from surg_assist.frames.decode import stamp_of
from surg_assist.frames.sources import open_source
from surg_assist.nodes.images import image_message
from surg_assist.results.types import State

STAMPS = [10**11 + index * 200_000_000 for index in range(11)]


def header_at(stamp_ns):
    return Header(stamp=Time(nanoseconds=stamp_ns).to_msg(), frame_id="scope")


def answer(rig, received, stamp_ns, first):
    def found():
        fresh = (one for one in received[first:] if one.status.state == State.OK)
        return next((one for one in fresh if stamp_of(one) == stamp_ns), None)

    return rig.until(found)


@pytest.fixture
def recorded(tmp_path):
    """What `run` wrote for a bag, as rclpy's own types."""
    bag = write_bag(tmp_path / "bag", media.pictures(55)[::5], STAMPS)
    works("surg-assist", "run", bag, "--out", tmp_path, "--params", eager(tmp_path))
    messages = {}
    with Reader(tmp_path / "results") as reader:
        for connection, _, data in reader.messages():
            kind = getattr(msg, connection.msgtype.removeprefix("surg_assist/msg/"))
            messages.setdefault(connection.topic, []).append(deserialize_message(bytes(data), kind))
    return bag, messages


def eager(folder):
    (folder / "params.yaml").write_text(
        "/**: {ros__parameters: {trigger_open: 0.01, trigger_lead_time: 420}}"
    )
    return folder / "params.yaml"


def test_the_nodes_agree_with_run_on_a_looping_bag_under_sim_time(rig, recorded):
    bag, offline = recorded
    assert [len(offline[f"/instrument_{name}"]) for name in ("tips", "anticipation")] == [11, 3]
    assert {one.event for one in offline["/assistance_trigger"]} >= {1, 4}
    assert offline["/instrument_tips"][0].tips[0].has_ray
    camera = rig.node.create_publisher(Image, "image", 2)
    clock = rig.node.create_publisher(Clock, "/clock", 2)
    for name in ("tip_node", "anticipation_node"):
        rig.start(name, use_sim_time=True, input_timeout=60)
    rig.until(lambda: camera.get_subscription_count() == 2)
    for received in (rig.tips, rig.anticipation):
        rig.collect(received, State.WARMING_UP)
    seconds = {stamp_of(one): one for one in offline["/instrument_anticipation"]}
    for epoch in range(2):
        for frame, expected in zip(open_source(bag), offline["/instrument_tips"], strict=True):
            marks, header = (len(rig.tips), len(rig.anticipation)), header_at(frame.stamp_ns)
            clock.publish(Clock(clock=header.stamp))
            camera.publish(image_message(frame.image, header))
            live = answer(rig, rig.tips, frame.stamp_ns, marks[0])
            assert (live.status.epoch, live.header) == (epoch, expected.header)
            assert live.status.model == expected.status.model
            for ours, theirs in zip(live.tips, expected.tips, strict=True):
                assert (ours.id, ours.x, ours.y) == pytest.approx((theirs.id, theirs.x, theirs.y))
            if frame.stamp_ns in seconds:
                live = answer(rig, rig.anticipation, frame.stamp_ns, marks[1])
                pairs = zip(live.instruments, seconds[frame.stamp_ns].instruments, strict=True)
                assert all(a.time_to_use == pytest.approx(b.time_to_use) for a, b in pairs)
                assert 100 <= live.status.published.sec <= 102 or not epoch


def test_every_raw_encoding_and_a_change_of_size_over_dds(rig):
    camera = rig.node.create_publisher(Image, "image", 2)
    rig.start("tip_node", input_timeout=60, frozen_after=1000)
    rig.until(camera.get_subscription_count)
    rig.collect(rig.tips, State.WARMING_UP)
    picture = media.rendering(0).image
    kinds = [*encodings.exact(picture), *encodings.lossy(picture.repeat(2, 0).repeat(2, 1))]
    for second, fields in enumerate(one for one in kinds if "encoding" in one):
        stamp_ns, data = (second + 1) * 3 * 10**9, array("B", fields["data"])
        camera.publish(Image(header=header_at(stamp_ns), **fields | {"data": data}))
        result = answer(rig, rig.tips, stamp_ns, 0)
        points, scale = [(tip.x, tip.y) for tip in result.tips], fields["width"] / media.SIZE[0]
        assert result.image_width == fields["width"]
        assert np.all(media.misses(points, 0, scale) < media.MATCH)


def test_under_overload_the_newest_frame_is_answered_and_the_queue_is_dropped(rig):
    camera = rig.node.create_publisher(Image, "image", 100)
    rig.start("tip_node", input_timeout=60)
    rig.until(camera.get_subscription_count)
    rig.collect(rig.tips, State.WARMING_UP)
    stamps = [10**9 + index * 10**9 // 60 for index in range(100)]
    messages = [
        image_message(media.rendering(i % 9).image, header_at(s)) for i, s in enumerate(stamps)
    ]
    for message in messages:
        camera.publish(message)
    answer(rig, rig.tips, stamps[-1], 0)
    assert sum(one.status.state == State.OK for one in rig.tips) < len(stamps)
