"""AlexNet's convolutions, a dense layer and an LSTM, with dropout masks as inputs.

There is no batch norm: over a chunk of frames it would let the future leak in.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from surg_assist.anticipation.paper.config import CONVOLUTIONS, PaperConfig

_POOLED = 6


def average_pool(x: Tensor) -> Tensor:
    """`adaptive_avg_pool2d` to 6x6, which ONNX has only for sizes that 6 divides."""
    for axis in (2, 3):
        size = int(x.shape[axis])
        means = []
        for cell in range(_POOLED):
            start = cell * size // _POOLED
            end = math.ceil((cell + 1) * size / _POOLED)
            means.append(x.narrow(axis, start, end - start).mean(axis))
        x = torch.stack(means, axis)
    return x


class PaperNetwork(nn.Module):
    """From frames x 3 x height x width, and a state of 2 x samples x lstm, to each use."""

    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        inputs = [3, *config.channels[:-1]]
        self.convolutions = nn.ModuleList(
            nn.Conv2d(before, after, kernel, stride, padding)
            for before, after, (kernel, stride, padding, _) in zip(
                inputs, config.channels, CONVOLUTIONS, strict=True
            )
        )
        self.dense = nn.Linear(config.channels[-1] * _POOLED**2, config.dense)
        self.from_input = nn.Linear(config.dense, 4 * config.lstm)
        self.from_hidden = nn.Linear(config.lstm, 4 * config.lstm, bias=False)
        self.times = nn.Linear(config.lstm, len(config.instruments))
        self.classes = nn.Linear(config.lstm, 3 * len(config.instruments))
        for layer in [*self.convolutions, self.dense]:
            nn.init.kaiming_normal_(layer.get_parameter("weight"))

    def _encode(self, x: Tensor, masks: Sequence[Tensor]) -> Tensor:
        """The input's share of the LSTM's gates. Frames and masks broadcast against each other."""
        for layer, (*_, pooled), mask in zip(self.convolutions, CONVOLUTIONS, masks, strict=False):
            x = functional.relu(layer(x)) * mask
            x = functional.max_pool2d(x, 3, 2) if pooled else x
        features = functional.relu(self.dense(average_pool(x).flatten(1)))
        gates: Tensor = self.from_input(features * masks[-2])
        return gates

    def _recur(self, gates: Tensor, state: Tensor, mask: Tensor) -> Tensor:
        enter, forget, new, leave = (gates + self.from_hidden(state[0] * mask)).chunk(4, dim=1)
        cell = forget.sigmoid() * state[1] + enter.sigmoid() * new.tanh()
        return torch.stack([leave.sigmoid() * cell.tanh(), cell])

    def heads(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Times over the horizon, and the logits of present, anticipating and background."""
        return self.times(hidden), self.classes(hidden).unflatten(1, (-1, 3))

    def sequence(
        self, frames: Tensor, state: Tensor, masks: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Many frames under one sample's masks: each frame's hidden state, and the last state."""
        hidden = []
        for gates in self._encode(frames, masks).split(1):  # type: ignore[no-untyped-call]
            state = self._recur(gates, state, masks[-1])
            hidden.append(state[0])
        return torch.cat(hidden), state

    def forward(self, image: Tensor, state: Tensor, *masks: Tensor) -> tuple[Tensor, ...]:
        """One frame under every sample's masks: times, class probabilities and the next state."""
        state = self._recur(self._encode(image, masks), state, masks[-1])
        times, logits = self.heads(state[0])
        return times, logits.softmax(dim=2), state
