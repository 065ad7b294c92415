"""Which frames are most worth labelling: those unlike the others, where the model is unsure."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from surg_assist.common import Floats, Image
from surg_assist.frames.frame import resize

_THUMBNAIL = (32, 18)
_SAME_PICTURE = 1e-6
_SUREST_WEIGHT = 0.25
"""A frame's worth grows with its doubt, from this for the surest to 1 for the least sure."""


def appearance(image: Image) -> Floats:
    """A vector that is near another picture's if the two look alike."""
    thumbnail = cv2.resize(resize(image, 256, 144), _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return np.asarray(thumbnail.ravel() / 255, np.float32)


def doubt(saliencies: Sequence[float], uncertainty: Floats, threshold: float) -> float:
    """How unsure the model is of one frame, from 0 up.

    `saliencies` are its tips', and `uncertainty` is the map of the ensembles' disagreement. A tip
    that barely passed the threshold is doubtful, and so is finding none.
    """
    weakest = min(saliencies, default=threshold)
    narrowness = min(threshold / max(weakest, 1e-6), 1.0)
    return narrowness + 2 * float(uncertainty.max())


def choose(
    appearances: Sequence[Floats], doubts: Sequence[float], earlier: Sequence[Floats], count: int
) -> list[int]:
    """The indices of up to `count` candidates, the best first.

    Each choice has the largest product of its doubt's rank and its distance from all that were
    chosen before, `earlier` rounds' included. A copy of one of those is never chosen.
    """
    if not appearances:
        return []
    ranks = rankdata(doubts) / len(doubts)
    weights = _SUREST_WEIGHT + (1 - _SUREST_WEIGHT) * ranks
    distances = cdist(appearances, appearances)
    nearest = np.full(len(appearances), distances.max() + 1)
    if earlier:
        nearest = cdist(appearances, earlier).min(axis=1)
    chosen: list[int] = []
    while len(chosen) < count and nearest.max() > _SAME_PICTURE:
        best = int(np.argmax(np.where(nearest > _SAME_PICTURE, weights * nearest, -1)))
        chosen.append(best)
        nearest = np.minimum(nearest, distances[best])
    return chosen
