"""Delimited text tables, as people and spreadsheets save them."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surg_assist.common import Floats
from surg_assist.errors import InputError, blame

MAX_BYTES = 64 * 2**20
_HEADER_SEARCH_LINES = 20


def snake_case(name: str) -> str:
    """`SpecimenBag` and `Specimen bag` both become `specimen_bag`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()


def name_key(name: str) -> str:
    """What is compared when names are matched: no letter case and no separators."""
    return snake_case(name).replace("_", "")


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    """Each row's line in the file, for messages."""

    def has(self, column: str) -> bool:
        return name_key(column) in map(name_key, self.header)

    def text(self, column: str) -> list[str]:
        keys = [name_key(name) for name in self.header]
        if name_key(column) not in keys:
            raise InputError(f"{self.path} has no column '{column}'")
        position = keys.index(name_key(column))
        return [row[position] for row in self.rows]

    def numbers(
        self, column: str, low: float = -np.inf, high: float = np.inf, whole: bool = False
    ) -> Floats:
        values = np.empty(len(self.rows))
        for row, cell in enumerate(self.text(column)):
            try:
                value = values[row] = float(cell)
            except ValueError:
                hint = " with a decimal point and no separators" if "," in cell else ""
                raise self.error(row, f"{column} must be a number{hint}, not '{cell}'") from None
            if not math.isfinite(value):
                raise self.error(row, f"{column} must be a finite number, not '{cell}'")
            if not low <= value <= high:
                bounds = f"from {low:.0f} to {high:.0f}" if high < np.inf else f"at least {low:.0f}"
                raise self.error(row, f"{column} must be {bounds}, not '{cell}'")
            if whole and not value.is_integer():
                raise self.error(row, f"{column} must be a whole number, not '{cell}'")
        return values

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")


def read_text(path: Path) -> str:
    with blame(f"can't read {path}"):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB for labels")
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_table(path: Path, *required: str) -> Table:
    """Read the table whose header is the first line that names every `required` column."""
    lines = read_text(path).split("\n")
    with blame(f"can't read {path}", csv.Error):
        start, delimiter = _find_header(path, lines, required)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        cells = [([cell.strip() for cell in row], start + reader.line_num) for row in reader]
    header, _ = cells[0]
    named = [position for position, name in enumerate(header) if name]
    if len({name_key(header[position]) for position in named}) < len(named):
        raise InputError(f"{path}, line {start + 1}: a column's name is repeated")
    table = Table(path, [header[position] for position in named], [], [])
    for row, line in cells[1:]:
        if not any(row) or row == header:
            continue
        if len(row) <= named[-1] or any(row[len(header) :]):
            raise InputError(f"{path}, line {line}: {len(row)} cells under {len(header)} columns")
        table.rows.append([row[position] for position in named])
        table.lines.append(line)
    if not table.rows:
        raise InputError(f"{path} has a header but no rows")
    return table


def _find_header(path: Path, lines: list[str], required: tuple[str, ...]) -> tuple[int, str]:
    wanted = [set(map(name_key, choices.split(" or "))) for choices in required]
    for number, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
        for delimiter in "\t,;":
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            keys = {name_key(name) for name in names}
            if sum(map(bool, names)) > 1 and all(choices & keys for choices in wanted):
                return number, delimiter
    raise InputError(
        f"{path} has no header with {', '.join(required)}, separated by tabs, commas or semicolons"
    )
