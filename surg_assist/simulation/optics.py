"""What the scope does to a scene: uneven light, smoke, defocus and a black border."""

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats, Image
from surg_assist.simulation.noise import blend, field, ramp, shade


class Optics:
    def __init__(self, rng: Generator, size: tuple[int, int], unit: float) -> None:
        width, height = size
        x, y = np.meshgrid(np.arange(width, dtype="f4"), np.arange(height, dtype="f4"))
        self._centre = np.array(size) * rng.uniform(0.46, 0.54, 2)
        self._radius = rng.uniform(0.33, 0.55) * width if rng.random() < 0.45 else np.inf
        distance = np.hypot(x - float(self._centre[0]), y - float(self._centre[1]))
        light = np.exp(
            rng.uniform(0, 0.25) * field(rng, width, height, 130 * unit)
            - rng.uniform(0, 3) * (distance / width) ** 2
        )
        self._gain = light * rng.uniform(0.9, 1.45) * ramp((self._radius - distance) / 3)
        smoky = rng.random() < 0.12
        self._smoke = ramp(0.25 + 0.12 * field(rng, width, height, 80 * unit)) if smoky else None
        self._defocus = (0.3 + rng.exponential(0.4)) * unit

    def shows(self, point: Floats) -> bool:
        return bool(np.hypot(*(point - self._centre)) < self._radius)

    def __call__(self, scene: Floats) -> Image:
        if self._smoke is not None:
            scene = blend(scene, np.full(3, 170, np.float32), self._smoke)
        image = cv2.convertScaleAbs(shade(scene, self._gain))
        return cv2.GaussianBlur(image, (0, 0), self._defocus)
