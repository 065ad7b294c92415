"""The loss of the heads, which training and adapting share."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from surg_assist.common import Array, Floats
from surg_assist.tips.general.config import CELLS_PER_PATCH, DIRECTIONS, MAP_SIZE
from surg_assist.tips.general.detection import BIN_ANGLES
from surg_assist.tips.general.networks import Logits
from surg_assist.tips.general.shafts import unit_vectors

SIGMA = 2.2
"""The width of a tip's Gaussian, in cells of the map."""
_NAMING_SIGMA = 5.0
_WORKING_END = 4.0
"""How far behind its tip a tool is named, in cells."""
_PEAK_WEIGHT = 3.0


def gaussians(tips: Floats, sigma: float, step: int = 1) -> Floats:
    """Batch x tips x rows x columns, on a grid of `step` cells. A NaN tip gives zeros."""
    points = np.nan_to_num(tips, nan=-1e3)[..., None]
    across, down = (
        np.exp(
            -0.5 * ((np.arange(0, side, step) + (step - 1) / 2 - points[:, :, axis]) / sigma) ** 2
        )
        for axis, side in enumerate(MAP_SIZE)
    )
    # Denormal numbers would slow every later product.
    across, down = (np.where(line > 1e-4, line, 0).astype(np.float32) for line in (across, down))
    return down[..., :, None] * across[..., None, :]


def _direction_targets(labels: Mapping[str, Array]) -> Floats:
    """Batch x 8 x 32 x 56. Each known direction is shared between its two nearest bins."""
    turns = (labels["angles"][..., None] - BIN_ANGLES + np.pi) % (2 * np.pi) - np.pi
    shares = np.nan_to_num(np.maximum(1 - np.abs(turns) * DIRECTIONS / (2 * np.pi), 0))
    targets: Floats = np.einsum(
        "btd,btyx->bdyx", shares.astype("f4"), gaussians(labels["tips"], SIGMA, 2)
    )
    return targets


def _tool_targets(labels: Mapping[str, Array], classes: int) -> Floats:
    """Batch x classes x 16 x 28: around each named tip, and over each box."""
    step = CELLS_PER_PATCH
    behind = _WORKING_END * np.nan_to_num(unit_vectors(labels["angles"]))
    around = gaussians(labels["tips"] + behind, _NAMING_SIGMA, step)
    bits = 1 << np.arange(labels["box_tools"].shape[1])
    inside = (
        labels["boxes"][:, None, step // 2 :: step, step // 2 :: step] & bits[:, None, None] > 0
    )
    places = np.concatenate([around, inside], axis=1, dtype=np.float32)
    places /= places.sum(axis=(2, 3), keepdims=True) + 1e-6
    named = np.hstack([labels["tools"], labels["box_tools"]])[..., None] == np.arange(classes)
    targets: Floats = np.einsum("btc,btyx->bcyx", named.astype("f4"), places)
    return targets


def tip_loss(logits: Tensor, targets: Tensor, known: Tensor | float = 1.0) -> Tensor:
    """Cross-entropy against Gaussians, where `known`, with more weight at the tips."""
    weights = known * (1 + _PEAK_WEIGHT * targets)
    return 20 * functional.binary_cross_entropy_with_logits(logits.float(), targets, weights)


def fixed(values: Array, device: str = "cpu") -> Tensor:
    """A tensor that doesn't learn, and that moves to a device with the module which holds it."""
    return nn.Parameter(torch.from_numpy(values.astype(np.float32)).to(device), requires_grad=False)


class Targets(nn.Module):
    """A batch's labels as tensors, made once for all members."""

    def __init__(self, labels: Mapping[str, Array], classes: int, device: str = "cpu") -> None:
        super().__init__()
        tensor = partial(fixed, device=device)
        self._count = len(labels["tips"])
        self.tips = tensor(gaussians(labels["tips"], SIGMA).max(axis=1, keepdims=True))
        self._tips_known = tensor(labels["tips_known"][:, None] / 255)
        self._mask = tensor(labels["mask"][:, None] / 255)
        self._mask_weights = tensor(labels["mask_known"][:, None] / 255)
        self._directions = tensor(_direction_targets(labels))
        self._tools = tensor(_tool_targets(labels, classes))

    def _of_member(self, logits: Logits) -> Tensor:
        entropy = functional.binary_cross_entropy_with_logits
        tips = tip_loss(logits.tips, self.tips, self._tips_known)
        mask = entropy(logits.mask.float(), self._mask, self._mask_weights)
        directions = -(self._directions * logits.directions.log_softmax(1)).sum() / self._count
        tools = -(self._tools * logits.tools.log_softmax(1)).sum() / self._count
        return tips + 2 * mask + 0.01 * directions + 0.15 * tools

    def loss(self, outputs: Sequence[Logits]) -> Tensor:
        """The members' mean."""
        return torch.stack([self._of_member(logits) for logits in outputs]).mean()
