"""Frames or tool presence in; once a second of stream time, anticipation and triggers out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from surg_assist.anticipation.config import HAZARD_ARCHITECTURE, WORKFLOW_ARCHITECTURE
from surg_assist.anticipation.forecaster import Forecaster
from surg_assist.anticipation.hazard import HazardForecaster, RecognisingForecaster
from surg_assist.anticipation.operation import Operation as Operation
from surg_assist.anticipation.paper.config import ARCHITECTURE as PAPER_ARCHITECTURE
from surg_assist.anticipation.paper.forecaster import PaperForecaster
from surg_assist.anticipation.presence import Presence
from surg_assist.anticipation.state_file import Snapshot
from surg_assist.anticipation.triggers import GRACE
from surg_assist.common import Array, Floats
from surg_assist.errors import InputError
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.stereo import Eye
from surg_assist.frames.stream import StreamClock, Verdict
from surg_assist.results.types import AnticipationResult, Reason, State, Status, Trigger
from surg_assist.runtime.bundle import Bundle, open_bundle, shipped
from surg_assist.runtime.devices import Opened, open_on_device
from surg_assist.runtime.fixed_picture import fixed_picture
from surg_assist.scene.monitor import UNFAMILIAR, SceneMonitor
from surg_assist.settings import AnticipationSettings

DEFAULT_BUNDLE = "workflow"
_JITTER_NS = 1_000_000
"""A stamp this close to a whole second counts as on it; rounding must not skip a second."""

Family = TypeVar("Family", bound=Forecaster)


def open_anticipation(settings: AnticipationSettings) -> Bundle:
    path = settings.anticipation_model or str(shipped(DEFAULT_BUNDLE))
    architectures = [HAZARD_ARCHITECTURE, WORKFLOW_ARCHITECTURE, PAPER_ARCHITECTURE]
    return open_bundle(path, "anticipation", *architectures)


def _chances(forecaster: Forecaster, evidence: Array) -> list[Array]:
    """What CUDA must agree with the CPU on."""
    forecast = forecaster.step(evidence, 0.0)
    return [forecast.presence, forecast.columns["p_background"], forecast.columns["p_within"]]


def _open_for_presence(settings: AnticipationSettings) -> Opened[HazardForecaster]:
    bundle = open_anticipation(settings)
    if bundle.manifest.architecture == PAPER_ARCHITECTURE:
        raise InputError(f"bundle {bundle.path} works from video, not from tool labels")
    return open_on_device(
        settings.device,
        partial(HazardForecaster, bundle, settings),
        lambda forecaster: _chances(forecaster, np.ones(len(forecaster.tools))),
    )


def _open_for_pictures(settings: AnticipationSettings) -> Opened[Forecaster]:
    bundle = open_anticipation(settings)
    is_paper = bundle.manifest.architecture == PAPER_ARCHITECTURE
    family = PaperForecaster if is_paper else RecognisingForecaster
    return open_on_device(
        settings.device,
        partial(family, bundle, settings),
        lambda forecaster: _chances(forecaster, fixed_picture()),
    )


def presence_forecaster(settings: AnticipationSettings) -> HazardForecaster:
    forecaster = _open_for_presence(settings).model
    forecaster.state = np.zeros_like(forecaster.state)
    return forecaster


class _Stream(Operation):
    """An operation whose input is stamped, and may come more often than once a second."""

    def __init__(self, settings: AnticipationSettings, opened: Opened[Family]) -> None:
        self._clock = StreamClock(settings.max_pause)
        super().__init__(settings, opened.model, opened.device, opened.warnings)

    def reset(self) -> list[Trigger]:
        self._clock.reset()
        self._trusted_ns: int | None = None
        """The latest stamp, unless it was doubted or an outage has followed it."""
        return super().reset()

    def unavailable(self, status: Status, reason: Reason = Reason.INPUT_LOST) -> AnticipationResult:
        if status.state == State.NO_INPUT and self._trusted_ns is not None:
            # The outage explains a jump ahead, so the first input after it needn't be doubted.
            self._clock.reset(self._trusted_ns)
            self._trusted_ns = None
        return super().unavailable(status, reason)

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        if self._origin_ns is not None:
            self._clock.reset(self._origin_ns + round(self._history * NANOSECONDS))

    def _judge(self, stamp_ns: int) -> Verdict:
        verdict = self._clock.judge(stamp_ns)
        self._trusted_ns = stamp_ns if verdict.admitted else None
        if verdict == Verdict.RESTARTS:
            self._start_again()
        return verdict

    def _is_due(self, stamp_ns: int) -> bool:
        """Whether the stamp lies in a second that has had no answer."""
        if self._origin_ns is None:
            return True
        answered = (round(self._history * NANOSECONDS) + _JITTER_NS) // NANOSECONDS
        return (stamp_ns - self._origin_ns + _JITTER_NS) // NANOSECONDS > answered


class PresencePipeline(_Stream):
    """Anticipation from known presence. `observe` takes it as a row in the order of `tools`."""

    def __init__(self, settings: AnticipationSettings) -> None:
        self._doubted: tuple[int, Floats] | None = None
        """The stamp and the values of the last input, if its stamp had jumped."""
        super().__init__(settings, _open_for_presence(settings))

    def reset(self) -> list[Trigger]:
        self._doubted = None
        return super().reset()

    def answers(self, presence: Presence) -> Iterator[tuple[int, AnticipationResult]]:
        """Each result that this input brings, with the stamp that it answers.

        An input whose stamp has jumped waits for the next. If that confirms it, both are answered.
        """
        current = (presence.stamp_ns, presence.of(self.tools))
        verdict = self._judge(presence.stamp_ns)
        inputs = [current] if verdict.admitted else []
        if self._doubted and verdict in (Verdict.RESUMES, Verdict.RESTARTS):
            inputs.insert(0, self._doubted)
        self._doubted = current if verdict == Verdict.DOUBTED else None
        for stamp_ns, values in inputs:
            if self._is_due(stamp_ns):
                yield stamp_ns, self.observe(values, stamp_ns)

    def process(self, presence: Presence) -> AnticipationResult | None:
        """The newest of `answers`, with the triggers of them all; or None if there is none."""
        results = [result for _, result in self.answers(presence)]
        if not results:
            return None
        triggers = [trigger for result in results for trigger in result.triggers]
        return replace(results[-1], triggers=triggers)


class AnticipationPipeline(_Stream):
    """Anticipation from pixels."""

    def __init__(self, settings: AnticipationSettings) -> None:
        self._eye = Eye(settings.stereo, settings.eye)
        self._scene = SceneMonitor(settings)
        super().__init__(settings, _open_for_pictures(settings))

    def _start_again(self) -> None:
        self._scene.reset()
        self._unusable_since_ns: int | None = None
        super()._start_again()

    def warnings(self) -> list[str]:
        of_scene = self._scene.warnings()
        if isinstance(self._forecaster, PaperForecaster):  # It has no recogniser to mislead.
            of_scene = [text for text in of_scene if text != UNFAMILIAR]
        return super().warnings() + of_scene

    def process(self, frame: Frame) -> AnticipationResult | None:
        """None if this second has had its answer, or the frame is dropped for its stamp."""
        return self.answer(frame) if self.admit(frame.stamp_ns) else None

    def admit(self, stamp_ns: int) -> bool:
        """The first half of `process`: whether the frame with this stamp needs an answer."""
        return self._judge(stamp_ns).admitted and self._is_due(stamp_ns)

    def answer(self, frame: Frame) -> AnticipationResult:
        """The second half, for a caller that decodes only the frames that `admit` asks for."""
        frame = self._eye.of(frame)
        status = self._scene.check(frame)
        if not status.ok:
            return self._without_view(status, frame.stamp_ns)
        self._unusable_since_ns = None
        return self.observe(frame.image, frame.stamp_ns)

    def _without_view(self, status: Status, stamp_ns: int) -> AnticipationResult:
        """One black frame cancels no trigger. A frozen picture has already had its time."""
        if self._unusable_since_ns is None:
            self._unusable_since_ns = stamp_ns
        lasting = stamp_ns - self._unusable_since_ns >= GRACE * NANOSECONDS
        if lasting or status.state == State.FROZEN:
            return self.unavailable(status)
        return self.interrupted(status)
