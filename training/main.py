"""The `surg-assist-train` command."""

import importlib.util
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from surg_assist.cli.app import new_app, run_app
from surg_assist.errors import InputError
from surg_assist.runtime.backends import resolve_device
from surg_assist.settings import Device

app = new_app()


@app.command()
def train(
    recipe: Annotated[
        Path, Argument(help="A recipe file, or a shipped one: tips, recogniser or anticipation.")
    ],
    data: Annotated[Path, Option(help="The folder that the recipe's paths start from.")],
    out: Annotated[Path, Option(help="The bundle to write. Checkpoints and logs go in OUT.work.")],
    init: Annotated[Path | None, Option(help="A bundle to fine-tune.")] = None,
    device: Annotated[Device, Option(help="auto is cuda where there is a GPU.")] = "auto",
    jobs: Annotated[int, Option(min=1, help="Ensemble members to train at once.")] = 1,
    force: Annotated[bool, Option("--force", help="Overwrite an earlier bundle.")] = False,
) -> None:
    """Train a bundle. If it is stopped, the same command carries on from the last checkpoint."""
    if not importlib.util.find_spec("torch"):
        raise InputError("training needs PyTorch: run make setup, or pip install '.[train]'")
    from surg_assist_training.cookbook import cook
    from surg_assist_training.loop import Run

    work = Path(f"{out.resolve()}.work")
    cook(recipe, Run(data, work, resolve_device(device), jobs, init), out, force)
    print(f"wrote {out}")


def main() -> None:
    run_app(app)
