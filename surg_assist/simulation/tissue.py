"""Backgrounds: overlapping organs, made up or cut from pictures of real tissue."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats, Image
from surg_assist.simulation.noise import blend, field, ramp, shade

# Blue, green, red: liver, muscle, bowel, fat, fascia, pale meat, bile duct, blood.
_PALETTE = np.array(
    [
        (55, 50, 110),
        (70, 70, 165),
        (135, 135, 205),
        (80, 160, 215),
        (185, 175, 205),
        (125, 150, 190),
        (130, 130, 120),
        (25, 20, 105),
    ],
    np.float32,
)


def _made_up(rng: Generator, width: int, height: int, unit: float) -> Floats:
    colours = _PALETTE[rng.integers(len(_PALETTE), size=2)] * rng.uniform(0.85, 1.15, (2, 3))
    mottle = field(rng, width, height, 50 * unit) + 0.4 * field(rng, width, height, 9 * unit)
    plain = np.full((height, width, 3), colours[0], np.float32)
    organ = blend(plain, colours[1], ramp(0.15 + 0.25 * mottle))
    winding = field(rng, width, height, 35 * unit) + 0.2 * field(rng, width, height, 7 * unit)
    vessels = ramp(1 - np.abs(winding) * rng.uniform(6, 20)) * rng.uniform(0, 0.6)
    organ = blend(organ, _PALETTE[-1], vessels)
    grain = field(rng, width, height, rng.uniform(2, 8) * unit) * rng.uniform(0.01, 0.09)
    return shade(organ, 1 + grain + 0.05 * mottle)


def _cut_out(rng: Generator, patch: Image, width: int, height: int, unit: float) -> Floats:
    centre = (patch.shape[1] / 2, patch.shape[0] / 2)
    matrix = cv2.getRotationMatrix2D(centre, rng.uniform(0, 360), rng.uniform(0.9, 2.4) * unit)
    matrix[:, 2] = matrix[:, 2] + rng.uniform(0, (width, height))
    tiled = cv2.warpAffine(patch, matrix, (width, height), borderMode=cv2.BORDER_REFLECT_101)
    return tiled.astype(np.float32)


def _scatter_debris(rng: Generator, image: Floats, unit: float) -> None:
    """Glare, clips and threads: bright or sharp things that are not tips."""
    height, width = image.shape[:2]
    for _ in range(rng.integers(0, 7)):
        centre = rng.uniform(0, (width, height))
        angle = rng.uniform(0, 180)
        for _ in range(rng.integers(1, 14)):
            x, y = (centre + rng.normal(0, 9 * unit, 2)).astype(int).tolist()
            long, short = (rng.exponential((2.2, 0.8)) * unit).astype(int).tolist()
            white = [rng.uniform(200, 255)] * 3
            cv2.ellipse(image, (x, y), (long, short), angle + rng.normal(0, 20), 0, 360, white, -1)
    for _ in range(rng.poisson(0.5)):
        path = rng.uniform(0, (width, height)) + rng.normal(0, 9 * unit, (3, 2)).cumsum(axis=0)
        grey = [rng.uniform(20, 220)] * 3
        cv2.polylines(image, [path.astype(np.int32)], False, grey, int(rng.integers(1, 4)))


def _spill_blood(rng: Generator, image: Floats, unit: float) -> Floats:
    height, width = image.shape[:2]
    level = field(rng, width, height, 60 * unit) + 0.3 * field(rng, width, height, 10 * unit)
    pools = ramp((level - rng.uniform(0.6, 1.5)) * rng.uniform(2, 10)) * rng.uniform(0.6, 1)
    return blend(image, _PALETTE[-1] * rng.uniform(0.3, 1.3), pools)


def _lay_thread(rng: Generator, image: Floats, unit: float) -> None:
    """A suture, a needle or a bag's drawstring: thin and curved, as no instrument is."""
    x, y = rng.uniform(0, image.shape[1::-1]).astype(int).tolist()
    axes = (rng.uniform(8, 70, 2) * unit).astype(int).tolist()
    grey = [rng.uniform(30, 250)] * 3
    width = int(rng.integers(1, 4))
    cv2.ellipse(image, (x, y), axes, rng.uniform(0, 360), 0, rng.uniform(90, 220), grey, width)


def paint_tissue(
    rng: Generator, width: int, height: int, unit: float, patches: Sequence[Image] = ()
) -> Floats:
    """A float BGR picture. `unit` scales the size of its features."""
    real_share = rng.choice([0.0, 0.7, 1.0], p=[0.2, 0.3, 0.5]) if patches else 0.0

    def organ() -> Floats:
        if rng.random() < real_share:
            return _cut_out(rng, patches[int(rng.integers(len(patches)))], width, height, unit)
        return _made_up(rng, width, height, unit)

    image = organ()
    for _ in range(rng.integers(1, 4)):
        level = field(rng, width, height, rng.uniform(70, 200) * unit) - rng.uniform(0, 0.6)
        level += rng.uniform(0, 0.15) * field(rng, width, height, 16 * unit)
        crease = 1 - rng.uniform(0, 0.8) * ramp(1 - np.abs(level + 0.05) * rng.uniform(2, 8))
        image = shade(blend(image, organ(), ramp(level * rng.uniform(10, 60))), crease)
    if rng.random() < 0.12:  # A phantom or a drape.
        tint = rng.uniform(0.8, 1.3, (3, 1)) * rng.uniform(0.25, 0.5) * np.ones(3)
        image = np.asarray(cv2.transform(image, tint), np.float32)
    elif rng.random() < 0.2:
        image = _spill_blood(rng, image, unit)
    if rng.random() < 0.15:
        _lay_thread(rng, image, unit)
    _scatter_debris(rng, image, unit)
    return np.asarray(cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 0.9) * unit), np.float32)
