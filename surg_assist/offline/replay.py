"""Feed a file's frames, or its tool presence, through the pipelines and into the outputs."""

import time
from dataclasses import replace

from surg_assist.anticipation.pipeline import AnticipationPipeline, Operation
from surg_assist.common import Floats
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.offline.outputs import Outputs
from surg_assist.results.types import Origin, Reason, State, Status
from surg_assist.tips.pipeline import TipPipeline

_PAUSE = 1.5
"""Seconds between frames that the report calls a pause."""


class _Replay:
    def __init__(self, operation: Operation, outputs: Outputs) -> None:
        self._operation, self._outputs = operation, outputs
        self._last: Origin | None = None
        self._shift_ns = 0
        self.count = 0

    def _origin(self, stamp_ns: int, frame_id: str = "", substituted: bool = False) -> Origin:
        """Playing time follows the stamps, but never goes back."""
        log, last = self._outputs.log, self._last
        self.count += 1
        played_ns = last.played_ns if last else 0
        if last is None:
            self._shift_ns = max(-stamp_ns, 0)
        elif stamp_ns + self._shift_ns < played_ns - NANOSECONDS:
            self._shift_ns = played_ns + NANOSECONDS // 25 - stamp_ns
            log.fault("The stamps jumped back: a new epoch", log.duration, log.duration)
        elif stamp_ns + self._shift_ns > played_ns + _PAUSE * NANOSECONDS:
            start, end = map(self._outputs.time_of, (played_ns, stamp_ns + self._shift_ns))
            log.fault("A pause", start, end)
        played_ns = max(stamp_ns + self._shift_ns, played_ns)
        model, epoch = self._operation.model, self._operation.epoch
        self._last = Origin(stamp_ns, played_ns, frame_id, substituted, model, epoch)
        return self._last

    def close(self) -> None:
        if self._last:
            closed = self._operation.close_triggers(Reason.INPUT_LOST)
            self._outputs.add_triggers(
                closed, Status(State.NO_INPUT, "the input ended"), self._last
            )


class PresenceReplay(_Replay):
    def feed(self, stamp_ns: int, presence: Floats) -> None:
        started = time.perf_counter()
        result = self._operation.observe(presence, stamp_ns)
        latency = time.perf_counter() - started
        self._outputs.log.timing({"anticipation step": 1000 * latency})
        self._outputs.add_anticipation(result, replace(self._origin(stamp_ns), latency=latency))


class FrameReplay(_Replay):
    def __init__(
        self, tips: TipPipeline, anticipation: AnticipationPipeline, outputs: Outputs
    ) -> None:
        super().__init__(anticipation, outputs)
        self._tips, self._anticipation = tips, anticipation

    def feed(self, frame: Frame) -> None:
        tips, outputs, started = self._tips, self._outputs, time.perf_counter()
        found = tips.process(frame)
        middle = time.perf_counter()
        expected = self._anticipation.process(frame)
        latency = time.perf_counter() - middle
        origin = self._origin(frame.stamp_ns, frame.frame_id, frame.substituted)
        own = replace(origin, model=tips.model, epoch=tips.epoch, latency=middle - started)
        outputs.add_tips(frame, found, own)
        if found and found.status.ok:
            outputs.log.timing({**tips.stopwatch.laps, "whole frame": 1000 * own.latency})
        if expected:
            outputs.add_anticipation(expected, replace(origin, latency=latency))
            if expected.status.ok:
                outputs.log.timing({"anticipation step": 1000 * latency})
