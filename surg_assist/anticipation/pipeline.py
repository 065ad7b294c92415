"""Frames in; once a second of stream time, anticipation and triggers out."""

from dataclasses import replace
from itertools import count

from surg_assist.anticipation.forecaster import Forecaster
from surg_assist.anticipation.recogniser import Recogniser
from surg_assist.anticipation.triggers import TriggerMachine
from surg_assist.common import Floats
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.stream import Step, StreamClock, ViewMonitor
from surg_assist.results.types import AnticipationResult, Reason, Status, Trigger
from surg_assist.runtime.backends import resolve_device
from surg_assist.settings import AnticipationSettings

_JITTER_NS = 1_000_000
"""A stamp this close to a whole second counts as on it; rounding must not skip a second."""


class PresencePipeline:
    """Anticipation from tool presence that is already known."""

    def __init__(self, settings: AnticipationSettings) -> None:
        self._settings = settings
        self.device = resolve_device(settings.device)
        self._forecaster = Forecaster(settings, self.device)
        self.model = self._forecaster.model
        self.tools = self._forecaster.config.tools
        self.instruments = self._forecaster.config.instruments
        ids = count(1)
        self._machines = [TriggerMachine(settings, ids) for _ in self.instruments]
        self.epoch = -1
        self.reset()

    def reset(self) -> list[Trigger]:
        """Start a new operation. Returns the triggers that close the last one's."""
        self.epoch += 1
        self._forecaster.reset()
        self._origin_ns: int | None = None
        self._history = 0.0
        return self.close_triggers(Reason.RESET)

    def close_triggers(self, reason: Reason) -> list[Trigger]:
        return [trigger for machine in self._machines if (trigger := machine.close(reason))]

    def unavailable(self, status: Status) -> AnticipationResult:
        """An empty result, with the triggers that close whatever was open. The history stays."""
        closed = self.close_triggers(Reason.INPUT_LOST)
        return AnticipationResult(status, self._settings.horizon, self._history, triggers=closed)

    def observe(self, presence: Floats, stamp_ns: int) -> AnticipationResult:
        """Take in one second's presence, in the order of `tools`. Stamps must rise."""
        triggers = []
        if self._origin_ns is not None:
            pause = (stamp_ns - self._origin_ns) / NANOSECONDS - self._history
            triggers = self.reset() if pause > self._settings.max_pause else []
        if self._origin_ns is None:
            self._origin_ns = stamp_ns
        time = (stamp_ns - self._origin_ns) / NANOSECONDS
        forecasts, chances = self._forecaster.step(presence, time - self._history)
        self._history = time
        instruments = []
        for machine, forecast, chance in zip(self._machines, forecasts, chances, strict=True):
            if trigger := machine.update(forecast, chance, time):
                triggers.append(trigger)
            state = replace(forecast, assistance_state=machine.state, trigger_id=machine.trigger_id)
            instruments.append(state)
        return AnticipationResult(
            Status(),
            self._settings.horizon,
            time,
            self._settings.lead_times,
            instruments,
            self.tools,
            presence.tolist(),
            triggers,
        )


class AnticipationPipeline(PresencePipeline):
    """Anticipation from pixels."""

    def __init__(self, settings: AnticipationSettings) -> None:
        super().__init__(settings)
        self._recogniser = Recogniser(
            settings.recogniser_model, self.tools, self.device, settings.threads
        )
        self.model = f"{self._recogniser.model}+{self.model}"

    def reset(self) -> list[Trigger]:
        self._clock = StreamClock(self._settings.max_pause)
        self._view = ViewMonitor(self._settings.frozen_after)
        return super().reset()

    def _is_due(self, stamp_ns: int) -> bool:
        if self._origin_ns is None:
            return True
        answered = (round(self._history * NANOSECONDS) + _JITTER_NS) // NANOSECONDS
        return (stamp_ns - self._origin_ns + _JITTER_NS) // NANOSECONDS > answered

    def process(self, frame: Frame) -> AnticipationResult | None:
        """None if this second has had its answer, or the frame is dropped for its stamp."""
        step = self._clock.step(frame.stamp_ns)
        closed = []
        if step is Step.JUMP:
            closed = self.reset()
            self._clock.step(frame.stamp_ns)
        if step is Step.STALE or not self._is_due(frame.stamp_ns):
            return None
        status = self._view.check(frame)
        if status.ok:
            result = self.observe(self._recogniser(frame.image), frame.stamp_ns)
        else:
            result = self.unavailable(status)
        return replace(result, triggers=closed + result.triggers)
