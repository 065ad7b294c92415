import numpy as np
import pytest

from surg_assist.tips.tracker import Detection, Tracker

SIZE = (800, 600)


def seen(x, y, strong=True):
    return Detection(np.array([x, y], float), 4 * np.eye(2), 0.8, 0.1, 0.3, strong)


@pytest.mark.parametrize("fps", [10, 25, 60])
def test_ids_and_velocities_follow_two_tips_that_pass_each_other(fps):
    tracker = Tracker(coast_time=0.2, most=4)
    for index in range(2 * fps + 1):
        time = index / fps
        found = [seen(200 + 200 * time, 280), seen(600 - 200 * time, 320)]
        tips = tracker.update(found[:: -1 if index % 2 else 1], time, SIZE)
        assert [(tip.id, round(tip.y)) for tip in tips] == [(1, 280), (2, 320)]
    assert [tips[0].x, tips[0].vx, tips[1].vx] == pytest.approx([600, 200, -200], abs=2)


def test_a_hidden_tip_coasts_then_keeps_its_id_then_is_forgotten():
    tracker = Tracker(coast_time=0.2, most=4)
    for index in range(11):
        tracker.update([seen(100, 100)], index / 10, SIZE)
    (coasting,) = tracker.update([], 1.1, SIZE)
    assert not coasting.measured
    assert coasting.time_since_measured == pytest.approx(0.1)
    assert coasting.covariance[0] > 4
    assert tracker.update([], 1.3, SIZE) == []
    assert tracker.update([seen(105, 100)], 1.4, SIZE)[0].id == 1
    tracker.update([], 1.5, SIZE)
    assert tracker.update([seen(105, 100)], 3.5, SIZE)[0].id == 1
    tracker.update([], 3.6, SIZE)
    assert tracker.update([seen(105, 100)], 6.5, SIZE)[0].id == 2


def test_ids_hold_at_one_frame_a_second():
    tracker = Tracker(coast_time=0.2, most=4)
    assert {tracker.update([seen(100 + 20 * t, 100)], t, SIZE)[0].id for t in range(5)} == {1}


def test_a_weak_peak_continues_a_track_but_starts_none_and_a_flicker_does_not_coast():
    tracker = Tracker(coast_time=0.2, most=4)
    assert tracker.update([seen(100, 100, strong=False)], 0.0, SIZE) == []
    tracker.update([seen(100, 100)], 0.04, SIZE)
    assert tracker.update([seen(100, 100, strong=False)], 0.08, SIZE)[0].measured
    assert tracker.update([], 0.12, SIZE) == []
