"""A user's labelled frames, and variations of them, as the trunk's features."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Floats, Image
from surg_assist.errors import InputError
from surg_assist.evaluation.labelled_frames import labelled_frames
from surg_assist.evaluation.tip_labels import read_tips
from surg_assist.frames.frame import resize
from surg_assist.runtime.trunk import Trunk
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.tips.general.config import MAP_SIZE
from surg_assist.tips.preprocessing import rescale
from surg_assist.tips.scope import lit_window

FEWEST_FRAMES = 8
MOST_FRAMES = 1000
MOST_TIPS = 8
_FEWEST_WITH_TIPS = 4


@dataclass(frozen=True)
class LabelledFrame:
    """What the scope shows of a frame, at the trunk's size."""

    picture: Image
    tips: Floats
    """In pixels of `picture`."""
    cell: Floats
    """The width and height of a cell of the map, as shares of the source's diagonal."""


@dataclass(frozen=True)
class Sample:
    """One view of a frame."""

    features: Floats
    """16 x 28 x 1152, in half precision."""
    tips: Floats
    """In cells of the map."""


def _framed(image: Image, tips: Floats, name: str) -> LabelledFrame:
    if len(tips) > MOST_TIPS:
        raise InputError(f"{name} has {len(tips)} tips, and a frame can have {MOST_TIPS} at most")
    window = lit_window(image)
    return LabelledFrame(
        picture=resize(window.of(image), *INPUT_SIZE),
        tips=rescale(tips - window.origin, window.size, INPUT_SIZE),
        cell=np.divide(window.size, MAP_SIZE) / np.hypot(*image.shape[:2]),
    )


def read_frames(labels: Path) -> list[LabelledFrame]:
    """From a `tips.csv`, COCO keypoints, or a folder with a `tips.csv`."""
    path = labels / "tips.csv" if labels.is_dir() else labels
    if labels.is_dir() and not path.exists():
        raise InputError(f"{labels} has no tips.csv; confirm some frames in surg-assist label")
    sources = read_tips(path)
    counts = [len(tips) for frames in sources.values() for tips in frames.values()]
    if not FEWEST_FRAMES <= len(counts) <= MOST_FRAMES:
        raise InputError(
            f"{path} has {len(counts)} labelled frames, and adapting takes "
            f"{FEWEST_FRAMES} to {MOST_FRAMES}; about 20 are usually enough"
        )
    if np.count_nonzero(counts) < _FEWEST_WITH_TIPS:
        raise InputError(f"{path} needs at least {_FEWEST_WITH_TIPS} frames that show a tip")
    return [
        _framed(frame.image, tips, f"frame {frame.index} of {source}")
        for source, frames in sources.items()
        for frame, tips in labelled_frames(source, frames)
        if tips is not None
    ]


def _sample(trunk: Trunk, picture: Image, tips: Floats) -> Sample:
    cells = rescale(tips, INPUT_SIZE, MAP_SIZE)
    shown = ((cells > -1) & (cells < MAP_SIZE)).all(axis=1)
    return Sample(trunk(picture).astype(np.float16), cells[shown])


def plain_sample(trunk: Trunk, frame: LabelledFrame) -> Sample:
    return _sample(trunk, frame.picture, frame.tips)


def varied_sample(rng: Generator, trunk: Trunk, frame: LabelledFrame) -> Sample:
    """The same rig on another day: a little turned, zoomed, shifted and otherwise lit."""
    centre = np.divide(INPUT_SIZE, 2)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, 7), rng.uniform(0.9, 1.25))
    mirror = np.where(rng.random(2) < (0.15, 0.3), -1, 1)
    linear = mirror[:, None] * matrix[:, :2]
    shift = centre * rng.uniform(0.85, 1.15, 2) - linear @ centre
    picture = cv2.warpAffine(
        frame.picture, np.column_stack([linear, shift]), INPUT_SIZE, borderMode=cv2.BORDER_REPLICATE
    )
    gains = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.06, 3))
    return _sample(trunk, cv2.transform(picture, np.diag(gains)), frame.tips @ linear.T + shift)
