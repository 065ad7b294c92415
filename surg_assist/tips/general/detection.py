"""From the fused saliency and the heads' other maps to one tip for each tool."""

from dataclasses import dataclass

import numpy as np

from surg_assist.common import Floats
from surg_assist.tips.general.config import DIRECTIONS, MAP_SIZE
from surg_assist.tips.general.shafts import along_rays, shaft_direction
from surg_assist.tips.peaks import Peak, find_peaks
from surg_assist.tips.preprocessing import rescale

BIN_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_ANGLES = np.radians(np.arange(0, 360, 5.0))
# Distances are in cells of the map, which is 112 wide.
_SEPARATION = 2.5
_JAW_SPAN = 8.0
_SHAFT_REACH = 30.0
_SAME_DIRECTION = np.cos(np.radians(30))
_SOLID = 0.6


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
    """64 x 112 x 2: where each cell lies in the last three maps, if they are an earlier frame's."""


@dataclass(frozen=True)
class ToolPeak:
    """A peak of the saliency, and what is known of its tool."""

    peak: Peak
    shaft: Floats
    """A unit vector in the map, towards where the tool enters."""
    tools: Floats
    """The chance of each class."""
    looks: Floats
    """A unit vector, which stays much the same for one tool."""


def _mean_at(values: Floats, points: Floats) -> Floats:
    """The mean of a coarser map's cells under `points`, which are in cells of the full map."""
    size = (values.shape[1], values.shape[0])
    cells = np.clip(rescale(points, MAP_SIZE, size).round(), 0, np.subtract(size, 1)).astype(int)
    mean: Floats = values[cells[:, 1], cells[:, 0]].mean(axis=0)
    return mean


def _describe(peak: Peak, sight: Sight) -> ToolPeak:
    origin = peak.position
    if sight.origins is not None:
        column, row = peak.position.round().astype(int)
        origin = sight.origins[row, column]
    chances = _mean_at(sight.directions, origin[None])
    prior = np.interp(_ANGLES, BIN_ANGLES, chances, period=2 * np.pi)
    shaft = shaft_direction(sight.mask, peak.position, _ANGLES, prior)
    working_end = origin + np.arange(0, 12, 2.0)[:, None] * shaft
    looks = _mean_at(sight.looks, working_end)
    unit_looks = looks / (np.linalg.norm(looks) + 1e-9)
    return ToolPeak(peak, shaft, _mean_at(sight.tools, working_end), unit_looks)


def _same_tool(first: ToolPeak, second: ToolPeak, mask: Floats) -> bool:
    """Two jaws side by side, or two points on one shaft. Tools that meet come from two sides."""
    if first.shaft @ second.shaft < _SAME_DIRECTION:
        return False
    offset = second.peak.position - first.peak.position
    distance = float(np.hypot(*offset))
    if distance < _JAW_SPAN:
        return True
    if distance > _SHAFT_REACH:
        return False
    between = along_rays(mask, first.peak.position, offset[None] / distance, np.array([distance]))
    return bool(between.mean() > _SOLID)


def find_tools(saliency: Floats, sight: Sight, threshold: float, most: int) -> list[ToolPeak]:
    """At most `most` tools whose peaks are above `threshold`, the highest first."""
    tools: list[ToolPeak] = []
    for peak in find_peaks(saliency, threshold, 2 * most + 2, separation=_SEPARATION):
        candidate = _describe(peak, sight)
        if not any(_same_tool(tool, candidate, sight.mask) for tool in tools):
            tools.append(candidate)
    return tools[:most]
