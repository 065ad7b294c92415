import numpy as np
import pytest

from support import media
from surg_assist.frames.frame import Frame
from surg_assist.frames.stream import Step, StreamClock, ViewMonitor
from surg_assist.results.types import State


@pytest.mark.parametrize(
    ("seconds", "step"),
    [
        (100.04, Step.FORWARD),
        (700, Step.FORWARD),
        (701, Step.JUMP),
        (100, Step.STALE),
        (99.5, Step.STALE),
        (98.9, Step.JUMP),
    ],
)
def test_what_follows_a_stamp_of_100_s(seconds, step):
    clock = StreamClock(max_pause=600)
    assert clock.step(100 * 10**9) is Step.FORWARD
    assert clock.step(round(seconds * 1e9)) is step


@pytest.mark.parametrize(("level", "detail"), [(3, "dark"), (128, "blank"), (255, "blank")])
def test_no_view(level, detail):
    status = ViewMonitor(5).check(Frame(np.full((64, 64, 3), level, np.uint8), 0))
    assert status.state == State.NO_VIEW
    assert detail in status.detail


def test_a_stuck_picture_is_frozen_until_it_changes():
    monitor = ViewMonitor(frozen_after=5)
    frames = [media.frame(0, 0), media.frame(0, 5), media.frame(0, 5.1), media.frame(1, 5.2)]
    states = [monitor.check(frame).state for frame in frames]
    assert states == [State.OK, State.OK, State.FROZEN, State.OK]
