"""Score saliency maps on validation examples."""

from collections.abc import Sequence

import numpy as np
import torch

from surg_assist.common import Floats
from surg_assist.evaluation.tips.scores import BoxTally, TipTally
from surg_assist.tips.config import IMAGE_SIZE, INPUTS, MAP_SIZE, Role
from surg_assist.tips.networks import Ensemble
from surg_assist.tips.peaks import Peak, find_peaks
from surg_assist.tips.preprocessing import flow_input, image_input, rescale
from surg_assist_training.loop import Run
from surg_assist_training.tips.examples import Example

THRESHOLDS = np.round(np.arange(0.1, 0.75, 0.025), 3)


@torch.no_grad()
def member_maps(ensemble: Ensemble, role: Role, examples: Sequence[Example], run: Run) -> Floats:
    """Examples x members x rows x columns."""
    maps = []
    for first in range(0, len(examples), 16):
        batch = examples[first : first + 16]
        inputs = [
            [image_input(e.image) if name == "image" else flow_input(e.flow_or_rest) for e in batch]
            for name in INPUTS[role]
        ]
        maps.append(ensemble(*(run.tensor(np.stack(one)) for one in inputs)).cpu().numpy())
    return np.concatenate(maps)


def points_of(peaks: list[Peak]) -> Floats:
    return rescale(np.reshape([peak.position for peak in peaks], (-1, 2)), MAP_SIZE, IMAGE_SIZE)


def f1_by_threshold(maps: Sequence[Floats] | Floats, examples: Sequence[Example]) -> Floats:
    """F1 at each of `THRESHOLDS`: against the tips, or against the boxes where those are all."""
    peaks = [find_peaks(saliency, THRESHOLDS[0], 4) for saliency in maps]
    scores = []
    for threshold in THRESHOLDS:
        tips = TipTally()
        boxes = BoxTally()
        for example, candidates in zip(examples, peaks, strict=True):
            found = points_of([peak for peak in candidates if peak.height > threshold])
            if example.ends is None:
                tips.add(found, example.tips, IMAGE_SIZE)
            else:
                boxes.add(found, example.ends)
        scores.append(tips.f1 if tips.frames else boxes.f1)
    return np.array(scores)
