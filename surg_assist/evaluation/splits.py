"""Which Cholec80 operations train, validate and test."""

import re
from pathlib import Path

from surg_assist.errors import InputError

# The test list is that of published code derived from Rivoir et al.'s.
TEST = frozenset({7, 8, 11, 14, 19, 23, 26, 27, 28, 30, 33, 35, 40, 54, 57, 59, 63, 65, 67, 68})
VALIDATION = frozenset({1, 9, 17, 25, 37, 44, 50, 58, 69, 75})
BOX_TEST = (67, 73)
"""The test videos among those that m2cai16 has boxes for."""


def operation_number(path: Path) -> int | None:
    """15 for `video15-tool.txt` or `video15_1879.mp4`; None for a name of another form."""
    match = re.match(r"video(\d+)", path.name, re.IGNORECASE)
    return int(match[1]) if match else None


def split_of(path: Path) -> str:
    number = operation_number(path)
    return "test" if number in TEST else "validation" if number in VALIDATION else "train"


def tool_tables(data: Path, split: str) -> list[Path]:
    """A split's `*-tool.txt` files, from a Cholec80 folder, the data folder or their own folder."""
    if data.is_file():
        return [data]
    for folder in (data, data / "tool_annotations", data / "cholec80" / "tool_annotations"):
        if tables := sorted(folder.glob("[!.]*-tool.txt")):
            if chosen := [path for path in tables if split in ("all", split_of(path))]:
                return chosen
            raise InputError(f"{folder} holds none of Cholec80's {split} operations")
    raise InputError(f"{data} holds no tool tables, such as video01-tool.txt")
