"""The loss of the small network that chooses which patches go through the trunk's later layers."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from surg_assist.common import Array
from surg_assist.tips.general.config import CELLS_PER_PATCH
from surg_assist.tips.general.loss import fixed, gaussians

_NEAR_A_TIP = 7.0
"""A sigma, in cells."""
_SHAFT_INTEREST = 0.6
_BIAS = -2.0


class ChooserTargets(nn.Module):
    """How much each of a batch's patches matters: tips most, and then shafts."""

    def __init__(self, labels: Mapping[str, Array]) -> None:
        super().__init__()
        step = CELLS_PER_PATCH
        count, rows, columns = labels["mask"].shape
        cells = labels["mask"].reshape(count, rows // step, step, columns // step, step)
        covered = cells.max(axis=(2, 4)) / 255
        near = gaussians(labels["tips"], _NEAR_A_TIP, step).max(axis=1)
        interest = np.maximum(near, _SHAFT_INTEREST * covered).reshape(count, -1)
        masked = np.asarray(labels["mask_known"].all(axis=(1, 2)))
        self._interest = fixed(interest)
        self._known = fixed(masked[:, None] | (interest > _SHAFT_INTEREST / 2))

    def loss(self, scores: Tensor) -> Tensor:
        """Of batch x 448 scores."""
        logits = scores.float() + _BIAS
        return functional.binary_cross_entropy_with_logits(logits, self._interest, self._known)
