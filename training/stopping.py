"""Lower the learning rate when a validation score stalls, and stop when it stays so."""

import copy
import math
import re
from dataclasses import dataclass, field

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from surg_assist.common import Validated

_LOWER_IS_BETTER = re.compile(r"(^|_)(\w?mae|r?mse|error|loss|nll|brier)(_|$)", re.IGNORECASE)


def is_better(scores: dict[str, float], best: dict[str, float]) -> bool:
    """By the first score: lower if its name is an error's, as `wMAE_180` is, and else higher."""
    name, score = next(iter(scores.items()))
    earlier = best.get(name, math.nan)
    if math.isnan(earlier):
        return True
    return score < earlier if _LOWER_IS_BETTER.search(name) else score > earlier


class EarlyStopping(Validated):
    """When a run whose first validation score has stalled slows down, and when it stops."""

    decay: float = Field(gt=0, le=1)
    """Multiplies the rate after each `decay_after` validations with no new best score."""
    decay_after: PositiveInt
    stop_after: PositiveInt


@dataclass
class Progress:
    """How far a run has come. A checkpoint stores these fields by name."""

    step: int = 0
    scores: dict[str, float] = field(default_factory=dict)
    """The first is the one that early stopping follows."""
    rate: float = 1.0
    stalls: int = 0
    best: dict[str, Tensor] | None = None
    """The weights that earned `scores`, under early stopping."""

    def record(
        self, scores: dict[str, float], network: nn.Module, rule: EarlyStopping | None
    ) -> None:
        """With no scores, as when nothing is held out, there is nothing to stop for."""
        if rule is None or not scores:
            self.scores = scores
        elif is_better(scores, self.scores):
            self.scores = scores
            self.stalls = 0
            self.best = copy.deepcopy(network.state_dict())
        else:
            self.stalls += 1
            if self.stalls % rule.decay_after == 0:
                self.rate *= rule.decay

    def stopped(self, rule: EarlyStopping | None) -> bool:
        return rule is not None and self.stalls >= rule.stop_after
