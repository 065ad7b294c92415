"""Where the picture lies in a frame that may be mostly black canvas."""

from dataclasses import dataclass

import cv2
import numpy as np

from surg_assist.common import Array, Image

_GRID = (128, 72)
_LIT_LEVEL = 24
_SMALLEST_SHARE = 0.015
"""Of the frame's area. What is smaller is a caption or a logo."""
_LEAST_FILL = 0.5
_LONGEST_ASPECT = 3.6


@dataclass(frozen=True)
class Box:
    """A rectangle of pixels."""

    left: int
    top: int
    right: int
    bottom: int

    def of(self, image: Image) -> Image:
        return image[self.top : self.bottom, self.left : self.right]


def _lit_span(shares: Array) -> slice:
    """From the first to the last line that is well lit. Captions beside a picture are not."""
    lines = np.flatnonzero(shares > 0.35 * shares.max())
    return slice(int(lines[0]), int(lines[-1]) + 1)


def content_box(image: Image) -> Box:
    """The picture inside a black border or canvas, or else the whole frame."""
    height, width = image.shape[:2]
    whole = Box(0, 0, width, height)
    lit = cv2.cvtColor(cv2.resize(image, _GRID), cv2.COLOR_BGR2GRAY) > _LIT_LEVEL
    if not lit.any():
        return whole
    columns = _lit_span(lit.mean(axis=0))
    rows = _lit_span(lit.mean(axis=1))
    inside = lit[rows, columns]
    if inside.size < _SMALLEST_SHARE * lit.size or inside.mean() < _LEAST_FILL:
        return whole
    box = Box(
        left=columns.start * width // _GRID[0],
        top=rows.start * height // _GRID[1],
        right=columns.stop * width // _GRID[0],
        bottom=rows.stop * height // _GRID[1],
    )
    short, long = sorted(box.of(image).shape[:2])
    return box if long < _LONGEST_ASPECT * short else whole
