"""Lower the learning rate when a validation score stalls, and stop when it stays so."""

import copy
from dataclasses import dataclass, field

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from surg_assist.common import Validated


class EarlyStopping(Validated):
    decay: float = Field(gt=0, le=1)
    """Multiplies the rate after each `decay_after` validations with no new best score."""
    decay_after: PositiveInt
    stop_after: PositiveInt


@dataclass
class Progress:
    step: int = 0
    scores: dict[str, float] = field(default_factory=dict)
    """The first is the one that early stopping follows; higher is better."""
    rate: float = 1.0
    stalls: int = 0
    best: dict[str, Tensor] | None = None
    """The weights that earned `scores`, under early stopping."""

    def record(
        self, scores: dict[str, float], network: nn.Module, rule: EarlyStopping | None
    ) -> None:
        if rule is None:
            self.scores = scores
        elif not self.scores or next(iter(scores.values())) > next(iter(self.scores.values())):
            self.scores, self.stalls, self.best = scores, 0, copy.deepcopy(network.state_dict())
        else:
            self.stalls += 1
            self.rate *= rule.decay if self.stalls % rule.decay_after == 0 else 1

    def stopped(self, rule: EarlyStopping | None) -> bool:
        return rule is not None and self.stalls >= rule.stop_after
