"""The paper model's sizes, dropout masks and input."""

import numpy as np
from numpy.random import Generator
from pydantic import Field, PositiveFloat, PositiveInt

from surg_assist.anticipation.config import Name
from surg_assist.common import Array, Floats, Validated

ARCHITECTURE = "alexnet_lstm"
PREPROCESSING = {
    "image": "BGR stretched to width x height, channels first, value / 127.5 - 1",
    "state": "the LSTM's hidden and cell state for each sample; zeros, then next_state",
    "mask_N": "0 with the chance dropout, else 1 / (1 - dropout); the same for a whole operation",
}
CONVOLUTIONS = [(11, 4, 2, True), (5, 1, 2, True), *[(3, 1, 1, False)] * 2, (3, 1, 1, True)]
"""AlexNet's: kernel, stride, padding, and whether max pooling follows."""


class PaperConfig(Validated):
    """The defaults are the paper's. Its non-Bayesian variant has no dropout and one sample."""

    instruments: list[Name] = Field(min_length=1)
    horizon: PositiveFloat
    width: int = Field(default=384, ge=64)
    height: int = Field(default=216, ge=64)
    channels: list[PositiveInt] = Field(
        default=[64, 192, 384, 256, 256], min_length=5, max_length=5
    )
    dense: PositiveInt = 4096
    lstm: PositiveInt = 512
    dropout: float = Field(default=0.2, ge=0, lt=1)
    samples: PositiveInt = 10

    def mask_shapes(self) -> list[tuple[int, ...]]:
        """After each convolution; then on the LSTM's input and on its hidden state."""
        shapes: list[tuple[int, ...]] = []
        sides = [self.height, self.width]
        for width, (kernel, stride, padding, pooled) in zip(
            self.channels, CONVOLUTIONS, strict=True
        ):
            sides = [(side + 2 * padding - kernel) // stride + 1 for side in sides]
            shapes.append((width, *sides))
            sides = [(side - 3) // 2 + 1 for side in sides] if pooled else sides
        return [*shapes, (self.dense,), (self.lstm,)]


def draw_masks(rng: Generator, config: PaperConfig, samples: int) -> list[Floats]:
    scale = np.float32(1 / (1 - config.dropout))
    return [
        (rng.random((samples, *shape), np.float32) >= config.dropout) * scale
        for shape in config.mask_shapes()
    ]


def paper_input(frames: Array) -> Floats:
    """From frames x height x width x 3, already at the model's size."""
    return np.asarray(frames.transpose(0, 3, 1, 2).astype(np.float32) / 127.5 - 1, np.float32)
