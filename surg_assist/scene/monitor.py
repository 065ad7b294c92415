"""The checks on a picture that both pipelines share."""

from dataclasses import replace

from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.frames.stream import ViewMonitor
from surg_assist.results.types import State, Status
from surg_assist.runtime.bundle import find_bundle, shipped
from surg_assist.scene.classifier import SceneClassifier
from surg_assist.scene.content import content_box
from surg_assist.scene.stillness import Stillness
from surg_assist.scene.suspicion import Suspicion
from surg_assist.scene.two_eyes import stereo_layout
from surg_assist.scene.verdict import LOOK_EVERY_NS, Verdict
from surg_assist.settings import AnticipationSettings, PipelineSettings

NOT_SURGERY = "the picture is no surgical scene"
UNFAMILIAR = (
    "the scene is unlike the laparoscopic cholecystectomies that the recogniser was trained on, "
    "so its tools and the forecasts are not to be trusted; "
    "train a recogniser on your own procedure, or use presence_source topic"
)
_TWO_EYES = (
    "the picture looks like {0} stereo, in which every tool is seen twice; "
    "set stereo to {0} (--stereo {0} or stereo:={0})"
)


def _uses_the_shipped_recogniser(settings: PipelineSettings) -> bool:
    """Of a user's own, the view check can't know what it has seen."""
    if not isinstance(settings, AnticipationSettings):
        return False
    bundle = find_bundle(settings.recogniser_model or "recogniser")
    return bundle.resolve() == shipped("recogniser").resolve()


class SceneMonitor:
    """Says of each frame of a stream whether it may be acted on."""

    def __init__(self, settings: PipelineSettings) -> None:
        self._settings = settings
        self._watches_recogniser = _uses_the_shipped_recogniser(settings)
        needs_classifier = settings.view_check or self._watches_recogniser
        self._classifier = SceneClassifier() if needs_classifier else None
        self.reset()

    def reset(self) -> None:
        self._view = ViewMonitor(self._settings.frozen_after)
        self._stillness = Stillness()
        self._verdict = Verdict(self._classifier) if self._classifier else None
        self._unfamiliar = Suspicion(least_doubts=3)
        self._layouts = {name: Suspicion(least_doubts=1) for name in ("side-by-side", "top-bottom")}
        self._layout_seen_ns: int | None = None

    def check(self, frame: Frame) -> Status:
        """`NO_VIEW` or `FROZEN` with the cause, or else `OK`. Stamps must rise."""
        still_for_ns = self._stillness.still_for_ns(frame.image, frame.stamp_ns)
        status = self._plain_check(frame)
        if status.state == State.NO_VIEW:
            if self._verdict:
                self._verdict.interrupt()
            return status
        if cause := self._instead_of_surgery(frame):
            return Status(State.NO_VIEW, f"{NOT_SURGERY}: {cause}")
        if not status.ok or still_for_ns > self._settings.frozen_after * NANOSECONDS:
            return Status(State.FROZEN, "the picture has stopped changing")
        self._look_for_two_eyes(frame)
        return Status()

    def _plain_check(self, frame: Frame) -> Status:
        """A frame that is dark or blank on the whole may still hold a small picture."""
        status = self._view.check(frame)
        if status.state != State.NO_VIEW:
            return status
        inset = content_box(frame.image).of(frame.image)
        inset_status = ViewMonitor(self._settings.frozen_after).check(replace(frame, image=inset))
        return inset_status if inset_status.ok else status

    def _instead_of_surgery(self, frame: Frame) -> str:
        if self._verdict is None:
            return ""
        look = self._verdict.update(frame)
        cause = self._verdict.cause if self._settings.view_check else ""
        if look and not cause and self._watches_recogniser:
            self._unfamiliar.note(look.unfamiliar > 0)
        return cause

    def _look_for_two_eyes(self, frame: Frame) -> None:
        seen_ns = self._layout_seen_ns
        is_due = seen_ns is None or frame.stamp_ns - seen_ns >= LOOK_EVERY_NS
        if is_due and self._settings.stereo == "none":
            self._layout_seen_ns = frame.stamp_ns
            layout = stereo_layout(frame.image)
            for name, suspicion in self._layouts.items():
                suspicion.note(name == layout)

    def warnings(self) -> list[str]:
        """What a user should know although frames are `OK`. Each lasts as long as its cause."""
        found = [_TWO_EYES.format(name) for name, layout in self._layouts.items() if layout.holds]
        return [*found, UNFAMILIAR] if self._unfamiliar.holds else found
