"""What two teachers make of a real picture: the bundle that is being refined, and SAM 2.

The bundle says where a tool's tip and shaft roughly are, which prompts SAM 2 for its outline.
All that comes of this is model-labelled.
"""

from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from surg_assist.common import Array, Floats, Image
from surg_assist.files import replacing
from surg_assist.frames.frame import resize
from surg_assist.runtime.bundle import Bundle
from surg_assist.runtime.trunk import trunk_input
from surg_assist.runtime.trunk_graph import INPUT_SIZE
from surg_assist.scene.border import lit_window
from surg_assist.tips.general.config import MAP_SIZE
from surg_assist.tips.general.cuda_looking import trunk_with_heads
from surg_assist.tips.general.detection import find_tools, sight_of
from surg_assist.tips.general.shafts import distance_to_edge
from surg_assist.tips.preprocessing import rescale
from surg_assist_training.general.pictures import LabelledPicture
from surg_assist_training.loop import Run
from surg_assist_training.refined.recipe import Teacher
from surg_assist_training.refined.segmenter import Segmenter

Notes = dict[str, Array]
"""Of one picture, in its pixels.

- `tips`, `shafts`, `scores` and `chances`: each tool that the bundle suspects;
- `seen`: the bundle's mask;
- `owners`: for each labelled box or tip, the index of its suspect, or -1;
- `ends` and `wholes`: bit n is set on the working end, and on the whole, of labelled tool n.
"""

MOST_TOOLS = 6
_FAINTEST = 0.05
_REACH = 0.03
"""How far a suspect may lie from its label, as a share of the width."""
_ALONG_THE_SHAFT = np.array([0.08, 0.25, 0.5, 0.75])
_CORRIDOR = 0.16


def overlap(first: Array, second: Array) -> float:
    """Intersection over union."""
    return int((first & second).sum()) / max(int((first | second).sum()), 1)


def _owners(picture: LabelledPicture, notes: Notes) -> Array:
    """The strongest suspect in each box, or near each tip, one to one."""
    boxes = picture.boxes if len(picture.boxes) else np.tile(picture.tips, 2)
    boxes = boxes[:MOST_TOOLS, None]
    outside = np.maximum(boxes[..., :2] - notes["tips"], notes["tips"] - boxes[..., 2:]).max(axis=2)
    nearness = 1 - np.maximum(outside, 0) / (_REACH * picture.image.shape[1])
    merits = np.maximum(nearness, 0) ** 0.5 * notes["scores"]
    rows, columns = linear_sum_assignment(-merits)
    owners = np.full(len(boxes), -1)
    owners[rows] = np.where(merits[rows, columns] > 0, columns, -1)
    return owners


def _likeliest(masks: Array, trust: Floats, expected: Array) -> Array:
    best: Array = masks[np.argmax([overlap(mask, expected) for mask in masks] + 0.5 * trust)]
    return best


class Annotator:
    """Makes a picture's `Notes`. It loads its models when they are first needed."""

    def __init__(self, bundle: Bundle, teacher: Teacher | None, run: Run) -> None:
        self._bundle = bundle
        self._teacher = teacher
        self._run = run

    @cached_property
    def _network(self) -> torch.nn.Module:
        return trunk_with_heads(self._bundle).to(self._run.device)

    @cached_property
    def _segmenter(self) -> Segmenter | None:
        return Segmenter(self._teacher, self._run) if self._teacher else None

    @torch.no_grad()
    def _suspects(self, image: Image) -> Notes:
        window = lit_window(image)
        pixels = trunk_input(resize(window.of(image), *INPUT_SIZE))
        outputs = self._network(self._run.tensor(pixels[None]))
        sight = sight_of([output[0].cpu().numpy() for output in outputs])
        tools = find_tools(sight.members.mean(axis=2), sight, _FAINTEST, MOST_TOOLS)
        cells = np.reshape([tool.peak.position for tool in tools], (-1, 2))
        shafts = np.reshape([tool.shaft for tool in tools], (-1, 2)) * window.size / MAP_SIZE
        seen = np.zeros(image.shape[:2], bool)
        window.of(seen)[:] = cv2.resize(sight.mask, window.size) > 0.5
        return {
            "tips": rescale(cells, MAP_SIZE, window.size) + window.origin,
            "shafts": shafts / np.linalg.norm(shafts, axis=1, keepdims=True),
            "scores": np.array([tool.score for tool in tools]),
            "chances": np.reshape([tool.tools for tool in tools], (-1, sight.tools.shape[2])),
            "seen": seen,
        }

    def _working_end(self, box: Floats, seen: Array) -> Array:
        inside = np.zeros_like(seen)
        left, top, right, bottom = np.maximum(box.round().astype(int), 0)
        inside[top : bottom + 1, left : right + 1] = True
        if self._segmenter is None:
            return np.asarray(seen & inside)
        masks, trust = self._segmenter.in_box(box)
        return _likeliest(masks & inside, trust, seen & inside)

    def _whole(self, tip: Floats, shaft: Floats, seen: Array) -> Array:
        height, width = seen.shape
        rows, columns = np.nonzero(seen)
        offsets = np.column_stack([columns, rows]) - tip
        along = offsets @ shaft
        across = np.abs(offsets @ (-shaft[1], shaft[0]))
        near = (along > 0) & (across < _CORRIDOR * (0.2 * width + along))
        expected = np.zeros_like(seen)
        expected[rows[near], columns[near]] = True
        if self._segmenter is None or not near.any():
            return expected
        length = min(along[near].max(), distance_to_edge(tip, shaft[None], (width, height))[0])
        wanted = np.outer(_ALONG_THE_SHAFT * length, shaft)
        nearest = np.linalg.norm(offsets[near] - wanted[:, None], axis=2).argmin(axis=1)
        return _likeliest(*self._segmenter.at_points(tip + offsets[near][nearest]), expected)

    def _notes(self, picture: LabelledPicture) -> Notes:
        notes = self._suspects(picture.image)
        owners = _owners(picture, notes)
        seen = notes["seen"]
        ends = np.zeros(seen.shape, np.uint8)
        wholes = np.zeros_like(ends)
        outlined = np.flatnonzero(owners >= 0).tolist() if picture.mask is None else []
        if outlined and self._segmenter:
            self._segmenter.show(picture.image)
        for index in outlined:
            owner = owners[index]
            wholes[self._whole(notes["tips"][owner], notes["shafts"][owner], seen)] |= 1 << index
            if len(picture.boxes):
                ends[self._working_end(picture.boxes[index], seen)] |= 1 << index
        return notes | {"owners": owners, "ends": ends, "wholes": wholes}

    def notes(self, picture: LabelledPicture, path: Path) -> Notes:
        """They are kept at `path`, so that a run can resume."""
        if not path.exists():
            notes = self._notes(picture)
            with replacing(path) as partial, partial.open("wb") as file:
                np.savez_compressed(file, **notes)  # type: ignore[arg-type]
        with np.load(path) as stored:
            return dict(stored)
