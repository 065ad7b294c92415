import os
import re
import signal

import pytest

from surg_assist.results.types import State

pytest.importorskip("launch_ros", reason="launch_ros comes only with a full ROS 2")

LAUNCH = ("ros2", "launch", "surg_assist", "assist.launch.py")


def test_launch_plays_and_ctrl_c_ends_it_cleanly(rig, tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text("/**:\n  ros__parameters:\n    horizon: 60.0\n    operation_id: seven\n")
    arguments = ["input:=simulator", "image_topic:=scope/raw", "compressed:=true", "horizon:=120"]
    launch = rig.spawn(*LAUNCH, *arguments, f"namespace:={rig.namespace}", f"params_file:={params}")
    assert rig.collect(rig.tips, State.OK, 3)[-1].tips
    (message, *_) = rig.collect(rig.anticipation, State.OK)
    assert (message.horizon, message.operation_id, len(message.instruments)) == (120, "seven", 5)
    rig.stop(launch)
    assert rig.log(launch).count("process has finished cleanly") == 3


@pytest.mark.parametrize("argument", ["tip_model", "params_file", "input"])
def test_launch_fails_on_a_missing_file(rig, argument):
    launch = rig.spawn(*LAUNCH, f"{argument}:=/nowhere", f"namespace:={rig.namespace}")
    assert rig.exit_status(launch) != 0
    assert "/nowhere: no such" in rig.log(launch)
    assert "Traceback" not in rig.log(launch)


def test_launch_starts_a_killed_node_again(rig, tmp_path):
    launch = rig.spawn(*LAUNCH, f"namespace:={rig.namespace}", f"state_file:={tmp_path}/state")
    rig.camera()
    before = rig.collect(rig.anticipation, State.OK, 3)[-1]
    (pid,) = re.findall(
        r"anticipation_node-\d+\]: process started with pid \[(\d+)", rig.log(launch)
    )
    os.kill(int(pid), signal.SIGKILL)
    rig.until(lambda: rig.anticipation[-1].status.instance_id != before.status.instance_id)
    assert rig.collect(rig.anticipation, State.OK)[0].history > before.history
    rig.stop(launch)
