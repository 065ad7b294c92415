import cv2
import numpy as np
import pytest

from surg_assist.tips.flow import BASELINE, MotionEstimator

_noise = np.random.default_rng(0).integers(0, 255, (2, 60, 100, 3), np.uint8)
GROUND, THING = (cv2.resize(one, (400, 240), interpolation=cv2.INTER_CUBIC) for one in _noise)


@pytest.mark.parametrize("fps", [10, 25, 60])
def test_flow_is_apart_from_the_camera_and_independent_of_the_frame_rate(fps):
    """The ground moves right at 20 pixels a second, and a patch moves down at 30."""
    estimator = MotionEstimator()
    for index in range(fps // 2):
        time = index / fps
        ground, thing = (
            cv2.warpAffine(picture, np.array([[1, 0, x - 50], [0, 1, y - 50.0]]), (256, 144))
            for picture, x, y in ((GROUND, 20 * time, 0), (THING, 0, 30 * time))
        )
        ground[40:100, 90:160] = thing[40:100, 90:160]
        motion = estimator.update(ground, time)
    assert motion.background == pytest.approx([20, 0], abs=2)
    assert motion.flow[35, 62] / BASELINE == pytest.approx([-20, 30], abs=4)
    assert motion.flow[10, 15] == pytest.approx([0, 0], abs=0.3)


def test_the_first_frame_and_one_after_a_pause_have_no_motion():
    estimator = MotionEstimator()
    assert not estimator.update(GROUND[:144, :256], 0.0).flow.any()
    assert not estimator.update(THING[:144, :256], 3.0).flow.any()
