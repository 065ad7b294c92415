"""Whether a picture holds both eyes of a stereo camera."""

import statistics

import cv2
import numpy as np

from surg_assist.common import Floats, Image
from surg_assist.frames.frame import resize
from surg_assist.settings import Stereo

_SIDE = 96
"""Each half is compared at this many pixels a side."""
_PATCH = 24
_MOST_DISPARITY = 14
_MOST_RISE = 2
_FAINTEST_DETAIL = 0.02
_LEAST_PATCHES = 3
_ALIKE = 0.5


def _detail(grey: Floats) -> Floats:
    """Corners and spots. Level and upright edges vanish, since any two halves can share those."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.2)
    return np.tanh(cv2.Sobel(smooth, cv2.CV_32F, 1, 1) / 3).astype(np.float32)


def likeness(first: Floats, second: Floats) -> float:
    """The median correlation of `first`'s patches with their best match along `second`'s rows."""
    first = _detail(first)
    second = _detail(second)
    matches = []
    for top in range(_MOST_RISE + 10, _SIDE - _PATCH, _PATCH):
        band = second[top - _MOST_RISE : top + _PATCH + _MOST_RISE]
        for left in range(_MOST_DISPARITY, _SIDE - _PATCH - _MOST_DISPARITY + 1, _PATCH - 2):
            patch = first[top : top + _PATCH, left : left + _PATCH]
            if patch.std() > _FAINTEST_DETAIL:
                window = band[:, left - _MOST_DISPARITY : left + _PATCH + _MOST_DISPARITY]
                matches.append(cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED).max())
    return float(statistics.median(matches)) if len(matches) >= _LEAST_PATCHES else 0.0


def stereo_layout(image: Image) -> Stereo:
    """`side-by-side` or `top-bottom` where the halves show the same scene, and else `none`."""
    grey = cv2.cvtColor(resize(image, 2 * _SIDE, 2 * _SIDE), cv2.COLOR_BGR2GRAY).astype(np.float32)
    wide = (grey[::2] + grey[1::2]) / 2
    if likeness(wide[:, :_SIDE], wide[:, _SIDE:]) > _ALIKE:
        return "side-by-side"
    tall = (grey[:, ::2] + grey[:, 1::2]) / 2
    return "top-bottom" if likeness(tall[:_SIDE], tall[_SIDE:]) > _ALIKE else "none"
