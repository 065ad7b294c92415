"""The training loop that every model shares: progress, TensorBoard, checkpoints and resuming."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from surg_assist.common import Array
from surg_assist.errors import blame
from surg_assist_training.optimiser import Optimiser, Schedule

CHECKPOINT_SECONDS = 20.0


@dataclass(frozen=True)
class Run:
    """Where and how a recipe is trained. None of this changes what is learnt, except `init`."""

    data: Path
    work: Path
    device: str
    jobs: int = 1
    init: Path | None = None

    def tensor(self, value: Array) -> Tensor:
        tensor = torch.from_numpy(value).to(self.device)
        return tensor.contiguous(memory_format=torch.channels_last) if value.ndim == 4 else tensor


def fit(
    network: nn.Module,
    loss: Callable[[Generator], Tensor],
    validate: Callable[[], dict[str, float]],
    schedule: Schedule,
    run: Run,
    name: str,
    seed: int,
) -> dict[str, float]:
    """Train `network` in place, from its checkpoint if there is one. Return the last scores.

    `loss` draws a batch with the generator that it is given. That is seeded by the step, so a
    resumed run ends with the same weights as one that was never stopped.
    """
    network.to(run.device)
    optimiser = Optimiser(network, schedule)
    checkpoint = run.work / "checkpoints" / f"{name}.pt"
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    first = 0
    scores: dict[str, float] = {}
    if checkpoint.exists():
        with blame(f"checkpoint {checkpoint} is damaged; delete it to train it again", Exception):
            saved = torch.load(checkpoint, map_location=run.device, weights_only=True)
            network.load_state_dict(saved["network"])
            optimiser.restore(saved["optimiser"])
            first, scores = saved["step"], saved["scores"]
    if first < schedule.steps:
        saved_at = time.monotonic()
        log = SummaryWriter(str(run.work / "tensorboard" / name), purge_step=first + 1)
        steps = tqdm(
            range(first + 1, schedule.steps + 1),
            name,
            schedule.steps,
            initial=first,
            mininterval=0.5 if sys.stderr.isatty() else 30,
            maxinterval=60,
        )
        with log:
            for step in steps:
                network.train()
                value = loss(np.random.default_rng([seed, step]))
                optimiser.descend(value, step)
                log.add_scalar("loss", value.item(), step)
                last = step == schedule.steps
                if due := last or step % schedule.validate_every == 0:
                    network.eval()
                    with torch.no_grad():
                        scores = validate()
                    for key, score in scores.items():
                        log.add_scalar(f"validation/{key}", score, step)
                steps.set_postfix({"loss": value.item(), **scores}, refresh=False)
                if due or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    state = {"network": network.state_dict(), "optimiser": optimiser.state()}
                    partial = checkpoint.with_suffix(".partial")
                    torch.save({**state, "step": step, "scores": scores}, partial)
                    partial.replace(checkpoint)
                    saved_at = time.monotonic()
    network.eval()
    return scores
