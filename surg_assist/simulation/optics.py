"""What the scope does to a scene: uneven light, smoke, defocus, a black border and captions."""

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats, Image
from surg_assist.simulation.noise import blend, field, ramp, shade


class Optics:
    """One random scope. It has a round black border with the chance `bordered`."""

    def __init__(
        self, rng: Generator, size: tuple[int, int], unit: float, bordered: float = 0.45
    ) -> None:
        width, height = size
        x, y = np.meshgrid(np.arange(width, dtype="f4"), np.arange(height, dtype="f4"))
        self._centre = np.array(size) * rng.uniform(0.46, 0.54, 2)
        self._radius = rng.uniform(0.33, 0.55) * width if rng.random() < bordered else np.inf
        distance = np.hypot(x - float(self._centre[0]), y - float(self._centre[1]))
        light = np.exp(
            rng.uniform(0, 0.25) * field(rng, width, height, 130 * unit)
            - rng.uniform(0, 3) * (distance / width) ** 2
        )
        self.aperture = ramp((self._radius - distance) / 3)
        """1 in the view, and 0 in the black border."""
        self._gain = light * rng.uniform(0.9, 1.45) * self.aperture
        smoky = rng.random() < 0.12
        self._smoke = ramp(0.25 + 0.12 * field(rng, width, height, 80 * unit)) if smoky else None
        self._defocus = (0.3 + rng.exponential(0.4)) * unit
        self._captions = [
            (
                "".join(rng.choice(list("ACDEFILMNOPRSTU 0123456789:"), rng.integers(3, 16))),
                (int(rng.uniform(0, 0.85) * width), int(rng.choice([0.06, 0.12, 0.96]) * height)),
                rng.uniform(0.25, 0.5) * unit,
            )
            for _ in range(rng.integers(1, 4) * (rng.random() < 0.12))
        ]

    def shows(self, point: Floats) -> bool:
        return bool(np.hypot(*(point - self._centre)) < 0.95 * self._radius)

    def __call__(self, scene: Floats) -> Image:
        if self._smoke is not None:
            scene = blend(scene, np.full(3, 170, np.float32), self._smoke)
        image = cv2.convertScaleAbs(shade(scene, self._gain))
        image = cv2.GaussianBlur(image, (0, 0), self._defocus)
        for text, origin, scale in self._captions:
            cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, (230, 230, 230))
        return image
