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

from surg_assist.anticipation.recogniser import Recogniser
from surg_assist.cli import options
from surg_assist.cli.app import new_app
from surg_assist.evaluation.anticipation import ESTIMATES, evaluate_anticipation
from surg_assist.evaluation.labels import boxes_of_videos
from surg_assist.evaluation.splits import BOX_TEST, tool_tables
from surg_assist.evaluation.tips import evaluate_tips, evaluate_tips_in_boxes
from surg_assist.evaluation.tools import evaluate_tools
from surg_assist.runtime.backends import resolve_device
from surg_assist.settings import AnticipationSettings, TipSettings
from surg_assist.tips.pipeline import TipPipeline

app = new_app("Score the models against labels.")

Boxes = Annotated[Path, Argument(help="A boxes.csv, or its folder.")]
Videos = Annotated[
    list[int] | None, Option(help="A video to score; may be repeated. By default 67 and 73.")
]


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
def boxes(
    data: Boxes,
    video: Videos = None,
    fusion: options.Fusion = None,
    tip_model: options.Model = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """How well the tips in still frames agree with boxes around the tools' working ends."""
    settings = options.settings_from(
        TipSettings, None, device=device, fusion=fusion, tip_model=tip_model
    )
    report = evaluate_tips_in_boxes(boxes_of_videos(data, video or BOX_TEST), TipPipeline(settings))
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        _print_table(report["model"], [("overall", report["overall"])])


@app.command()
def tools(
    data: Boxes,
    video: Videos = None,
    recogniser_model: options.Model = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """The recogniser's average precision for each tool."""
    settings = options.settings_from(
        AnticipationSettings, None, device=device, recogniser_model=recogniser_model
    )
    recogniser = Recogniser(settings.recogniser_model, None, resolve_device(settings.device), 1)
    report = evaluate_tools(boxes_of_videos(data, video or BOX_TEST), recogniser)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        _print_table(report["model"], [*report["tools"].items(), ("mean", report["mean"])])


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
