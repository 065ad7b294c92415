"""The loss of the parts' head."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from surg_assist.common import Array, Floats
from surg_assist.tips.general.config import JAW_CHANNELS, JAW_UNIT
from surg_assist.tips.general.loss import SIGMA, fixed, gaussians
from surg_assist_training.general.views import NOT_KNOWN

_JAWED_WEIGHT = 0.03
_END_WEIGHT = 1.5
_HINGE_WEIGHT = 0.15
_TIPLESS_WEIGHT = 1.0


def _jaw_values(labels: Mapping[str, Array]) -> Floats:
    """Batch x tips x 5, as `JAW_CHANNELS` describes. The end is always the one on the same side."""
    jaws = labels["jaws"]
    to_end = (jaws[:, :, 0] - jaws[:, :, 1]) / (2 * JAW_UNIT)
    to_hinge = (jaws[:, :, 2] - labels["tips"]) / JAW_UNIT
    side = to_hinge[..., :1] * to_end[..., 1:] - to_hinge[..., 1:] * to_end[..., :1]
    to_end = np.where(side < 0, -to_end, to_end)
    return np.concatenate([labels["jawed"][..., None], to_end, to_hinge], axis=2)


class PartTargets(nn.Module):
    """A batch's jaws, and its things with no tip."""

    def __init__(self, labels: Mapping[str, Array], tipless: int) -> None:
        super().__init__()
        jaws = _jaw_values(labels)
        around = gaussians(labels["tips"], SIGMA, 2)
        self._around = fixed(around / (around.sum(axis=(2, 3), keepdims=True) + 1e-3))
        self._jaws = fixed(np.nan_to_num(jaws))
        self._jaws_known = fixed(np.isfinite(jaws))
        things = labels["tipless"][:, None, ::2, ::2]
        self._tipless = fixed(things == 1 + np.arange(tipless)[:, None, None])
        self._tipless_known = fixed(things != NOT_KNOWN)

    def loss(self, parts: Tensor) -> Tensor:
        """Each place near a tip answers for that tip."""
        entropy = functional.binary_cross_entropy_with_logits
        found = parts[:, None, :JAW_CHANNELS].float()
        wanted = self._jaws[..., None, None].expand(-1, -1, -1, *parts.shape[2:])
        errors = torch.cat(
            [
                entropy(
                    found[:, :, :1].expand_as(wanted[:, :, :1]), wanted[:, :, :1], reduction="none"
                ),
                (found[:, :, 1:] - wanted[:, :, 1:]).abs(),
            ],
            dim=2,
        )
        errors = (errors * self._around[:, :, None]).sum(dim=(3, 4)) * self._jaws_known
        # The prongs of tweezers join far outside the view, so a hinge's error is relative.
        lengths = self._jaws[..., 3:].norm(dim=2).clamp(min=1)
        jaws = (
            _JAWED_WEIGHT * errors[..., 0].sum()
            + _END_WEIGHT * errors[..., 1:3].sum()
            + _HINGE_WEIGHT * (errors[..., 3:].sum(dim=2) / lengths).sum()
        )
        things = entropy(parts[:, JAW_CHANNELS:].float(), self._tipless, reduction="none")
        tipless = (things * self._tipless_known).mean(dim=(0, 2, 3)).sum()
        total: Tensor = jaws / len(parts) + _TIPLESS_WEIGHT * tipless
        return total
