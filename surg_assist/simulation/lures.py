"""Things in tissue that end in a point, as instruments do: strands, folds, glare and char.

All of them scale the light that is there, so a scope's black border stays black.
"""

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats
from surg_assist.simulation.noise import blend, field, ramp


def _streak(
    rng: Generator, shape: tuple[int, ...], start: Floats, heading: float, extent: Floats
) -> Floats:
    """A wavering band of the length and half-width in `extent`, as its share of each pixel."""
    length, width = extent
    angles = heading + rng.normal(0, 0.09, 8).cumsum()
    steps = np.column_stack([np.cos(angles), np.sin(angles)])
    path = start + (steps.cumsum(axis=0) - steps[0]) * length / 7
    widths = width * np.linspace(1, rng.uniform(0, 0.7), 8) * rng.uniform(0.7, 1.3, 8)
    sides = steps[:, ::-1] * (-1, 1) * widths[:, None]
    outline = np.vstack([path + sides, (path - sides)[::-1]])
    cover = np.zeros(shape[:2], np.uint8)
    cv2.fillPoly(cover, [(16 * outline).astype(np.int32)], (255,), cv2.LINE_AA, 4)
    return np.asarray(cv2.blur(cover, (int(rng.integers(1, 4)),) * 2), np.float32) / 255


def _lighten(tissue: Floats, cover: Floats, gain: float, pallor: float) -> Floats:
    """`pallor` moves the colour towards a grey as bright as its red."""
    mix = (1 - pallor) * np.eye(3) + pallor * np.array([0, 0, 1.0])
    return blend(tissue, np.asarray(cv2.transform(tissue, gain * mix), np.float32), cover)


def _glint(rng: Generator, tissue: Floats, cover: Floats, unit: float) -> Floats:
    height, width = cover.shape
    flecks = ramp(3 * field(rng, width, height, rng.uniform(2, 5) * unit) + rng.uniform(-1.5, 2))
    return _lighten(tissue, cover * flecks, rng.uniform(1.8, 3.5), 1)


def add_strands(rng: Generator, tissue: Floats, tip: Floats, heading: float, unit: float) -> Floats:
    """Tissue that a tool has lifted. It often runs on in the tool's own direction."""
    for _ in range(rng.integers(1, 4)):
        extent = rng.uniform((25, 0.8), (100, 5)) * unit
        direction = heading + rng.normal(0, rng.choice([0.35, 1.5]))
        cover = _streak(rng, tissue.shape, tip, direction, extent)
        tissue = _lighten(tissue, cover, rng.uniform(1, 1.7), rng.uniform(0.1, 0.75))
        if rng.random() < 0.2:
            tissue = _glint(rng, tissue, cover, unit)
    return np.minimum(tissue, 255)


def add_lures(rng: Generator, tissue: Floats, unit: float) -> Floats:
    size = np.array(tissue.shape[1::-1])
    for _ in range(rng.poisson(1.0)):
        start = size * rng.uniform(-0.1, 1.1, 2)
        heading = float(np.arctan2(*(size / 2 - start)[::-1])) + rng.normal(0, 0.7)
        kind = rng.choice(["glare", "fold", "char"])
        length = rng.uniform(30, 150)
        extent = np.array([length, rng.uniform(2, 9 if kind == "glare" else 24)]) * unit
        cover = _streak(rng, tissue.shape, start, heading, extent)
        if kind == "glare":
            tissue = _glint(rng, tissue, cover, unit)
        elif kind == "fold":
            tissue = _lighten(tissue, cover, np.exp(rng.normal(0, 0.4)), rng.uniform(0, 0.2))
        else:
            grain = field(rng, size[0], size[1], 4 * unit)
            ragged = ramp(2 * cv2.blur(cover, (9, 9)) + 0.5 * grain - 0.9)
            tissue = _lighten(tissue, ragged * cover, rng.uniform(0.25, 0.6), rng.uniform(0, 0.4))
    return np.minimum(tissue, 255)
