"""A picture as the trunk sees it, with its labels at the size of the heads' maps."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Array, Floats, Image
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.tips.flow import MotionEstimator
from surg_assist.tips.general.config import CELLS_PER_PATCH, MAP_SIZE
from surg_assist.tips.preprocessing import rescale, shrink
from surg_assist.tips.scope import Window, lit_window
from surg_assist_training.augment import move_points, recolour
from surg_assist_training.general.pictures import UNKNOWN, Picture, shaft_angles, turned

MOST_TIPS = 6
_GREY_SHARE = 0.12
_BOX_INSET = 0.06
"""A box's edge touches its tip, so a tip that is placed in one stays this share inside it."""
_CELLS = np.dstack(np.meshgrid(np.arange(MAP_SIZE[0]), np.arange(MAP_SIZE[1]))).astype(float)


@dataclass(frozen=True)
class View:
    """`labels` have the same shapes in every view, so that many can be stacked.

    - `tips` (6 x 2, in cells; NaN where unused), `angles` (6) and `tools` (6);
    - `tips_known`, `mask` and `mask_known` (64 x 112, uint8);
    - `boxes` (64 x 112), with bit n set inside box n, and `box_tools` (6);
    - `size`: the width and height that the view would have unstretched.
    """

    image: Image
    labels: dict[str, Array]


def _stretch(window: Window) -> Floats:
    scale = np.divide(INPUT_SIZE, window.size)
    return np.column_stack([np.diag(scale), (0.5 - window.origin) * scale - 0.5])


def _random_framing(rng: Generator, window: Window, zoom: tuple[float, float]) -> Floats:
    """Another camera's view: turned, mirrored, zoomed, and from square to wide."""
    aspect = rng.choice([1.0, 1.25, 1.33, 1.5, 1.78], p=[0.12, 0.18, 0.2, 0.15, 0.35])
    height = np.sqrt(window.area / aspect) / np.exp(rng.uniform(*np.log(zoom)))
    angle = rng.uniform(-np.pi, np.pi) if rng.random() < 0.3 else rng.normal(0, 0.2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    mirror = np.where(rng.random(2) < (0.5, 0.3), -1, 1)
    linear = np.diag(mirror * np.divide(INPUT_SIZE, (aspect * height, height))) @ turn
    centre = window.origin + np.multiply(window.size, rng.uniform(0.38, 0.62, 2))
    return np.column_stack([linear, np.subtract(INPUT_SIZE, 1) / 2 - linear @ centre])


def _warped(image: Array, matrix: Floats) -> Array:
    """Drawn at twice the size and halved, which keeps thin instruments from aliasing."""
    double = 2 * matrix
    double[:, 2] += 0.5
    large = cv2.warpAffine(image, double, (2 * INPUT_SIZE[0], 2 * INPUT_SIZE[1]))
    return cv2.resize(large, INPUT_SIZE, interpolation=cv2.INTER_AREA)


def _another_camera(rng: Generator, image: Image) -> Image:
    image = recolour(rng, image, rng.choice([0.5, 1.0, 1.5]))
    if rng.random() < _GREY_SHARE:
        return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    if rng.random() < 0.05:  # A dye, a filter or a wrong white balance.
        return np.ascontiguousarray(image[..., rng.permutation(3)])
    return image


def _padded(values: Array, fill: float) -> Array:
    padded = np.full((MOST_TIPS, *values.shape[1:]), fill, np.float32)
    padded[: len(values)] = values[:MOST_TIPS]
    return padded


def _box_labels(picture: Picture, matrix: Floats, tips_known: Array) -> dict[str, Array]:
    """Nothing near a box is known. One that is much cut may lack its tip, so is left out."""
    inverse = np.asarray(cv2.invertAffineTransform(matrix), float)
    origins = move_points(rescale(_CELLS, MAP_SIZE, INPUT_SIZE), inverse)
    boxes = np.zeros(MAP_SIZE[::-1], np.uint8)
    tools = np.full(MOST_TIPS, UNKNOWN, np.float32)
    for index, box in enumerate(picture.boxes[:MOST_TIPS]):
        extent = box[2:] - box[:2]
        offsets = np.abs(origins - (box[:2] + box[2:]) / 2)
        margin = 0.03 * picture.image.shape[1]
        tips_known[(offsets <= extent / 2 + margin).all(axis=2)] = 0
        inside = (offsets <= (0.5 - _BOX_INSET) * extent).all(axis=2)
        cell_area = np.prod(np.divide(INPUT_SIZE, MAP_SIZE)) / abs(np.linalg.det(matrix[:, :2]))
        if inside.sum() * cell_area > 0.7 * np.prod((1 - 2 * _BOX_INSET) * extent):
            boxes[inside] |= 1 << index
            tools[index] = picture.box_tools[index]
    return {"boxes": boxes, "box_tools": tools}


def _labels(picture: Picture, matrix: Floats) -> dict[str, Array]:
    count = len(picture.tips)
    tips = rescale(move_points(picture.tips, matrix), INPUT_SIZE, MAP_SIZE)
    angles = np.full(count, np.nan)
    if picture.shafts is not None:
        angles = shaft_angles(turned(picture.shafts, matrix))
    tools = np.full(count, UNKNOWN) if picture.tools is None else picture.tools
    shown = ((tips > -1) & (tips < MAP_SIZE)).all(axis=1)
    mask = np.zeros(MAP_SIZE[::-1], np.uint8)
    mask_known = np.zeros_like(mask)
    if picture.mask is not None:
        mask = cv2.resize(_warped(picture.mask, matrix), MAP_SIZE, interpolation=cv2.INTER_AREA)
        mask_known = np.where(picture.mask_complete | (mask > 127), 255, 0).astype(np.uint8)
    tips_known = np.full_like(mask, 255)
    if not picture.tips_complete:
        reach = np.ones((2 * CELLS_PER_PATCH + 1,) * 2, np.uint8)
        tips_known[cv2.dilate(mask, reach) > 0] = 0
    scales = np.linalg.norm(np.linalg.inv(matrix[:, :2]), axis=0)
    return {
        "tips": _padded(tips[shown], np.nan),
        "angles": _padded(angles[shown], np.nan),
        "tools": _padded(tools[shown], UNKNOWN),
        **_box_labels(picture, matrix, tips_known),
        "tips_known": tips_known,
        "mask": mask,
        "mask_known": mask_known,
        "size": (scales * INPUT_SIZE).astype(np.float32),
    }


def served_view(picture: Picture) -> View:
    """As the pipeline would see it, with its `diagonal` for scoring and any `flow`."""
    window = lit_window(picture.image)
    matrix = _stretch(window)
    labels = _labels(picture, matrix)
    labels["diagonal"] = np.array(np.hypot(*picture.image.shape[:2]), np.float32)
    if picture.earlier:
        earlier, seconds = picture.earlier
        estimator = MotionEstimator()
        estimator.update(shrink(window.of(earlier)), -seconds)
        labels["flow"] = estimator.update(shrink(window.of(picture.image)), 0).flow.astype("f2")
    return View(_warped(picture.image, matrix), labels)


def recoloured_view(rng: Generator, picture: Picture) -> View:
    """For the simulator, which varies its own framing."""
    matrix = _stretch(lit_window(picture.image))
    return View(_another_camera(rng, _warped(picture.image, matrix)), _labels(picture, matrix))


def random_view(rng: Generator, picture: Picture, zoom: tuple[float, float] = (0.8, 1.5)) -> View:
    matrix = _random_framing(rng, lit_window(picture.image), zoom)
    return View(_another_camera(rng, _warped(picture.image, matrix)), _labels(picture, matrix))
