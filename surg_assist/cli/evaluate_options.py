"""The options and the output that the commands of `surg-assist evaluate` share."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from surg_assist.cli import options
from surg_assist.errors import InputError
from surg_assist.evaluation.report.sections import Section, print_sections

Videos = Annotated[
    list[int] | None, Option(help="A video of boxes.csv; may be repeated. By default 67 and 73.")
]
Split = Annotated[
    Literal["test", "validation", "train", "all"], Option(help="Which of a folder's operations.")
]
Out = Annotated[Path | None, Option(help="A folder for report.html and scores.json.")]
Results = Annotated[Path | None, Option(help="A bag of recorded results, to score as they are.")]


class Output:
    """Prints a report, and writes it to a folder if one is given."""

    def __init__(self, as_json: bool, folder: Path | None, force: bool) -> None:
        """Made before the scoring starts, so that a refusal comes at once."""
        self._as_json = as_json
        self._files = [folder / "scores.json", folder / "report.html"] if folder else []
        options.refuse_overwrite(self._files, force)

    def show(self, title: str, data: Path, report: dict[str, Any], *sections: Section) -> None:
        keys = ("model", "input", "fusion", "threshold", "horizon", "operations", "seconds")
        facts = {key: report[key] for key in keys if report.get(key) is not None}
        text = json.dumps(report, indent=2)
        if self._as_json:
            print(text)
        else:
            print_sections("; ".join(f"{key}: {value}" for key, value in facts.items()), sections)
        if self._files:
            from surg_assist.evaluation.report.page import write_page  # Slow to import.

            write_page(self._files[1], title, {"data": data, **facts}, sections)
            self._files[0].write_text(text + "\n", encoding="utf-8")


def refuse_both(first: str, **others: object) -> None:
    if given := [name for name, value in others.items() if value]:
        raise InputError(f"{first} can't be combined with --{given[0].replace('_', '-')}")
