"""Turn boxes into tips, where trained heads think them likeliest. These tips are model-labelled."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from surg_assist.common import Array
from surg_assist.tips.general.config import MAP_SIZE
from surg_assist.tips.general.detection import Sight
from surg_assist.tips.peaks import find_peaks
from surg_assist_training.general.shards import ViewSet

_SURE = 0.12
"""A guess this high makes the rest of its box no tip."""
_UNBOXED = 0.25
_RADIUS = 6
_ROWS, _COLUMNS = np.indices(MAP_SIZE[::-1])
_FROM_CENTRE = np.hypot(_COLUMNS - MAP_SIZE[0] / 2, _ROWS - MAP_SIZE[1] / 2)


def _place_in_view(labels: dict[str, Array], sight: Sight) -> None:
    saliency = sight.members.mean(axis=2)
    known = labels["tips_known"]
    outside = known > 0
    for peak in find_peaks(saliency * outside, _UNBOXED, 4):  # Not every tool has a box.
        cv2.circle(known, peak.position.round().astype(int).tolist(), _RADIUS, (0,), -1)
    free = np.ones(saliency.shape, np.uint8)
    for bit in np.flatnonzero(labels["box_tools"] >= 0):
        inside = labels["boxes"] & (1 << bit) > 0
        # Tools come in from the edge, so a tip tends to the side of its box that faces the centre.
        prior = -_FROM_CENTRE / np.sqrt(inside.sum())
        scores = np.where(inside, np.log(saliency * free + 0.003) + prior, -np.inf)
        row, column = divmod(int(scores.argmax()), MAP_SIZE[0])
        labels["tips"][bit] = column, row
        labels["tools"][bit] = labels["box_tools"][bit]
        cv2.circle(free, (column, row), _RADIUS // 2, (0,), -1)
        if saliency[row, column] > _SURE:
            known[inside] = 255
            cv2.circle(known, (column, row), _RADIUS, (255,), -1)
        else:
            cv2.circle(known, (column, row), _RADIUS // 2, (128,), -1)


def with_placed_tips(boxed: ViewSet, seen: Iterable[Sight]) -> ViewSet:
    labels = {name: values.copy() for name, values in boxed.labels.items()}
    for index, sight in enumerate(seen):
        _place_in_view({name: values[index] for name, values in labels.items()}, sight)
    return replace(boxed, labels=labels)
