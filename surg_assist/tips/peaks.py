"""Peaks of a saliency map, located to a fraction of a cell."""

from dataclasses import dataclass

import cv2
import numpy as np

from surg_assist.common import Array, Floats

_SEPARATION = 5.0
"""Cells. A lower peak nearer than this to a higher one belongs to the same tip."""
_WINDOW = 4
MOST_SUMMITS = 48


@dataclass(frozen=True)
class Peak:
    """A local maximum of the saliency."""

    position: Floats
    """x and y, in cells of the map."""
    height: float
    spread: Floats
    """The 2x2 second moment of the saliency around it."""

    def covariance(self, error_power: float) -> Floats:
        """In cells, and before the bundle's `error_scale`."""
        widened: Floats = self.spread / self.height**error_power
        return widened


def _vertex(line: Floats, index: int) -> float:
    """The top of the parabola through the logarithms of three cells: exact for a Gaussian."""
    if not 0 < index < len(line) - 1:
        return index
    before, here, after = np.log(np.maximum(line[index - 1 : index + 2], 1e-9)).tolist()
    curvature = before - 2 * here + after
    return index + (0.5 * (before - after) / curvature if curvature < 0 else 0.0)


def _spread(saliency: Floats, column: int, row: int, position: Floats) -> Floats:
    top = max(row - _WINDOW, 0)
    left = max(column - _WINDOW, 0)
    window = saliency[top : row + _WINDOW + 1, left : column + _WINDOW + 1]
    offsets = np.indices(window.shape)[::-1].reshape(2, -1).T + np.array([left, top]) - position
    moment: Floats = (offsets.T * window.ravel()) @ offsets / window.sum()
    return moment + np.eye(2) / 12  # A cell's own extent keeps it positive definite.


def summits_of(saliency: Floats) -> Array:
    """The flat indices of the cells that no neighbour tops, the highest first."""
    summits = np.flatnonzero(saliency == cv2.dilate(saliency, np.ones((3, 3), np.uint8)))
    return summits[np.argsort(-saliency.ravel()[summits], kind="stable")[:MOST_SUMMITS]]


def find_peaks(
    saliency: Floats,
    threshold: float,
    most: int,
    summits: Array | None = None,
    separation: float = _SEPARATION,
) -> list[Peak]:
    """At most `most` peaks above `threshold`, the highest first."""
    summits = summits_of(saliency) if summits is None else summits
    peaks: list[Peak] = []
    for summit in summits[saliency.ravel()[summits] > threshold].tolist():
        row, column = divmod(summit, saliency.shape[1])
        position = np.array([_vertex(saliency[row], column), _vertex(saliency[:, column], row)])
        if all(np.hypot(*(position - peak.position)) >= separation for peak in peaks):
            spread = _spread(saliency, column, row, position)
            peaks.append(Peak(position, float(saliency[row, column]), spread))
            if len(peaks) == most:
                break
    return peaks
