"""Augmented inputs, their targets, and the loss between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from surg_assist.common import Array, Floats
from surg_assist.tips.config import FLOW_SIZE, IMAGE_SIZE, MAP_SIZE, Modality
from surg_assist.tips.networks import Member
from surg_assist.tips.preprocessing import flow_input, image_input, rescale
from surg_assist_training.augment import move_points, random_view, recolour
from surg_assist_training.loop import Run
from surg_assist_training.tips.examples import Example

TARGET_SIGMA = 1.9
"""The width of a tip's Gaussian, in cells of the map."""
_UNKNOWN = -1.0
_CELLS = np.dstack(np.meshgrid(*map(np.arange, MAP_SIZE))).astype(np.float32)
CELL_CENTRES = rescale(_CELLS, MAP_SIZE, IMAGE_SIZE)
"""Rows x columns x 2, in pixels of the small image."""

Mixture = Sequence[tuple[Sequence[Example], float]]
"""Sets of examples, each with its share of a batch."""


@dataclass(frozen=True)
class View:
    input: Floats
    target: Floats
    known: Array
    regions: Floats
    priors: list[Floats]
    """For each box whose tip is still to be placed."""


def gaussians(cells: Floats) -> Floats:
    target = np.zeros(MAP_SIZE[::-1], np.float32)
    for x, y in cells:
        across = np.exp(-0.5 * ((_CELLS[0, :, 0] - x) / TARGET_SIGMA) ** 2)
        down = np.exp(-0.5 * ((_CELLS[:, 0, 1] - y) / TARGET_SIGMA) ** 2)
        np.maximum(target, np.outer(down, across), out=target)
    return target


def _within(points: Floats, box: Floats, margin: float = 0.0) -> Array:
    x, y = points[..., 0], points[..., 1]
    left, top, right, bottom = box + margin * np.array([-1, -1, 1, 1])
    inside: Array = (x >= left) & (x <= right) & (y >= top) & (y <= bottom)
    return inside


def box_prior(points: Floats, box: Floats) -> Floats:
    """The log of how likely each point is to be a box's tip.

    Instruments come in from the edge, so their tips tend to the box's side that faces the centre.
    """
    distance = np.linalg.norm(points - np.divide(IMAGE_SIZE, 2), axis=-1)
    return np.where(
        _within(points, box, 1), -4 * distance / np.hypot(*(box[2:] - box[:2])), -np.inf
    )


def _at_size(matrix: Floats, size: tuple[int, int]) -> Floats:
    """The same change of view, for a smaller picture."""
    origin = rescale(np.zeros((1, 2)), size, IMAGE_SIZE)
    return np.column_stack(
        [matrix[:, :2], rescale(move_points(origin, matrix), IMAGE_SIZE, size).T]
    )


def _input(rng: Generator, example: Example, modality: Modality, matrix: Floats) -> Floats:
    if modality == "image":
        image = cv2.warpAffine(example.image, matrix, IMAGE_SIZE)
        return image_input(recolour(rng, image))
    assert example.flow is not None
    flow = cv2.warpAffine(example.flow.astype(np.float32), _at_size(matrix, FLOW_SIZE), FLOW_SIZE)
    # A movement played backwards, or at another speed, has the same tips.
    speed = rng.choice([-1, 1]) * np.exp(rng.normal(0, 0.4))
    return flow_input(np.asarray(cv2.transform(flow, matrix[:, :2] * speed), np.float32))


def draw_view(rng: Generator, example: Example, modality: Modality) -> View:
    degrees = 8 if example.mask is not None else 35
    matrix = random_view(rng, (0, 0, *IMAGE_SIZE), IMAGE_SIZE, (0.92, 1.25), degrees, 0.07)
    origins = move_points(CELL_CENTRES, np.asarray(cv2.invertAffineTransform(matrix), float))
    known = np.ones(MAP_SIZE[::-1], bool)
    priors = []
    for box in example.ignored:
        known &= ~_within(origins, box, 4)
    for box in example.boxes:
        known &= ~_within(origins, box, 8)
        ends = move_points(box.reshape(2, 2), matrix)
        prior = box_prior(origins, box)
        if _within(ends, np.array([0.0, 0, *IMAGE_SIZE]), 12).all() and np.isfinite(prior).any():
            priors.append(prior)
    regions = np.full((2, *MAP_SIZE[::-1]), _UNKNOWN, np.float32)
    if example.mask is not None:
        regions[0] = cv2.warpAffine(example.mask, _at_size(matrix, MAP_SIZE), MAP_SIZE) / 255
    if example.ends is not None:
        regions[1] = sum(_within(origins, box) for box in example.ends) > np.zeros(1)
    target = gaussians(rescale(move_points(example.tips, matrix), IMAGE_SIZE, MAP_SIZE))
    return View(_input(rng, example, modality, matrix), target, known, regions, priors)


def draw_batch(rng: Generator, mixture: Mixture, modality: Modality, size: int) -> list[View]:
    shares = np.array([share * bool(examples) for examples, share in mixture])
    sets = [mixture[index][0] for index in rng.choice(len(mixture), size, p=shares / shares.sum())]
    return [draw_view(rng, examples[rng.integers(len(examples))], modality) for examples in sets]


def member_loss(member: Member, views: list[View], run: Run, guess_tips: bool = False) -> Tensor:
    """Cross-entropy against Gaussians; the paper's squared error learns far slower from so few.

    Outside the boxes nothing is a tip. With `guess_tips`, each box's tip is taken to be where the
    member and the prior together think it likeliest; without, boxes teach nothing more.
    """
    logits, region_logits = member(run.tensor(np.stack([view.input for view in views])))
    targets = np.stack([view.target for view in views])
    known = np.stack([view.known for view in views])
    if guess_tips:
        for index, (view, scores) in enumerate(
            zip(views, logits.detach().cpu().numpy(), strict=True)
        ):
            for prior in view.priors:
                guess = gaussians(_CELLS.reshape(-1, 2)[[np.argmax(scores[0] + prior)]])
                targets[index] = np.maximum(targets[index], guess)
                known[index] |= np.isfinite(prior) | (guess > 0.05)
    weights = run.tensor(known * (1 + 3 * targets))
    tips = functional.binary_cross_entropy_with_logits(logits[:, 0], run.tensor(targets), weights)
    regions = functional.avg_pool2d(run.tensor(np.stack([view.regions for view in views])), 2)
    outlines = functional.binary_cross_entropy_with_logits(
        region_logits, regions, (regions >= 0).float()
    )
    return 10 * tips + 2 * outlines
