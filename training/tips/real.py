"""Examples from real frames, and the tips that models guess for them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from surg_assist.common import Floats, Image
from surg_assist.evaluation.labelled_frames import labelled_frames
from surg_assist.evaluation.labels import BoxedImage, read_tips
from surg_assist.frames.frame import NANOSECONDS
from surg_assist.frames.stills import read_image
from surg_assist.frames.video import VideoSource
from surg_assist.tips.config import IMAGE_SIZE
from surg_assist.tips.flow import MotionEstimator
from surg_assist.tips.networks import Ensemble
from surg_assist.tips.peaks import find_peaks
from surg_assist.tips.preprocessing import image_input, rescale, shrink
from surg_assist_training.loop import Run
from surg_assist_training.tips.batches import CELL_CENTRES, box_prior
from surg_assist_training.tips.examples import Example
from surg_assist_training.tips.scoring import points_of

_UNSURE, _SURE = 0.15, 0.35


def _to_small(points: Floats, image: Image) -> Floats:
    return rescale(points.reshape(-1, 2), (image.shape[1], image.shape[0]), IMAGE_SIZE)


def boxed_example(boxed: BoxedImage, tipless: list[str]) -> Example:
    image = read_image(boxed.path)
    boxes = _to_small(boxed.boxes[~np.isin(boxed.tools, tipless)], image).reshape(-1, 4)
    return Example(shrink(image), np.empty((0, 2)), boxes, ends=boxes)


def labelled_examples(table: Path) -> list[Example]:
    return [
        Example(shrink(frame.image), _to_small(tips, frame.image))
        for source, labels in read_tips(table).items()
        for frame, tips in labelled_frames(source, labels)
        if tips is not None
    ]


@torch.no_grad()
def _saliency(ensemble: Ensemble, small: Image, run: Run, mirrors: list[tuple[int, ...]]) -> Floats:
    """The mean over members, and over the image mirrored along each set of axes."""
    inputs = np.stack([np.flip(image_input(small), axes) for axes in mirrors])
    maps = ensemble(run.tensor(inputs)).mean(dim=1).cpu().numpy()
    mean: Floats = np.mean([np.flip(m, axes) for m, axes in zip(maps, mirrors, strict=True)], 0)
    return mean


def place_tips(examples: list[Example], scout: Ensemble, run: Run) -> list[Example]:
    """Turn each box into the tip that the scout finds in it."""
    placed = []
    for example in tqdm(examples, "placing tips in boxes", mininterval=2):
        saliency = _saliency(scout, example.image, run, [(), (-1,), (-2,), (-1, -2)])
        scores = [np.log(saliency + 1e-6) + box_prior(CELL_CENTRES, box) for box in example.boxes]
        cells = [int(np.argmax(score)) for score in scores if np.isfinite(score).any()]
        tips = CELL_CENTRES.reshape(-1, 2)[cells]
        placed.append(replace(example, tips=tips, boxes=np.empty((0, 4))))
    return placed


def clip_examples(clips: list[Path], images: Ensemble, every: int, run: Run) -> list[Example]:
    """Real flow, with the tips that the image ensemble is sure of."""
    examples = []
    for clip in tqdm(clips, "labelling clips"):
        estimator = MotionEstimator()
        for frame in VideoSource(clip):
            small = shrink(frame.image)
            flow = estimator.update(small, frame.stamp_ns / NANOSECONDS).flow
            if frame.index % every == every - 1:
                peaks = find_peaks(_saliency(images, small, run, [()]), _UNSURE, 4)
                points = points_of(peaks)
                sure = np.array([peak.height > _SURE for peak in peaks], bool)
                ignored = np.hstack([points[~sure] - 12, points[~sure] + 12])
                examples.append(
                    Example(small, points[sure], ignored=ignored, flow=flow.astype("f2"))
                )
    return examples
