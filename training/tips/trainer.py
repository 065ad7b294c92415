"""Train the ensembles, member by member.

1. A scout, one image member, learns from the simulator and the boxes, and places a tip in each box.
2. The image members learn from the simulator and those tips.
3. The flow members learn from the simulator and from real clips, labelled by the image ensemble.

Each stage resumes from the work folder, so asking for a finished member only loads it.
"""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property, partial

import cv2
import torch
from numpy.random import Generator
from torch import Tensor

from surg_assist.tips.config import Modality
from surg_assist.tips.networks import Ensemble, Member, build_ensemble, build_member
from surg_assist_training.initialise import start_from
from surg_assist_training.loop import Run, fit
from surg_assist_training.optimiser import Schedule
from surg_assist_training.tips.batches import Mixture, draw_batch, member_loss
from surg_assist_training.tips.recipe import EnsembleRecipe, TipRecipe
from surg_assist_training.tips.scoring import f1_by_threshold, member_maps
from surg_assist_training.tips.sets import Sets

_SEEDS = {"scout": 0, "image": 1000, "flow": 2000}


class Trainer:
    def __init__(self, recipe: TipRecipe, run: Run) -> None:
        self._recipe, self._run = recipe, run
        self.sets = Sets(recipe, run)

    def _plan(self, modality: Modality) -> EnsembleRecipe:
        return self._recipe.image if modality == "image" else self._recipe.flow

    def _seed(self, role: str, index: int) -> int:
        return 10_000 * self._recipe.seed + _SEEDS[role] + index

    def _new_member(self, modality: Modality, index: int, seed: int) -> Member:
        shape = self._plan(modality).network
        if self._run.init:
            start_from(self._run.init, ensemble := build_ensemble(modality, shape), modality)
            member = ensemble.members[index]
        else:
            torch.manual_seed(seed)
            member = build_member(modality, shape.member)
        assert isinstance(member, Member)
        member.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        return member

    def _validate(self, member: Member, modality: Modality) -> dict[str, float]:
        sets = {"simulated_f1": self.sets.simulated_validation}
        if modality == "image":
            sets |= {"box_f1": self.sets.boxed_validation, "real_f1": self.sets.labelled_validation}
        scores = {}
        for name, examples in sets.items():
            maps = member_maps(Ensemble([member]), modality, examples[::2], self._run)[:, 0]
            scores[name] = float(f1_by_threshold(maps, examples[::2]).max())
        return scores

    def _fit(
        self,
        member: Member,
        modality: Modality,
        mixture: Mixture,
        schedule: Schedule,
        name: str,
        seed: int,
        guess_tips: bool = False,
    ) -> None:
        def loss(rng: Generator) -> Tensor:
            views = draw_batch(rng, mixture, modality, schedule.batch_size)
            return member_loss(member, views, self._run, guess_tips)

        fit(
            member, loss, partial(self._validate, member, modality), schedule, self._run, name, seed
        )

    def _scout(self) -> Ensemble:
        share, seed = self._recipe.image.real_share, self._seed("scout", 0)
        mixture = [(self.sets.simulated, 1 - share), (self.sets.boxed, share)]
        scout = self._new_member("image", 0, seed)
        for stage in range(2):
            name = f"scout-{stage}"
            self._fit(scout, "image", mixture, self._recipe.scout, name, seed + stage, stage == 1)
        return Ensemble([scout])

    @cached_property
    def _image_mixture(self) -> Mixture:
        share, placed = self._recipe.image.real_share, self.sets.placed(self._scout)
        return [
            (self.sets.simulated + self.sets.dry_lab, 1 - share),
            (placed, 0.7 * share),
            (self.sets.composites(placed), 0.3 * share),
        ]

    @cached_property
    def _flow_mixture(self) -> Mixture:
        share = self._recipe.flow.real_share
        simulated = [example for example in self.sets.simulated if example.flow is not None]
        clips = self.sets.labelled_clips(partial(self.ensemble, "image"))
        return [(simulated, 1 - share), (clips, share)]

    def _mixture(self, modality: Modality) -> Mixture:
        return self._image_mixture if modality == "image" else self._flow_mixture

    def member(self, modality: Modality, index: int) -> Member:
        mixture, seed = self._mixture(modality), self._seed(modality, index)
        member = self._new_member(modality, index, seed)
        schedule = self._plan(modality).schedule
        self._fit(member, modality, mixture, schedule, f"{modality}-{index}", seed)
        return member

    def ensemble(self, modality: Modality) -> Ensemble:
        indices = range(self._plan(modality).network.members)
        if self._run.jobs > 1:
            # Fill the cache here, so that the workers only read it.
            _ = self._mixture(modality), self.sets.simulated_validation
            context = multiprocessing.get_context("spawn")
            arguments = (self._recipe, self._run)
            with ProcessPoolExecutor(self._run.jobs, context, _start_worker, arguments) as pool:
                list(pool.map(partial(_train_in_worker, modality), indices))
        return Ensemble([self.member(modality, index) for index in indices]).eval()


_worker: Trainer


def _end_with_parent() -> None:
    """A worker that outlived a killed run would write the checkpoints of the resumed one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker(recipe: TipRecipe, run: Run) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    _worker = Trainer(recipe, run)


def _train_in_worker(modality: Modality, index: int) -> None:
    _worker.member(modality, index)
