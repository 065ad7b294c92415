"""Carry what the heads saw in one frame on to later frames, by the optical flow of each tool."""

from dataclasses import replace

import cv2
import numpy as np

from surg_assist.common import Array, Floats
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.tips.general.config import MAP_SIZE
from surg_assist.tips.general.detection import Sight
from surg_assist.tips.peaks import find_peaks
from surg_assist.tips.preprocessing import rescale

_FAINTEST = 0.08
_MOST_ANCHORS = 8
_POINTS = 8
_REACH = 9
"""Cells around a tip in which its tool is followed."""
_CELLS = np.dstack(np.meshgrid(np.arange(MAP_SIZE[0]), np.arange(MAP_SIZE[1]))).astype(np.float32)
_CELL_PIXELS = INPUT_SIZE[0] / MAP_SIZE[0]
_OUTSIDE = -10.0
_THUMBNAIL = (49, 28)
_CUT_BELOW = 0.6
"""A correlation between neighbouring frames."""


def _points_on_tool(tip: Floats, mask: Floats, texture: Floats) -> Floats:
    """The cells near `tip` that are likeliest to lie on its tool and to be followed well."""
    distances = np.linalg.norm(_CELLS - tip, axis=2)
    scores = (mask + 0.02) ** 2 * texture * np.exp(-((distances / _REACH) ** 2))
    best = np.argpartition(scores.ravel(), -_POINTS)[-_POINTS:]
    return rescale(_CELLS.reshape(-1, 2)[best], MAP_SIZE, INPUT_SIZE)


def _shifted(plane: Array, shift: Floats) -> Array:
    matrix = np.column_stack([np.eye(2), shift])
    return cv2.warpAffine(plane, matrix, MAP_SIZE)


class Carrier:
    """Moves each tip's part of the maps as one piece, with the end of its tool.

    Dense flow won't do: most of what lies around a tip is tissue, which stays behind.
    """

    def __init__(self, sight: Sight, grey: Array) -> None:
        """`grey` is the frame that `sight` was seen in, at the trunk's size."""
        self._sight = sight
        self._grey = grey
        saliency = sight.members.mean(axis=2)
        peaks = find_peaks(saliency, _FAINTEST, _MOST_ANCHORS)
        self._shifts = np.zeros((len(peaks), 2))
        if not peaks:
            return
        tips = [peak.position for peak in peaks]
        corners = cv2.resize(cv2.cornerMinEigenVal(grey, 5), MAP_SIZE, interpolation=cv2.INTER_AREA)
        texture = np.abs(corners) ** 0.25 + 1e-3
        self._points = np.array([_points_on_tool(tip, sight.mask, texture) for tip in tips])
        owners = np.argmin([np.linalg.norm(_CELLS - tip, axis=2) for tip in tips], axis=0)
        importance = saliency + 0.05 * sight.mask + 1e-3
        self._pieces = [importance * (owners == index) for index in range(len(tips))]
        self._planes = np.ascontiguousarray(sight.members.transpose(2, 0, 1))

    def is_cut(self, grey: Array) -> bool:
        """Whether this frame shows something else than the last."""
        before, after = (cv2.resize(one, _THUMBNAIL) for one in (self._grey, grey))
        return bool(cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED)[0, 0] < _CUT_BELOW)

    def follow(self, grey: Array) -> None:
        """Take the step to the next frame."""
        if len(self._shifts):
            before = self._points + _CELL_PIXELS * self._shifts[:, None]
            starts = before.reshape(-1, 1, 2).astype(np.float32)
            ends, found, _ = cv2.calcOpticalFlowPyrLK(
                self._grey, grey, starts, starts.copy(), winSize=(15, 15), maxLevel=2
            )
            steps = ((ends - starts)[:, 0] * found).reshape(before.shape)
            self._shifts += np.median(steps, axis=1) / _CELL_PIXELS
        self._grey = grey

    def carried(self) -> Sight:
        """The sight as of the last frame that was followed."""
        if not self._shifts.any():
            return self._sight
        pieces = np.array(list(map(_shifted, self._pieces, self._shifts)))
        origins = _CELLS - self._shifts.astype(np.float32)[pieces.argmax(axis=0)]
        origins[pieces.max(axis=0) == 0] = _OUTSIDE

        def moved(plane: Floats) -> Floats:
            return np.asarray(cv2.remap(plane, origins[..., 0], origins[..., 1], cv2.INTER_LINEAR))

        members = np.array([moved(plane) for plane in self._planes]).transpose(1, 2, 0)
        return replace(self._sight, members=members, mask=moved(self._sight.mask), origins=origins)
