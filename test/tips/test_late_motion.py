import numpy as np
import pytest

from support import media
from surg_assist.tips.flow import MotionEstimator
from surg_assist.tips.late_motion import LateMotion
from surg_assist.tips.preprocessing import shrink


def flows(estimator, fps):
    pictures = [shrink(media.rendering(index).image) for index in range(5)]
    return [estimator.update(small, index / fps).flow for index, small in enumerate(pictures)]


@pytest.mark.parametrize(("fps", "served"), [(25, [0, 0, 1, 2, 3]), (10, [0, 1, 2, 3, 4])])
def test_only_a_fast_stream_gets_the_motion_of_the_frame_before(fps, served):
    on_time = flows(MotionEstimator(), fps)
    assert len({flow.tobytes() for flow in on_time}) == 5
    np.testing.assert_array_equal(flows(LateMotion(), fps), [on_time[index] for index in served])


def test_no_motion_outlives_a_reset():
    estimator = LateMotion()
    assert flows(estimator, 25)[-1].any()
    estimator.reset()
    small = shrink(media.rendering(5).image)
    assert not estimator.update(small, 5 / 25).flow.any()
    assert not estimator.update(small, 6 / 25).flow.any()
