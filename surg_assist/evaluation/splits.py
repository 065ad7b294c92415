"""Which operations train, validate and test, and where their files are."""

import re
from pathlib import Path

from surg_assist.errors import InputError

# Cholec80's. The test list is that of published code derived from Rivoir et al.'s.
TEST = frozenset({7, 8, 11, 14, 19, 23, 26, 27, 28, 30, 33, 35, 40, 54, 57, 59, 63, 65, 67, 68})
VALIDATION = frozenset({1, 9, 17, 25, 37, 44, 50, 58, 69, 75})
BOX_TEST = (67, 73)
"""The test videos among those that m2cai16 has boxes for."""
SPLITS = ("train", "validation", "test")
_TABLE = re.compile(r"[^.].*-tool\.(txt|csv|tsv)", re.IGNORECASE)
_VIDEO_SUFFIXES = {".mp4", ".avi", ".mkv", ".mov", ".webm", ".mpg", ".bag", ".mcap"}


def operation_number(path: Path) -> int | None:
    """15 for `video15-tool.txt` or `video15_1879.mp4`; None for a name of another form."""
    match = re.match(r"video(\d+)", path.name, re.IGNORECASE)
    return int(match[1]) if match else None


def split_of(path: Path) -> str:
    """A folder named for a split decides it. Elsewhere Cholec80's numbers do."""
    if path.parent.name in SPLITS:
        return path.parent.name
    number = operation_number(path)
    return "test" if number in TEST else "validation" if number in VALIDATION else "train"


def _tables_in(data: Path) -> list[Path]:
    for folder in (data, data / "tool_annotations", data / "cholec80" / "tool_annotations"):
        files = (path for part in (".", *SPLITS) for path in (folder / part).glob("*"))
        if tables := sorted(path for path in files if _TABLE.fullmatch(path.name)):
            return tables
    return []


def has_tool_tables(data: Path) -> bool:
    return bool(_TABLE.fullmatch(data.name) or _tables_in(data))


def tool_tables(data: Path, split: str) -> list[Path]:
    """A split's `*-tool.txt` files, from a Cholec80 folder, the data folder or their own folder."""
    if data.is_file():
        return [data]
    if not (tables := _tables_in(data)):
        raise InputError(f"{data} holds no tool tables, such as video01-tool.txt")
    if not (chosen := [path for path in tables if split in ("all", split_of(path))]):
        raise InputError(
            f"{data} holds no {split} operations: none in a folder '{split}', "
            "and none with one of Cholec80's numbers for it"
        )
    return chosen


def baseline_tables(data: Path, scored: list[Path]) -> list[Path]:
    """Those that a baseline may learn from."""
    return [path for path in _tables_in(data) if path not in scored and split_of(path) != "test"]


def operation_name(table: Path) -> str:
    return re.sub("-tool$", "", table.stem, flags=re.IGNORECASE)


def video_of(table: Path) -> Path:
    """The video of the same name: beside the table, or in `videos` as Cholec80 ships."""
    name = operation_name(table)
    folders = [table.parent, table.parent.parent / "videos"]
    for path in (path for folder in folders for path in sorted(folder.glob("*"))):
        if path.stem == name and path.suffix.lower() in _VIDEO_SUFFIXES:
            return path
    raise InputError(f"{table} has no video such as {name}.mp4 beside it, or in {folders[1]}")


def phase_table(table: Path, folder: Path) -> Path:
    return folder / f"{operation_name(table)}-phase{table.suffix}"


def find_phase_table(table: Path) -> Path | None:
    """Beside the tool table, or in `phase_annotations` as Cholec80 ships."""
    folders = [table.parent, table.absolute().parent.parent / "phase_annotations"]
    paths = [phase_table(table, folder) for folder in folders]
    return next((path for path in paths if path.is_file()), None)
