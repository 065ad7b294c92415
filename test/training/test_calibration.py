import numpy as np

from surg_assist_training.tips.calibration import best_threshold, share_with_tip
from surg_assist_training.tips.scoring import THRESHOLDS


def test_the_share_of_bare_views_with_a_tip_falls_with_the_threshold():
    shares = share_with_tip([np.full((2, 2), height) for height in (0.05, 0.21, 0.21, 0.61)])
    at = dict(zip(THRESHOLDS, shares, strict=True))
    assert (at[0.2], at[0.3], at[0.7]) == (0.75, 0.25, 0)
    assert not share_with_tip([]).any()


def test_f1_gives_way_to_false_tips_on_bare_tissue():
    f1 = np.array([0.9, 0.8, 0.7, 0.6])
    assert best_threshold(f1, np.zeros(4)) == 0
    assert best_threshold(f1, np.array([0.2, 0.05, 0.03, 0.0])) == 2
    assert best_threshold(f1, np.array([0.5, 0.4, 0.3, 0.2])) == 3
