"""Carry a frame's masks, tips and names along the optical flow, to the frames around it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from pathlib import Path

import cv2
import numpy as np

from surg_assist.common import Array, Floats, Image
from surg_assist.evaluation.labelled_frames import labelled_frames
from surg_assist.frames.frame import resize
from surg_assist_training.general.corpus import Corpus
from surg_assist_training.general.pictures import LabelledPicture
from surg_assist_training.refined.real import TaughtPicture

_REACH = 12
"""How many frames a label is carried each way."""
_EVERY = 4
_FLOW_WIDTH = 432
_WORKING_END = 0.05
"""Half the side of the square around a tip that is followed, as a share of the width."""
_LEAST_LIKENESS = 0.7


def _flow(start: Image, end: Image) -> Floats:
    """For each pixel of `start`, how far it has moved in `end`."""
    height, width = start.shape[:2]
    size = (_FLOW_WIDTH, round(_FLOW_WIDTH * height / width))
    first, second = (cv2.cvtColor(resize(one, *size), cv2.COLOR_BGR2GRAY) for one in (start, end))
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = estimator.calc(first, second, np.zeros((*first.shape, 2), np.float32))
    return np.asarray(cv2.resize(flow, (width, height)) * width / _FLOW_WIDTH, np.float32)


def _around(plane: Array, tip: Floats) -> Array:
    side = round(2 * _WORKING_END * plane.shape[1])
    return np.asarray(cv2.getRectSubPix(plane, (side, side), tip.tolist()))


def _stepped(picture: LabelledPicture, image: Image) -> LabelledPicture | None:
    """In the next frame. None if it has no mask, or if a tool has left the view."""
    if picture.mask is None:
        return None
    back = _flow(image, picture.image)
    height, width = back.shape[:2]
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    origins = pixels + back
    mask = cv2.remap(
        picture.mask,
        origins[..., 0],
        origins[..., 1],
        cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_REPLICATE,
    )
    on_tools = mask > 0
    tips = []
    for tip in picture.tips:
        near = np.abs(origins[on_tools] - tip).max(axis=1) < _WORKING_END * width
        if not near.any():
            return None
        tips.append(tip - np.median(back[on_tools][near], axis=0))
    return replace(picture, image=image, mask=mask, tips=np.reshape(tips, (-1, 2)))


def _is_alike(first: LabelledPicture, carried: LabelledPicture) -> bool:
    """Whether each working end still looks as it did where it was labelled."""
    assert first.mask is not None
    for before, after in zip(first.tips, carried.tips, strict=True):
        outlined = cv2.dilate(_around(first.mask, before), np.ones((9, 9), np.uint8))
        likeness = cv2.matchTemplate(
            _around(carried.image, after),
            _around(first.image, before),
            cv2.TM_CCOEFF_NORMED,
            mask=outlined,
        )
        if not likeness.item() > _LEAST_LIKENESS:
            return False
    return True


def carried(picture: LabelledPicture, frames: Sequence[Image]) -> Iterator[LabelledPicture]:
    """Some of `frames`, which lead away from `picture`, for as long as its labels hold in them."""
    latest = picture
    for count, image in enumerate(frames, 1):
        stepped = _stepped(latest, image)
        if stepped is None or not _is_alike(picture, stepped):
            return
        latest = stepped
        if count % _EVERY == 0:
            yield latest


def _frames_near_labels(source: Path, labels: dict[int, Floats]) -> dict[int, Image]:
    """A whole operation would not fit in memory."""
    near = {index + step for index in labels for step in range(-_REACH, _REACH + 1)}
    frames = (frame for frame, _ in labelled_frames(source, labels))
    return {frame.index: frame.image for frame in frames if frame.index in near}


def _ways(labels: dict[int, Floats]) -> Iterator[tuple[int, range]]:
    """A labelled frame, and the frames that lead from it towards a neighbour with as many tips.

    Between the others, a tool comes or goes.
    """
    for first, last in pairwise(sorted(labels)):
        if len(labels[first]) == len(labels[last]):
            reach = min(_REACH, (last - first - 1) // 2)
            yield first, range(first + 1, last)[:reach]
            yield last, range(last - 1, first, -1)[:reach]


def carry_through_clips(corpus: Corpus, tipped: list[TaughtPicture]) -> list[TaughtPicture]:
    """`tipped` are the clips' labelled frames, in order."""
    taught = iter(tipped)
    found = []
    for source, labels in (item for file in corpus.labels for item in file.items()):
        frames = _frames_near_labels(source, labels)
        labelled = {index: next(taught) for index in sorted(labels)}
        for index, way in _ways(labels):
            start = labelled[index]
            onward = [frames[number] for number in takewhile(frames.__contains__, way)]
            reached = carried(start.picture, onward)
            found += [TaughtPicture(picture, start.operation, []) for picture in reached]
    return found
