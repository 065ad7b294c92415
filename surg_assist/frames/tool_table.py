"""Tool presence over an operation, in Cholec80's format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surg_assist.common import Floats
from surg_assist.errors import InputError
from surg_assist.frames.frame import NANOSECONDS
from surg_assist.frames.tables import Table, name_key, read_table, snake_case

TABLE_FPS = 25
"""The `Frame` column counts video frames at this rate."""
TIME_COLUMN = "Frame or Second"
MAX_SECONDS = 48 * 3600


@dataclass(frozen=True)
class ToolTable:
    tools: list[str]
    seconds: Floats
    """The time of each row: the first of each second that the file holds."""
    presence: Floats
    """Rows x tools, from 0 to 1."""

    @property
    def duration(self) -> float:
        return float(self.seconds[-1]) + 1

    def only(self, tools: list[str]) -> "ToolTable":
        return ToolTable(tools, self.seconds, self.presence[:, [*map(self.tools.index, tools)]])

    @property
    def stamps_ns(self) -> list[int]:
        return [round(second * NANOSECONDS) for second in self.seconds.tolist()]


def frames_of(table: Table) -> Floats:
    """Each row's time in frames, from a `Frame` column or else a `Second` column."""
    if table.has("Frame"):
        return table.numbers("Frame", 0, MAX_SECONDS * TABLE_FPS, whole=True)
    return table.numbers("Second", 0, MAX_SECONDS) * TABLE_FPS


def read_tool_table(path: Path, tools: Sequence[str] | None = None) -> ToolTable:
    """Read the columns of `tools`, in that order, or else every column."""
    table = read_table(path, TIME_COLUMN)
    frames, time = frames_of(table), "Frame" if table.has("Frame") else "Second"
    if (backwards := np.flatnonzero(np.diff(frames) <= 0)).size:
        raise table.error(int(backwards[0]) + 1, f"{time} must rise from row to row")
    if len(frames) > 1 and frames[-1] - frames[0] < TABLE_FPS:
        raise InputError(f"{path} spans under a second: Frame counts frames at {TABLE_FPS} fps")
    if tools is None:
        tools = [snake_case(n) for n in table.header if name_key(n) not in ("frame", "second")]
        if not tools:
            raise InputError(f"{path} has no column for a tool")
    presence = np.stack([table.numbers(tool, 0, 1) for tool in tools], axis=1)
    _, first = np.unique((frames - frames[0]) // TABLE_FPS, return_index=True)
    return ToolTable(list(tools), frames[first] / TABLE_FPS, presence[first].astype(np.float32))
