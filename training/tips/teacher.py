"""A large, pretrained network that labels real frames for the members. It is never served."""

from torch import Tensor, nn

from surg_assist.anticipation.config import RECOGNISER_ARCHITECTURE, RecogniserConfig
from surg_assist.anticipation.recogniser_network import RecogniserNetwork
from surg_assist.runtime.bundle import open_bundle
from surg_assist.runtime.torch_backend import load_weights
from surg_assist.tips.networks import Merge

_GAIN = 3.0
"""On the logits, so that new heads learn at the low rate that suits a pretrained trunk."""
_PRIORS = (-4.0, -2.0, -2.0)


class Teacher(nn.Module):
    """A recogniser's ResNet-18 with a decoder. Its outputs are a `Member`'s, all at full size."""

    def __init__(self, recogniser: str) -> None:
        super().__init__()
        bundle = open_bundle(recogniser, "recogniser", RECOGNISER_ARCHITECTURE)
        trunk = RecogniserNetwork(len(bundle.config(RecogniserConfig).tools))
        load_weights(trunk, bundle, "recogniser")
        stem = trunk.conv1, trunk.bn1, nn.ReLU(), nn.MaxPool2d(3, 2, 1), trunk.layer1
        self.stem = nn.Sequential(*stem).requires_grad_(False)
        self.stages = nn.ModuleList([trunk.layer2, trunk.layer3, trunk.layer4])
        self.merges = nn.ModuleList([Merge(512, 256, 96), Merge(96, 128, 64), Merge(64, 64, 32)])
        self.head = nn.Conv2d(32, len(_PRIORS), 1, bias=False)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        levels = [self.stem(image.flip(1))]  # The trunk learned from RGB.
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        features = levels.pop()
        for merge in self.merges:
            features = merge(features, levels.pop())
        logits = _GAIN * self.head(features) + image.new_tensor(_PRIORS)[:, None, None]
        return logits[:, :1], logits[:, 1:]
