"""Backgrounds of a dry lab: bright, with straight edges and small parts that are not tips."""

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats
from surg_assist.simulation.noise import field, shade


def _slab(image: Floats, centre: Floats, extent: Floats, angle: float, colour: Floats) -> None:
    corners = cv2.boxPoints((centre.tolist(), extent.tolist(), angle))
    cv2.fillConvexPoly(image, corners.astype(np.int32), colour.tolist())


def paint_phantom(rng: Generator, width: int, height: int, unit: float) -> Floats:
    """A float BGR picture. `unit` scales the size of its features."""
    light = np.exp(rng.normal(0, rng.choice([0.04, 0.2]), 3))
    image = np.full((height, width, 3), light * rng.uniform(110, 230), np.float32)
    size = np.array([width, height])
    for _ in range(rng.integers(1, 6)):
        centre = size * rng.uniform(0.2, 0.8, 2)
        extent = size * rng.uniform(0.1, 0.7, 2)
        angle = rng.normal(0, rng.choice([4, 50]))
        colour = light * rng.uniform(80, 250) * np.exp(rng.normal(0, 0.06, 3))
        _slab(image, centre + rng.normal(0, 3 * unit, 2), extent, angle, colour * 0.5)
        _slab(image, centre, extent, angle, colour)
        for _ in range(rng.choice([0, 8, 30])):
            place = centre + extent * rng.uniform(-0.45, 0.45, 2)
            part = (1 + rng.exponential((14, 3))) * unit
            _slab(image, place, part, angle + rng.choice([0, 90]), colour * rng.uniform(0.2, 1.3))
    for _ in range(rng.integers(0, 6)):
        x, y = (size * rng.random(2)).astype(int).tolist()
        cv2.circle(image, (x, y), int(rng.integers(2, 9)), rng.uniform(30, 240, 3).tolist(), 2)
    image = shade(image, 1 + 0.06 * field(rng, width, height, rng.uniform(20, 90) * unit))
    return np.asarray(cv2.GaussianBlur(image, (5, 5), 0.6 * unit), np.float32)


def add_workpiece(rng: Generator, image: Floats, near: Floats, unit: float) -> None:
    """A small block with rows of parts, under an instrument's tip."""
    centre = near + rng.normal(0, 25 * unit, 2)
    extent = rng.uniform(35, 110, 2) * unit
    colour = np.array(cv2.mean(image)[:3]) * rng.uniform(0.4, 1.05)
    angle = rng.normal(0, rng.choice([4, 50]))
    _slab(image, centre + rng.normal(0, 2 * unit, 2), extent, angle, colour * 0.5)
    _slab(image, centre, extent, angle, colour)
    for _ in range(rng.integers(2, 9)):
        first = centre + extent * rng.uniform(-0.45, 0.3, 2)
        step = rng.normal(0, 7 * unit, 2)
        part = (1 + rng.exponential((9, 3))) * unit
        ink = colour * rng.uniform(0.25, 1.4)
        for index in range(rng.integers(1, 7)):
            _slab(image, first + index * step, part, angle, ink)
