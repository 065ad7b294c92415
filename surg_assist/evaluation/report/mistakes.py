"""The worst misses and false tips, as pictures."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from surg_assist.common import Array, Floats, Image
from surg_assist.evaluation.labelled_frames import labelled_frames
from surg_assist.evaluation.report.sections import Section
from surg_assist.evaluation.tips.observations import Observation
from surg_assist.evaluation.tips.scores import MATCH_RADIUS, match, positions
from surg_assist.frames.frame import resize

_MOST_PICTURES = 6
_NEIGHBOURS = 12
"""Frames of one source that are this close show the same mistake."""
_LONGEST_SIDE = 640
_RIGHT_BGR = (90, 255, 90)
_WRONG_BGR = (0, 230, 255)
_KEY = (
    "Rings are labels, drawn at the distance within which a tip matches, and crosses are published "
    "tips. Green ones are matched, and yellow ones are not."
)


@dataclass(frozen=True)
class Mistake:
    """A frame's worst miss or worst false tip."""

    seen: Observation
    severity: float
    description: str


def _matched(seen: Observation) -> tuple[Array, Array]:
    """Whether each published tip, and each label, has a match."""
    radius = MATCH_RADIUS * float(np.hypot(*seen.size))
    tips, labels = match(positions(seen.tips), seen.labels, radius)
    return np.isin(range(len(seen.tips)), tips), np.isin(range(len(seen.labels)), labels)


def _worst_miss(seen: Observation) -> Mistake | None:
    """The farther the nearest published tip is, the worse."""
    _, is_found = _matched(seen)
    missed = seen.labels[~is_found]
    if not len(missed):
        return None
    if not seen.tips:
        return Mistake(seen, float(len(missed)), "no tip was published")
    distances = np.linalg.norm(missed[:, None] - positions(seen.tips), axis=2)
    farthest = float(distances.min(axis=1).max())
    share = farthest / float(np.hypot(*seen.size))
    return Mistake(seen, share, f"the nearest tip is {farthest:.0f} pixels away")


def _worst_false_tip(seen: Observation) -> Mistake | None:
    """The surer the model was, the worse."""
    is_true, _ = _matched(seen)
    saliencies = [tip.saliency for tip, true in zip(seen.tips, is_true, strict=True) if not true]
    if not saliencies:
        return None
    return Mistake(seen, max(saliencies), f"saliency {max(saliencies):.2f}")


def _are_neighbours(first: Observation, second: Observation) -> bool:
    return first.source == second.source and abs(first.frame - second.frame) <= _NEIGHBOURS


def _worst_apart(mistakes: Sequence[Mistake]) -> list[Mistake]:
    worst: list[Mistake] = []
    for mistake in sorted(mistakes, key=lambda one: -one.severity):
        if not any(_are_neighbours(mistake.seen, other.seen) for other in worst):
            worst.append(mistake)
        if len(worst) == _MOST_PICTURES:
            break
    return worst


def _read_again(mistakes: Sequence[Mistake]) -> dict[tuple[Path, int], Image]:
    """Their frames, shrunk, in one pass over each source."""
    wanted: dict[Path, dict[int, Floats]] = defaultdict(dict)
    for mistake in mistakes:
        wanted[mistake.seen.source][mistake.seen.frame] = mistake.seen.labels
    pictures = {}
    for source, frames in wanted.items():
        for frame, labels in labelled_frames(source, frames):
            if labels is not None:
                scale = _LONGEST_SIDE / max(frame.size)
                width, height = (max(round(scale * side), 1) for side in frame.size)
                pictures[source, frame.index] = resize(frame.image, width, height)
    return pictures


def _marked(picture: Image, seen: Observation) -> Image:
    canvas = picture.copy()
    scale = canvas.shape[1] / seen.size[0]
    radius = round(MATCH_RADIUS * float(np.hypot(*seen.size)) * scale)

    def pixel(point: Floats) -> tuple[int, int]:
        x, y = (point + 0.5) * scale - 0.5
        return round(x), round(y)

    is_true, is_found = _matched(seen)
    for label, found in zip(seen.labels, is_found, strict=True):
        colour = _RIGHT_BGR if found else _WRONG_BGR
        cv2.circle(canvas, pixel(label), radius, (0, 0, 0), 6, cv2.LINE_AA)
        cv2.circle(canvas, pixel(label), radius, colour, 3, cv2.LINE_AA)
    for tip, true in zip(positions(seen.tips), is_true, strict=True):
        colour = _RIGHT_BGR if true else _WRONG_BGR
        cv2.drawMarker(canvas, pixel(tip), (0, 0, 0), cv2.MARKER_TILTED_CROSS, 18, 7)
        cv2.drawMarker(canvas, pixel(tip), colour, cv2.MARKER_TILTED_CROSS, 18, 3)
    return canvas


def mistake_sections(observations: Sequence[Observation], folder: Path) -> list[Section]:
    """Sources are named from `folder`."""
    kinds = {
        "Worst misses": [one for seen in observations if (one := _worst_miss(seen))],
        "Worst false tips": [one for seen in observations if (one := _worst_false_tip(seen))],
    }
    worst = {title: _worst_apart(mistakes) for title, mistakes in kinds.items()}
    frames = _read_again([mistake for mistakes in worst.values() for mistake in mistakes])
    sections = []
    for title, mistakes in worst.items():
        pictures = []
        for mistake in mistakes:
            seen = mistake.seen
            name = os.path.relpath(seen.source, folder)
            caption = f"{name}, frame {seen.frame}: {mistake.description}"
            pictures.append((caption, _marked(frames[seen.source, seen.frame], seen)))
        note = f"{len(kinds[title])} of {len(observations)} labelled frames have one. {_KEY}"
        sections.append(Section(title, note if pictures else "None.", pictures=pictures))
    return sections
