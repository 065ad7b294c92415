"""Augmented batches for the recogniser."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.anticipation.config import RecogniserConfig
from surg_assist.anticipation.preprocessing import normalise, view_box
from surg_assist.common import Array, Floats, Image
from surg_assist_training.augment import box_corners, graft, move_points, random_view, recolour
from surg_assist_training.recogniser.data import UNKNOWN, Example

_STRIDE = 32
_GRAFT_SHARE = 0.4


@dataclass(frozen=True)
class _Placed:
    tool: int
    mask: Array
    """uint8: what the view shows of the tool's box."""
    area: float
    """Of the whole box."""


class Sampler:
    """Rare tools are drawn more often."""

    def __init__(self, examples: list[Example], config: RecogniserConfig) -> None:
        self._examples = examples
        self._size = (config.width, config.height)
        present = np.array([example.presence > 0 for example in examples])
        rarity = 1 / np.sqrt(np.maximum(present.sum(axis=0), 1))
        weights = np.maximum((present * rarity).max(axis=1), rarity.min())
        weights *= [1.0 if example.boxes else 0.5 for example in examples]
        self._chances = weights / weights.sum()

    def batch(self, rng: Generator, size: int) -> tuple[Floats, Floats, Floats]:
        """Inputs, presence targets and targets for the evidence maps."""
        views = [self._view(rng) for _ in range(size)]
        inputs, presence, maps = (np.stack(part) for part in zip(*views, strict=True))
        return inputs, presence, maps

    def _draw(self, rng: Generator) -> tuple[Example, Image, list[_Placed]]:
        example = self._examples[rng.choice(len(self._examples), p=self._chances)]
        if example.boxes is None:
            zoom, degrees, shift = (0.85, 1.05), 15, 0.03
        elif example.boxes and rng.random() < 0.1:  # Close-ups, many of which show no tool.
            zoom, degrees, shift = (1.7, 2.6), 180, 0.3
        else:
            zoom, degrees, shift = (0.7, 1.5), 45, 0.12
        image = example.image
        matrix = random_view(rng, view_box(image), self._size, zoom, degrees, shift)
        placed = []
        for tool, box in example.boxes or []:
            corners = move_points(box_corners(box), matrix).astype(np.float32)
            mask = np.zeros(self._size[::-1], np.uint8)
            cv2.fillConvexPoly(mask, corners.round().astype(np.int32), (255,))
            placed.append(_Placed(tool, mask, max(cv2.contourArea(corners), 1)))
        return example, cv2.warpAffine(image, matrix, self._size), placed

    def _view(self, rng: Generator) -> tuple[Floats, Floats, Floats]:
        example, image, placed = self._draw(rng)
        unboxed = example.presence * (example.boxes is None)
        # A tool from another frame, so that the scene around a tool doesn't give it away.
        if rng.random() < _GRAFT_SHARE and (donor := self._draw(rng))[2]:
            _, top, added = donor
            outline = cv2.dilate(added[rng.integers(len(added))].mask, np.ones((15, 15), np.uint8))
            image, unboxed = graft(image, top, outline), np.where(unboxed == 0, 0, UNKNOWN)
            placed = [_Placed(one.tool, one.mask * (outline == 0), one.area) for one in placed]
            placed += [_Placed(one.tool, one.mask & outline, one.area) for one in added]
        return normalise(recolour(rng, image, 1.3)), *self._targets(unboxed, placed)

    def _targets(self, unboxed: Floats, placed: list[_Placed]) -> tuple[Floats, Floats]:
        cells = [-(-side // _STRIDE) for side in self._size]
        maps = np.zeros((len(unboxed), *cells[::-1]), np.float32)
        seen = np.zeros(len(unboxed))
        for one in placed:
            seen[one.tool] = max(seen[one.tool], np.count_nonzero(one.mask) / one.area)
            cover = cv2.resize(one.mask, cells, interpolation=cv2.INTER_AREA) / 255
            maps[one.tool] = np.maximum(maps[one.tool], cover / max(cover.max(), 0.25))
        partly = (seen > 0.1) & (seen < 0.6)
        maps[partly | (unboxed != 0)] = UNKNOWN
        presence = np.where(seen >= 0.6, 1, np.where(partly, UNKNOWN, unboxed))
        return presence.astype(np.float32), maps
