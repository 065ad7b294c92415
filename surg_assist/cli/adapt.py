"""`surg-assist adapt`: teach the general tip model a new scene."""

import importlib.util
import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import Progress, TaskID
from typer import Argument, Option

from surg_assist.cli import options
from surg_assist.cli.fetch import fetch_if_missing
from surg_assist.errors import InputError
from surg_assist.runtime.bundle import MANIFEST, Bundle
from surg_assist.settings import TipSettings


def _print_json(stage: str, done: int, total: int) -> None:
    print(json.dumps({"stage": stage, "done": done, "total": total}), flush=True)


@contextmanager
def _progress(as_json: bool) -> Iterator[Callable[[str, int, int], None]]:
    if as_json:
        yield _print_json
        return
    with Progress(console=Console(stderr=True)) as bars:
        tasks: dict[str, TaskID] = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done)

        yield show


def _starting_bundle(name: str) -> Bundle:
    from surg_assist.tips.selection import needs_trunk, select

    settings = TipSettings(tip_model=name)
    if not needs_trunk(settings):
        raise InputError(
            f"{name} is a compact bundle, and adapt needs general or one adapted from it; "
            "the own_tips recipe fine-tunes a compact one"
        )
    fetch_if_missing(settings)
    return select(settings).bundle


def _check_out(out: Path, force: bool) -> None:
    if out.is_file():
        raise InputError(f"--out {out} is a file, and a bundle is a folder")
    options.refuse_overwrite([out / MANIFEST], force)


def adapt(
    labels: Annotated[
        Path, Argument(help="A folder from surg-assist label, a tips.csv, or COCO keypoints.")
    ],
    out: Annotated[Path, Option(help="The bundle to write.")],
    tip_model: Annotated[str, Option(help="The bundle to start from.")] = "general",
    force: options.Force = False,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each step.")] = False,
) -> None:
    """Adapt the general tip model to a few labelled frames, in about a minute."""
    if not importlib.util.find_spec("torch"):
        raise InputError("adapting needs PyTorch: run make setup, or pip install torch")
    from surg_assist.adaptation.samples import read_frames

    _check_out(out, force)
    frames = read_frames(labels)
    bundle = _starting_bundle(tip_model)
    if out.resolve() == bundle.path.resolve():
        raise InputError(f"--out {out} is the bundle that is adapted; choose another folder")
    from surg_assist.adaptation.adapt import adapt as adapt_bundle

    with _progress(as_json) as progress:
        outcome = adapt_bundle(bundle, frames, out, progress)
    path = shlex.quote(str(out.resolve()))
    commands = [
        f"surg-assist view VIDEO --tip-model {path}",
        f"surg-assist run VIDEO --out out --tip-model {path}",
        f"ros2 launch surg_assist assist.launch.py image_topic:=TOPIC tip_model:={path}",
    ]
    if as_json:
        print(json.dumps({"bundle": str(out.resolve()), **vars(outcome), "commands": commands}))
        return
    print(
        f"F1 on {outcome.held_out_frames} held-out frames: {outcome.f1_before:.2f} before, "
        f"{outcome.f1_after:.2f} after. The threshold is {outcome.threshold:g}."
    )
    if outcome.f1_after < outcome.f1_before:
        print("It did worse on them: check the labels, or label more frames.")
    print(f"Wrote {out}. To serve it:", *commands, sep="\n    ")
