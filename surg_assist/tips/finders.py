"""From a picture to detections, with either kind of tip bundle."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from surg_assist.common import Array, Floats, Image
from surg_assist.runtime.backends import require_finite
from surg_assist.runtime.stopwatch import Stopwatch
from surg_assist.tips.flow import MotionEstimator
from surg_assist.tips.fusion import Maps, motion_evidence, without_floor
from surg_assist.tips.general.detection import Sight, ToolPeak, find_tools
from surg_assist.tips.general.shafts import entry_point, has_shaft
from surg_assist.tips.peaks import Peak, find_peaks
from surg_assist.tips.preprocessing import flow_input, image_input, rescale, shrink
from surg_assist.tips.scope import BLACK
from surg_assist.tips.selection import Config
from surg_assist.tips.tracks import Appearance, Detection

_WEAK = 0.75
"""The share of the threshold that a peak needs to continue a track."""
_CLEAR = 1.5
"""And the share above which a new tool is published from its first frame."""


@dataclass(frozen=True)
class Placement:
    """Where a picture that was cut from a source lies in it."""

    origin: Floats
    """The source's x and y at the picture's first pixel."""
    step: Floats
    """The source's pixels to one of the picture's, in x and y."""
    size: tuple[int, int]
    """Of the picture."""

    def to_source(self, cells: Floats, map_size: tuple[int, int]) -> Floats:
        """Points of a map that covers the picture, in the source's pixels."""
        return self.origin + self.step * rescale(cells, map_size, self.size)

    def cell(self, map_size: tuple[int, int]) -> Floats:
        """The width and height of a map's cell, in the source's pixels."""
        extent: Floats = self.step * np.divide(self.size, map_size)
        return extent


@dataclass(frozen=True)
class Findings:
    """All that was seen in one picture."""

    maps: Maps
    mask: Floats | None
    detections: list[Detection]
    background: Floats
    """The background's motion, in the source's pixels a second."""


def _size_of(values: Array) -> tuple[int, int]:
    return values.shape[1], values.shape[0]


def _appearance(tool: ToolPeak, sight: Sight, lit: Floats, placement: Placement) -> Appearance:
    size = _size_of(sight.mask)
    tip = tool.peak.position
    shaft = tool.shaft * placement.cell(size)
    entry = entry_point(np.maximum(lit, sight.mask), tip, tool.shaft)
    return Appearance(
        shaft=shaft / np.hypot(*shaft),
        entry=placement.to_source(entry, size),
        has_shaft=has_shaft(sight.mask, tip, tool.shaft),
        tools=tool.tools,
        looks=tool.looks,
    )


class Finder:
    """Runs an engine and the flow on each picture, and reads the tips off the maps."""

    def __init__(
        self, engine: Any, motion: MotionEstimator, config: Config, threshold: float, most: int
    ) -> None:
        """`engine` is a compact `Engine` or a `GeneralEngine`."""
        self._engine = engine
        self._motion = motion
        self._config = config
        self._threshold = threshold
        self._most = most

    def reset(self) -> None:
        """The next picture doesn't follow from the last."""
        self._motion.reset()
        if hasattr(self._engine, "reset"):
            self._engine.reset()

    def _see(self, picture: Image, time: float) -> Image:
        if hasattr(self._engine, "see"):
            small: Image = self._engine.see(picture, time)
            return small
        small = shrink(picture)
        self._engine.begin(image_input(small))
        return small

    def _detection(self, peak: Peak, maps: Maps, placement: Placement) -> Detection:
        size = _size_of(maps.saliency)
        column, row = peak.position.round().astype(int)
        scale = placement.cell(size) * self._config.error_scale
        return Detection(
            position=placement.to_source(peak.position, size),
            covariance=peak.covariance(self._config.error_power) * np.outer(scale, scale),
            saliency=peak.height,
            uncertainty=float(maps.uncertainty[row, column]),
            flow_weight=float(maps.flow_weight[row, column]),
            strong=peak.height > self._threshold,
        )

    def _tools(self, maps: Maps, sight: Sight, small: Image, where: Placement) -> list[Detection]:
        brightest = np.maximum.reduce(cv2.split(cv2.resize(small, _size_of(sight.mask))))
        lit = (brightest > BLACK).astype(np.float32)
        return [
            replace(
                self._detection(tool.peak, maps, where),
                appearance=_appearance(tool, sight, lit, where),
                strong=tool.score > self._threshold,
                doubtful=tool.score < _CLEAR * self._threshold,
            )
            for tool in find_tools(maps.saliency, sight, _WEAK * self._threshold, self._most)
        ]

    def find(self, picture: Image, time: float, where: Placement, stopwatch: Stopwatch) -> Findings:
        small = self._see(picture, time)
        stopwatch.lap("preprocess")
        motion = self._motion.update(small, time)
        flow = flow_input(motion.flow)
        evidence = motion_evidence(motion.flow)
        stopwatch.lap("flow")
        maps, seen = self._engine.finish(flow, evidence)
        require_finite(maps.saliency, "the saliency")
        maps = replace(maps, saliency=without_floor(maps.saliency, self._config.floor))
        stopwatch.lap("networks")
        background = motion.background * where.cell(_size_of(small))
        if isinstance(seen, Sight):
            return Findings(maps, seen.mask, self._tools(maps, seen, small, where), background)
        peaks = find_peaks(maps.saliency, _WEAK * self._threshold, self._most, seen)
        detections = [self._detection(peak, maps, where) for peak in peaks]
        return Findings(maps, None, detections, background)
