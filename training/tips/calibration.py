"""Choose the thresholds, the default fusion and the covariance's scale on validation data."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from scipy.stats import chi2

from surg_assist.common import Floats
from surg_assist.evaluation.tip_scores import MATCH_RADIUS, match
from surg_assist.settings import Fusion
from surg_assist.tips.config import IMAGE_SIZE, MAP_SIZE
from surg_assist.tips.fusion import fuse, motion_evidence
from surg_assist.tips.networks import Ensemble
from surg_assist.tips.peaks import find_peaks
from surg_assist.tips.preprocessing import rescale
from surg_assist_training.loop import Run
from surg_assist_training.tips.examples import Example
from surg_assist_training.tips.scoring import THRESHOLDS, f1_by_threshold, flow_of, member_maps


@dataclass(frozen=True)
class Calibration:
    fusion: Fusion
    thresholds: dict[Fusion, float]
    error_scale: float
    f1: dict[Fusion, dict[str, float]]
    """Per fusion and validation set, at the chosen threshold."""


def _fused_maps(
    images: Ensemble, flows: Ensemble, examples: list[Example], run: Run
) -> dict[Fusion, list[Floats]]:
    members = zip(
        member_maps(images, "image", examples, run),
        member_maps(flows, "flow", examples, run),
        (motion_evidence(flow_of(example)) for example in examples),
        strict=True,
    )
    inputs = list(members)
    return {name: [fuse(name, *one).saliency for one in inputs] for name in get_args(Fusion)}


def _error_scale(maps: list[Floats], examples: list[Example], threshold: float) -> float:
    """The scale at which the 95% ellipse holds 95% of the matched tips."""
    distances = []
    for saliency, example in zip(maps, examples, strict=True):
        peaks = find_peaks(saliency, threshold, 4)
        labels = rescale(example.tips, IMAGE_SIZE, MAP_SIZE)
        found = np.array([peak.position for peak in peaks])
        for row, column in zip(
            *match(found, labels, MATCH_RADIUS * np.hypot(*MAP_SIZE)), strict=True
        ):
            offset = found[row] - labels[column]
            distances.append(offset @ np.linalg.solve(peaks[row].spread, offset))
    if not distances:
        return 1.0
    return round(float(np.sqrt(np.quantile(distances, 0.95) / chi2.ppf(0.95, 2))), 3)


def calibrate(
    images: Ensemble, flows: Ensemble, sets: dict[str, list[Example]], run: Run
) -> Calibration:
    """Every set counts equally. A still has no flow, so it stands for a scene at rest."""
    maps = {name: _fused_maps(images, flows, examples, run) for name, examples in sets.items()}
    thresholds, scores = {}, {}
    for fusion in get_args(Fusion):
        curves = {name: f1_by_threshold(maps[name][fusion], sets[name]) for name in sets}
        best = int(np.argmax(np.mean(list(curves.values()), axis=0)))
        thresholds[fusion] = float(THRESHOLDS[best])
        scores[fusion] = {name: round(float(curve[best]), 4) for name, curve in curves.items()}
    default = max(scores, key=lambda fusion: sum(scores[fusion].values()))
    scale = max(
        _error_scale(maps[name][default], sets[name], thresholds[default])
        for name in sets
        if any(len(e.tips) for e in sets[name])
    )
    return Calibration(default, thresholds, scale, scores)
