import numpy as np
import pytest

from surg_assist.evaluation.anticipation.scores import errors_per_instrument, time_to_use
from surg_assist.evaluation.tips.scores import BoxTally, TipTally, match
from surg_assist.evaluation.tool_scores import average_precision


def test_f1_matches_one_to_one_within_a_twentieth_of_the_diagonal():
    tally = TipTally()
    found = np.array([[100, 100], [103, 104], [226, 200.0]])
    tally.add(found, np.array([[100, 100], [200, 200.0]]), (400, 300))
    tally.add(np.array([]), np.array([[5, 5.0]]), (400, 300))
    tally.add(np.array([[0, 25.0]]), np.array([[0, 0.0]]), (400, 300))
    assert (tally.precision, tally.recall, tally.f1) == (0.5, 0.5, 0.5)
    assert tally.errors == [0, 0.05]


def test_matching_prefers_more_pairs_to_nearer_ones():
    rows, columns = match(np.array([[0, 0], [9, 0.0]]), np.array([[1, 0], [-9, 0.0]]), 10)
    assert (rows.tolist(), columns.tolist()) == ([0, 1], [1, 0])


def test_a_far_pair_does_not_take_a_label_from_a_near_one():
    """The least total distance is 6 + 6, and neither of those is within the radius."""
    found = np.array([(0.0, 0), (7, 0)])
    labels = np.array([(6.0, 0), (13, 0)])
    rows, columns = match(found, labels, radius=5)
    assert (rows.tolist(), columns.tolist()) == ([1], [0])


def test_a_tip_in_two_boxes_is_one_tip():
    tally = BoxTally()
    tally.add(np.array([(5.0, 5)]), np.array([(0.0, 0, 10, 10), (4, 4, 20, 20)]))
    assert tally == BoxTally(boxes=2, boxes_with_tip=2, tips=1, tips_in_box=1)


def test_agreement_with_boxes():
    tally = BoxTally()
    tally.add(np.array([[1, 1], [2, 2], [50, 50.0]]), np.array([[0, 0, 5, 5], [10, 10, 20, 20.0]]))
    assert tally.f1 == pytest.approx(2 * (1 / 2) * (2 / 3) / (1 / 2 + 2 / 3))


def test_wmae_weighs_inside_and_outside_equally():
    presence = np.array([[0, 0], [0, 0], [0, 0], [1, 0], [0, 0]])
    remaining = time_to_use(np.array([0, 60, 120, 180, 240.0]), presence)
    assert remaining[:, 0].tolist() == [180, 120, 60, 0, np.inf]
    predicted = np.array([[120, 60, 90, 77, 120]] * 2, float).T
    scores = errors_per_instrument(["used", "unused"], [(predicted, remaining)], horizon=120)
    # Inside: 30 s off. Outside: 0, 60 and 0 s off. The second of presence counts in neither.
    assert [*scores["used"].values()][:3] == pytest.approx([5 / 12, 1 / 2, 1 / 3])
    assert scores["unused"]["wMAE"] is None
    assert scores["mean"] == scores["used"]


def test_average_precision():
    present = np.array([True, False, True, False])
    assert average_precision(present, np.array([0.9, 0.8, 0.7, 0.1])) == pytest.approx(5 / 6)
    assert average_precision(present, np.ones(4)) == 0.5
