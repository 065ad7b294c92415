"""Frames in, tracked tips out."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from surg_assist.common import Floats, Image
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.stream import Step, StreamClock, ViewMonitor
from surg_assist.results.types import TipResult
from surg_assist.runtime.backends import Network, open_network, resolve_device
from surg_assist.runtime.bundle import open_bundle
from surg_assist.settings import TipSettings
from surg_assist.tips.config import (
    ARCHITECTURE,
    FLOW_SIZE,
    IMAGE_SIZE,
    MAP_SIZE,
    Modality,
    TipConfig,
)
from surg_assist.tips.flow import MotionEstimator
from surg_assist.tips.fusion import Maps, fuse, motion_evidence
from surg_assist.tips.peaks import Peak, find_peaks
from surg_assist.tips.preprocessing import flow_input, image_input, rescale, shrink
from surg_assist.tips.tracker import Detection, Tracker

if TYPE_CHECKING:
    from torch import nn

_WEAK = 0.75
"""The share of the threshold that a peak needs to continue a track."""


def _build(config: TipConfig, modality: Modality) -> "nn.Module":
    from surg_assist.tips.networks import build_ensemble

    return build_ensemble(modality, config.image if modality == "image" else config.flow)


class TipPipeline:
    def __init__(self, settings: TipSettings) -> None:
        self._settings = settings
        bundle = open_bundle(settings.tip_model, "tips", ARCHITECTURE)
        self._config = config = bundle.config(TipConfig)
        self.model = bundle.label
        self.device = resolve_device(settings.device)
        self.fusion = config.fusion if settings.fusion == "auto" else settings.fusion
        self.threshold = config.thresholds[self.fusion] * settings.threshold_scale

        def ensemble(name: Modality) -> Network:
            build = partial(_build, config, name)
            return open_network(bundle, name, self.device, settings.threads, build)

        self._image_ensemble, self._flow_ensemble = ensemble("image"), ensemble("flow")
        self._motion = MotionEstimator()
        with bundle.trial():
            self._fused(
                np.zeros((*IMAGE_SIZE[::-1], 3), "u1"), np.zeros((*FLOW_SIZE[::-1], 2), "f4")
            )
        self.epoch = -1
        self.reset()

    def reset(self) -> None:
        self.epoch += 1
        self._clock = StreamClock(self._settings.max_pause)
        self._view = ViewMonitor(self._settings.frozen_after)
        self._tracker = Tracker(self._settings.coast_time, self._settings.max_tips)
        self._motion.reset()
        self._size: tuple[int, int] | None = None
        self._origin_ns = 0
        self.maps: Maps | None = None
        """Those of the last frame that was `OK`."""

    def _fused(self, small: Image, flow: Floats) -> Maps:
        image_members = self._image_ensemble(image_input(small)[None])[0][0]
        flow_members = self._flow_ensemble(flow_input(flow)[None])[0][0]
        return fuse(self.fusion, image_members, flow_members, motion_evidence(flow))

    def _detection(self, peak: Peak, maps: Maps, size: tuple[int, int]) -> Detection:
        column, row = peak.position.round().astype(int)
        scale = np.divide(size, MAP_SIZE) * self._config.error_scale
        return Detection(
            rescale(peak.position, MAP_SIZE, size),
            peak.spread * np.outer(scale, scale),
            peak.height,
            float(maps.uncertainty[row, column]),
            float(maps.flow_weight[row, column]),
            strong=peak.height > self.threshold,
        )

    def process(self, frame: Frame) -> TipResult | None:
        """None if the frame is dropped for its stamp."""
        step = self._clock.step(frame.stamp_ns)
        if step is Step.STALE:
            return None
        if step is Step.JUMP:
            self.reset()
            self._clock.step(frame.stamp_ns)
        status, size = self._view.check(frame), frame.size
        if not status.ok:
            self._size = None
            return TipResult(status)
        if size != self._size:
            self._motion.reset()
            self._tracker.forget()
            self._size, self._origin_ns = size, frame.stamp_ns
        time = (frame.stamp_ns - self._origin_ns) / NANOSECONDS
        small = shrink(frame.image)
        motion = self._motion.update(small, time)
        self.maps = maps = self._fused(small, motion.flow)
        peaks = find_peaks(maps.saliency, _WEAK * self.threshold, self._settings.max_tips)
        tips = self._tracker.update([self._detection(p, maps, size) for p in peaks], time, size)
        if frame.camera is not None and frame.camera.size == size:
            tips = [replace(tip, ray=frame.camera.ray(tip.x, tip.y)) for tip in tips]
        camera_vx, camera_vy = (motion.background * np.divide(size, IMAGE_SIZE)).tolist()
        return TipResult(status, *size, camera_vx, camera_vy, tips)
