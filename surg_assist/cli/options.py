"""Options that commands share, and how they combine with the nodes' parameter file."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from typer import Option

from surg_assist.errors import InputError, blame
from surg_assist.settings import (
    NAMES,
    AnticipationSettings,
    PipelineSettings,
    TipSettings,
    settings_of,
)

Settings = TypeVar("Settings", bound=PipelineSettings)

Params = Annotated[
    Path | None, Option(help="The nodes' parameter file. Other options override it.")
]
Device = Annotated[str | None, Option(help="auto, cpu or cuda.")]
Fusion = Annotated[str | None, Option(help="auto, img, of, p-fus, l-fus, u-fus or m-fus.")]
Horizon = Annotated[float | None, Option(help="Seconds at which times are capped; 180 by default.")]
Model = Annotated[str | None, Option(help="A bundle to use in place of the shipped one.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Force = Annotated[bool, Option("--force", help="Overwrite earlier output.")]

_NODES = {TipSettings: "tip_node", AnticipationSettings: "anticipation_node"}
_ROS_OWN = ("use_sim_time", "qos_overrides", "start_type_description_service")


def _sections(tree: object, path: Path, name: str = "") -> list[tuple[str, dict[str, Any]]]:
    """Each `ros__parameters` in the file, with the last part of its node's name."""
    if not isinstance(tree, dict):
        raise InputError(f"{path} is not a ROS parameter file: values go under ros__parameters")
    sections = []
    for key, value in tree.items():
        if key == "ros__parameters" and name and isinstance(value, dict):
            sections.append((name.rpartition("/")[2], value))
        else:
            sections += _sections(value, path, str(key))
    return sections


def _dotted(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested parameters under the names that ROS gives them."""
    values: dict[str, Any] = {}
    for key, value in tree.items():
        name = f"{prefix}{key}"
        values |= _dotted(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return values


def _from_file(path: Path, kind: type[PipelineSettings]) -> dict[str, Any]:
    with blame(f"can't read {path}", yaml.YAMLError):
        tree = yaml.safe_load(path.read_bytes())
    values: dict[str, Any] = {}
    for node, section in _sections(tree, path):
        if node in ("**", "*", _NODES[kind]):
            values |= _dotted(section)
    for name in values:
        if name.partition(".")[0] not in NAMES and not name.startswith(_ROS_OWN):
            raise InputError(f"{path}: there is no parameter '{name}'")
    return settings_of(kind, values)


def settings_from(kind: type[Settings], params: Path | None, **options: object) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    values = _from_file(params, kind) if params else {}
    with blame("bad parameter"):
        return kind.model_validate(values | given)


def refuse_overwrite(paths: list[Path], force: bool) -> None:
    for path in paths:
        if path.exists() and not force:
            raise InputError(f"{path} exists; choose another --out, or add --force")
