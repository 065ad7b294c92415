"""What the nodes do when the camera fails, and when they are told to reset or stop."""

import os
import sys
from array import array

import pytest
from builtin_interfaces.msg import Time
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from support import media
from surg_assist.frames.decode import stamp_of
from surg_assist.msg import InstrumentTipArray
from surg_assist.results.types import Event, Reason, State

EAGER = {"trigger_open": 0.01, "trigger_close": 0.0, "trigger_lead_time": 420}


def test_each_fault_of_a_camera_is_named_and_survived(rig):
    rig.start("tip_node", frozen_after=0.5, use_sim_time=True)  # With a /clock that never ticks.
    camera = rig.camera()
    rig.collect(rig.tips, State.OK)
    stuck = bytes(range(256)) * (768 * 432 * 3 // 256)
    faults = [
        (lambda m: setattr(m, "encoding", "32FC1"), State.BAD_INPUT, "32FC1"),
        (lambda m: setattr(m, "width", 60_000), State.BAD_INPUT, "too large"),
        (lambda m: setattr(m, "data", m.data[:99]), State.BAD_INPUT, "cut short"),
        (lambda m: setattr(m, "data", array("B", bytes(len(m.data)))), State.NO_VIEW, "dark"),
        (lambda m: setattr(m, "data", array("B", stuck)), State.FROZEN, "stopped changing"),
    ]
    for camera.tamper, state, detail in faults:
        (*_, message) = rig.collect(rig.tips, state, 2)
        assert detail in message.status.detail
        assert not message.tips
        camera.tamper = lambda message: None
        assert rig.collect(rig.tips, State.OK)[0].status.epoch == 0
    camera.unplug()
    rig.collect(rig.tips, State.NO_INPUT, 2)
    rig.camera(reliable=False)
    assert rig.collect(rig.tips, State.OK)[0].status.epoch == 1  # Its clock starts again.


def test_an_error_in_the_model_is_a_fault_and_not_the_end(rig):
    script = (
        "from surg_assist.tips import pipeline; from surg_assist.nodes.process import main;"
        "pipeline.find_peaks = lambda *_: 1 / 0; main('tip_node')"
    )
    node = rig.spawn(sys.executable, "-c", script, "--ros-args", "-r", f"__ns:={rig.namespace}")
    rig.camera()
    assert "ZeroDivisionError" in rig.collect(rig.tips, State.FAULT, 2)[-1].status.detail
    assert node.poll() is None


def test_zero_early_and_stuck_stamps(rig):
    rig.start("tip_node")
    camera = rig.camera()
    camera.tamper = lambda message: setattr(message.header, "stamp", Time())
    (message, *_) = rig.collect(rig.tips, State.OK, 3)
    assert message.status.stamp_substituted
    assert message.header.stamp.sec == pytest.approx(message.status.published.sec, abs=30)
    camera.tamper = lambda message: None
    real = rig.until(lambda: not rig.tips[-1].status.stamp_substituted and rig.tips[-1])
    camera.tamper = lambda message: setattr(message.header, "stamp", Time())
    filled = rig.until(lambda: rig.tips[-1].status.stamp_substituted and rig.tips[-1])
    assert filled.status.epoch == real.status.epoch  # It went on from the camera's clock.
    early = Time(sec=filled.header.stamp.sec, nanosec=0)
    camera.tamper = lambda message: setattr(message.header, "stamp", early)
    assert rig.collect(rig.tips, State.BAD_INPUT)[0].status.epoch == real.status.epoch
    camera.tamper = lambda message: setattr(message.header, "stamp", Time(sec=5))
    assert "same stamp" in rig.collect(rig.tips, State.BAD_INPUT)[0].status.detail


def test_open_triggers_are_closed_at_a_loss_a_reset_and_a_shutdown(rig):
    node = rig.start("anticipation_node", **EAGER)
    rig.collect(rig.anticipation, State.NO_INPUT)
    rig.until(lambda: rig.node.count_publishers(f"{rig.namespace}/assistance_trigger"))
    camera = rig.camera()

    def closed_by(action, reason):
        (*_, message) = rig.collect(rig.anticipation, State.OK, 2)
        opened = {one.trigger_id for one in message.instruments} - {0}
        assert opened
        action()
        ends = (Event.CANCEL, Event.RELEASED)
        rig.until(
            lambda: (
                opened
                <= {t.trigger_id for t in rig.triggers if t.event in ends and t.reason == reason}
            )
        )
        return message

    closed_by(camera.timer.cancel, Reason.INPUT_LOST)
    camera.timer.reset()
    said = rig.until(lambda: rig.diagnosed("anticipation_node", "no frames on"))
    assert f"{rig.namespace}/image from rig" in said.message
    kept = closed_by(lambda: rig.call(Trigger, "anticipation_node/reset"), Reason.RESET)
    assert (kept.status.epoch, kept.history > 2) == (0, True)
    name = [Parameter("operation_id", value="second").to_parameter_msg()]
    service = "anticipation_node/set_parameters"
    closed_by(lambda: rig.call(SetParameters, service, parameters=name), Reason.RESET)
    last = closed_by(lambda: rig.stop(node), Reason.RESET)
    assert (last.status.epoch, last.operation_id) == (2, "second")
    rig.until(lambda: rig.anticipation[-1].status.state == State.INACTIVE)


def test_the_lifecycle_and_the_parameters_descriptions(rig):
    node = rig.start("tip_node", autostart=False)
    rig.camera()
    rig.collect(rig.tips, State.INACTIVE, 2)

    def change(transition):
        return rig.call(ChangeState, "tip_node/change_state", transition=Transition(id=transition))

    assert change(Transition.TRANSITION_CONFIGURE).success
    assert change(Transition.TRANSITION_ACTIVATE).success
    rig.collect(rig.tips, State.OK)
    (described,) = rig.call(
        DescribeParameters, "tip_node/describe_parameters", names=["max_tips"]
    ).descriptors
    assert (described.integer_range[0].to_value, described.read_only) == (16, True)
    assert described.description
    assert change(Transition.TRANSITION_DEACTIVATE).success
    rig.collect(rig.tips, State.INACTIVE)
    rig.stop(node)


@pytest.mark.parametrize(
    ("name", "parameters", "cause"),
    [
        ("tip_node", {"tip_model": "/nowhere"}, "bundle /nowhere: no such folder"),
        ("tip_node", {"max_tips": 0}, "max_tips: Input should be greater than or equal to 1"),
        ("anticipation_node", {"horizon": "soon"}, "horizon: Input should be a valid number"),
        ("anticipation_node", {"triggers.spoon.open": 0.5}, "triggers.spoon: the model's"),
        ("anticipation_node", {"state_file": "/dev/null/state"}, "can't write state_file"),
        ("player_node", {"use_sim_time": "maybe"}, "use_sim_time"),
        ("player_node", {"input": "/nowhere.mp4"}, "/nowhere.mp4: no such file"),
    ],
)
def test_a_bad_configuration_gives_one_line(rig, name, parameters, cause):
    node = rig.start(name, **parameters)
    assert rig.exit_status(node) == 2
    (line,) = (line for line in rig.log(node).splitlines() if not line.startswith("[INFO]"))
    assert cause in line


@pytest.fixture
def nodes_over_udp(rig, tmp_path, monkeypatch):
    """With shared memory, a killed node's successor may get no frames: see troubleshooting.md."""
    profile = (media.ROOT / "config/fastdds_loopback.xml").read_text()
    before, _, after = profile.rpartition("<transport_id>shared_memory</transport_id>")
    (tmp_path / "udp.xml").write_text(before + after)
    for name in {"FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"} & {*os.environ}:
        monkeypatch.setenv(name, str(tmp_path / "udp.xml"))


@pytest.mark.usefixtures("nodes_over_udp")
def test_a_killed_node_resumes_its_operation_and_closes_its_triggers(rig, tmp_path):
    parameters = {"state_file": tmp_path / "state", "triggers.scissors.open": 0.01, **EAGER}
    node = rig.start("anticipation_node", operation_id="one", **parameters)
    rig.camera()
    before = rig.collect(rig.anticipation, State.OK, 3)[-1]
    node.kill()
    node.wait()
    node = rig.start("anticipation_node", operation_id="one", **parameters)

    def successor(old):
        new = (m for m in rig.anticipation if m.status.instance_id not in old)
        return next((m for m in new if m.status.state == State.OK), None)

    after = rig.until(lambda: successor([before.status.instance_id]))
    elapsed = (stamp_of(after) - stamp_of(before)) / 1e9
    assert after.history == pytest.approx(before.history + elapsed, abs=1e-3)
    opened = {one.trigger_id for one in before.instruments} - {0}
    assert min(one.trigger_id for one in after.instruments if one.trigger_id) > max(opened)
    rig.until(
        lambda: opened <= {t.trigger_id for t in rig.triggers if t.reason == Reason.INPUT_LOST}
    )
    rig.stop(node)
    rig.start("anticipation_node", operation_id="two", **parameters)
    other = rig.until(lambda: successor([m.status.instance_id for m in (before, after)]))
    assert other.history < before.history


def test_trouble_in_the_graph_is_logged_and_diagnosed_with_its_remedy(rig):
    node = rig.start("tip_node")
    camera = rig.camera()
    rig.collect(rig.tips, State.OK)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    rig.node.create_subscription(InstrumentTipArray, "instrument_tips", lambda _: None, latched)
    rig.node.create_publisher(InstrumentTipArray, "instrument_tips", 1)
    # Twenty frames at once, of which the node may take only the newest.
    camera.tamper = lambda message: [camera.publisher.publish(Image()) for _ in range(20)]
    for words in ("second publisher", "subscribe as volatile", "most frames on"):
        entry = rig.until(lambda words=words: rig.diagnosed("tip_node", words))
        assert words in rig.log(node)
    facts = {pair.key: pair.value for pair in entry.values}
    assert (facts["publishers"], facts["reliability"]) == (f"{rig.namespace}/rig", "reliable")
    assert facts["device"] in ("cpu", "cuda")
