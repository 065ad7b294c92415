import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surg_assist.errors import InputError
from surg_assist.evaluation.tip_labels import read_tips
from surg_assist.evaluation.tips.scores import similarity
from surg_assist.evaluation.tips.summary import paired_tests


def gaussian(x, y):
    """With the sigma of SIM, for a 400x300 image at a quarter of its size."""
    across, down = np.meshgrid(np.arange(100) * 4 + 1.5, np.arange(75) * 4 + 1.5)
    return np.exp(-((across - x) ** 2 + (down - y) ** 2) / (2 * 15**2))


@given(st.floats(50, 350), st.floats(50, 250), st.floats(0.01, 9))
def test_sim_is_one_for_the_truth_at_any_height(x, y, height):
    assert similarity(height * gaussian(x, y), np.array([[x, y]]), (400, 300)) == pytest.approx(1)


def test_sim_on_worked_values():
    both = np.array([[100, 100], [300, 200.0]])
    assert similarity(gaussian(100, 100), both, (400, 300)) == pytest.approx(0.5)
    # Two sigmas apart, Gaussians overlap by twice the tail beyond one.
    assert similarity(gaussian(130, 100), both[:1], (400, 300)) == pytest.approx(0.3173, abs=0.003)
    assert similarity(np.zeros((75, 100)), both, (400, 300)) == 0


def test_paired_t_tests_are_bonferroni_corrected():
    tests = paired_tests({"a": np.array([1, 2, 3.0]), "b": np.zeros(3), "c": np.zeros(3)})
    assert tests["a - b"] == pytest.approx(
        {"sim_difference": 2, "t": 12**0.5, "p_bonferroni": 3 * 0.07418}, 1e-4
    )
    assert tests["b - c"]["t"] is None


def coco(folder, names, *keypoints):
    (folder / "a.png").touch()
    content = {
        "images": [{"id": 1, "file_name": "a.png"}, {"id": 2, "file_name": "unlabelled.png"}],
        "categories": [{"id": 5, "name": "tool", "keypoints": names}],
        "annotations": [{"image_id": 1, "category_id": 5, "keypoints": k} for k in keypoints],
    }
    (folder / "coco.json").write_text(json.dumps(content), encoding="utf-8-sig")
    return read_tips(folder / "coco.json")


def test_a_coco_tip_is_the_midpoint_of_the_labelled_tip_keypoints(tmp_path):
    tools = [0, 0, 2, 10, 20, 2, 30, 40, 1], [0, 0, 2, 7, 8, 2, 0, 0, 0], [5, 5, 2] + [0] * 6
    labels = coco(tmp_path, ["shaft", "Left Tip", "right_tip"], *tools)
    assert {s.name: f[0].tolist() for s, f in labels.items()} == {
        "a.png": [[19.5, 29.5], [6.5, 7.5]]
    }


@pytest.mark.parametrize(
    ("names", "keypoints", "cause"),
    [
        (["a", "b"], [1, 1, 2] * 2, "'tip' in its name"),
        (["end"], [1, 1], "x, y and v"),
        (["end"], ["left", 1, 2], "not COCO keypoints"),
        (["end"], [], "no keypoints"),
    ],
)
def test_bad_coco_names_its_cause(tmp_path, names, keypoints, cause):
    with pytest.raises(InputError, match=cause):
        coco(tmp_path, names, keypoints)


def test_a_row_with_no_place_labels_a_frame_as_empty(tmp_path):
    (tmp_path / "a.mp4").touch()
    (tmp_path / "tips.csv").write_text("source,frame,x,y\na.mp4,3,,\na.mp4,4,1,2\n")
    (frames,) = read_tips(tmp_path / "tips.csv").values()
    assert {index: tips.tolist() for index, tips in frames.items()} == {3: [], 4: [[1, 2]]}
    (tmp_path / "tips.csv").write_text("source,frame,x,y\na.mp4,3,7,\n")
    with pytest.raises(InputError, match="line 2: y must be a number"):
        read_tips(tmp_path / "tips.csv")
