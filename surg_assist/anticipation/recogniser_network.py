"""ResNet-18 with a map of evidence per tool. Layer names follow the published checkpoints."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class Residual(nn.Module):
    """ResNet's basic block: two convolutions beside a shortcut."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        inner = functional.relu(self.bn1(self.conv1(x)))
        return functional.relu(self.bn2(self.conv2(inner)) + self.downsample(x))


def _stage(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    return nn.Sequential(Residual(inputs, outputs, stride), Residual(outputs, outputs, 1))


def pool(evidence: Tensor) -> Tensor:
    """From batch x tools x rows x columns to batch x tools, by a soft maximum over the map."""
    cells = evidence.flatten(2)
    return torch.logsumexp(cells, dim=2) - math.log(4)  # A tool covers about four cells.


class RecogniserNetwork(nn.Module):
    """From standardised pictures, batch x 3 x height x width, to batch x tools."""

    def __init__(self, tools: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = _stage(64, 64, 1)
        self.layer2 = _stage(64, 128, 2)
        self.layer3 = _stage(128, 256, 2)
        self.layer4 = _stage(256, 512, 2)
        self.head = nn.Conv2d(512, tools, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -4.0)

    def evidence(self, image: Tensor) -> Tensor:
        """Logits, batch x tools x height/32 x width/32."""
        features = functional.relu(self.bn1(self.conv1(image)))
        features = functional.max_pool2d(features, kernel_size=3, stride=2, padding=1)
        for stage in (self.layer1, self.layer2, self.layer3, self.layer4):
            features = stage(features)
        logits: Tensor = self.head(features)
        return logits

    def forward(self, image: Tensor) -> Tensor:
        """The probability that each tool is present."""
        return pool(self.evidence(image)).sigmoid()
