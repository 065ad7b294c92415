"""A picture as the trunk sees it, with its labels at the size of the heads' maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Array, Floats, Image
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.scene.border import Window, lit_window
from surg_assist.tips.flow import MotionEstimator
from surg_assist.tips.general.config import CELLS_PER_PATCH, MAP_SIZE
from surg_assist.tips.preprocessing import rescale, shrink
from surg_assist_training.augment import box_corners, move_points, recolour, rotation
from surg_assist_training.general.pictures import UNKNOWN, LabelledPicture, shaft_angles, turned

MOST_TIPS = 6
NOT_KNOWN = 255
_UNSURE_RADIUS = 7
_GREY_SHARE = 0.12
_BOX_INSET = 0.06
"""A box's edge touches its tip, so a tip that is placed in one stays this share inside it."""
_CELLS = np.dstack(np.meshgrid(np.arange(MAP_SIZE[0]), np.arange(MAP_SIZE[1]))).astype(float)


@dataclass(frozen=True)
class TrunkView:
    """`labels` have the same shapes in every view, so that many can be stacked.

    - `tips` (6 x 2, in cells; NaN where unused), `angles` (6) and `tools` (6);
    - `tips_known`, `mask` and `mask_known` (64 x 112, uint8);
    - `boxes` (64 x 112), with bit n set inside box n, and `box_tools` (6);
    - `jaws` (6 x 3 x 2, in cells) and `jawed` (6), NaN where unknown;
    - `tipless` (64 x 112): 0, or 1 + the class of a thing with no tip, or `NOT_KNOWN`;
    - `size`: the width and height that the view would have unstretched.
    """

    image: Image
    labels: dict[str, Array]


def stacked_labels(views: Sequence[TrunkView]) -> dict[str, Array]:
    return {name: np.stack([view.labels[name] for view in views]) for name in views[0].labels}


def _stretch(window: Window) -> Floats:
    scale = np.divide(INPUT_SIZE, window.size)
    return np.column_stack([np.diag(scale), (0.5 - window.origin) * scale - 0.5])


def _random_framing(rng: Generator, window: Window, zoom: tuple[float, float]) -> Floats:
    """Another camera's view: turned, mirrored, zoomed, and from square to wide."""
    aspect = rng.choice([1.0, 1.25, 1.33, 1.5, 1.78], p=[0.12, 0.18, 0.2, 0.15, 0.35])
    height = np.sqrt(window.area / aspect) / np.exp(rng.uniform(*np.log(zoom)))
    angle = rng.uniform(-np.pi, np.pi) if rng.random() < 0.3 else rng.normal(0, 0.2)
    turn = rotation(angle)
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


def _box_labels(picture: LabelledPicture, matrix: Floats, tips_known: Array) -> dict[str, Array]:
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


def _in_cells(points: Floats, matrix: Floats) -> Floats:
    return rescale(move_points(points, matrix), INPUT_SIZE, MAP_SIZE)


def _tipless_map(picture: LabelledPicture, matrix: Floats) -> Array:
    classes = np.full(MAP_SIZE[::-1], NOT_KNOWN if picture.tipless is None else 0, np.uint8)
    for row in () if picture.tipless is None else picture.tipless:
        corners = _in_cells(box_corners(row[:4]), matrix).round().astype(np.int32)
        cv2.fillConvexPoly(classes, corners, (int(row[4]) + 1,))
    return classes


def _labels(picture: LabelledPicture, matrix: Floats) -> dict[str, Array]:
    known = picture.per_tip()
    tips = _in_cells(picture.tips, matrix)
    angles = shaft_angles(turned(known["shafts"], matrix))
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
    for place in _in_cells(picture.unsure, matrix).round().astype(int):
        cv2.circle(tips_known, place.tolist(), _UNSURE_RADIUS, (0,), -1)
    scales = np.linalg.norm(np.linalg.inv(matrix[:, :2]), axis=0)
    return {
        "tips": _padded(tips[shown], np.nan),
        "angles": _padded(angles[shown], np.nan),
        "tools": _padded(known["tools"][shown], UNKNOWN),
        "jaws": _padded(_in_cells(known["jaws"], matrix)[shown], np.nan),
        "jawed": _padded(known["jawed"][shown], np.nan),
        "tipless": _tipless_map(picture, matrix),
        **_box_labels(picture, matrix, tips_known),
        "tips_known": tips_known,
        "mask": mask,
        "mask_known": mask_known,
        "size": (scales * INPUT_SIZE).astype(np.float32),
    }


def served_view(picture: LabelledPicture) -> TrunkView:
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
    return TrunkView(_warped(picture.image, matrix), labels)


def recoloured_view(rng: Generator, picture: LabelledPicture) -> TrunkView:
    """For the simulator, which varies its own framing."""
    matrix = _stretch(lit_window(picture.image))
    return TrunkView(_another_camera(rng, _warped(picture.image, matrix)), _labels(picture, matrix))


def random_view(
    rng: Generator, picture: LabelledPicture, zoom: tuple[float, float] = (0.8, 1.5)
) -> TrunkView:
    matrix = _random_framing(rng, lit_window(picture.image), zoom)
    return TrunkView(_another_camera(rng, _warped(picture.image, matrix)), _labels(picture, matrix))
