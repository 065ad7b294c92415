import cv2
import numpy as np
import pytest

from support import media
from surg_assist.frames.frame import Frame
from surg_assist.frames.stream import StreamClock, ViewMonitor
from surg_assist.results.types import State


@pytest.mark.parametrize(
    ("seconds", "admitted", "epochs"),
    [(100.04, 1, 0), (700, 1, 0), (701, 1, 1), (100, 0, 0), (99.5, 0, 0), (98.9, 1, 1)],
)
def test_what_follows_a_stamp_of_100_s(seconds, admitted, epochs):
    clock, resets = StreamClock(max_pause=600), []
    assert clock.admit(100 * 10**9, lambda: resets.append(1))
    assert clock.admit(round(seconds * 1e9), lambda: resets.append(1)) == admitted
    assert len(resets) == epochs


def test_a_caption_on_black_and_a_covered_scope_are_no_view():
    black = np.zeros((216, 384, 3), np.uint8)
    caption = cv2.rectangle(black.copy(), (300, 4), (380, 18), (200, 200, 200), -1)
    covered = cv2.circle(black.copy(), (192, 108), 150, (60, 60, 180), -1)
    details = [ViewMonitor(5).check(Frame(image, 0)).detail for image in (caption, covered)]
    assert details == ["the picture is dark", "the picture is blank"]


def test_one_changing_pixel_is_not_frozen():
    monitor, picture = ViewMonitor(frozen_after=5), media.rendering(0).image
    changed = picture.copy()
    changed[101, 77, 1] ^= 1
    assert monitor.check(Frame(picture, 0)).ok and monitor.check(Frame(changed, 9 * 10**9)).ok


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
