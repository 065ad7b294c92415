"""`surg-assist run`: both pipelines over a file, with no ROS."""

import math
import sys
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Annotated

from tqdm import tqdm
from typer import Argument, Option

from surg_assist.anticipation.pipeline import AnticipationPipeline, PresencePipeline
from surg_assist.cli import options
from surg_assist.errors import InputError
from surg_assist.frames.sources import DEFAULT_FPS, Source, open_source
from surg_assist.frames.tool_table import read_tool_table
from surg_assist.results.csv_files import FILES, CsvFiles
from surg_assist.results.types import Reason
from surg_assist.settings import AnticipationSettings, TipSettings
from surg_assist.tips.pipeline import TipPipeline

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}


def _run_table(path: Path, out: Path, settings: AnticipationSettings) -> str:
    pipeline = PresencePipeline(settings)
    table = read_tool_table(path, pipeline.tools)
    stamps = table.stamps_ns
    with CsvFiles(out, pipeline.tools, settings.lead_times, stamps[0]) as files:
        for stamp_ns, presence in zip(tqdm(stamps, unit="s"), table.presence, strict=True):
            files.add_anticipation(stamp_ns, pipeline.observe(presence, stamp_ns))
        files.add_triggers(stamps[-1], pipeline.close_triggers(Reason.INPUT_LOST))
    return f"{len(stamps)} seconds of tool presence"


def _run_frames(
    source: Source, out: Path, tip_settings: TipSettings, settings: AnticipationSettings
) -> str:
    tips, anticipation = TipPipeline(tip_settings), AnticipationPipeline(settings)
    frames = iter(source)
    frame = next(frames, None)  # Before any output is made or replaced.
    if frame is None:
        raise InputError("the input holds no frames")
    outcomes: Counter[str] = Counter()
    with (
        CsvFiles(out, anticipation.tools, settings.lead_times, frame.stamp_ns) as files,
        tqdm(chain([frame], frames), total=source.length, unit="frame") as progress,
    ):
        try:
            for frame in progress:
                if found := tips.process(frame):
                    files.add_tips(frame.index, frame.stamp_ns, found)
                outcomes[found.status.state.name if found else "dropped for their stamps"] += 1
                if expected := anticipation.process(frame):
                    files.add_anticipation(frame.stamp_ns, expected)
        except InputError as error:
            raise InputError(f"{error}; {out} holds the first {outcomes.total()} frames") from error
        finally:
            files.add_triggers(frame.stamp_ns, anticipation.close_triggers(Reason.INPUT_LOST))
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    return f"{outcomes.total()} frames ({counts})"


def run(
    source: Annotated[
        Path, Argument(metavar="INPUT", help="A video, a folder of images, a bag or a tool table.")
    ],
    out: Annotated[Path, Option(help="The folder for the CSV files.")],
    fps: Annotated[float, Option(min=0.01, max=1000, help="Of a folder of images.")] = DEFAULT_FPS,
    topic: Annotated[str, Option(help="A bag's image topic, where it has several.")] = "",
    horizon: options.Horizon = None,
    device: options.Device = None,
    fusion: options.Fusion = None,
    tip_model: options.Model = None,
    anticipation_model: options.Model = None,
    recogniser_model: options.Model = None,
    params: options.Params = None,
    force: options.Force = False,
) -> None:
    """Find the tips in every frame, and anticipate instruments every second."""
    if math.isnan(fps):
        raise InputError("--fps must be a number")
    tip_settings = options.settings_from(
        TipSettings, params, device=device, fusion=fusion, tip_model=tip_model
    )
    settings = options.settings_from(
        AnticipationSettings,
        params,
        device=device,
        horizon=horizon,
        anticipation_model=anticipation_model,
        recogniser_model=recogniser_model,
    )
    outputs = [out / name for name in FILES]
    options.refuse_overwrite(outputs, force)
    if any(path.resolve() == source.resolve() for path in outputs):
        raise InputError(f"{source} would be overwritten by the output; choose another --out")
    if source.suffix.lower() in _TABLE_SUFFIXES:
        summary = _run_table(source, out, settings)
    else:
        summary = _run_frames(open_source(source, fps, topic), out, tip_settings, settings)
    print(f"{summary}; results are in {out}", file=sys.stderr)
