"""`surg-assist evaluate`: scores against labels."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from surg_assist.anticipation.recogniser import Recogniser
from surg_assist.cli import options
from surg_assist.cli.app import new_app
from surg_assist.errors import InputError
from surg_assist.evaluation.anticipation import inputs
from surg_assist.evaluation.anticipation import summary as anticipation_summary
from surg_assist.evaluation.labels import boxes_of_videos
from surg_assist.evaluation.report.anticipation import anticipation_sections
from surg_assist.evaluation.report.sections import Section, print_sections
from surg_assist.evaluation.report.tips import tip_sections
from surg_assist.evaluation.splits import BOX_TEST, baseline_tables, has_tool_tables, tool_tables
from surg_assist.evaluation.tip_labels import read_tips
from surg_assist.evaluation.tips import summary as tip_summary
from surg_assist.evaluation.tips.boxes import evaluate_tips_in_boxes
from surg_assist.evaluation.tips.observations import observe, observe_recorded, open_methods
from surg_assist.evaluation.tools import evaluate_tools, evaluate_tools_in_videos
from surg_assist.frames.tool_table import read_tool_table
from surg_assist.runtime.backends import resolve_device
from surg_assist.settings import AnticipationSettings, TipSettings
from surg_assist.tips.pipeline import TipPipeline

app = new_app("Score the models against labels.")

Videos = Annotated[
    list[int] | None, Option(help="A video of boxes.csv; may be repeated. By default 67 and 73.")
]
Split = Annotated[
    Literal["test", "validation", "train", "all"], Option(help="Which of a folder's operations.")
]
Out = Annotated[Path | None, Option(help="A folder for report.html and scores.json.")]
Results = Annotated[Path | None, Option(help="A bag of recorded results, to score as they are.")]


class _Output:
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


def _refuse_both(first: str, **others: object) -> None:
    if given := [name for name, value in others.items() if value]:
        raise InputError(f"{first} can't be combined with --{given[0].replace('_', '-')}")


@app.command()
def tips(
    data: Annotated[Path, Argument(help="A tips.csv or its folder, or COCO keypoints.")],
    fusion: Annotated[str | None, Option(help="Score this method alone.")] = None,
    media: Annotated[Path | None, Option(help="The sources' folder, if not the labels'.")] = None,
    hold: Annotated[float, Option(min=0, max=4, help="Show each frame for these seconds.")] = 0.0,
    every: Annotated[int, Option(min=1, help="Keep one frame in this many.")] = 1,
    results: Results = None,
    tip_model: options.Model = None,
    device: options.Device = None,
    params: options.Params = None,
    as_json: options.Json = False,
    out: Out = None,
    force: options.Force = False,
) -> None:
    """SIM, F1 and error of each method's tips, matched within 5% of the image's diagonal."""
    output, table = _Output(as_json, out, force), data / "tips.csv" if data.is_dir() else data
    settings = options.settings_from(
        TipSettings, params, device=device, fusion=fusion, tip_model=tip_model
    )
    if not hold >= 0:
        raise InputError("--hold must be a number")
    labels = read_tips(table, media)
    if results:
        _refuse_both("--results", fusion=fusion, hold=hold, every=every > 1, tip_model=tip_model)
        model, recorded = observe_recorded(labels, results)
        facts: dict[str, Any] = {"model": model, "fusion": "recorded", "threshold": None}
        seen = {"recorded": recorded}
    else:
        first, *_ = methods = open_methods(settings, every_method=fusion is None)
        facts = {"model": first.model, "fusion": first.fusion, "threshold": first.threshold}
        seen = observe(labels, methods, hold, every)
    report = facts | tip_summary.summarise(seen, media or table.parent)
    output.show("Tips against labels", data, report, *tip_sections(report))


@app.command()
def boxes(
    data: Annotated[Path, Argument(help="A boxes.csv, or its folder.")],
    video: Videos = None,
    fusion: options.Fusion = None,
    tip_model: options.Model = None,
    device: options.Device = None,
    as_json: options.Json = False,
    out: Out = None,
    force: options.Force = False,
) -> None:
    """How well the tips in still frames agree with boxes around the tools' working ends."""
    output = _Output(as_json, out, force)
    settings = options.settings_from(
        TipSettings, None, device=device, fusion=fusion, tip_model=tip_model
    )
    report = evaluate_tips_in_boxes(boxes_of_videos(data, video or BOX_TEST), TipPipeline(settings))
    section = Section("Tips and boxes", rows=[("overall", report["overall"])])
    output.show("Tips against boxes", data, report, section)


@app.command()
def tools(
    data: Annotated[Path, Argument(help="A boxes.csv or its folder, or tool tables with videos.")],
    video: Videos = None,
    split: Split = "test",
    recogniser_model: options.Model = None,
    device: options.Device = None,
    as_json: options.Json = False,
    out: Out = None,
    force: options.Force = False,
) -> None:
    """The recogniser's average precision, misses and false alarms for each tool."""
    output = _Output(as_json, out, force)
    settings = options.settings_from(
        AnticipationSettings, None, device=device, recogniser_model=recogniser_model
    )
    recogniser = Recogniser(settings.recogniser_model, None, resolve_device(settings.device), 1)
    if has_tool_tables(data):
        report = evaluate_tools_in_videos(tool_tables(data, split), recogniser)
    else:
        report = evaluate_tools(boxes_of_videos(data, video or BOX_TEST), recogniser)
    scores = Section("Tools", rows=[*report["tools"].items(), ("mean", report["mean"])])
    bare = Section("Views with no tool", rows=[("", report["tool_free"])])
    output.show("Tool recognition", data, report, scores, bare)


@app.command()
def anticipation(
    data: Annotated[Path, Argument(help="A tool table, or a folder of them.")],
    split: Split = "test",
    videos: Annotated[bool, Option("--videos", help="Forecast from each table's video.")] = False,
    errors: Annotated[
        str | None,
        Option(help="Inject a recogniser's errors: shipped, a bundle, or evaluate tools' JSON."),
    ] = None,
    start: Annotated[float, Option(min=0, help="The second at which the node starts.")] = 0.0,
    results: Results = None,
    cue: Annotated[tuple[str, str], Option(help="An instrument, and one that announces it.")] = (
        "scissors",
        "clipper",
    ),
    horizon: options.Horizon = None,
    anticipation_model: options.Model = None,
    recogniser_model: options.Model = None,
    device: options.Device = None,
    params: options.Params = None,
    as_json: options.Json = False,
    out: Out = None,
    force: options.Force = False,
) -> None:
    """Errors, uncertainty, calibration and triggers. By default the input is the tool labels."""
    output, paths = _Output(as_json, out, force), tool_tables(data, split)
    models = {"anticipation_model": anticipation_model, "recogniser_model": recogniser_model}
    settings = options.settings_from(
        AnticipationSettings, params, device=device, horizon=horizon, **models
    )
    if not start >= 0:
        raise InputError("--start must be a number")
    if results:
        _refuse_both("--results", videos=videos, errors=errors, horizon=horizon, **models)
        if len(paths) > 1:
            raise InputError("a bag of results answers one operation: name its tool table")
        forecasts = inputs.from_bag(paths[0], results, start)
    elif videos:
        _refuse_both("--videos", errors=errors)
        forecasts = inputs.from_videos(paths, settings, start)
    else:
        forecasts = inputs.from_labels(paths, settings, errors, start)
    instruments = forecasts.timelines[0].truth.tools
    others = [read_tool_table(path, instruments) for path in baseline_tables(data, paths)]
    report = anticipation_summary.summarise(forecasts, others, cue)
    output.show("Anticipation against labels", data, report, *anticipation_sections(report))
