"""The training loop that every model shares: progress, TensorBoard, checkpoints and resuming."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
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
from surg_assist.files import replacing
from surg_assist_training.distributed import follow_leader, from_leader, rank
from surg_assist_training.optimiser import Optimiser, Schedule
from surg_assist_training.stopping import Progress

CHECKPOINT_SECONDS = 20.0


@dataclass(frozen=True)
class Run:
    """Where and how a recipe is trained."""

    data: Path
    work: Path
    device: str
    jobs: int = 1
    init: Path | None = None
    together: bool = False
    """Whether a process's members train at once, on the same batches."""
    mixed_precision: bool = False

    def tensor(self, value: Array) -> Tensor:
        tensor = torch.from_numpy(value).to(self.device)
        return tensor.contiguous(memory_format=torch.channels_last) if value.ndim == 4 else tensor

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.mixed_precision)


def _resume(checkpoint: Path, network: nn.Module, optimiser: Optimiser) -> Progress:
    with blame(f"checkpoint {checkpoint} is damaged; delete it to train it again", Exception):
        present = rank() == 0 and checkpoint.exists()
        saved = from_leader(torch.load(checkpoint, "cpu", weights_only=True) if present else None)
        if saved is None:
            return Progress()
        network.load_state_dict(saved.pop("network"))
        optimiser.restore(saved.pop("optimiser"))
        return Progress(**saved)


def fit(
    network: nn.Module,
    loss: Callable[[Generator], Tensor],
    validate: Callable[[], dict[str, float]],
    schedule: Schedule,
    run: Run,
    name: str,
    seed: int,
) -> dict[str, float]:
    """Train `network` in place, from its checkpoint if there is one. Return its scores.

    `loss` draws a batch with the generator that it is given. That is seeded by the step, so a
    resumed run ends with the same weights as one that was never stopped.
    """
    network.to(run.device)
    optimiser, rule = Optimiser(network, schedule), schedule.early_stopping
    checkpoint = run.work / "checkpoints" / f"{name}.pt"
    progress, saved_at = _resume(checkpoint, network, optimiser), time.monotonic()
    first = schedule.steps if progress.stopped(rule) else progress.step
    follow_leader(network)
    leading = rank() == 0 and first < schedule.steps
    with ExitStack() as stack:
        if leading:
            folder = str(run.work / "tensorboard" / name)
            log = stack.enter_context(SummaryWriter(folder, purge_step=first + 1))
        steps = tqdm(
            range(first + 1, schedule.steps + 1),
            name,
            schedule.steps,
            initial=first,
            mininterval=0.5 if sys.stderr.isatty() else 30,
            maxinterval=60,
            disable=not leading,
        )
        for step in stack.enter_context(steps):
            network.train()
            with run.autocast():
                value = loss(np.random.default_rng([seed, step, rank()]))
            optimiser.descend(value, schedule.factor(step) * progress.rate)
            progress.step, scores = step, {}
            if step == schedule.steps or step % schedule.validate_every == 0:
                network.eval()
                with torch.no_grad():
                    scores = from_leader(validate() if leading else {})
                progress.record(scores, network, rule)
            if leading:
                log.add_scalar("loss", value.item(), step)
                for key, score in scores.items():
                    log.add_scalar(f"validation/{key}", score, step)
                steps.set_postfix({"loss": value.item(), **progress.scores}, refresh=False)
                last = step == schedule.steps
                if scores or last or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    state = {"network": network.state_dict(), "optimiser": optimiser.state()}
                    with replacing(checkpoint) as partial:
                        torch.save(state | vars(progress), partial)
                    saved_at = time.monotonic()
            if progress.stopped(rule):
                break
    if progress.best is not None:
        network.load_state_dict(progress.best)
    follow_leader(network)
    network.eval()
    return progress.scores
