"""Choose the thresholds, the default fusion and the covariance's scale on validation data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from surg_assist.common import Floats
from surg_assist.evaluation.tips.scores import MATCH_RADIUS, match
from surg_assist.settings import Fusion
from surg_assist.tips.config import IMAGE_SIZE, MAP_SIZE, Role
from surg_assist.tips.fusion import fuse, motion_evidence, networks_of, without_floor
from surg_assist.tips.networks import Ensemble
from surg_assist.tips.overlay import CHI_SQUARE_95
from surg_assist.tips.peaks import find_peaks
from surg_assist.tips.preprocessing import rescale
from surg_assist_training.loop import Run
from surg_assist_training.tips.examples import Example
from surg_assist_training.tips.scoring import THRESHOLDS, f1_by_threshold, member_maps

FLOOR = 0.04
"""The best for SIM on the shipped validation sets."""
_SOUND_AT_REST = ("img", "l-fus", "m-fus")
"""The others take a lack of motion as evidence against a tip, so none may be the default."""


@dataclass(frozen=True)
class Calibration:
    fusion: Fusion
    thresholds: dict[Fusion, float]
    error_scale: float
    f1: dict[Fusion, dict[str, float]]
    """Per fusion and validation set, at the chosen threshold."""


def _fused_maps(
    networks: Mapping[Role, Ensemble], examples: list[Example], run: Run
) -> dict[Fusion, list[Floats]]:
    members = {role: member_maps(one, role, examples, run) for role, one in networks.items()}
    inputs = [
        ({role: maps[index] for role, maps in members.items()}, motion_evidence(one.flow_or_rest))
        for index, one in enumerate(examples)
    ]
    served = [name for name in get_args(Fusion) if set(networks_of(name)) <= set(networks)]
    return {name: [without_floor(fuse(name, *one)[0], FLOOR) for one in inputs] for name in served}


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
    return round(float(np.sqrt(np.quantile(distances, 0.95) / CHI_SQUARE_95)), 3)


def calibrate(
    networks: Mapping[Role, Ensemble], sets: dict[str, list[Example]], run: Run
) -> Calibration:
    """Every frame counts equally. A still has no flow, so it stands for a scene at rest."""
    maps = {name: _fused_maps(networks, examples, run) for name, examples in sets.items()}
    sizes = [len(examples) for examples in sets.values()]
    thresholds, scores = {}, {}
    for fusion in next(iter(maps.values())):
        curves = {name: f1_by_threshold(maps[name][fusion], sets[name]) for name in sets}
        best = int(np.argmax(np.dot(sizes, list(curves.values()))))
        thresholds[fusion] = float(THRESHOLDS[best])
        scores[fusion] = {name: round(float(curve[best]), 4) for name, curve in curves.items()}
    eligible = [fusion for fusion in scores if fusion in _SOUND_AT_REST]
    default = max(eligible, key=lambda fusion: np.dot(sizes, list(scores[fusion].values())))
    scale = max(
        _error_scale(maps[name][default], sets[name], thresholds[default])
        for name in sets
        if any(len(e.tips) for e in sets[name])
    )
    return Calibration(default, thresholds, scale, scores)
