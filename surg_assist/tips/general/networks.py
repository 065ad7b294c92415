"""The heads on the trunk's features, and the network of `l-fus`."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from surg_assist.runtime.bundle import Bundle
from surg_assist.runtime.torch_trunk import TorchTrunk
from surg_assist.runtime.trunk import published_weights
from surg_assist.runtime.trunk_graph import CHANNELS
from surg_assist.tips.config import MemberShape
from surg_assist.tips.general.config import DIRECTIONS, JAW_CHANNELS, HeadShape, PartsShape
from surg_assist.tips.general.looking import tuning_of
from surg_assist.tips.networks import Stream

HEAD_OUTPUTS = ("saliency", "mask", "directions", "tools", "looks")
PARTS_OUTPUT = "parts"
_FINE_WIDTH = 16
_TIP_BIAS = -4.5


class Logits(NamedTuple):
    """What one head gives, each with the batch in front."""

    tips: Tensor
    """1 x 64 x 112."""
    mask: Tensor
    """1 x 64 x 112."""
    directions: Tensor
    """8 x 32 x 56: the direction of the shaft of a tip that lies there."""
    tools: Tensor
    """Classes x 16 x 28."""


def _convolution(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Sequential:
    padding = dilation * (kernel // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=padding, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _blocks(width: int, count: int) -> nn.ModuleList:
    return nn.ModuleList(
        _convolution(width, width, 3, dilation=1 + index % 2) for index in range(count)
    )


def torch_trunk(bundle: Bundle) -> TorchTrunk:
    """The trunk as the bundle's heads know it."""
    return TorchTrunk(published_weights(), tuning_of(bundle))


class Head(nn.Module):
    """One member of the image ensemble."""

    def __init__(self, shape: HeadShape, classes: int) -> None:
        super().__init__()
        width = shape.width
        self.narrow = _convolution(shape.projection, width, 1)
        self.blocks = _blocks(width, shape.blocks)
        self.tools = nn.Conv2d(width, classes, 1)
        self.enlarge = nn.Conv2d(width, 4 * _FINE_WIDTH, 1)
        self.fine = nn.Conv2d(_FINE_WIDTH, 8 + DIRECTIONS, 3, padding=1)
        assert self.fine.bias is not None
        nn.init.constant_(self.fine.bias[:4], _TIP_BIAS)

    def forward(self, projected: Tensor) -> Logits:
        """From batch x projection x 16 x 28."""
        x = self.narrow(projected)
        for block in self.blocks:
            x = x + block(x)
        fine = self.fine(functional.pixel_shuffle(functional.relu(self.enlarge(x)), 2))
        maps = functional.pixel_shuffle(fine[:, :8], 2)
        return Logits(maps[:, :1], maps[:, 1:], fine[:, 8:], self.tools(x))


class PartsHead(nn.Module):
    """Gives the jaws of a tip that lies at each place, and where the things with no tip are."""

    def __init__(self, projection: int, shape: PartsShape) -> None:
        super().__init__()
        self.narrow = _convolution(projection, shape.width, 1)
        self.blocks = _blocks(shape.width, shape.blocks)
        self.enlarge = nn.Conv2d(shape.width, 4 * (JAW_CHANNELS + len(shape.tipless)), 1)

    def forward(self, projected: Tensor) -> Tensor:
        """From batch x projection x 16 x 28 to batch x (5 + tipless) x 32 x 56."""
        x = self.narrow(projected)
        for block in self.blocks:
            x = x + block(x)
        return functional.pixel_shuffle(self.enlarge(x), 2)


def readings(outputs: Sequence[Logits]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each member's saliency, and the members' mean mask, directions and tools, all from 0 to 1."""

    def mean(name: str) -> Tensor:
        return torch.stack([getattr(output, name) for output in outputs]).float().mean(0)

    saliency = torch.cat([output.tips for output in outputs], dim=1).float().sigmoid()
    return saliency, mean("mask").sigmoid(), mean("directions").softmax(1), mean("tools").softmax(1)


class Heads(nn.Module):
    """The image ensemble: one linear projection of the trunk's features, and a head per member."""

    def __init__(self, shape: HeadShape, classes: int) -> None:
        super().__init__()
        self.projection = nn.Conv2d(CHANNELS, shape.projection, 1)
        self.members = nn.ModuleList(Head(shape, classes) for _ in range(shape.members))
        self.parts = PartsHead(shape.projection, shape.parts) if shape.parts else None

    def project(self, features: Tensor) -> Tensor:
        """From batch x 16 x 28 x 1152 to batch x projection x 16 x 28."""
        weight = self.projection.weight.flatten(1)
        return functional.linear(features, weight, self.projection.bias).permute(0, 3, 1, 2)

    def logits(self, projected: Tensor) -> list[Logits]:
        return [member(projected) for member in self.members]

    def maps(self, projected: Tensor, outputs: Sequence[Logits]) -> tuple[Tensor, ...]:
        """The four `readings`, the projected features, which tell tools apart, and any parts."""
        parts = [self.parts(projected)] if self.parts else []
        return *readings(outputs), projected, *parts

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        """The `maps` of batch x 16 x 28 x 1152 features."""
        projected = self.project(features)
        return self.maps(projected, self.logits(projected))


class LearntFusion(nn.Module):
    """l-FUS: learns how far the flow should correct what the heads saw."""

    def __init__(self, flow: MemberShape) -> None:
        super().__init__()
        width = flow.decoder[1]
        self.flow = Stream("flow", flow)
        self.image = nn.Conv2d(2, width, 4, stride=2, padding=1)
        self.mix = _convolution(2 * width, width, 3)
        self.correction = nn.Conv2d(width, 4, 1)
        nn.init.zeros_(self.correction.weight)

    def logits(self, image: Tensor, flow: Tensor) -> Tensor:
        """`image` is the heads' mean saliency and mask, batch x 2 x 36 x 64."""
        both = torch.cat([functional.relu(self.image(image)), self.flow.features(flow)], dim=1)
        correction = functional.pixel_shuffle(self.correction(self.mix(both)), 2)
        saliency = image[:, :1].clamp(1e-3, 1 - 1e-3)
        return correction + saliency.log() - (1 - saliency).log()

    def forward(self, image: Tensor, flow: Tensor) -> Tensor:
        """Saliency, batch x 1 x 36 x 64."""
        return self.logits(image, flow).float().sigmoid()
