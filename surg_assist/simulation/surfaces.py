"""Skins for the parts of an instrument: shaded BGRA strips whose far end is at the right."""

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats
from surg_assist.simulation.noise import blend, field, ramp

_ROWS = 24
_ACROSS = np.linspace(-1.1, 1.1, _ROWS, dtype=np.float32)[:, None]
_BLOOD = np.array([25, 20, 100], np.float32)


def _skin(rng: Generator, colour: Floats, gloss: float, mirror: float, length: int) -> Floats:
    """A lit cylinder. `mirror` adds the streaks that polished metal reflects."""
    roundness = 0.35 + 0.65 * np.sqrt(ramp(1 - (_ACROSS - rng.uniform(-0.3, 0.3)) ** 2))
    streaks = cv2.resize(field(rng, 12, _ROWS, rng.uniform(2, 6)), (length, _ROWS))
    light = roundness * np.exp(mirror * streaks + 0.04 * field(rng, length, _ROWS, 3))
    shine = np.exp(-(((_ACROSS - rng.uniform(-0.5, 0.5)) / rng.uniform(0.08, 0.4)) ** 2))
    shine = shine * gloss * ramp(0.6 + 0.4 * field(rng, length, _ROWS, 14))
    skin: Floats = (light[..., None] * colour + 255 * shine[..., None]).astype(np.float32)
    if rng.random() < 0.25:
        stains = ramp(2 * field(rng, length, _ROWS, rng.uniform(4, 16)) - rng.uniform(1, 3))
        skin = blend(skin, _BLOOD, 0.8 * stains)
    return skin


def metal(
    rng: Generator, colour: Floats, length: int = 48, fittings: int = 0, polish: float = 1.0
) -> Floats:
    """Steel, with `fittings` pins, slots and seams."""
    skin = _skin(rng, colour, rng.uniform(0.05, 0.9), rng.uniform(0.1, 0.5) * polish, length)
    for _ in range(fittings):
        x = int(rng.integers(3, length - 3))
        y = int(rng.integers(5, _ROWS - 5))
        ink = (colour * rng.choice([0.15, 0.3, 0.5, 1.7])).tolist()
        shape = rng.integers(4)
        if shape == 0:
            cv2.circle(skin, (x, y), int(rng.integers(2, 7)), ink, int(rng.choice([-1, 1, 2])))
        elif shape == 1:
            cv2.line(skin, (x, 0), (x, _ROWS), ink, int(rng.integers(1, 3)))
        else:
            cv2.line(skin, (x, y), (x + int(rng.integers(6, 26)), y), ink, int(rng.integers(1, 5)))
    return skin


def plastic(rng: Generator, colour: Floats, length: int = 48) -> Floats:
    return _skin(rng, colour, rng.uniform(0, 0.6) ** 2, 0.04, length)


def lettered(rng: Generator, skin: Floats) -> Floats:
    text = "".join(rng.choice(list("ABCDEGIKLNRSTUVZ 0258"), rng.integers(3, 14)))
    ink = np.zeros(skin.shape[:2], np.uint8)
    origin = (int(rng.integers(0, skin.shape[1] - 30)), int(rng.integers(11, 21)))
    cv2.putText(ink, text, origin, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 0.55), (255,))
    colour = np.full(3, 220 if skin.mean() < 90 else 30, np.float32)
    return blend(skin, colour, ink.astype(np.float32) * rng.uniform(0.3, 0.9) / 255)


def cut(skin: Floats, end: float = 1.0, blunt: float = 0.1, window: bool = False) -> Floats:
    """Add the outline: narrowing to `end` of the width, and rounded over the last `blunt`."""
    along = np.linspace(0, 1, skin.shape[1], dtype=np.float32)
    nose = np.sqrt(1 - ramp((along - 1 + blunt) / blunt) ** 2 * 0.9)
    outline = (1 + (end - 1) * along) * nose
    alpha = ramp((outline - np.abs(_ACROSS)) * 10 + 0.5)
    if window:
        alpha *= ramp((np.hypot((along - 0.62) / 0.27, _ACROSS / outline / 0.45) - 1) * 6)
    return np.dstack([np.minimum(skin, 300) * alpha[..., None], alpha]).astype(np.float32)
