"""Results as the CSV files of `surg-assist run`."""

import csv
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import fields
from decimal import Decimal
from pathlib import Path
from typing import Any

from surg_assist.files import open_lines
from surg_assist.results.types import Anticipation, AnticipationResult, TipResult, Trigger

FILES = ("tips.csv", "tools.csv", "anticipation.csv", "triggers.csv", "workflow.csv")
_TIP = ["id", "x", "y", "saliency", "uncertainty", "measured"]
_INSTRUMENT = ["tool", "tool_probability", "shaft_x", "shaft_y", "age"]
_VELOCITY = ["vx", "vy"]
_ANTICIPATION = [field.name for field in fields(Anticipation) if field.name != "p_within"]
_TRIGGER = [field.name for field in fields(Trigger)]
_WORKFLOW = ["phase", "phase_probability", "next_instrument", "next_probability"]


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    return int(value) if isinstance(value, int) else value


def _seconds(nanoseconds: int) -> str:
    return f"{Decimal(nanoseconds).scaleb(-9).normalize():f}"


def _values(record: object, names: list[str]) -> list[object]:
    return [getattr(record, name) for name in names]


class CsvFiles(ExitStack):
    """Rows reach the disk whole and at once, so an interrupted run leaves valid files."""

    def __init__(
        self, folder: Path, tools: Sequence[str], lead_times: Sequence[float], first_stamp_ns: int
    ) -> None:
        super().__init__()
        self._first_stamp_ns = first_stamp_ns
        folder.mkdir(parents=True, exist_ok=True)
        self._tips = self._writer(folder / "tips.csv")
        self._tools = self._writer(folder / "tools.csv")
        self._anticipation = self._writer(folder / "anticipation.csv")
        self._triggers = self._writer(folder / "triggers.csv")
        self._workflow = self._writer(folder / "workflow.csv")
        self._no_chances = [""] * len(lead_times)
        within = [f"p_within_{lead:g}" for lead in lead_times]
        self._tips.writerow(["frame", "time", "stamp", *_TIP, *_INSTRUMENT, *_VELOCITY])
        self._tools.writerow(["time", "stamp", *tools])
        self._anticipation.writerow(["time", "stamp", *_ANTICIPATION, *within])
        self._triggers.writerow(["time", "stamp", *_TRIGGER])
        self._workflow.writerow(["time", "stamp", *_WORKFLOW])

    def _writer(self, path: Path) -> Any:
        file = self.enter_context(open_lines(path))
        return csv.writer(file, lineterminator="\n")

    def _row(self, stamp_ns: int, values: Iterable[object]) -> list[object]:
        return [_seconds(stamp_ns - self._first_stamp_ns), _seconds(stamp_ns), *map(_cell, values)]

    def add_tips(self, index: int, stamp_ns: int, result: TipResult) -> None:
        for tip, instrument in zip(result.tips, result.instruments, strict=True):
            values = _values(tip, _TIP) + _values(instrument, _INSTRUMENT) + _values(tip, _VELOCITY)
            self._tips.writerow([index, *self._row(stamp_ns, values)])

    def add_anticipation(self, stamp_ns: int, result: AnticipationResult) -> None:
        if result.status.ok:
            self._tools.writerow(self._row(stamp_ns, result.tool_presence))
            self._workflow.writerow(self._row(stamp_ns, _values(result.workflow, _WORKFLOW)))
        for instrument in result.instruments:
            values = [
                *_values(instrument, _ANTICIPATION),
                *(instrument.p_within or self._no_chances),
            ]
            self._anticipation.writerow(self._row(stamp_ns, values))

    def add_triggers(self, stamp_ns: int, triggers: list[Trigger]) -> None:
        for trigger in triggers:
            self._triggers.writerow(self._row(stamp_ns, _values(trigger, _TRIGGER)))
