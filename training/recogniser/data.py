"""Frames with tool presence, and with the tools' places where boxes give them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.anticipation.config import RecogniserConfig
from surg_assist.anticipation.preprocessing import normalise, view_box
from surg_assist.common import Floats, Image
from surg_assist.evaluation.labels import BoxedImage
from surg_assist.evaluation.splits import operation_number
from surg_assist.evaluation.tools import tool_indices
from surg_assist.frames.frame import NANOSECONDS, resize
from surg_assist.frames.stills import read_image
from surg_assist.frames.tool_table import read_tool_table
from surg_assist.frames.video import VideoSource
from surg_assist_training.augment import box_corners, move_points, random_view, recolour
from surg_assist_training.clips import first_second, training_clips

UNKNOWN = -1.0
"""A target that the loss leaves out."""
_STRIDE = 32
_CLIP_TIMING_SLACK = 2


@dataclass(frozen=True)
class Example:
    image: Image
    presence: Floats
    boxes: list[tuple[int, Floats]] | None
    """Each box with its tool's index; None where only presence is known."""


def boxed_example(boxed: BoxedImage, tools: list[str]) -> Example:
    indices = tool_indices(boxed, tools)
    presence = np.isin(np.arange(len(tools)), indices).astype(np.float32)
    return Example(read_image(boxed.path), presence, list(zip(indices, boxed.boxes, strict=True)))


def clip_examples(clips: Path, tables: Path, tools: list[str]) -> list[Example]:
    """Two frames a second. A clip's start is known only roughly, so changes are left out."""
    examples = []
    for clip in training_clips(clips):
        table = read_tool_table(tables / f"video{operation_number(clip) or 0:02}-tool.txt", tools)
        for frame in VideoSource(clip):
            second = first_second(clip) + frame.stamp_ns / NANOSECONDS
            near = table.presence[np.abs(table.seconds - second) <= _CLIP_TIMING_SLACK]
            if frame.index % 12 == 0 and len(near):
                presence = np.where(np.ptp(near, axis=0) == 0, near[0], UNKNOWN)
                examples.append(Example(resize(frame.image, 384, 216), presence, None))
    return examples


class Sampler:
    """Augmented batches, with rare tools drawn more often."""

    def __init__(self, examples: list[Example], config: RecogniserConfig) -> None:
        self._examples = examples
        self._size = (config.width, config.height)
        present = np.array([example.presence > 0 for example in examples])
        rarity = 1 / np.sqrt(np.maximum(present.sum(axis=0), 1))
        weights = np.maximum((present * rarity).max(axis=1), rarity.min())
        weights *= [0.4 if example.boxes is None else 1.0 for example in examples]
        self._chances = weights / weights.sum()

    def batch(self, rng: Generator, size: int) -> tuple[Floats, Floats, Floats]:
        """Inputs, presence targets and targets for the evidence maps."""
        views = [self._view(rng) for _ in range(size)]
        inputs, presence, maps = (np.stack(part) for part in zip(*views, strict=True))
        return inputs, presence, maps

    def _view(self, rng: Generator) -> tuple[Floats, Floats, Floats]:
        example = self._examples[rng.choice(len(self._examples), p=self._chances)]
        width, height = self._size
        if example.boxes is None:
            zoom, degrees, shift = (0.85, 1.05), 15, 0.03
        elif rng.random() < 0.15:  # Close-ups, many of which show no tool.
            zoom, degrees, shift = (1.7, 2.6), 180, 0.3
        else:
            zoom, degrees, shift = (0.8, 1.4), 45, 0.12
        matrix = random_view(rng, view_box(example.image), self._size, zoom, degrees, shift)
        image = recolour(rng, cv2.warpAffine(example.image, matrix, self._size))
        presence = example.presence.astype(np.float32)
        maps = np.zeros((len(presence), -(-height // _STRIDE), -(-width // _STRIDE)), np.float32)
        if example.boxes is None:
            maps[presence != 0] = UNKNOWN
            return normalise(image), presence, maps
        seen = np.zeros_like(presence)
        for tool, box in example.boxes:
            corners = move_points(box_corners(box), matrix).astype(np.float32)
            mask = np.zeros((height, width), np.float32)
            cv2.fillConvexPoly(mask, corners.round().astype(np.int32), 1.0)
            visible = float(mask.sum()) / max(cv2.contourArea(corners), 1)
            seen[tool] = max(seen[tool], visible)
            cover = cv2.resize(mask, maps.shape[:0:-1], interpolation=cv2.INTER_AREA)
            maps[tool] = np.maximum(maps[tool], cover / max(cover.max(), 0.25))
        partly = (seen > 0.1) & (seen < 0.6)
        maps[partly] = UNKNOWN
        return normalise(image), np.where(partly, UNKNOWN, seen >= 0.6).astype(np.float32), maps
