"""The tips that a scout guesses: one in each box, and those of unlabelled clips."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.distance import cdist
from tqdm import tqdm

from surg_assist.common import Floats, Image
from surg_assist.frames.frame import NANOSECONDS
from surg_assist.frames.video import VideoSource
from surg_assist.tips.flow import MotionEstimator
from surg_assist.tips.networks import Ensemble
from surg_assist.tips.peaks import find_peaks
from surg_assist.tips.preprocessing import image_input, shrink
from surg_assist_training.loop import Run
from surg_assist_training.tips.examples import Example
from surg_assist_training.tips.real import to_small
from surg_assist_training.tips.scoring import points_of
from surg_assist_training.tips.views import CELL_CENTRES, box_prior

_UNSURE, _SURE = 0.15, 0.35
_MIRRORS = [(), (-1,), (-2,), (-1, -2)]
_INSET = 4.5
"""Pixels. A box's edge touches its tip, and a target there would lie half outside the box."""
_NEAR_FRAMES, _NEAR_PIXELS = 20, 35


@torch.no_grad()
def _saliency(ensemble: Ensemble, small: Image, run: Run) -> Floats:
    """The mean over members, and over the image's mirrorings."""
    inputs = np.stack([np.flip(image_input(small), axes) for axes in _MIRRORS])
    maps = ensemble(run.tensor(inputs)).mean(dim=1).cpu().numpy()
    mean: Floats = np.mean([np.flip(m, axes) for m, axes in zip(maps, _MIRRORS, strict=True)], 0)
    return mean


def _tip_in(box: Floats, saliency: Floats) -> Floats:
    scores = np.log(saliency + 1e-6) + box_prior(CELL_CENTRES, box)
    inset = np.minimum(_INSET, 0.3 * (box[2:] - box[:2]))
    tip: Floats = CELL_CENTRES.reshape(-1, 2)[np.argmax(scores)]
    return np.clip(tip, box[:2] + inset, box[2:] - inset)


def place_tips(examples: list[Example], scout: Ensemble, run: Run) -> list[Example]:
    """Turn each box into the tip that the scout finds in it."""
    placed = []
    for example in tqdm(examples, "placing tips in boxes", mininterval=2):
        saliency = _saliency(scout, example.image, run)
        tips = np.reshape([_tip_in(box, saliency) for box in example.boxes], (-1, 2))
        placed.append(replace(example, tips=tips, boxes=np.empty((0, 4))))
    return placed


def _guess(saliency: Floats, nearby: Floats | None) -> tuple[Floats, Floats]:
    """The sure tips, and boxes around the doubtful. `nearby` are a neighbouring frame's labels."""
    peaks = find_peaks(saliency, _UNSURE, 4)
    points, sure = points_of(peaks), np.array([peak.height > _SURE for peak in peaks], bool)
    missed = np.empty((0, 2))
    if nearby is not None:
        close = cdist(points, nearby) < _NEAR_PIXELS
        sure &= close.any(axis=1)
        missed = nearby[~close[sure].any(axis=0)]
    doubts = [np.hstack([at - half, at + half]) for at, half in ((points[~sure], 12), (missed, 22))]
    return points[sure], np.vstack(doubts)


def label_clip(
    clip: Path, labels: dict[int, Floats], scout: Ensemble, every: int, run: Run
) -> list[Example]:
    """Real flow, with the tips that the scout is sure of and that `labels` don't contradict."""
    examples, estimator = [], MotionEstimator()
    for frame in VideoSource(clip):
        small = shrink(frame.image)
        flow = estimator.update(small, frame.stamp_ns / NANOSECONDS).flow
        if frame.index % every == every - 1:
            gaps = {abs(index - frame.index): tips for index, tips in labels.items()}
            gap = min(gaps, default=_NEAR_FRAMES)
            nearby = to_small(gaps[gap], frame.image) if gap < _NEAR_FRAMES else None
            tips, ignored = _guess(_saliency(scout, small, run), nearby)
            examples.append(Example(small, tips, ignored=ignored, flow=flow.astype("f2")))
    return examples
