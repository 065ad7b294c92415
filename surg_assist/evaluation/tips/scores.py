"""Scores of tip localisation."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from surg_assist.common import Array, Floats
from surg_assist.results.types import Tip

MATCH_RADIUS = 0.05
"""As a share of the image's diagonal."""
SIM_SIGMA = 0.03
"""Of the Gaussians that stand for labels in SIM, likewise."""


def positions(tips: list[Tip]) -> Floats:
    return np.reshape([(tip.x, tip.y) for tip in tips], (-1, 2))


def similarity(saliency: Floats, labels: Floats, size: tuple[int, int]) -> float:
    """SIM, equation 7 of Philipp et al. The map covers an image of `size` that has `labels`."""
    rows, columns = saliency.shape
    x = (np.arange(columns) + 0.5) * size[0] / columns - 0.5
    y = (np.arange(rows)[:, None] + 0.5) * size[1] / rows - 0.5
    variance = (SIM_SIGMA * np.hypot(*size)) ** 2
    truth = np.sum([np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * variance)) for a, b in labels], 0)
    shares = [values / max(float(values.sum()), 1e-30) for values in (truth, saliency)]
    return float(np.minimum(*shares).sum())


def match(found: Floats, labels: Floats, radius: float) -> tuple[Array, Array]:
    """Indices of the most pairs within `radius` that use each point once; the nearest of those."""
    distances = np.linalg.norm(found.reshape(-1, 1, 2) - labels.reshape(1, -1, 2), axis=2)
    too_far = radius * (1 + len(labels))
    rows, columns = linear_sum_assignment(np.where(distances <= radius, distances, too_far))
    near = distances[rows, columns] <= radius
    return rows[near], columns[near]


@dataclass
class TipTally:
    """Counts the tips that match labels, over many frames."""

    frames: int = 0
    labelled: int = 0
    found: int = 0
    errors: list[float] = field(default_factory=list)
    """Of each matched tip, as a share of the diagonal."""

    def add(self, found: Floats, labels: Floats, size: tuple[int, int]) -> None:
        diagonal = float(np.hypot(*size))
        rows, columns = match(found, labels, MATCH_RADIUS * diagonal)
        self.frames += 1
        self.labelled += len(labels)
        self.found += len(found)
        offsets = found.reshape(-1, 2)[rows] - labels.reshape(-1, 2)[columns]
        self.errors += (np.linalg.norm(offsets, axis=1) / diagonal).tolist()

    @property
    def precision(self) -> float:
        return len(self.errors) / max(self.found, 1)

    @property
    def recall(self) -> float:
        return len(self.errors) / max(self.labelled, 1)

    @property
    def f1(self) -> float:
        return 2 * len(self.errors) / max(self.found + self.labelled, 1)


@dataclass
class BoxTally:
    """Agreement with boxes around the tools' working ends, where no tip is labelled."""

    boxes: int = 0
    boxes_with_tip: int = 0
    tips: int = 0
    tips_in_box: int = 0

    def add(self, found: Floats, boxes: Floats) -> None:
        points = found.reshape(-1, 1, 2)
        inside = np.asarray(((points >= boxes[:, :2]) & (points <= boxes[:, 2:])).all(axis=2))
        self.boxes += len(boxes)
        self.boxes_with_tip += int(inside.any(axis=0).sum())
        self.tips += len(found)
        self.tips_in_box += int(inside.any(axis=1).sum())

    @property
    def f1(self) -> float:
        recall = self.boxes_with_tip / max(self.boxes, 1)
        precision = self.tips_in_box / max(self.tips, 1)
        return 2 * recall * precision / max(recall + precision, 1e-9)
