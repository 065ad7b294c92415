import numpy as np
import pytest

from surg_assist.anticipation.uncertainty import class_moments, time_moments


def test_equations_2_and_4():
    # The mean is 30; (400 + 100 + 900) / 3 about it; and (4 + 9 + 14) / 3.
    moments = time_moments(np.array([10.0, 20, 60]), np.array([4.0, 9, 14]))
    assert moments == pytest.approx((30, 1400 / 3, 9))


def test_equations_3_and_5():
    posterior, epistemic, aleatoric = class_moments(np.array([[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]]))
    assert posterior == pytest.approx([0.4, 0.3, 0.3])
    assert epistemic == pytest.approx((0.04 + 0 + 0.04) / 3)
    # p(1 - p) is 0.16, 0.21, 0.25 in one sample, and 0.24, 0.21, 0.09 in the other.
    assert aleatoric == pytest.approx((0.20 + 0.21 + 0.17) / 3)


def test_samples_that_agree_have_no_epistemic_variance_and_sure_ones_no_aleatoric():
    assert class_moments(np.full((10, 2), 0.5))[1:] == pytest.approx((0, 0.25))
    assert class_moments(np.eye(2))[1:] == pytest.approx((0.25, 0))
