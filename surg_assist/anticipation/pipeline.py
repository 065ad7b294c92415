"""Frames in; once a second of stream time, anticipation and triggers out."""

from dataclasses import replace

import numpy as np

from surg_assist.anticipation.config import HAZARD_ARCHITECTURE
from surg_assist.anticipation.forecaster import Forecaster, anticipations
from surg_assist.anticipation.hazard import HazardForecaster, RecognisingForecaster
from surg_assist.anticipation.paper.config import ARCHITECTURE as PAPER_ARCHITECTURE
from surg_assist.anticipation.paper.forecaster import PaperForecaster
from surg_assist.anticipation.presence import Presence
from surg_assist.anticipation.state_file import Snapshot
from surg_assist.anticipation.triggers import Reading, TriggerMachine
from surg_assist.common import Array
from surg_assist.errors import InputError
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.stereo import Eye
from surg_assist.frames.stream import StreamClock
from surg_assist.results.types import AnticipationResult, Reason, State, Status, Trigger
from surg_assist.runtime.backends import resolve_device
from surg_assist.runtime.bundle import Bundle, open_bundle
from surg_assist.scene.monitor import SceneMonitor
from surg_assist.settings import AnticipationSettings

_JITTER_NS = 1_000_000
"""A stamp this close to a whole second counts as on it; rounding must not skip a second."""


def open_anticipation(settings: AnticipationSettings) -> Bundle:
    path = settings.anticipation_model
    return open_bundle(path, "anticipation", HAZARD_ARCHITECTURE, PAPER_ARCHITECTURE)


def presence_forecaster(settings: AnticipationSettings) -> HazardForecaster:
    bundle = open_anticipation(settings)
    if bundle.manifest.architecture != HAZARD_ARCHITECTURE:
        raise InputError(f"bundle {bundle.path} works from video, not from tool labels")
    return HazardForecaster(bundle, settings, resolve_device(settings.device))


class Operation:
    """The history and the triggers of one operation after another."""

    def __init__(self, settings: AnticipationSettings, forecaster: Forecaster) -> None:
        self._settings, self._forecaster = settings, forecaster
        self.device = resolve_device(settings.device)
        self.model, self.tools = forecaster.model, forecaster.tools
        self.instruments, self.rules = forecaster.instruments, forecaster.rules
        self._last_trigger_id = 0
        self._unsent: list[Trigger] = []
        self._machines = [
            TriggerMachine(name, rule, self._new_trigger_id)
            for name, rule in zip(self.instruments, self.rules, strict=True)
        ]
        self.epoch = -1
        self.reset()

    def _new_trigger_id(self) -> int:
        self._last_trigger_id += 1
        return self._last_trigger_id

    def reset(self) -> list[Trigger]:
        """Start a new operation. Returns the triggers that close the last one's."""
        self.epoch += 1
        self._forecaster.state = np.zeros_like(self._forecaster.state)
        self._origin_ns: int | None = None
        self._history = 0.0
        return self.close_triggers(Reason.RESET)

    def close_triggers(self, reason: Reason) -> list[Trigger]:
        closed, self._unsent = self._unsent, []
        return closed + [t for machine in self._machines if (t := machine.close(reason))]

    def _start_again(self) -> None:
        """The closing triggers wait for the next result, so a fault before it can't lose them."""
        self._unsent = self.reset()

    def unavailable(self, status: Status, reason: Reason = Reason.INPUT_LOST) -> AnticipationResult:
        """An empty result, with the triggers that close whatever was open. The history stays.

        While warming up they wait, since planners may not be connected yet.
        """
        closed = [] if status.state == State.WARMING_UP else self.close_triggers(reason)
        return AnticipationResult(status, self._settings.horizon, self._history, triggers=closed)

    def warnings(self) -> list[str]:
        """What a user should know although results are `OK`."""
        return []

    def snapshot(self) -> Snapshot:
        closing = [t for machine in self._machines if (t := machine.closing(Reason.INPUT_LOST))]
        return Snapshot(
            model=self.model,
            epoch=self.epoch,
            origin_ns=self._origin_ns,
            history=self._history,
            state=self._forecaster.state.ravel().tolist(),
            last_trigger_id=self._last_trigger_id,
            closing=self._unsent + closing,
        )

    def restore(self, snapshot: Snapshot) -> None:
        """Take up the history. The next result closes the triggers that were open."""
        self._unsent = list(snapshot.closing)
        self.epoch, self._last_trigger_id = snapshot.epoch, snapshot.last_trigger_id
        self._origin_ns, self._history = snapshot.origin_ns, snapshot.history
        shape = self._forecaster.state.shape
        self._forecaster.state = np.array(snapshot.state, np.float32).reshape(shape)

    def observe(self, evidence: Array, stamp_ns: int) -> AnticipationResult:
        """Take in one second's evidence. Stamps must rise."""
        origin_ns = stamp_ns if self._origin_ns is None else self._origin_ns
        time = (stamp_ns - origin_ns) / NANOSECONDS
        if time - self._history > self._settings.max_pause:
            self._start_again()
            origin_ns, time = stamp_ns, 0.0
        forecast = self._forecaster.step(evidence, time - self._history)
        self._origin_ns, self._history = origin_ns, time
        triggers, self._unsent = self._unsent, []
        readings = np.transpose([forecast.columns[name] for name in Reading._fields]).tolist()
        for machine, reading in zip(self._machines, readings, strict=True):
            if trigger := machine.update(Reading(*reading), time):
                triggers.append(trigger)
        instruments = [
            replace(one, assistance_state=machine.state, trigger_id=machine.trigger_id)
            for one, machine in zip(
                anticipations(self.instruments, forecast.columns), self._machines, strict=True
            )
        ]
        return AnticipationResult(
            Status(),
            self._settings.horizon,
            time,
            self._forecaster.lead_times,
            instruments,
            self.tools,
            forecast.presence.tolist(),
            triggers,
        )


class _Stream(Operation):
    """An operation whose input is stamped, and may come more often than once a second."""

    def __init__(self, settings: AnticipationSettings, forecaster: Forecaster) -> None:
        self._clock = StreamClock(settings.max_pause)
        super().__init__(settings, forecaster)

    def reset(self) -> list[Trigger]:
        self._clock.reset()
        return super().reset()

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        if self._origin_ns is not None:
            self._clock.reset(self._origin_ns + round(self._history * NANOSECONDS))

    def _is_due(self, stamp_ns: int) -> bool:
        if self._origin_ns is None:
            return True
        answered = (round(self._history * NANOSECONDS) + _JITTER_NS) // NANOSECONDS
        return (stamp_ns - self._origin_ns + _JITTER_NS) // NANOSECONDS > answered

    def admit(self, stamp_ns: int) -> bool:
        """Whether the input with this stamp needs an answer. Call it once for every input."""
        return self._clock.admit(stamp_ns, self._start_again) and self._is_due(stamp_ns)


class PresencePipeline(_Stream):
    """Anticipation from known presence."""

    def __init__(self, settings: AnticipationSettings) -> None:
        super().__init__(settings, presence_forecaster(settings))

    def process(self, presence: Presence) -> AnticipationResult | None:
        """None if this second has had its answer, or the input is dropped for its stamp."""
        values = presence.of(self.tools)
        if not self.admit(presence.stamp_ns):
            return None
        return self.observe(values, presence.stamp_ns)


class AnticipationPipeline(_Stream):
    """Anticipation from pixels."""

    def __init__(self, settings: AnticipationSettings) -> None:
        self._eye = Eye(settings.stereo, settings.eye)
        self._scene = SceneMonitor(settings)
        bundle = open_anticipation(settings)
        paper = bundle.manifest.architecture == PAPER_ARCHITECTURE
        family = PaperForecaster if paper else RecognisingForecaster
        super().__init__(settings, family(bundle, settings, resolve_device(settings.device)))

    def reset(self) -> list[Trigger]:
        self._scene.reset()
        return super().reset()

    def warnings(self) -> list[str]:
        return self._scene.warnings()

    def process(self, frame: Frame) -> AnticipationResult | None:
        """None if this second has had its answer, or the frame is dropped for its stamp."""
        return self.answer(frame) if self.admit(frame.stamp_ns) else None

    def answer(self, frame: Frame) -> AnticipationResult:
        """The second half of `process`, for a caller that decodes only what `admit` asks for."""
        frame = self._eye.of(frame)
        status = self._scene.check(frame)
        return self.observe(frame.image, frame.stamp_ns) if status.ok else self.unavailable(status)
