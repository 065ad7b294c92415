"""The checks on a picture that both pipelines share."""

from surg_assist.frames.frame import Frame
from surg_assist.frames.stream import ViewMonitor
from surg_assist.results.types import Status
from surg_assist.settings import PipelineSettings


class SceneMonitor:
    """Says of each frame of a stream whether it may be acted on."""

    def __init__(self, settings: PipelineSettings) -> None:
        self._settings = settings
        self.reset()

    def reset(self) -> None:
        self._view = ViewMonitor(self._settings.frozen_after)

    def check(self, frame: Frame) -> Status:
        return self._view.check(frame)

    def warnings(self) -> list[str]:
        return []
