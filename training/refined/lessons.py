"""Draw batches of varied views from every kind of picture."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from surg_assist.common import Floats, Image
from surg_assist.errors import InputError
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.tips.general.loss import Targets
from surg_assist_training.general.pictures import bare_picture
from surg_assist_training.general.views import (
    TrunkView,
    random_view,
    recoloured_view,
    stacked_labels,
)
from surg_assist_training.refined.choosing import ChooserTargets
from surg_assist_training.refined.made_up import Studio
from surg_assist_training.refined.part_targets import PartTargets
from surg_assist_training.refined.real import NOTHING_TIPLESS, TaughtPicture
from surg_assist_training.refined.recipe import RefinedRecipe
from surg_assist_training.refined.stock import PackedPicture
from surg_assist_training.refined.workers import in_workers

_ZOOM = (0.7, 1.7)
_BARE_ZOOM = (1.0, 1.5)
_UNMOVED_BARE = 0.6
_UNMOVED_REAL = 0.16
_UNMOVED_MADE_UP = 0.3
"""Shares of the views that keep their picture's framing."""
_OPEN_JAWS_WEIGHT = 3


def studio_of(
    recipe: RefinedRecipe, real: Sequence[TaughtPicture], patches: Sequence[Image]
) -> Studio:
    backdrops = [
        picture
        for picture in (one.picture for one in real)
        if picture.mask is not None and picture.mask_complete and picture.tips_complete
    ]
    if not backdrops:
        raise InputError("no picture in masks has a row in its tips.csv")
    groups = defaultdict(list)
    for cutout in (cutout for one in real for cutout in one.cutouts):
        assert cutout.tools is not None
        groups[recipe.tools[cutout.tools[0]]].append(cutout)
    return Studio(recipe.tools, patches, backdrops, dict(groups))


def _rarities(real: Sequence[TaughtPicture]) -> Floats:
    """Chances of being drawn that favour a tool which is rare in its operation, and open jaws."""
    keys = [
        [(one.operation, int(tool)) for tool in one.picture.classes] or [(one.operation, -1)]
        for one in real
    ]
    counts = Counter(key for held in keys for key in held)
    weights = np.array([min(counts[key] for key in held) + 10 for held in keys]) ** -0.5
    weights[[one.has_open_jaws for one in real]] *= _OPEN_JAWS_WEIGHT
    chances: Floats = weights / weights.sum()
    return chances


def _degraded(rng: Generator, image: Image) -> Image:
    """Out of focus, shaken, of a low resolution or heavily compressed, now and then."""
    luck = rng.random()
    if luck < 0.08:
        return cv2.GaussianBlur(image, (0, 0), rng.uniform(1.2, 3))
    if luck < 0.16:
        streak = np.zeros((11, 11), np.float32)
        end = rng.integers(0, 11, 2)
        cv2.line(streak, end.tolist(), (10 - end).tolist(), (1,))
        return cv2.filter2D(image, -1, streak / streak.sum())
    if luck < 0.24:
        share = rng.uniform(0.35, 0.7)
        small = cv2.resize(image, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
        return cv2.resize(small, INPUT_SIZE)
    if luck < 0.32:
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 60))])
        return np.asarray(cv2.imdecode(encoded[1], cv2.IMREAD_COLOR))
    if luck < 0.42:  # Cameras also sharpen.
        return cv2.addWeighted(image, 2, cv2.GaussianBlur(image, (0, 0), 1.5), -1, 0)
    return image


class Lesson(nn.Module):
    """One batch, whose targets move to a device with it."""

    def __init__(self, recipe: RefinedRecipe, views: Sequence[TrunkView]) -> None:
        super().__init__()
        labels = stacked_labels(views)
        self.images = torch.from_numpy(np.stack([view.image for view in views]))
        """Batch x 224 x 392 x 3, BGR."""
        self.tips = Targets(labels, len(recipe.tools) + 1)
        self.parts = PartTargets(labels, len(recipe.parts.tipless))
        self.choices = ChooserTargets(labels)


class Curriculum:
    """Every kind of picture, with its share of the views."""

    def __init__(
        self,
        recipe: RefinedRecipe,
        real: Mapping[str, Sequence[TaughtPicture]],
        patches: Sequence[Image],
        made_up: Mapping[str, Sequence[PackedPicture]],
    ) -> None:
        self._recipe = recipe
        self._real = {kind: pictures for kind, pictures in real.items() if pictures}
        self._patches = patches
        self._made_up = made_up
        self._chances = {kind: _rarities(pictures) for kind, pictures in self._real.items()}
        weights = {str(kind): plan.weight for kind, plan in recipe.made_up.items()}
        weights |= {
            kind: recipe.real[kind] for kind in recipe.real if kind in (*self._real, "bare")
        }
        self._kinds = list(weights)
        self._shares = np.array([*weights.values()]) / sum(weights.values())

    def _bare_view(self, rng: Generator) -> TrunkView:
        patch = self._patches[int(rng.integers(len(self._patches)))]
        picture = replace(
            bare_picture(np.rot90(patch, int(rng.integers(4)))), tipless=NOTHING_TIPLESS
        )
        if rng.random() < _UNMOVED_BARE:
            return recoloured_view(rng, picture)
        return random_view(rng, picture, _BARE_ZOOM)

    def _plain_view(self, rng: Generator) -> TrunkView:
        kind = rng.choice(self._kinds, p=self._shares)
        if kind == "bare":
            return self._bare_view(rng)
        if kind in self._real:
            index = rng.choice(len(self._real[kind]), p=self._chances[kind])
            picture = self._real[kind][index].picture
        else:
            stock = self._made_up[kind]
            picture = stock[int(rng.integers(len(stock)))].unpacked()
        if rng.random() < (_UNMOVED_REAL if kind in self._real else _UNMOVED_MADE_UP):
            return recoloured_view(rng, picture)
        return random_view(rng, picture, _ZOOM)

    def _view(self, rng: Generator) -> TrunkView:
        view = self._plain_view(rng)
        return replace(view, image=_degraded(rng, view.image))

    def lesson(self, rng: Generator) -> Lesson:
        count = self._recipe.schedule.batch_size
        return Lesson(self._recipe, [self._view(rng) for _ in range(count)])

    def lessons(self, seed: int) -> Iterator[Lesson]:
        """As many as the schedule has steps."""
        steps = self._recipe.schedule.steps
        return in_workers(lambda step: self.lesson(np.random.default_rng([seed, step])), steps)
