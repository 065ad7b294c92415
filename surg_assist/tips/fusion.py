"""Fuse the two ensembles' saliency, by equations 1 to 6 of Philipp et al.

The formulas take NumPy arrays or PyTorch tensors, so that the CPU and CUDA share them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from surg_assist.common import Floats
from surg_assist.settings import Fusion
from surg_assist.tips.config import MAP_SIZE, Role

PAPER_EPSILON = 1e-15
_ALONE: dict[Fusion, tuple[Role, float]] = {
    "img": ("image", 0.0),
    "of": ("flow", 1.0),
    "l-fus": ("joint", 0.5),
}
"""The methods that use one network, with the flow weight that they report."""
_NOISE_FLOOR = 0.1
_STILL = 0.25
_MOVING = 1.0
"""Pixels of the small image per flow baseline."""


@dataclass(frozen=True)
class Maps:
    """The fused result for one frame, each rows x columns."""

    saliency: Floats
    uncertainty: Floats
    """The ensembles' standard deviations, weighted as their means are."""
    flow_weight: Floats


def networks_of(fusion: Fusion) -> list[Role]:
    return [_ALONE[fusion][0]] if fusion in _ALONE else ["image", "flow"]


def mean_and_deviation(members: Any) -> tuple[Any, Any]:
    """Equations 1 and 2. Members lie along the first axis."""
    mean = members.mean(0)
    return mean, ((members - mean) ** 2).mean(0) ** 0.5


def flow_mask(image_deviation: Any, flow_deviation: Any, epsilon: float) -> Any:
    """Equation 4. Equation 3, the image's mask, is one minus this."""
    return 1 - (flow_deviation + epsilon) / (flow_deviation + image_deviation + 2 * epsilon)


def motion_evidence(flow: Floats) -> Floats:
    """Per cell of the map, from 0 where nothing nearby moves to 1 where something clearly does."""
    speed = cv2.resize(np.hypot(flow[..., 0], flow[..., 1]), MAP_SIZE, interpolation=cv2.INTER_AREA)
    nearby = np.asarray(cv2.blur(cv2.dilate(speed, np.ones((7, 7), np.uint8)), (5, 5)), np.float32)
    return np.clip((nearby - _STILL) / (_MOVING - _STILL), 0, 1)


def fuse(fusion: Fusion, members: Mapping[Role, Any], evidence: Any) -> tuple[Any, Any, Any]:
    """Equation 5, with the weights of `fusion`. Returns the fields of `Maps`.

    `m-fus` departs from the paper. With no motion all flow members agree on "nothing", so
    equation 4 trusts them and erases a resting instrument. Here the flow's weight is scaled by
    the `evidence` of motion, and deviations too small to mean anything count as equal.
    """
    if fusion in _ALONE:
        role, fixed = _ALONE[fusion]
        return *mean_and_deviation(members[role]), 0 * evidence + fixed
    image_mean, image_deviation = mean_and_deviation(members["image"])
    flow_mean, flow_deviation = mean_and_deviation(members["flow"])
    if fusion == "u-fus":
        weight = flow_mask(image_deviation, flow_deviation, PAPER_EPSILON)
    elif fusion == "m-fus":
        weight = evidence * flow_mask(image_deviation, flow_deviation, _NOISE_FLOOR)
    else:
        weight = 0 * evidence + 0.5
    return (
        weight * flow_mean + (1 - weight) * image_mean,
        weight * flow_deviation + (1 - weight) * image_deviation,
        weight,
    )


def without_floor(saliency: Floats, floor: float) -> Floats:
    """Zero up to `floor`, and unchanged from five times that.

    A sigmoid never reaches zero, and over a whole map its remainder outweighs a tip.
    """
    cleared: Floats = np.minimum(saliency, 1.25 * np.maximum(saliency - floor, 0))
    return cleared
