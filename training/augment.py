"""Random changes of view, colour and sharpness."""

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Array, Floats, Image


def rotation(angle: float) -> Floats:
    """2 x 2, for an angle in radians."""
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def random_view(
    rng: Generator,
    box: tuple[float, float, float, float],
    size: tuple[int, int],
    zoom: tuple[float, float],
    degrees: float,
    shift: float,
) -> Floats:
    """The 2x3 matrix from `box`, turned, mirrored, zoomed and shifted, to an image of `size`."""
    left, top, right, bottom = box
    extent = np.array([right - left, bottom - top], float)
    centre = np.array([left, top]) + extent * (0.5 + rng.uniform(-shift, shift, 2))
    angle = np.radians(rng.uniform(-degrees, degrees))
    turn = rotation(angle)
    scale = np.exp(rng.uniform(*np.log(zoom)) + rng.uniform(-0.1, 0.1, 2))
    mirror = np.where(rng.random(2) < (0.5, 0.3), -1, 1)
    linear = np.diag(np.array(size) / extent * scale * mirror) @ turn
    return np.column_stack([linear, (np.array(size) - 1) / 2 - linear @ centre])


def move_points(points: Floats, matrix: Floats) -> Floats:
    moved: Floats = points @ matrix[:, :2].T + matrix[:, 2]
    return moved


def box_corners(box: Floats) -> Floats:
    return box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)


def recolour(rng: Generator, image: Image, strength: float = 1.0) -> Image:
    """Another camera: white balance, saturation, exposure, haze, gamma and focus."""
    saturation = np.exp(rng.normal(0, 0.3 * strength))
    mix = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.03 * strength, (3, 3))
    gain = np.exp(rng.normal(0, 0.08 * strength, 3) + rng.normal(0, 0.25 * strength))
    haze = rng.uniform(0, 0.3) if rng.random() < 0.15 else 0.0
    colour = np.column_stack([(1 - haze) * gain[:, None] * mix, np.full(3, 150 * haze)])
    gamma = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2 * strength))
    image = cv2.LUT(cv2.transform(image, colour), gamma.astype(np.uint8))
    if rng.random() < 0.25:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.3))
    elif rng.random() < 0.15:
        image = cv2.blur(image, (int(rng.choice([1, 3, 5, 7])), int(rng.choice([1, 3, 5]))))
    return relight(rng, image) if rng.random() < 0.4 else image


def relight(rng: Generator, image: Image) -> Image:
    """Uneven light, which leaves parts of the picture in shadow."""
    light = np.exp(np.minimum(rng.normal(-0.15, 0.4, (3, 4)), 0.3)) * 128
    gain = cv2.resize(cv2.merge([light.astype(np.uint8)] * 3), image.shape[1::-1])
    return cv2.multiply(image, gain, scale=1 / 128)


def graft(base: Image, top: Image, outline: Array) -> Image:
    """`top` where the uint8 `outline` is 255, fading into `base` around it."""
    alpha = cv2.blur(outline, (13, 13)).astype(np.float32) / 255
    return cv2.blendLinear(top, base, alpha, 1 - alpha)
