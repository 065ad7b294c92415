"""Train the student, and score it on the validation pictures as it goes."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from surg_assist_training.general.scoring import validation_f1
from surg_assist_training.general.shards import ViewSet, in_steps
from surg_assist_training.general.views import TrunkView, stacked_labels
from surg_assist_training.loop import Run, fit
from surg_assist_training.refined.lessons import Curriculum, Lesson
from surg_assist_training.refined.recipe import RefinedRecipe
from surg_assist_training.refined.student import Student

_BATCH = 16


@torch.no_grad()
def _seen_by(student: Student, views: Sequence[TrunkView]) -> ViewSet:
    images = torch.from_numpy(np.stack([view.image for view in views]))
    batches = [student.features(batch).cpu().numpy() for batch in torch.split(images, _BATCH)]
    return ViewSet([one for batch in batches for one in in_steps(batch)], stacked_labels(views))


def learn(
    recipe: RefinedRecipe,
    run: Run,
    student: Student,
    curriculum: Callable[[], Curriculum],
    validation: Mapping[str, Sequence[TrunkView]],
) -> None:
    """`curriculum` is only called if there are steps left to take."""
    stream: Iterator[Lesson] | None = None

    def loss(rng: Generator) -> Tensor:
        nonlocal stream
        stream = stream or curriculum().lessons(int(rng.integers(2**31)))
        return student.loss(rng, next(stream))

    def validate() -> dict[str, float]:
        sets = {name: _seen_by(student, views) for name, views in validation.items()}
        return validation_f1(student.heads, sets, run.device)

    fit(student, loss, validate, recipe.schedule, run, "student", recipe.seed)
