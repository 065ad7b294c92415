"""Where a tool's shaft runs, read from the instrument mask."""

import cv2
import numpy as np

from surg_assist.common import Floats

_SAMPLES = 32
_LEAST_COVERED = 0.15
_GAP = 0.08
"""As a share of the width."""


def unit_vectors(angles: Floats) -> Floats:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def distance_to_edge(point: Floats, directions: Floats, size: tuple[int, int]) -> Floats:
    """How far each ray from `point` runs before it leaves a picture of `size`."""
    room = np.where(directions > 0, np.subtract(size, 1) - point, point)
    distances: Floats = (np.maximum(room, 0) / (np.abs(directions) + 1e-9)).min(axis=-1)
    return distances


def along_rays(mask: Floats, tip: Floats, directions: Floats, lengths: Floats) -> Floats:
    """The mask's values on rays from `tip`: rays x samples."""
    steps = np.linspace(0, 1, _SAMPLES)[:, None]
    points = tip + (directions * lengths[:, None])[:, None] * steps
    sampled = cv2.remap(
        mask, points.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(sampled, np.float32)


def shaft_direction(
    mask: Floats, tip: Floats, angles: Floats, prior: Floats | float = 1.0
) -> Floats:
    """The unit vector, at about one of `angles`, along which the most of the mask lies."""
    directions = unit_vectors(angles)
    lengths = distance_to_edge(tip, directions, (mask.shape[1], mask.shape[0]))
    values = along_rays(mask, tip, directions, lengths)
    # What lies beyond a gap is likely another tool.
    gaps = np.cumsum(1 - values, axis=1) * lengths[:, None] / _SAMPLES
    covered = (values * np.exp(-gaps / (_GAP * mask.shape[1]))).mean(axis=1)
    # The share that is covered counts for more than the length, or rays would favour corners.
    scores = prior * (covered + 0.01) * np.sqrt(lengths + 1)
    mean = (scores / scores.max()) ** 12 @ directions
    direction: Floats = mean / (np.hypot(*mean) + 1e-9)
    return direction


def _ray_to_edge(values: Floats, tip: Floats, shaft: Floats) -> tuple[Floats, float]:
    length = distance_to_edge(tip, shaft[None], (values.shape[1], values.shape[0]))
    return along_rays(values, tip, shaft[None], length)[0], float(length[0])


def has_shaft(mask: Floats, tip: Floats, shaft: Floats) -> bool:
    """Whether the mask bears this direction out, on the half of the way that is nearer the tip."""
    covered, _ = _ray_to_edge(mask, tip, shaft)
    return bool(covered[: _SAMPLES // 2].mean() > _LEAST_COVERED)


def entry_point(in_view: Floats, tip: Floats, shaft: Floats) -> Floats:
    """The last point of the ray from `tip` that is `in_view`, which a scope's border is not."""
    shown, length = _ray_to_edge(in_view, tip, shaft)
    last = np.flatnonzero(shown > 0.5).max(initial=0)
    point: Floats = tip + shaft * length * last / (_SAMPLES - 1)
    return point
