"""The DenseNet-derived member network, and an ensemble of them.

The paper leaves the size open. This one costs under 0.1 GFLOP, so that twenty run at camera rate
on a CPU: dense blocks at 1/8, 1/16 and 1/32 of the input's size, and a light decoder back to 1/4.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from surg_assist.tips.config import (
    FLOW_SIZE,
    IMAGE_SIZE,
    MAP_SIZE,
    EnsembleShape,
    MemberShape,
    Modality,
)


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class DenseBlock(nn.Module):
    """Halves the resolution; then each layer sees the output of all before it."""

    def __init__(self, inputs: int, width: int, growth: int, layers: int) -> None:
        super().__init__()
        self.down = _convolution(inputs, width, stride=2)
        self.layers = nn.ModuleList(_convolution(width + growth * i, growth) for i in range(layers))
        self.outputs = width + growth * layers

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        for layer in self.layers:
            x = torch.cat([x, layer(x)], dim=1)
        return x


class Merge(nn.Module):
    """Adds coarse context to finer features."""

    def __init__(self, coarse: int, fine: int, width: int) -> None:
        super().__init__()
        self.coarse = nn.Conv2d(coarse, width, 1, bias=False)
        self.fine = nn.Conv2d(fine, width, 1, bias=False)
        self.mix = _convolution(width, width)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        context = functional.interpolate(self.coarse(coarse), scale_factor=2.0)
        context = context[:, :, : fine.shape[2], : fine.shape[3]]
        mixed: Tensor = self.mix(context + self.fine(fine))
        return mixed


class Member(nn.Module):
    def __init__(self, channels: int, stride: int, shape: MemberShape) -> None:
        """`stride` is the ratio of the input's size to the output's."""
        super().__init__()
        self.stem = _convolution(channels, shape.stem, stride + 2, stride)
        self.fine = DenseBlock(shape.stem, *shape.blocks[0])
        self.middle = DenseBlock(self.fine.outputs, *shape.blocks[1])
        self.coarse = DenseBlock(self.middle.outputs, *shape.blocks[2])
        self.to_middle = Merge(self.coarse.outputs, self.middle.outputs, shape.decoder[0])
        self.to_fine = Merge(shape.decoder[0], self.fine.outputs, shape.decoder[1])
        self.tips = nn.Conv2d(shape.decoder[1], 4, 1)
        self.regions = nn.Conv2d(shape.decoder[1], 2, 1)
        assert self.tips.bias is not None
        nn.init.constant_(self.tips.bias, -4.0)

    def features(self, x: Tensor) -> Tensor:
        fine = self.fine(self.stem(x))
        middle = self.middle(fine)
        features: Tensor = self.to_fine(self.to_middle(self.coarse(middle), middle), fine)
        return features

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the saliency, and of two maps at half its size that only help training.

        Those two are the whole instrument and its working end.
        """
        features = self.features(x)
        return functional.pixel_shuffle(self.tips(features), 2), self.regions(features)


class Ensemble(nn.Module):
    def __init__(self, members: list[Member]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, x: Tensor) -> Tensor:
        """Every member's saliency: batch x members x height x width, from 0 to 1."""
        return torch.cat([member(x)[0] for member in self.members], dim=1).sigmoid()


def build_member(modality: Modality, shape: MemberShape) -> Member:
    channels, size = (3, IMAGE_SIZE) if modality == "image" else (2, FLOW_SIZE)
    return Member(channels, size[0] // MAP_SIZE[0], shape)


def build_ensemble(modality: Modality, shape: EnsembleShape) -> Ensemble:
    return Ensemble([build_member(modality, shape.member) for _ in range(shape.members)])
