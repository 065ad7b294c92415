"""Smooth randomness in space and in time."""

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats


def field(rng: Generator, width: int, height: int, cell: float) -> Floats:
    """Noise of about unit variance that varies over `cell` pixels."""
    shape = (int(height / cell) + 2, int(width / cell) + 2)
    coarse = rng.standard_normal(shape, np.float32)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), "f4")


def ramp(value: Floats) -> Floats:
    return np.clip(value, 0, 1)


def blend(base: Floats, top: Floats, alpha: Floats) -> Floats:
    """`top`, a picture or one colour, over `base`."""
    if top.ndim == 1:
        top = cv2.merge([np.full_like(alpha, channel) for channel in top])  # type: ignore[assignment]
    return np.asarray(cv2.blendLinear(top, base, alpha, 1 - alpha), np.float32)


def shade(image: Floats, gain: Floats) -> Floats:
    return np.asarray(image * cv2.cvtColor(gain, cv2.COLOR_GRAY2BGR), np.float32)


class Wander:
    """A smooth random path that is at zero at time zero and stays within a few `amplitude`s."""

    def __init__(self, rng: Generator, amplitude: float, dimensions: int = 2) -> None:
        self._rates = rng.uniform(0.4, 1.0, (3, dimensions)) * [[1.0], [2.3], [5.0]]
        self._phases = rng.uniform(0, 2 * np.pi, (3, dimensions))
        self._weights = amplitude * np.array([1.0, 0.4, 0.1])

    def __call__(self, time: float) -> Floats:
        waves = np.sin(self._rates * time + self._phases) - np.sin(self._phases)
        position: Floats = self._weights @ waves
        return position
