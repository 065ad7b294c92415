"""Feed a file's frames, or its tool presence, through the pipelines and into the outputs."""

import time
from dataclasses import replace

from surg_assist.anticipation.pipeline import AnticipationPipeline, Operation
from surg_assist.common import Floats
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.stream import StreamClock
from surg_assist.offline.outputs import Outputs
from surg_assist.results.types import Origin, Reason, State, Status
from surg_assist.tips.pipeline import TipPipeline

_PAUSE_NS = 1.5 * NANOSECONDS
"""Between two frames, what the report calls a pause."""
_STEP_AT_A_LOOP_NS = NANOSECONDS // 25


class _Replay:
    def __init__(self, operation: Operation, outputs: Outputs) -> None:
        self._operation = operation
        self._outputs = outputs
        self._last: Origin | None = None
        self._shift_ns = 0
        self.count = 0

    def _played_ns(self, stamp_ns: int) -> int:
        """Playing time follows the stamps that are admitted, but never goes back."""
        log = self._outputs.log
        if self._last is None:
            self._shift_ns = max(-stamp_ns, 0)
            return stamp_ns + self._shift_ns
        last_ns = self._last.played_ns
        gap_ns = stamp_ns + self._shift_ns - last_ns
        if gap_ns < 0:
            self._shift_ns += _STEP_AT_A_LOOP_NS - gap_ns
            log.fault("The stamps jumped back: a new epoch", log.duration, log.duration)
        elif gap_ns > _PAUSE_NS:
            start = self._outputs.time_of(last_ns)
            log.fault("A pause", start, start + gap_ns / NANOSECONDS)
        return stamp_ns + self._shift_ns

    def _origin(
        self, stamp_ns: int, frame_id: str = "", substituted: bool = False, admitted: bool = True
    ) -> Origin:
        self.count += 1
        if self._last and not admitted:
            return self._last
        self._last = Origin(
            stamp_ns=stamp_ns,
            played_ns=self._played_ns(stamp_ns),
            frame_id=frame_id,
            substituted=substituted,
            model=self._operation.model,
            epoch=self._operation.epoch,
        )
        return self._last

    def close(self) -> None:
        """End every trigger that is still open."""
        if self._last:
            closed = self._operation.close_triggers(Reason.INPUT_LOST)
            status = Status(State.NO_INPUT, "the input ended")
            self._outputs.add_triggers(closed, status, self._last)


class PresenceReplay(_Replay):
    """Anticipation from a tool table's rows, whose stamps are known to rise."""

    def feed(self, stamp_ns: int, presence: Floats) -> None:
        started = time.perf_counter()
        result = self._operation.observe(presence, stamp_ns)
        latency = time.perf_counter() - started
        self._outputs.log.timing({"anticipation step": 1000 * latency})
        self._outputs.add_anticipation(result, replace(self._origin(stamp_ns), latency=latency))


class FrameReplay(_Replay):
    """Tips and anticipation from frames."""

    def __init__(
        self, tips: TipPipeline, anticipation: AnticipationPipeline, outputs: Outputs
    ) -> None:
        super().__init__(anticipation, outputs)
        self._tips = tips
        self._anticipation = anticipation
        self._clock = StreamClock(outputs.settings.max_pause)

    def feed(self, frame: Frame) -> None:
        log = self._outputs.log
        started = time.perf_counter()
        found = self._tips.process(frame)
        tips_done = time.perf_counter()
        expected = self._anticipation.process(frame)
        anticipation_latency = time.perf_counter() - tips_done
        tips_latency = tips_done - started

        admitted = self._clock.judge(frame.stamp_ns).admitted or bool(found or expected)
        origin = self._origin(frame.stamp_ns, frame.frame_id, frame.substituted, admitted)
        own = replace(origin, model=self._tips.model, epoch=self._tips.epoch, latency=tips_latency)
        self._outputs.add_tips(frame, found, own)
        if found and found.status.ok:
            log.timing({**self._tips.stopwatch.laps, "whole frame": 1000 * tips_latency})
        if expected:
            self._outputs.add_anticipation(expected, replace(origin, latency=anticipation_latency))
            if expected.status.ok:
                log.timing({"anticipation step": 1000 * anticipation_latency})
