"""The files of a run."""

import shutil
from contextlib import ExitStack, closing
from pathlib import Path

from surg_assist.anticipation.pipeline import Operation
from surg_assist.errors import InputError
from surg_assist.files import naming
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.offline.log import RunLog
from surg_assist.offline.overlay_video import OverlayVideo, overlay_picture
from surg_assist.results import csv_files
from surg_assist.results.bag_file import BagFile
from surg_assist.results.types import AnticipationResult, Origin, Status, TipResult, Trigger
from surg_assist.settings import AnticipationSettings

BAG = "results"
REPORT = "report.html"
OVERLAY = "overlay.mp4"


def paths_in(folder: Path, overlay: bool) -> list[Path]:
    names = [*csv_files.FILES, BAG, REPORT]
    if overlay:
        names.append(OVERLAY)
    return [folder / name for name in names]


def _remove_bag(folder: Path) -> None:
    if folder.exists():
        if others := {path.name for path in folder.iterdir()} - {"metadata.yaml", f"{BAG}.mcap"}:
            raise InputError(f"{folder} holds {min(others)}, which is not ours to replace")
        shutil.rmtree(folder)


class Outputs(ExitStack):
    """Each file is valid once this is closed, however the run ended."""

    def __init__(
        self,
        folder: Path,
        operation: Operation,
        settings: AnticipationSettings,
        first_ns: int,
        overlay: bool = False,
    ) -> None:
        super().__init__()
        _remove_bag(folder / BAG)
        for name in (REPORT, OVERLAY):  # An earlier run's would pass for this one's.
            (folder / name).unlink(missing_ok=True)
        self.settings = settings
        self._first_ns = first_ns
        self._bag_path = folder / BAG / f"{BAG}.mcap"
        self.log = RunLog(operation.instruments, operation.tools)
        self._tables = self.enter_context(
            csv_files.CsvFiles(folder, operation.tools, settings.lead_times, first_ns)
        )
        with naming(self._bag_path):
            self._bag = BagFile(folder / BAG, settings.operation_id)
        self.callback(self._close_bag)
        self._video = (
            self.enter_context(closing(OverlayVideo(folder / OVERLAY))) if overlay else None
        )

    def _close_bag(self) -> None:
        with naming(self._bag_path):
            self._bag.close()

    def time_of(self, played_ns: int) -> float:
        return (played_ns - max(self._first_ns, 0)) / NANOSECONDS

    def add_tips(self, frame: Frame, result: TipResult | None, origin: Origin) -> None:
        time = self.time_of(origin.played_ns)
        self.log.add_tips(time, frame, result)
        if result:
            self._tables.add_tips(frame.index, frame.stamp_ns, result)
            with naming(self._bag_path):
                self._bag.add_tips(result, origin)
            if self._video:
                self._video.add(overlay_picture(frame, result), time, frame.pixel_aspect)

    def add_anticipation(self, result: AnticipationResult, origin: Origin) -> None:
        self.add_triggers(result.triggers, result.status, origin)
        self._tables.add_anticipation(origin.stamp_ns, result)
        with naming(self._bag_path):
            self._bag.add_anticipation(result, origin)
        self.log.add_anticipation(self.time_of(origin.played_ns), result)

    def add_triggers(self, triggers: list[Trigger], status: Status, origin: Origin) -> None:
        self._tables.add_triggers(origin.stamp_ns, triggers)
        with naming(self._bag_path):
            self._bag.add_triggers(triggers, status, origin)
        self.log.add_triggers(self.time_of(origin.played_ns), triggers)
