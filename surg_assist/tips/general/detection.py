"""From the fused saliency and the heads' other maps to one tip for each tool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import dist

import cv2
import numpy as np

from surg_assist.common import Array, Floats
from surg_assist.tips.general.config import DIRECTIONS, JAW_CHANNELS, JAW_UNIT, MAP_SIZE
from surg_assist.tips.general.shafts import (
    along_rays,
    distance_to_edge,
    shaft_direction,
    unit_vectors,
)
from surg_assist.tips.peaks import Peak, find_peaks

BIN_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_ANGLES = np.radians(np.arange(0, 360, 5.0))
_RAYS = unit_vectors(_ANGLES)
_BINS_TO_RAYS = np.array(
    [np.interp(_ANGLES, BIN_ANGLES, one, period=2 * np.pi) for one in np.eye(DIRECTIONS)]
)
# Distances are in cells of the map, which is 112 wide. The values are the best on validation data.
_SEPARATION = 2.5
_INSET = 0.8
"""A peak lies a little ahead of its tool."""
_JAW_SPAN = 10.0
_SAME_DIRECTION = np.cos(np.radians(22))
_SHAFT_REACH = 30.0
_SOLID = 0.6
_OPEN_JAW_SPAN = 20.0
_SAME_ENTRY = 9.0
_SUPPORT_POWER = 0.4
_STUB = 16.0
"""For a bundle with parts: a shorter shaft than this lowers a score, as it proves little."""
_SECOND_SHAFT_COVER = 0.75
_THINNED_SHAFT_COVER = 0.6
"""For a bundle with parts, whose thinned trunk gives a fainter mask of a thin shaft."""
_SECOND_SHAFT_CHANCE = 0.1
_SECOND_SHAFT_LENGTH = 15.0
_SECOND_TIP_INSET = 3.0
_SECOND_TIP_SHARE = 0.8
_ABREAST = 0.7
"""The most that the line between two jaws' ends runs along their shaft, as a cosine."""
_OTHER_JAW_SHARE = 0.6
_CROWDED = 14.0
_WORKING_END = np.arange(0, 12, 2.0)[:, None]
_LAST_CELL = np.subtract(MAP_SIZE, 1)
_AROUND = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) * 0.5


@dataclass(frozen=True)
class Sight:
    """What the heads saw. Each map covers the whole picture, and has its channels last."""

    members: Floats
    """64 x 112 x members: each one's saliency."""
    mask: Floats
    """64 x 112."""
    directions: Floats
    """32 x 56 x 8: the chance of each of `BIN_ANGLES` for the shaft of a tip there."""
    tools: Floats
    """16 x 28 x classes."""
    looks: Floats
    """16 x 28 x projection."""
    origins: Floats | None = None
    """64 x 112 x 2: where each cell lies in the coarser maps, if they are an earlier frame's."""
    parts: Floats | None = None
    """32 x 56 x (5 + tipless), as `JAW_CHANNELS` describes. Older bundles give none."""

    @cached_property
    def widened_mask(self) -> Floats:
        """High on instruments, and just beside them."""
        return np.asarray(cv2.dilate(self.mask, np.ones((3, 3), np.uint8)), np.float32)


def sight_of(outputs: Sequence[Array]) -> Sight:
    """From the outputs of the heads for one picture, each with its channels first."""
    members, mask, directions, tools, looks, *parts = (one.transpose(1, 2, 0) for one in outputs)
    mask = np.ascontiguousarray(mask[..., 0])
    return Sight(members, mask, directions, tools, looks, parts=parts[0] if parts else None)


@dataclass(frozen=True)
class ToolPeak:
    """A peak of the saliency, and what is known of its tool."""

    peak: Peak
    score: float
    """What thresholds apply to: its height, lowered if no shaft runs from it to the edge."""
    shaft: Floats
    """A unit vector in the map, towards where the tool enters."""
    tools: Floats
    """The chance of each class. The last is that of a tool with no name."""
    looks: Floats
    """A unit vector, which stays much the same for one tool."""
    jaws: Floats | None = None
    """3 x 2, in cells: the two jaws' ends, whose midpoint is the peak, and their hinge."""


def _cell(place: float, step: float, count: int) -> int:
    return min(max(round((place + 0.5) / step - 0.5), 0), count - 1)


def _mean_at(values: Floats, points: Floats) -> Floats:
    """The mean of a coarser map's cells under `points`, which are in cells of the full map."""
    rows, columns = values.shape[:2]
    step = MAP_SIZE[0] / columns
    cells = [values[_cell(y, step, rows), _cell(x, step, columns)] for x, y in points.tolist()]
    mean: Floats = sum(cells[1:], cells[0]) / len(cells)
    return mean


def _origin(position: Floats, sight: Sight) -> Floats:
    if sight.origins is None:
        return position
    column, row = position.round().astype(int)
    origin: Floats = sight.origins[row, column]
    return origin


def _direction_chances(position: Floats, sight: Sight) -> Floats:
    """For each of `_ANGLES`."""
    chances: Floats = _mean_at(sight.directions, _origin(position, sight)[None]) @ _BINS_TO_RAYS
    return chances


def _cover(sight: Sight, position: Floats, directions: Floats) -> Floats:
    """How much of each ray to the edge lies on instruments, or just beside them."""
    lengths = distance_to_edge(position, directions, MAP_SIZE)
    cover: Floats = along_rays(sight.widened_mask, position, directions, lengths).mean(axis=1)
    return cover


def _jaws(position: Floats, sight: Sight) -> Floats | None:
    if sight.parts is None:
        return None
    values = _mean_at(sight.parts, _origin(position, sight) + _AROUND)[:JAW_CHANNELS]
    if values[0] < 0:
        return None
    to_end, to_hinge = JAW_UNIT * values[1:].reshape(2, 2)
    jaws: Floats = position + np.array([to_end, -to_end, to_hinge])
    return jaws


def _support(position: Floats, shaft: Floats, sight: Sight) -> float:
    """How far the mask bears out a shaft from there to the edge, from 0 to 1."""
    cover = float(_cover(sight, position, shaft[None])[0])
    if sight.parts is None:
        return cover
    length = float(distance_to_edge(position, shaft[None], MAP_SIZE)[0])
    return cover * min(length / _STUB, 1)


def _tool(peak: Peak, shaft: Floats, inset: float, sight: Sight) -> ToolPeak:
    support = _support(peak.position, shaft, sight)
    working_end = _origin(peak.position, sight) + _WORKING_END * shaft
    looks = _mean_at(sight.looks, working_end)
    position = np.minimum(np.maximum(peak.position + inset * shaft, 0), _LAST_CELL)
    return ToolPeak(
        peak=replace(peak, position=position),
        score=peak.height * support**_SUPPORT_POWER,
        shaft=shaft,
        tools=_mean_at(sight.tools, working_end),
        looks=looks / (np.linalg.norm(looks) + 1e-9),
        jaws=_jaws(position, sight),
    )


def _entry(tool: ToolPeak) -> Floats:
    length = distance_to_edge(tool.peak.position, tool.shaft[None], MAP_SIZE)
    return tool.peak.position + length * tool.shaft


def _same_tool(first: ToolPeak, second: ToolPeak, mask: Floats) -> bool:
    """Two jaws, or two points on one shaft. Tools that meet come from two sides."""
    offset = second.peak.position - first.peak.position
    distance = float(np.hypot(*offset))
    alignment = first.shaft @ second.shaft
    side_by_side = alignment > 0.5 and distance < _OPEN_JAW_SPAN
    if side_by_side and dist(_entry(first), _entry(second)) < _SAME_ENTRY:
        return True
    if alignment < _SAME_DIRECTION or distance > _SHAFT_REACH:
        return False
    if distance < _JAW_SPAN:
        return True
    between = along_rays(mask, first.peak.position, offset[None] / distance, np.array([distance]))
    return bool(between.mean() > _SOLID)


def _with_other_jaw(tool: ToolPeak, other: ToolPeak) -> ToolPeak:
    """Wide-open jaws give a peak each, and their tool's tip lies between the two."""
    if tool.jaws is None or other.jaws is None or other.score < _OTHER_JAW_SHARE * tool.score:
        return tool
    ends = np.array([tool.peak.position, other.peak.position])
    span = ends[1] - ends[0]
    if abs(span @ tool.shaft) > _ABREAST * np.hypot(*span):
        return tool
    hinge = (tool.jaws[2] + other.jaws[2]) / 2
    peak = replace(tool.peak, position=ends.mean(axis=0))
    return replace(tool, peak=peak, jaws=np.vstack([ends, hinge]))


def _second_shaft(peak: Peak, shaft: Floats, sight: Sight) -> Floats | None:
    """Another whole shaft that ends at this peak, with a gap between the two."""
    likely = _direction_chances(peak.position, sight) > _SECOND_SHAFT_CHANCE
    candidates = likely & (_RAYS @ shaft < _SAME_DIRECTION)
    if not candidates.any():
        return None
    cover = _cover(sight, peak.position, _RAYS)
    enough = _SECOND_SHAFT_COVER if sight.parts is None else _THINNED_SHAFT_COVER
    candidates &= cover > enough
    candidates &= distance_to_edge(peak.position, _RAYS, MAP_SIZE) > _SECOND_SHAFT_LENGTH
    if not candidates.any():
        return None
    other: Floats = _RAYS[np.argmax(cover * candidates)]
    between = np.minimum(_RAYS @ shaft, _RAYS @ other) >= shaft @ other
    return other if cover[between].min(initial=1) < 0.6 * enough else None


def _hidden_tool(tool: ToolPeak, others: list[ToolPeak], sight: Sight) -> ToolPeak | None:
    """Two tips that touch make one peak, but still have two shafts."""
    if any(dist(one.peak.position, tool.peak.position) < _CROWDED for one in others):
        return None
    shaft = _second_shaft(tool.peak, tool.shaft, sight)
    if shaft is None:
        return None
    hidden = _tool(tool.peak, shaft, _SECOND_TIP_INSET, sight)
    return replace(hidden, score=_SECOND_TIP_SHARE * min(tool.score, hidden.score))


def find_tools(saliency: Floats, sight: Sight, threshold: float, most: int) -> list[ToolPeak]:
    """At most `most` tools whose scores are above `threshold`, the highest first."""
    candidates = []
    for peak in find_peaks(saliency, threshold, 2 * most + 2, separation=_SEPARATION):
        chances = _direction_chances(peak.position, sight)
        shaft = shaft_direction(sight.mask, peak.position, _ANGLES, chances)
        candidates.append(_tool(peak, shaft, _INSET, sight))
    groups: list[list[ToolPeak]] = []
    for candidate in sorted(candidates, key=lambda tool: -tool.score):
        same = next((one for one in groups if _same_tool(one[0], candidate, sight.mask)), None)
        if same:
            same.append(candidate)
        elif candidate.score > threshold:
            groups.append([candidate])
    tools = [_with_other_jaw(*group[:2]) if group[1:] else group[0] for group in groups]
    for tool in list(tools):
        hidden = _hidden_tool(tool, [one for one in tools if one is not tool], sight)
        if hidden and hidden.score > threshold:
            tools.append(hidden)
    return sorted(tools, key=lambda tool: -tool.score)[:most]
