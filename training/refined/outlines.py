"""What a tool's outline says of its tip and its jaws."""

import cv2
import numpy as np

from surg_assist.common import Array, Floats, Image

_LEAST_GAP_DEPTH = 0.22
"""Of the gap between open jaws, as a share of the working end's extent."""
_FACING_FORWARDS = np.cos(np.radians(50))
_LEAST_JAW_RATIO = 0.55
_LEAST_FILLED = 0.85
_WIDEST_FRONT = 0.7
_MOST_RAGGED = 1.25
_TISSUE_REDNESS = 1.5
_NOISE = 15
_MOST_TISSUE = 0.15
_END_DEPTH = 2.0
"""Pixels."""


def _longest_contour(outline: Array) -> Array:
    contours, _ = cv2.findContours(outline.astype("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour: Array = max(contours, key=len)[:, 0]
    return contour


def far_end(outline: Array, shaft: Floats) -> Floats:
    """The point of a boolean mask that lies farthest from where its tool enters."""
    points = np.argwhere(outline)[:, ::-1]
    reach = -points @ shaft
    end: Floats = points[reach > reach.max() - _END_DEPTH].mean(axis=0)
    return end


def open_jaws(outline: Array, shaft: Floats) -> Floats | None:
    """3 x 2: the ends on either side of a deep gap that faces forwards, and that gap's bottom."""
    contour = _longest_contour(outline)
    corners = np.sort(cv2.convexHull(contour, returnPoints=False)[:, 0])
    extent = np.hypot(*np.ptp(contour, axis=0))
    best = None
    deepest = _LEAST_GAP_DEPTH * extent
    for first, last in zip(corners, np.roll(corners, -1), strict=True):
        between = np.roll(contour, -first, axis=0)[: (last - first) % len(contour) + 1]
        ends = between[[0, -1]].astype(float)
        distances = np.linalg.norm(between[:, None] - ends, axis=2)
        bottom = distances.sum(axis=1).argmax()
        forwards = ends.mean(axis=0) - between[bottom]
        depth = np.hypot(*forwards)
        alike = distances[bottom].min() > _LEAST_JAW_RATIO * distances[bottom].max()
        if depth > deepest and alike and -forwards @ shaft > _FACING_FORWARDS * depth:
            best = np.vstack([ends, between[bottom]])
            deepest = depth
    return best


def is_closed(outline: Array, shaft: Floats, box: Floats) -> bool:
    """Whether a working end narrows to its tip and spans its box, so that no jaw was missed."""
    points = np.argwhere(outline)[:, ::-1]
    if (np.ptp(points, axis=0) < _LEAST_FILLED * (box[2:] - box[:2])).any():
        return False
    along = points @ shaft
    across = points @ (-shaft[1], shaft[0])
    front = along <= along.min() + np.ptp(along) / 3
    return bool(np.ptp(across[front]) < _WIDEST_FRONT * np.ptp(across))


def is_clean(outline: Array, image: Image) -> bool:
    """Whether a tool's outline is smooth, and takes in little that is coloured as tissue is."""
    contour = _longest_contour(outline)
    if cv2.arcLength(contour, True) > _MOST_RAGGED * cv2.arcLength(cv2.convexHull(contour), True):
        return False
    blue, _, red = image[outline].T.astype(float)
    return bool(np.mean(red > _TISSUE_REDNESS * blue + _NOISE) < _MOST_TISSUE)
