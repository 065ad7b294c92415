"""The sets of examples that a recipe needs, each made once and kept in the work folder."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from tqdm import trange

from surg_assist.common import Image
from surg_assist.evaluation.labels import BoxedImage
from surg_assist.tips.networks import Ensemble
from surg_assist_training.clips import training_clips
from surg_assist_training.loop import Run
from surg_assist_training.tips import real
from surg_assist_training.tips.examples import Example, cached
from surg_assist_training.tips.patches import tissue_patch
from surg_assist_training.tips.recipe import TipRecipe
from surg_assist_training.tips.simulated import composite, simulate

_SHARD = 500
_TRAINING, _VALIDATION, _PATCHES, _COMPOSITES, _DRY_LAB = range(5)  # Streams of random numbers.


class Sets:
    def __init__(self, recipe: TipRecipe, run: Run) -> None:
        self._recipe, self._run = recipe, run
        self.train_boxes, self._validation_boxes = recipe.boxes.split(run.data)
        self.clips = training_clips(run.data / recipe.clips)

    def _cached(self, name: str, make: Callable[[], list[Example]]) -> list[Example]:
        return cached(self._run.work / "examples" / f"{name}.safetensors", make)

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._recipe.seed, *stream])

    def _patches(self, images: list[BoxedImage]) -> list[Image]:
        rng = self._rng(_PATCHES)
        return [patch for image in images if (patch := tissue_patch(rng, image)) is not None]

    def _boxed(self, images: list[BoxedImage]) -> list[Example]:
        return [real.boxed_example(image, self._recipe.tipless_tools) for image in images]

    @cached_property
    def _train_patches(self) -> list[Image]:
        return self._patches(self.train_boxes)

    def _shard(self, first: int) -> list[Example]:
        plan = self._recipe.simulation
        return [
            simulate(self._rng(_TRAINING, index), self._train_patches, index < plan.with_flow)
            for index in range(first, min(first + _SHARD, plan.examples))
        ]

    @cached_property
    def simulated(self) -> list[Example]:
        return [
            example
            for first in trange(0, self._recipe.simulation.examples, _SHARD, desc="simulating")
            for example in self._cached(f"simulated-{first}", partial(self._shard, first))
        ]

    @cached_property
    def dry_lab(self) -> list[Example]:
        rng, count = self._rng(_DRY_LAB), self._recipe.simulation.dry_lab
        return self._cached(
            "dry-lab", lambda: [simulate(rng, [], False, True) for _ in range(count)]
        )

    @cached_property
    def boxed(self) -> list[Example]:
        return self._boxed(self.train_boxes)

    @cached_property
    def simulated_validation(self) -> list[Example]:
        """Over tissue from the validation operations."""

        def make() -> list[Example]:
            rng, patches = self._rng(_VALIDATION), self._patches(self._validation_boxes)
            return [simulate(rng, patches, True) for _ in range(self._recipe.simulation.validation)]

        return self._cached("simulated-validation", make)

    @cached_property
    def boxed_validation(self) -> list[Example]:
        return self._boxed(self._validation_boxes)

    @cached_property
    def labelled_validation(self) -> list[Example]:
        return real.labelled_examples(self._run.data / self._recipe.validation_tips)

    def placed(self, scout: Callable[[], Ensemble]) -> list[Example]:
        return self._cached("placed", lambda: real.place_tips(self.boxed, scout(), self._run))

    def composites(self, placed: list[Example]) -> list[Example]:
        rng, count = self._rng(_COMPOSITES), self._recipe.simulation.composites
        return self._cached(
            "composites", lambda: [composite(rng, placed[i % len(placed)]) for i in range(count)]
        )

    def labelled_clips(self, images: Callable[[], Ensemble]) -> list[Example]:
        stride = self._recipe.clip_stride
        return self._cached(
            "clips", lambda: real.clip_examples(self.clips, images(), stride, self._run)
        )
