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
from surg_assist_training.distributed import follow_leader, from_leader, in_parallel, rank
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


class _Journal:
    """What the leading process writes as it trains: the progress bar, the log and checkpoints."""

    def __init__(
        self,
        stack: ExitStack,
        log_folder: Path,
        checkpoint: Path,
        first_step: int,
        last_step: int,
    ) -> None:
        self._checkpoint = checkpoint
        self._last_step = last_step
        self._saved_at = time.monotonic()
        self._log = stack.enter_context(SummaryWriter(str(log_folder), purge_step=first_step))
        self._bar = stack.enter_context(
            tqdm(
                desc=log_folder.name,
                total=last_step,
                initial=first_step - 1,
                mininterval=0.5 if sys.stderr.isatty() else 30,
                maxinterval=60,
            )
        )

    def note(self, progress: Progress, loss: float, scores: dict[str, float]) -> None:
        self._log.add_scalar("loss", loss, progress.step)
        for key, score in scores.items():
            self._log.add_scalar(f"validation/{key}", score, progress.step)
        self._bar.set_postfix({"loss": loss, **progress.scores}, refresh=False)
        self._bar.update()

    def save_is_due(self, step: int) -> bool:
        return step == self._last_step or time.monotonic() - self._saved_at > CHECKPOINT_SECONDS

    def save(self, network: nn.Module, optimiser: Optimiser, progress: Progress) -> None:
        state = {"network": network.state_dict(), "optimiser": optimiser.state()}
        with replacing(self._checkpoint) as partial:
            torch.save(state | vars(progress), partial)
        self._saved_at = time.monotonic()


def _leaders_scores(
    network: nn.Module, validate: Callable[[], dict[str, float]]
) -> dict[str, float]:
    network.eval()
    with torch.no_grad():
        return from_leader(validate() if rank() == 0 else {})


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
    optimiser = Optimiser(network, schedule)
    rule = schedule.early_stopping
    checkpoint = run.work / "checkpoints" / f"{name}.pt"
    progress = _resume(checkpoint, network, optimiser)
    steps = range(0) if progress.stopped(rule) else range(progress.step + 1, schedule.steps + 1)
    follow_leader(network)
    shared_loss = in_parallel(network, loss) if steps else loss
    with ExitStack() as stack:
        journal = None
        if steps and rank() == 0:
            log_folder = run.work / "tensorboard" / name
            journal = _Journal(stack, log_folder, checkpoint, steps[0], steps[-1])
        for step in steps:
            network.train()
            with run.autocast():
                value = shared_loss(np.random.default_rng([seed, step, rank()]))
            optimiser.descend(value, schedule.factor(step) * progress.rate)
            progress.step = step
            scores = {}
            if step == schedule.steps or step % schedule.validate_every == 0:
                scores = _leaders_scores(network, validate)
                progress.record(scores, network, rule)
            if journal:
                journal.note(progress, value.item(), scores)
                if scores or journal.save_is_due(step):
                    journal.save(network, optimiser, progress)
            if progress.stopped(rule):
                break
    if progress.best is not None:
        network.load_state_dict(progress.best)
    follow_leader(network)
    network.eval()
    return progress.scores
