"""Whether a picture is stuck, although noise or a clock keeps its pixels changing."""

import cv2
import numpy as np

from surg_assist.common import Array, Floats, Image
from surg_assist.scene.content import Box, content_box

_REST_NS = 200_000_000
"""After a movement, frames are not compared for this long."""
_CELLS = (64, 36)
_SAMPLES = (256, 144)
_LEAST_CHANGE = 1.5
_SURE_CHANGE = 4.0
"""In grey levels of a cell. Between these two, the picture's own noise sets the limit."""
_MEDIANS_OF_NOISE = 9
"""Six standard deviations, in medians of the absolute difference."""
_MARGIN_ROWS = 8
"""At the top and at the bottom, where recorders put their clocks."""
_LARGEST_CLOCK = 0.06
"""As a share of all cells."""


def _cells(picture: Image) -> Floats:
    """The mean grey level in each cell of a coarse grid, which averages noise away."""
    samples = cv2.cvtColor(cv2.resize(picture, _SAMPLES), cv2.COLOR_BGR2GRAY).astype(np.float32)
    return np.asarray(cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA), np.float32)


def _changed_cells(before: Floats, after: Floats) -> Array:
    difference = np.abs(after - before)
    middle = np.sort(difference[_MARGIN_ROWS:-_MARGIN_ROWS], axis=None)
    noise = middle[len(middle) // 2]
    changed: Array = difference > np.clip(_MEDIANS_OF_NOISE * noise, _LEAST_CHANGE, _SURE_CHANGE)
    return changed


class Stillness:
    """Compares each picture with the last that moved, so that the slowest drift adds up."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._box = Box(0, 0, 0, 0)
        self._reference: Floats = np.zeros(_CELLS[::-1], np.float32)
        self._moved_ns = 0

    def _has_moved(self, image: Image) -> bool:
        if image.shape != self._shape:
            return True
        changed = _changed_cells(self._reference, _cells(self._box.of(image)))
        in_the_middle = np.count_nonzero(changed[_MARGIN_ROWS:-_MARGIN_ROWS])
        return bool(in_the_middle > 1 or changed.mean() > _LARGEST_CLOCK)

    def still_for_ns(self, image: Image, stamp_ns: int) -> int:
        """How long it is since the scene last moved."""
        is_due = not self._shape or stamp_ns - self._moved_ns >= _REST_NS
        if is_due and self._has_moved(image):
            self._shape = image.shape
            self._box = content_box(image)
            self._reference = _cells(self._box.of(image))
            self._moved_ns = stamp_ns
        return stamp_ns - self._moved_ns
