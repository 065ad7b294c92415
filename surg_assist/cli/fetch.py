"""`surg-assist fetch`: the pretrained trunk that the general tip model needs."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from surg_assist.errors import InputError
from surg_assist.runtime import trunk
from surg_assist.runtime.trunk_fetch import fetch_trunk
from surg_assist.settings import TipSettings


def fetch(
    source: Annotated[
        Path | None,
        Option("--from", help=f"A folder with {trunk.WEIGHTS}, to use in place of the hub."),
    ] = None,
) -> None:
    """Get the pretrained trunk (88 MB), check it, and prepare it in your cache."""
    if source is not None or trunk.trunk_problem():
        fetch_trunk(source and source.expanduser())
    print(f"the trunk is ready in {trunk.trunk_folder()}", file=sys.stderr)


def fetch_if_missing(settings: TipSettings) -> None:
    """Fetch the trunk if the tip model of `settings` needs it. A failure is only a warning."""
    from surg_assist.tips.selection import needs_trunk

    if not needs_trunk(settings) or not trunk.trunk_problem():
        return
    print(f"fetching {trunk.NAME} (88 MB), once", file=sys.stderr)
    try:
        fetch_trunk()
    except InputError as error:
        print(f"warning: {error}", file=sys.stderr)
