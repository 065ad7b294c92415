"""A recipe's schedule, and the optimiser that follows it."""

import math
from typing import Any

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from surg_assist.common import Validated
from surg_assist_training.muon import Muon
from surg_assist_training.stopping import EarlyStopping

_NARROWEST_FOR_MUON = 16
"""A kernel with fewer outputs than this is a head, which is left to AdamW."""
_LONGEST_GRADIENT = 5.0


class Schedule(Validated):
    """Rates warm up over the first twentieth of the steps, hold, and fall linearly to zero."""

    steps: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    """AdamW's."""
    muon_rate: PositiveFloat | None = None
    """If given, Muon trains the convolutions."""
    weight_decay: NonNegativeFloat
    validate_every: PositiveInt
    constant: bool = False
    """No warm-up, no fall and no clipping of gradients, as in both papers."""
    early_stopping: EarlyStopping | None = None

    def factor(self, step: int) -> float:
        """Steps count from 1."""
        if self.constant:
            return 1.0
        warming_up = step / math.ceil(self.steps / 20)
        falling = 1.4 * (1 - (step - 1) / self.steps)
        return min(warming_up, 1.0, falling)


class Optimiser:
    """AdamW and, if the schedule asks for it, Muon, stepped as one."""

    def __init__(self, network: nn.Module, schedule: Schedule) -> None:
        def for_muon(weights: Tensor) -> bool:
            kernel = weights.ndim == 4 and len(weights) >= _NARROWEST_FOR_MUON
            return kernel and schedule.muon_rate is not None

        self._schedule = schedule
        self._trainable: list[Tensor] = [
            weights for weights in network.parameters() if weights.requires_grad
        ]
        rest = [weights for weights in self._trainable if not for_muon(weights)]
        decay = schedule.weight_decay
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, schedule.learning_rate, weight_decay=decay, fused=True)
        ]
        if schedule.muon_rate is not None:
            self._parts.append(Muon(filter(for_muon, self._trainable), schedule.muon_rate, decay))

    def descend(self, loss: Tensor, factor: float) -> None:
        """`factor` multiplies the rates."""
        torch.autograd.backward(loss)
        if not self._schedule.constant:
            nn.utils.clip_grad_norm_(self._trainable, _LONGEST_GRADIENT)
        for part in self._parts:
            part.param_groups[0]["lr"] = part.defaults["lr"] * factor
            part.step()
            part.zero_grad()

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def restore(self, state: list[dict[str, Any]]) -> None:
        for part, saved in zip(self._parts, state, strict=True):
            part.load_state_dict(saved)
