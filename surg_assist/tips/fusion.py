"""Fuse the two ensembles' saliency, by equations 1 to 6 of Philipp et al."""

from dataclasses import dataclass

import cv2
import numpy as np

from surg_assist.common import Floats
from surg_assist.settings import Fusion
from surg_assist.tips.config import MAP_SIZE

PAPER_EPSILON = 1e-15
_FIXED_FLOW_WEIGHT = {"img": 0.0, "p-fus": 0.5, "of": 1.0}
_NOISE_FLOOR = 0.1
_STILL, _MOVING = 0.25, 1.0
"""Pixels of the small image per flow baseline."""


@dataclass(frozen=True)
class Maps:
    saliency: Floats
    uncertainty: Floats
    """The ensembles' standard deviations, weighted as their means are."""
    flow_weight: Floats


def mean_and_deviation(members: Floats) -> tuple[Floats, Floats]:
    """Equations 1 and 2. Members lie along the first axis."""
    return members.mean(axis=0), members.std(axis=0)


def flow_mask(image_deviation: Floats, flow_deviation: Floats, epsilon: float) -> Floats:
    """Equation 4. Equation 3, the image's mask, is one minus this."""
    return 1 - (flow_deviation + epsilon) / (flow_deviation + image_deviation + 2 * epsilon)


def motion_evidence(flow: Floats) -> Floats:
    """Per cell of the map, from 0 where nothing nearby moves to 1 where something clearly does."""
    speed = cv2.resize(np.hypot(flow[..., 0], flow[..., 1]), MAP_SIZE, interpolation=cv2.INTER_AREA)
    nearby = np.asarray(cv2.blur(cv2.dilate(speed, np.ones((7, 7), np.uint8)), (5, 5)), np.float32)
    return np.clip((nearby - _STILL) / (_MOVING - _STILL), 0, 1)


def fuse(fusion: Fusion, image_members: Floats, flow_members: Floats, evidence: Floats) -> Maps:
    """Equation 5, with the weights of `fusion`.

    `m-fus` departs from the paper. With no motion all flow members agree on "nothing", so
    equation 4 trusts them and erases a resting instrument. Here the flow's weight is scaled by
    the `evidence` of motion, and deviations too small to mean anything count as equal.
    """
    image_mean, image_deviation = mean_and_deviation(image_members)
    flow_mean, flow_deviation = mean_and_deviation(flow_members)
    if fusion == "u-fus":
        weight = flow_mask(image_deviation, flow_deviation, PAPER_EPSILON)
    elif fusion == "m-fus":
        weight = evidence * flow_mask(image_deviation, flow_deviation, _NOISE_FLOOR)
    else:
        weight = np.full_like(image_mean, _FIXED_FLOW_WEIGHT[fusion])
    return Maps(
        weight * flow_mean + (1 - weight) * image_mean,
        weight * flow_deviation + (1 - weight) * image_deviation,
        weight,
    )
