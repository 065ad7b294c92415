"""`surg-assist run`: both pipelines over a file, with no ROS."""

import math
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from surg_assist.cli import options
from surg_assist.errors import InputError
from surg_assist.frames.sources import DEFAULT_FPS, open_source
from surg_assist.settings import AnticipationSettings, TipSettings

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}


def run(
    source: Annotated[
        Path, Argument(metavar="INPUT", help="A video, a folder of images, a bag or a tool table.")
    ],
    out: Annotated[Path, Option(help="The folder for the CSV files, the bag and the report.")],
    overlay: Annotated[bool, Option("--overlay", help="Also write overlay.mp4.")] = False,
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
    from surg_assist.offline.outputs import paths_in  # These are slow to import.
    from surg_assist.offline.run import run_frames, run_table

    outputs = paths_in(out, overlay)
    options.refuse_overwrite(outputs, force)
    if any(source.resolve().is_relative_to(path.resolve()) for path in outputs):
        raise InputError(f"{source} would be overwritten by the output; choose another --out")
    if source.suffix.lower() not in _TABLE_SUFFIXES:
        frames = open_source(source, fps, topic)
        outcome = run_frames(frames, source.resolve().name, out, tip_settings, settings, overlay)
    elif overlay:
        raise InputError("--overlay needs pictures, and a tool table has none")
    else:
        outcome = run_table(source, out, settings)
    stopped = "interrupted after " if outcome.signal else ""
    print(f"{stopped}{outcome.summary}; results are in {out}", file=sys.stderr)
    if outcome.signal:
        raise Exit(128 + outcome.signal)
