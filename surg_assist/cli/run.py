"""`surg-assist run`: both pipelines over a file or a camera, with no ROS."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from surg_assist.cli import options
from surg_assist.cli.fetch import fetch_if_missing
from surg_assist.errors import InputError
from surg_assist.frames.sources import (
    DEFAULT_FPS,
    display_name,
    is_live,
    is_tool_table,
    open_source,
    path_of,
)
from surg_assist.settings import AnticipationSettings, TipSettings
from surg_assist.signals import StopRequest

_INPUT_HELP = "A video, a folder of images, a bag, a tool table, /dev/video0 or a camera's URL."


def _check_outputs(source: Path | str, outputs: list[Path], force: bool) -> None:
    options.refuse_overwrite(outputs, force)
    if is_live(source):
        return
    if any(path_of(source).resolve().is_relative_to(path.resolve()) for path in outputs):
        raise InputError(f"{source} would be overwritten by the output; choose another --out")


def run(
    source: Annotated[str, Argument(metavar="INPUT", help=_INPUT_HELP)],
    out: Annotated[Path, Option(help="The folder for the CSV files, the bag and the report.")],
    overlay: Annotated[bool, Option("--overlay", help="Also write overlay.mp4.")] = False,
    fps: options.Fps = DEFAULT_FPS,
    topic: options.Topic = "",
    horizon: options.Horizon = None,
    device: options.Device = None,
    fusion: options.Fusion = None,
    tip_model: options.Model = None,
    anticipation_model: options.Model = None,
    recogniser_model: options.Model = None,
    params: options.Params = None,
    force: options.Force = False,
    duration: options.Duration = None,
    stereo: options.Stereo = None,
    eye: options.Eye = None,
    bit_depth: options.BitDepth = None,
    image_geometry: options.ImageGeometry = None,
    view_check: options.ViewCheck = None,
    trigger_threshold_scale: options.TriggerThresholdScale = None,
) -> None:
    """Find the tips in every frame, and anticipate instruments every second."""
    for_both = {
        "device": device,
        "stereo": stereo,
        "eye": eye,
        "bit_depth": bit_depth,
        "view_check": view_check,
    }
    tip_settings = options.settings_from(
        TipSettings,
        params,
        fusion=fusion,
        tip_model=tip_model,
        image_geometry=image_geometry,
        **for_both,
    )
    settings = options.settings_from(
        AnticipationSettings,
        params,
        horizon=horizon,
        anticipation_model=anticipation_model,
        recogniser_model=recogniser_model,
        trigger_threshold_scale=trigger_threshold_scale,
        **for_both,
    )
    if eye is not None and tip_settings.stereo == "none":
        raise InputError("--eye needs --stereo: side-by-side, top-bottom or rows")
    from surg_assist.offline.outputs import paths_in  # These are slow to import.
    from surg_assist.offline.run import run_frames, run_table, say

    _check_outputs(source, paths_in(out, overlay=True), force)
    if is_tool_table(source):
        if overlay or duration is not None:
            option = "--overlay" if overlay else "--duration"
            raise InputError(f"{option} needs pictures, and a tool table has none")
        with StopRequest() as stop:
            outcome = run_table(path_of(source), out, settings, stop)
    else:
        frames = open_source(
            source,
            fps,
            topic,
            bit_depth=tip_settings.bit_depth,
            image_geometry=tip_settings.image_geometry,
            duration=duration,
        )
        fetch_if_missing(tip_settings)
        name = display_name(source) if is_live(source) else path_of(source).resolve().name
        with StopRequest() as stop:
            outcome = run_frames(frames, name, out, tip_settings, settings, overlay, stop)
    if not outcome.summary:
        say("interrupted before the first result; nothing was written")
    elif outcome.signal:
        say(f"interrupted after {outcome.summary}; results are in {out}")
    else:
        say(f"{outcome.summary}; results are in {out}")
    if outcome.signal:
        raise Exit(128 + outcome.signal)
