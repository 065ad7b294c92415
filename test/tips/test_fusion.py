import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from surg_assist.tips.fusion import Maps, mean_and_deviation, motion_evidence, without_floor
from surg_assist.tips.fusion import fuse as fuse_members

# Two members and one pixel. Image: mean 0.6, deviation 0.3. Flow: mean 0.2, deviation 0.1.
IMAGE, FLOW = np.array([[0.3], [0.9]]), np.array([[0.1], [0.3]])
MOVING, STILL = np.ones(1), np.zeros(1)


def fuse(fusion, image, flow, evidence):
    return Maps(*fuse_members(fusion, {"image": image, "flow": flow}, evidence))


def test_equations_1_and_2_divide_by_n():
    mean, deviation = mean_and_deviation(np.array([2.0, 4, 4, 4, 5, 5, 7, 9]))
    assert (mean, deviation) == (5, 2)


@pytest.mark.parametrize(
    ("fusion", "weight", "saliency", "uncertainty"),
    [
        # 1 - 0.1 / (0.1 + 0.3) = 0.75, then 0.75 * 0.2 + 0.25 * 0.6 = 0.3.
        ("u-fus", 0.75, 0.3, 0.15),
        ("p-fus", 0.5, 0.4, 0.2),
        ("img", 0, 0.6, 0.3),
        ("of", 1, 0.2, 0.1),
        # 1 - (0.1 + 0.1) / (0.1 + 0.3 + 0.2) = 2/3, then 2/3 * 0.2 + 1/3 * 0.6 = 1/3.
        ("m-fus", 2 / 3, 1 / 3, 1 / 6),
    ],
)
def test_equations_3_to_6(fusion, weight, saliency, uncertainty):
    maps = fuse(fusion, IMAGE, FLOW, MOVING)
    found = [maps.flow_weight[0], maps.saliency[0], maps.uncertainty[0]]
    assert found == pytest.approx([weight, saliency, uncertainty])


def test_the_floor_clears_the_background_and_leaves_peaks():
    cleared = without_floor(np.array([0.01, 0.04, 0.12, 0.2, 0.9]), 0.04)
    assert cleared == pytest.approx([0, 0, 0.1, 0.2, 0.9])


def test_two_certain_ensembles_are_averaged():
    maps = fuse("u-fus", np.full((3, 1), 0.5), np.zeros((3, 1)), MOVING)
    assert maps.saliency[0] == pytest.approx(0.25)


def test_a_resting_tip_is_erased_by_u_fus_and_kept_by_m_fus():
    nothing = np.zeros((2, 1))
    assert fuse("u-fus", IMAGE, nothing, STILL).saliency[0] == pytest.approx(0)
    assert fuse("m-fus", IMAGE, nothing, STILL).saliency[0] == pytest.approx(0.6)


@given(arrays(float, (2, 10, 3), elements=st.floats(0, 1)))
def test_u_fus_is_symmetric_and_lies_between_the_means(members):
    one, other = fuse("u-fus", *members, MOVING), fuse("u-fus", *members[::-1], MOVING)
    np.testing.assert_allclose(one.flow_weight + other.flow_weight, 1)
    means = members.mean(axis=1)
    assert (means.min(axis=0) - 1e-9 <= one.saliency).all()
    assert (one.saliency <= means.max(axis=0) + 1e-9).all()


def test_evidence_of_motion_is_local():
    flow = np.zeros((72, 128, 2), np.float32)
    flow[30:42, 10:30] = 3
    evidence = motion_evidence(flow)
    assert (evidence[18, 10], evidence[18, 50]) == (1, 0)
