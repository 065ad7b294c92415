"""Operations' timelines, and what a recogniser that errs would have made of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from surg_assist.anticipation.hazard_network import History
from surg_assist.common import Array, Floats, Validated
from surg_assist.evaluation.anticipation_scores import time_to_use
from surg_assist.evaluation.labels import read_phases
from surg_assist.frames.tool_table import ToolTable


class Corruption(Validated):
    clean_share: float = Field(ge=0, le=1)
    """Of the copies of an operation, those that keep their labels as they are."""
    noise: NonNegativeFloat
    """The largest spread of a recogniser's logit, against a margin of 4."""
    late_share: float = Field(ge=0, le=1)
    """Those that start up to 15 minutes late."""
    gap_share: float = Field(ge=0, le=1)
    """Those that have a pause of up to 5 minutes."""
    stretch: NonNegativeFloat
    """The spread of the logarithm of an operation's pace."""


@dataclass(frozen=True)
class Operation:
    seconds: Floats
    presence: Floats
    remaining: Floats
    """Rows x instruments: the true time to use."""
    phases: Array

    def rows(self, rows: Array) -> "Operation":
        return Operation(
            self.seconds[rows], self.presence[rows], self.remaining[rows], self.phases[rows]
        )


def operation_of(table: ToolTable, instruments: list[str], phase_file: Path | None) -> Operation:
    wanted = table.presence[:, [table.tools.index(name) for name in instruments]]
    phases = read_phases(phase_file, table.seconds) if phase_file else [""] * len(table.seconds)
    return Operation(
        table.seconds, table.presence, time_to_use(table.seconds, wanted), np.array(phases)
    )


def _misrecognised(rng: Generator, presence: Floats, noise: float) -> Floats:
    """Probabilities with misses and false alarms, both single and in bursts."""
    white = rng.standard_normal(presence.shape)
    bursts = gaussian_filter1d(rng.standard_normal(presence.shape), rng.uniform(1, 6), axis=0)
    spread = rng.uniform(0.2, 1) * noise * rng.uniform(0.6, 1.2, presence.shape[1])
    margin = np.where(presence > 0.5, rng.uniform(1.5, 4, presence.shape[1]), -4.5)
    seen: Floats = expit(margin + spread * (0.6 * white + 0.8 * bursts / (bursts.std() + 1e-9)))
    return seen


def corrupt(rng: Generator, operation: Operation, corruption: Corruption) -> Operation:
    pace = float(np.exp(rng.normal(0, corruption.stretch)))
    paced = operation.rows(np.arange(0, len(operation.seconds) - 0.5, pace).round().astype(int))
    seconds = np.arange(len(paced.seconds), dtype=float)
    presence = paced.presence
    if rng.random() >= corruption.clean_share:
        presence = _misrecognised(rng, presence, corruption.noise)
    kept = np.ones(len(seconds), bool)
    if rng.random() < corruption.late_share:
        kept &= seconds >= rng.uniform(0, min(900, seconds[-1]))
    if rng.random() < corruption.gap_share:
        kept &= np.abs(seconds - rng.uniform(0, seconds[-1])) > rng.uniform(0, 150)
    kept[-1] = True
    return Operation(seconds, presence, paced.remaining / pace, paced.phases).rows(kept)


@torch.no_grad()
def features_of(history: History, operations: list[Operation], state_size: int) -> Floats:
    """Every second's features, operation after operation, by the recurrence that serving uses."""
    longest = max(len(operation.seconds) for operation in operations)
    presence = torch.zeros(longest, len(operations), operations[0].presence.shape[1])
    elapsed = torch.zeros(longest, len(operations), 1)
    for column, operation in enumerate(operations):
        seconds = torch.from_numpy(operation.seconds)
        presence[: len(seconds), column] = torch.from_numpy(operation.presence)
        elapsed[1 : len(seconds), column, 0] = seconds.diff()
    states = torch.zeros(longest + 1, len(operations), state_size)
    for second in range(longest):
        states[second + 1] = history(presence[second], elapsed[second], states[second])
    features = [
        history.features(presence[:, column], states[1:, column])[: len(operation.seconds)]
        for column, operation in enumerate(operations)
    ]
    return torch.cat(features).numpy()


def outcomes_of(remaining: Floats, edges: list[float]) -> Array:
    """0 if present, 1 for the first bin and so on, and one more if later than every bin."""
    return np.searchsorted([0.0, *edges], remaining)
