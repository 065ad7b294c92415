import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surg_assist.tips.peaks import find_peaks
from surg_assist.tips.preprocessing import rescale


def blob(x, y, height=1.0):
    rows, columns = np.indices((36, 64))
    return (height * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 8)).astype(np.float32)


@given(st.floats(0.6, 62.4), st.floats(0.6, 34.4))
def test_a_gaussian_is_found_to_a_hundredth_of_a_cell(x, y):
    (peak,) = find_peaks(blob(x, y), 0.3, 4)
    assert peak.position == pytest.approx([x, y], abs=0.01)
    assert (np.linalg.eigvalsh(peak.spread) > 0).all()


def test_the_highest_peaks_above_the_threshold_come_first():
    saliency = blob(10, 10, 0.5) + blob(30, 20, 0.9) + blob(63, 0, 0.7) + blob(50, 30, 0.2)
    assert [p.position.round().tolist() for p in find_peaks(saliency, 0.3, 4)] == [
        [30, 20],
        [63, 0],
        [10, 10],
    ]
    assert len(find_peaks(saliency, 0.3, 2)) == 2


def test_coordinates_name_pixel_centres():
    corners = rescale(np.array([[0, 0], [63, 35.0]]), (64, 36), (256, 144))
    assert corners.tolist() == [[1.5, 1.5], [253.5, 141.5]]
