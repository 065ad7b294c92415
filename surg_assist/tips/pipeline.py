"""Frames in, tracked tips out."""

from dataclasses import replace

import numpy as np

from surg_assist.common import Array, Image
from surg_assist.errors import InputError
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.stream import StreamClock
from surg_assist.results.types import Instrument, TipResult
from surg_assist.runtime.backends import require_finite, resolve_device
from surg_assist.runtime.bundle import Bundle, open_bundle
from surg_assist.runtime.stopwatch import Stopwatch
from surg_assist.scene.monitor import SceneMonitor
from surg_assist.settings import Fusion, TipSettings
from surg_assist.tips.config import ARCHITECTURE, IMAGE_SIZE, MAP_SIZE, TipConfig
from surg_assist.tips.engine import Engine, open_engine
from surg_assist.tips.flow import Motion, MotionEstimator, OpticalFlow
from surg_assist.tips.fusion import Maps, motion_evidence, without_floor
from surg_assist.tips.overlay import in_source_shape
from surg_assist.tips.peaks import Peak, find_peaks
from surg_assist.tips.preprocessing import flow_input, image_input, rescale, shrink
from surg_assist.tips.tracker import Detection, Tracker

_WEAK = 0.75
"""The share of the threshold that a peak needs to continue a track."""


def open_tips(settings: TipSettings) -> tuple[Bundle, Fusion]:
    """The bundle that `settings` name, and the fusion that they come to."""
    bundle = open_bundle(settings.tip_model, "tips", ARCHITECTURE)
    config = bundle.config(TipConfig)
    fusion = config.fusion if settings.fusion == "auto" else settings.fusion
    if fusion not in config.thresholds:
        raise InputError(f"bundle {bundle.path} was not trained for {fusion}")
    return bundle, fusion


class TipPipeline:
    def __init__(
        self,
        settings: TipSettings,
        engine: Engine | None = None,
        optical_flow: OpticalFlow | None = None,
    ) -> None:
        self._settings = settings
        bundle, self.fusion = open_tips(settings)
        self._config = bundle.config(TipConfig)
        self.model = bundle.label
        self.device = resolve_device(settings.device)
        self.threshold = self._config.thresholds[self.fusion] * settings.threshold_scale
        self._engine = engine or open_engine(bundle, self.fusion, self.device, settings.threads)
        self._motion = MotionEstimator(optical_flow)
        self.stopwatch = Stopwatch()
        with bundle.trial():
            noise = np.random.default_rng(0).integers(0, 256, (2, *IMAGE_SIZE[::-1], 3), np.uint8)
            for index, small in enumerate(noise):
                self._fused(small, index / 10)
        self._clock = StreamClock(settings.max_pause)
        self._scene = SceneMonitor(settings)
        self.epoch = -1
        self.reset()

    def reset(self) -> None:
        self.epoch += 1
        self._clock.reset()
        self._scene.reset()
        self._tracker = Tracker(self._settings.coast_time, self._settings.max_tips)
        self._motion.reset()
        self._size: tuple[int, int] | None = None
        self._origin_ns = 0
        self.maps: Maps | None = None
        """Those of the last frame that was `OK`."""

    def warnings(self) -> list[str]:
        """What a user should know although results are `OK`."""
        return self._scene.warnings()

    def source_map(self, name: str) -> Array:
        """The last `OK` frame's saliency, uncertainty, flow_weight or mask, over the whole source.

        It is float32 from 0 to 1, 256 wide, and has the source's proportions.
        """
        assert self.maps is not None and self._size is not None
        return in_source_shape(getattr(self.maps, name, 0 * self.maps.saliency), self._size)

    def _fused(self, small: Image, time: float) -> tuple[Maps, Array, Motion]:
        self._engine.begin(image_input(small))
        self.stopwatch.lap("preprocess")
        motion = self._motion.update(small, time)
        flow, evidence = flow_input(motion.flow), motion_evidence(motion.flow)
        self.stopwatch.lap("flow")
        maps, summits = self._engine.finish(flow, evidence)
        require_finite(maps.saliency, "the saliency")
        maps = replace(maps, saliency=without_floor(maps.saliency, self._config.floor))
        self.stopwatch.lap("networks")
        return maps, summits, motion

    def _detection(self, peak: Peak, maps: Maps, size: tuple[int, int]) -> Detection:
        column, row = peak.position.round().astype(int)
        scale = np.divide(size, MAP_SIZE) * self._config.error_scale
        return Detection(
            rescale(peak.position, MAP_SIZE, size),
            peak.covariance(self._config.error_power) * np.outer(scale, scale),
            peak.height,
            float(maps.uncertainty[row, column]),
            float(maps.flow_weight[row, column]),
            strong=peak.height > self.threshold,
        )

    def process(self, frame: Frame) -> TipResult | None:
        """None if the frame is dropped for its stamp."""
        self.stopwatch.start()
        if not self._clock.admit(frame.stamp_ns, self.reset):
            return None
        status, size = self._scene.check(frame), frame.size
        if not status.ok:
            self._size = None
            return TipResult(status)
        if size != self._size:
            self._motion.reset()
            self._tracker.forget()
            self._size, self._origin_ns = size, frame.stamp_ns
        time = (frame.stamp_ns - self._origin_ns) / NANOSECONDS
        maps, summits, motion = self._fused(shrink(frame.image), time)
        self.maps = maps
        peaks = find_peaks(maps.saliency, _WEAK * self.threshold, self._settings.max_tips, summits)
        tips = self._tracker.update([self._detection(p, maps, size) for p in peaks], time, size)
        if frame.camera is not None and frame.camera.size == size:
            tips = [replace(tip, ray=frame.camera.ray(tip.x, tip.y)) for tip in tips]
        camera_vx, camera_vy = (motion.background * np.divide(size, IMAGE_SIZE)).tolist()
        self.stopwatch.lap("tracking")
        tools = [
            Instrument(t.id, "", 0.0, t.x, t.y, False, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, t.measured)
            for t in tips
        ]
        return TipResult(status, *size, camera_vx, camera_vy, tips, tools)
