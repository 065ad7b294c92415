"""`surg-assist evaluate`: scores against labels."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text
from typer import Argument, Option

from surg_assist.cli import options
from surg_assist.cli.app import new_app
from surg_assist.evaluation.anticipation import ESTIMATES, evaluate_anticipation
from surg_assist.evaluation.splits import tool_tables
from surg_assist.evaluation.tips import evaluate_tips
from surg_assist.settings import AnticipationSettings, TipSettings
from surg_assist.tips.pipeline import TipPipeline

app = new_app("Score the models against labels.")


def _cell(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.3f}"


def _print_table(title: str, rows: list[tuple[str, Mapping[str, float | None]]]) -> None:
    columns = [Column(name.replace("_", "\n"), justify="right") for name in rows[0][1]]
    table = Table("", *columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for name, scores in rows:
        table.add_row(Text(name), *map(_cell, scores.values()))
    print(title)
    Console(width=200).print(table)


@app.command()
def tips(
    data: Annotated[Path, Argument(help="A tips.csv of labels, or its folder.")],
    fusion: options.Fusion = None,
    tip_model: options.Model = None,
    device: options.Device = None,
    params: options.Params = None,
    as_json: options.Json = False,
) -> None:
    """F1 of the published tips, matched one to one within 5% of the image's diagonal."""
    settings = options.settings_from(
        TipSettings, params, device=device, fusion=fusion, tip_model=tip_model
    )
    report = evaluate_tips(data, TipPipeline(settings))
    if as_json:
        print(json.dumps(report, indent=2))
        return
    title = f"{report['model']}, {report['fusion']} at threshold {report['threshold']:g}"
    _print_table(title, [*report["sources"].items(), ("overall", report["overall"])])


@app.command()
def anticipation(
    data: Annotated[Path, Argument(help="A tool table, or a folder of Cholec80's.")],
    split: Annotated[
        Literal["test", "validation", "train", "all"],
        Option(help="Which of a folder's operations."),
    ] = "test",
    horizon: options.Horizon = None,
    anticipation_model: options.Model = None,
    device: options.Device = None,
    params: options.Params = None,
    as_json: options.Json = False,
) -> None:
    """wMAE of the time to use, with the tool labels as the model's input."""
    settings = options.settings_from(
        AnticipationSettings,
        params,
        device=device,
        horizon=horizon,
        anticipation_model=anticipation_model,
    )
    report = evaluate_anticipation(tool_tables(data, split), settings)
    if as_json:
        print(json.dumps(report, indent=2))
        return
    print(
        f"{report['model']} from tool labels, horizon {settings.horizon:g} s; "
        f"operations: {report['operations']}, seconds: {report['seconds']}\n"
    )
    for name in ESTIMATES:
        _print_table(f"{name}, errors in minutes", list(report[name].items()))
