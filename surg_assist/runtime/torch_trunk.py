"""The pretrained trunk in PyTorch, for CUDA and for the benchmark's baseline.

It computes what `trunk_graph` does, from the same weights.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from surg_assist.runtime.trunk_graph import (
    EPSILON,
    GRID,
    HEADS,
    PATCH,
    PATCHES,
    TAPS,
    WIDTH,
    Weights,
    layer_weights,
    position_codes,
)
from surg_assist.runtime.trunk_tuning import CHOOSER_WIDTH, WHOLE_LAYERS, Tuning


def _load(module: nn.Module, weights: Weights) -> None:
    tensors = {name: torch.tensor(np.ascontiguousarray(value)) for name, value in weights.items()}
    module.load_state_dict(tensors, assign=True)


class _Layer(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        with torch.device("meta"):  # Random weights would only be overwritten.
            self.norm1 = nn.LayerNorm(WIDTH, EPSILON)
            self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
            self.attended = nn.Linear(WIDTH, WIDTH)
            self.norm2 = nn.LayerNorm(WIDTH, EPSILON)
            self.widen = nn.Linear(WIDTH, 4 * WIDTH)
            self.narrow = nn.Linear(4 * WIDTH, WIDTH)
        _load(self, weights)

    def forward(self, tokens: Tensor) -> Tensor:
        """Batch x tokens x `WIDTH`, in and out."""
        joined = self.qkv(self.norm1(tokens)).unflatten(2, (3, HEADS, WIDTH // HEADS))
        query, key, value = joined.permute(2, 0, 3, 1, 4)  # Each is batch x heads x tokens x 64.
        mixed = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.attended(mixed.transpose(1, 2).flatten(2))
        widened = functional.gelu(self.widen(self.norm2(tokens)))
        updated: Tensor = tokens + self.narrow(widened)
        return updated


def _patch_features(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens[:, 1:], [WIDTH], eps=EPSILON)


class Chooser(nn.Module):
    """Scores each patch by how much it matters to the layers that follow."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Linear(WIDTH, CHOOSER_WIDTH)
        self.score = nn.Conv2d(CHOOSER_WIDTH, 1, 3, padding=1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        """From batch x 448 x `WIDTH` to batch x 448."""
        planes = functional.relu(self.narrow(features)).transpose(1, 2)
        scores: Tensor = self.score(torch.unflatten(planes, 2, GRID[::-1])).flatten(1)
        return scores


class TorchTrunk(nn.Module):
    """The layers of DINOv2-small that the general tip model reads."""

    class_token: Tensor
    codes: Tensor

    def __init__(self, published: Weights, tuning: Tuning | None = None) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, stride=PATCH)
        prefix = "embeddings.patch_embeddings.projection"
        _load(self.patches, {kind: published[f"{prefix}.{kind}"] for kind in ("weight", "bias")})
        self.register_buffer("class_token", torch.tensor(published["embeddings.cls_token"]))
        self.register_buffer("codes", torch.tensor(position_codes(published)))
        self.layers = nn.ModuleList(
            _Layer(layer_weights(published, index, tuning)) for index in range(max(TAPS))
        )
        self.kept = tuning.kept if tuning else None
        if tuning:
            self.chooser = Chooser()
            _load(self.chooser, tuning.chooser)

    def forward(self, image: Tensor) -> Tensor:
        """From batch x 3 x 224 x 392, as `trunk_input` makes it, to batch x 16 x 28 x 1152."""
        patches = self.patches(image).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.class_token.expand(len(image), 1, -1), patches], 1) + self.codes
        taps = []
        chosen = None
        for index, layer in enumerate(self.layers):
            if self.kept and index == WHOLE_LAYERS:
                best = self.chooser(_patch_features(tokens)).topk(self.kept).indices
                chosen = best[..., None].expand(-1, -1, WIDTH)
                tokens = torch.cat([tokens[:, :1], tokens[:, 1:].gather(1, chosen)], dim=1)
            tokens = layer(tokens)
            if index + 1 in TAPS:
                tap = _patch_features(tokens)
                if chosen is not None:
                    tap = tap.new_zeros(len(image), PATCHES, WIDTH).scatter(1, chosen, tap)
                taps.append(tap)
        columns, rows = GRID
        return torch.cat(taps, dim=2).reshape(len(image), rows, columns, -1)
