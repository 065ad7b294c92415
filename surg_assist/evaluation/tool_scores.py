"""Scores of tool recognition."""

import numpy as np

from surg_assist.common import Array, Floats


def average_precision(present: Array, scores: Floats) -> float:
    """The mean, over frames that show the tool, of the precision at that frame's score."""
    everything = np.sort(scores)
    positives = np.sort(scores[present])
    hits = len(positives) - np.searchsorted(positives, positives)
    alarms = len(everything) - np.searchsorted(everything, positives)
    return float(np.mean(hits / alarms))


def precision_per_tool(tools: list[str], presence: Floats, scores: Floats) -> dict[str, float]:
    """Average precision of each tool that appears."""
    return {
        tool: average_precision(presence[:, column] > 0.5, scores[:, column])
        for column, tool in enumerate(tools)
        if (presence[:, column] > 0.5).any()
    }
