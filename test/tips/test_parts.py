"""Jaws and presence, read from maps that are made by hand."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from surg_assist.tips.general.config import JAW_UNIT
from surg_assist.tips.general.detection import Sight, find_tools
from surg_assist.tips.general.presence import presence_in


def sight(height=0.9, jawed=4.0, bag=-9.0, names=(0.1, 0.8, 0.1)):
    """One tool from the left, whose tip is at (60, 30)."""
    rows, columns = np.indices((64, 112))
    saliency = height * np.exp(-((columns - 60) ** 2 + (rows - 30) ** 2) / 10)
    mask = cv2.line(np.zeros((64, 112), np.float32), (0, 30), (60, 30), 1, 5)
    parts = np.zeros((32, 56, 6), np.float32)
    parts[:] = jawed, 0, 3 / JAW_UNIT, -10 / JAW_UNIT, 0, -9
    parts[20:30, 5:15, 5] = bag
    return Sight(
        members=saliency[..., None].astype(np.float32),
        mask=mask,
        directions=np.full((32, 56, 8), 1 / 8, np.float32),
        tools=np.full((16, 28, 3), names, np.float32),
        looks=np.ones((16, 28, 4), np.float32),
        parts=parts,
    )


def only_tool(seen):
    (tool,) = find_tools(seen.members[..., 0], seen, 0.3, 4)
    return tool


def test_the_tip_lies_between_the_jaws_ends():
    tool = only_tool(sight())
    np.testing.assert_allclose(tool.jaws - tool.peak.position, [(0, 3), (0, -3), (-10, 0)])
    assert only_tool(sight(jawed=-1)).jaws is None


@pytest.mark.parametrize(("has_parts", "row"), [(True, 30), (False, 27)])
def test_a_peak_on_each_open_jaw_is_one_tool_with_its_tip_between_them(has_parts, row):
    seen = sight() if has_parts else replace(sight(), parts=None)
    peak = seen.members[..., 0]
    saliency = np.maximum(np.roll(peak, -3, axis=0), 0.9 * np.roll(peak, 3, axis=0))
    (tool,) = find_tools(saliency, seen, 0.3, 4)
    assert tool.peak.position[1] == pytest.approx(row, abs=0.2)
    if has_parts:
        assert tool.jaws[:2, 1] == pytest.approx([27, 33], abs=0.2)


@pytest.mark.parametrize(("has_parts", "score"), [(True, 0.9 * (3 / 16) ** 0.4), (False, 0.9)])
def test_a_stub_at_the_edge_scores_less_but_for_a_released_bundle(has_parts, score):
    seen = sight() if has_parts else replace(sight(), parts=None)
    assert only_tool(seen).score == pytest.approx(0.9, abs=0.01)
    mask = seen.mask * (np.arange(112) <= 3)
    stub = replace(seen, members=np.roll(seen.members, -57, axis=1), mask=mask.astype("f4"))
    assert only_tool(stub).score == pytest.approx(score, abs=0.03)


def test_a_tool_is_present_as_far_as_its_tip_is_found_and_named():
    assert presence_in(sight(), 0.35) == pytest.approx([0.1, 0.8, 0], abs=0.01)
    assert presence_in(sight(height=0.08), 0.35).max() < 0.05
    assert presence_in(sight(names=(0, 0, 1)), 0.35).max() < 0.01
    assert presence_in(sight(height=0, bag=5), 0.35) == pytest.approx([0, 0, 1], abs=0.01)


def test_a_named_tip_at_the_threshold_is_present():
    assert presence_in(sight(height=0.35), 0.35)[1] > 0.5
