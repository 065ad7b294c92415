"""Make the heads slower to name a tool, as far as the tools that they know can bear."""

from collections.abc import Sequence

import numpy as np
import torch

from surg_assist.common import Floats
from surg_assist.tips.general.networks import Head, Heads
from surg_assist_training.general import scoring
from surg_assist_training.general.shards import ViewSet

_NAMES_GIVEN_UP = 0.02
"""The share of the tips of known tools that may go without a name."""
_TINY = 1e-9


def bearable_doubt(chances: Sequence[Floats]) -> float:
    """How far the last class's logit can rise, from the class chances of known tools' tips."""
    leads = [np.log(one[:-1].max() + _TINY) - np.log(one[-1] + _TINY) for one in chances]
    return max(float(np.quantile(leads or [0], _NAMES_GIVEN_UP)), 0.0)


@torch.no_grad()
def add_doubt(heads: Heads, known: ViewSet, threshold: float) -> float:
    """Every real tool in training has a name, so the heads name an unknown one too readily.

    `known` show only tools that have names. Gives what was added to the logit of no name.
    """
    found = (
        tool for sight in scoring.sights(heads, known, "cpu") for tool in scoring.tools_in(sight)
    )
    doubt = bearable_doubt([tool.tools for tool in found if tool.score > threshold])
    for member in heads.members:
        assert isinstance(member, Head)
        assert member.tools.bias is not None
        member.tools.bias[-1] += doubt
    return doubt
