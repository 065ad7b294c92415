"""The DenseNet-derived member network, and an ensemble of them.

The paper leaves the size open. This one costs under 0.1 GFLOP, so that twenty run at camera rate
on a CPU: dense blocks at 1/8, 1/16 and 1/32 of the input's size, and a light decoder back to 1/4.
"""

from collections.abc import Iterable, Sequence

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
    Role,
)

Outputs = Sequence[Sequence[Tensor]]
"""What each member of an ensemble returned."""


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
        if context.shape[2] != fine.shape[2]:  # Even a slice that cuts nothing costs time.
            context = context[:, :, : int(fine.shape[2])]
        mixed: Tensor = self.mix(context + self.fine(fine))
        return mixed


class Stream(nn.Module):
    """From one modality to features at half the size of the map."""

    def __init__(self, modality: Modality, shape: MemberShape) -> None:
        super().__init__()
        channels, size = (3, IMAGE_SIZE) if modality == "image" else (2, FLOW_SIZE)
        stride = size[0] // MAP_SIZE[0]
        self.stem = _convolution(channels, shape.stem, stride + 2, stride)
        self.fine = DenseBlock(shape.stem, *shape.blocks[0])
        self.middle = DenseBlock(self.fine.outputs, *shape.blocks[1])
        self.coarse = DenseBlock(self.middle.outputs, *shape.blocks[2])
        self.to_middle = Merge(self.coarse.outputs, self.middle.outputs, shape.decoder[0])
        self.to_fine = Merge(shape.decoder[0], self.fine.outputs, shape.decoder[1])

    def features(self, x: Tensor) -> Tensor:
        fine = self.fine(self.stem(x))
        middle = self.middle(fine)
        features: Tensor = self.to_fine(self.to_middle(self.coarse(middle), middle), fine)
        return features


def _heads(width: int) -> tuple[nn.Conv2d, nn.Conv2d]:
    tips = nn.Conv2d(width, 4, 1)
    assert tips.bias is not None
    nn.init.constant_(tips.bias, -4.0)
    return tips, nn.Conv2d(width, 2, 1)


class Member(Stream):
    """One network of an ensemble, from batch x channels x height x width of its modality."""

    def __init__(self, modality: Modality, shape: MemberShape) -> None:
        super().__init__(modality, shape)
        self.tips, self.regions = _heads(shape.decoder[1])

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the saliency and, at half its size, of the instrument and its working end."""
        features = self.features(x)
        return functional.pixel_shuffle(self.tips(features), 2), self.regions(features)


class TwoStream(nn.Module):
    """l-FUS: one network that learns how to fuse the modalities. Its outputs are a `Member`'s."""

    def __init__(self, image: MemberShape, flow: MemberShape) -> None:
        super().__init__()
        self.image = Stream("image", image)
        self.flow = Stream("flow", flow)
        self.mix = _convolution(image.decoder[1] + flow.decoder[1], image.decoder[1])
        self.tips, self.regions = _heads(image.decoder[1])

    def forward(self, image: Tensor, flow: Tensor) -> tuple[Tensor, Tensor]:
        features = self.mix(torch.cat([self.image.features(image), self.flow.features(flow)], 1))
        return functional.pixel_shuffle(self.tips(features), 2), self.regions(features)


def instrument_mask(outputs: Outputs) -> Tensor:
    """The members' mean chance of an instrument in each cell of the map: batch x 1 x the map."""
    masks = torch.cat([regions for _, regions in outputs], dim=1)[:, ::2].float().sigmoid()
    return functional.interpolate(masks.mean(1, keepdim=True), MAP_SIZE[::-1], mode="bilinear")


def saliencies(outputs: Outputs, gated: bool) -> Tensor:
    """Batch x members x height x width, from 0 to 1.

    Folds and glare end in points too. The gate lowers those: no instrument is beside them.
    """
    maps = torch.cat([logits for logits, _ in outputs], dim=1).float().sigmoid()
    return maps * functional.max_pool2d(instrument_mask(outputs), 3, 1, 1).sqrt() if gated else maps


class Ensemble(nn.Module):
    """Gives each member's saliency: batch x members x 36 x 64."""

    def __init__(self, members: Iterable[nn.Module], gated: bool = False) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.gated = gated

    def forward(self, *inputs: Tensor) -> Tensor:
        return saliencies([member(*inputs) for member in self.members], self.gated)


def build_ensemble(role: Role, image: EnsembleShape, flow: EnsembleShape) -> Ensemble:
    if role == "joint":
        return Ensemble([TwoStream(image.member, flow.member)], image.gated)
    shape = image if role == "image" else flow
    return Ensemble([Member(role, shape.member) for _ in range(shape.members)], shape.gated)
