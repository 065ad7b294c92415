"""Both perception nodes and, when asked for, a player and the live page.

This file imports nothing from the package, since launch may run outside its virtual environment.
"""

import atexit
import signal
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    TimerAction,
)
from launch_ros.actions import Node

# An argument that is left empty leaves its parameter to params_file, or to the node's default.
ARGUMENTS = {
    "image_topic": "The camera's image topic; image by default",
    "camera_info_topic": "Its calibration; camera_info beside the image topic by default",
    "tool_presence_topic": "The tools in use, for presence_source:=topic; tool_presence by default",
    "compressed": "true reads <image_topic>/compressed",
    "input": "A video, a bag, a folder of images, a camera, a tool table or simulator, to play",
    "rate": "Plays the input this many times faster",
    "presence_source": "image (default) recognises the tools in use; topic is told them",
    "device": "auto, cpu or cuda",
    "horizon": "Seconds at which anticipated times are capped; 180 by default",
    "trigger_threshold_scale": "Multiplies the triggers' thresholds: higher gives fewer",
    "tip_model": "A tip bundle's folder or name, in place of the default",
    "anticipation_model": "Likewise, an anticipation bundle",
    "recogniser_model": "Likewise, a recogniser bundle",
    "fusion": "auto, img, of, p-fus, l-fus, u-fus or m-fus",
    "view_check": "false accepts pictures that don't look like surgery",
    "stereo": "none, side-by-side, top-bottom or rows",
    "eye": "left or right, of a stereo picture",
    "bit_depth": "How many low bits of a 16-bit picture are used; 16 by default",
    "image_geometry": "raw, rectified, or auto, which goes by image_rect in the topic's name",
    "operation_id": "Names the operation",
    "state_file": "Where the anticipation node keeps its history, to resume after a crash",
    "view": "true also serves the live page",
    "view_host": "The address that the live page listens on; 127.0.0.1 by default",
    "view_port": "Its port; 8470 by default",
    "params_file": "A parameter file; see config/params.yaml",
    "namespace": "For the nodes and their topics",
    "use_sim_time": "true follows /clock",
}
TOPICS = ["image", "camera_info", "tool_presence"]
TYPED = {
    "bit_depth",
    "compressed",
    "horizon",
    "rate",
    "trigger_threshold_scale",
    "use_sim_time",
    "view",
    "view_check",
    "view_port",
}
"""The arguments that are read as YAML. Every other stays the text that was typed."""
SHARED = ["compressed", "use_sim_time", "bit_depth"]
PARAMETERS = {
    "tip_node": ["device", "view_check", "stereo", "eye", "tip_model", "fusion", "image_geometry"],
    "anticipation_node": [
        "device",
        "view_check",
        "stereo",
        "eye",
        "anticipation_model",
        "recogniser_model",
        "presence_source",
        "horizon",
        "trigger_threshold_scale",
        "operation_id",
        "state_file",
    ],
    "player_node": ["input", "rate"],
    "view_node": ["view_host", "view_port", "stereo", "eye"],
}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
REFUSED = 2
RESPAWN_DELAY = 1.0
SHORT_LIFE = 30.0
MOST_CRASHES = 4
"""A node that crashes this often in a row, each time within SHORT_LIFE seconds, is given up."""


class Supervisor:
    """Starts a node again when it dies.

    Launch's own `respawn` would also restart a node that refused, or that ended cleanly.
    """

    def __init__(self, executable: str) -> None:
        self._executable = executable
        self._started_at = time.monotonic()
        self._crashes = 0

    def on_exit(self, event: Any, context: LaunchContext) -> list[Any]:
        if event.returncode == REFUSED:  # Only an exception makes launch exit with an error.
            raise RuntimeError(f"{event.process_name} stopped for the reason given above")
        if not event.returncode or context.is_shutdown or self._executable == "player_node":
            return []
        was_killed = event.returncode == -signal.SIGKILL
        if was_killed or time.monotonic() - self._started_at > SHORT_LIFE:
            self._crashes = 0
        self._crashes += 1
        if self._crashes >= MOST_CRASHES:
            raise RuntimeError(f"{self._executable} crashed {MOST_CRASHES} times in a row")
        delay = RESPAWN_DELAY * 2 ** (self._crashes - 1)
        self._started_at = time.monotonic() + delay
        # The same command again. A new Node would miss the namespace, remappings and parameters
        # of a parent's group, which has ended by now.
        again = ExecuteProcess(
            cmd=event.cmd,
            cwd=event.cwd,
            env=event.env,
            prefix="",
            name=self._executable,
            output="screen",
            on_exit=self.on_exit,
        )
        return [
            LogInfo(msg=f"starting {self._executable} again in {delay:g} s"),
            TimerAction(period=delay, actions=[again]),
        ]


def overriding_file(executable: str, values: dict[str, Any]) -> Path:
    """A parameter file that wins over all those before it, and keeps text such as 0089 as text."""
    # rcl merges sections of one name where the first stood, so this one has a name of its own.
    section = {f"/**/**/{executable}": {"ros__parameters": values}}
    with tempfile.NamedTemporaryFile("wb", prefix="launch_params_", delete=False) as file:
        yaml.dump(section, file, QuotingDumper, encoding="utf-8", allow_unicode=True)
    path = Path(file.name)
    atexit.register(path.unlink, missing_ok=True)
    return path


class QuotingDumper(yaml.SafeDumper):
    """Quotes all text, since rcl reads more as a number or a boolean than PyYAML expects."""


QuotingDumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
)


def typed(name: str, text: str) -> Any:
    """What can't be a number or a boolean stays text, for the node to refuse by name."""
    if name not in TYPED:
        return text
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError:
        return text
    return value if isinstance(value, bool | int | float) else text


def plays_table(given: dict[str, Any]) -> bool:
    name = given.get("input", "")
    return "://" not in name and Path(name).suffix.lower() in TABLE_SUFFIXES


def arguments_given(context: LaunchContext) -> dict[str, Any]:
    texts = {name: context.launch_configurations[name] for name in ARGUMENTS}
    given = {name: typed(name, text) for name, text in texts.items() if text}
    if given.get("view", False) not in (True, False):
        raise RuntimeError(f"view must be true or false, not {given['view']}")
    if plays_table(given) and given.setdefault("presence_source", "topic") != "topic":
        raise RuntimeError("a tool table has no images, so it needs presence_source:=topic")
    if "params_file" in given:
        given["params_file"] = Path(given["params_file"]).expanduser()
        if not given["params_file"].is_file():
            raise RuntimeError(f"params_file {given['params_file']}: no such file")
    return given


def defaults(executable: str, given: dict[str, Any]) -> dict[str, Any]:
    """Values that suit the other arguments, and that any parameter file may override."""
    if executable == "player_node":
        return {"wait_for_subscribers": 1 if given.get("presence_source") == "topic" else 2}
    rate = given.get("rate", 1)
    is_slowed = isinstance(rate, float) and 0 < rate < 1
    if executable == "anticipation_node" and plays_table(given) and is_slowed:
        return {"input_timeout": min(1.5 / rate, 60.0)}  # A table has one row a second.
    return {}


def node(executable: str, given: dict[str, Any]) -> Node:
    # These come before a parent's rules. The first remapping wins, and the last parameter.
    first = []
    for name in TOPICS:
        if f"{name}_topic" in given:
            first += ["-r", f"{name}:={given[f'{name}_topic']}"]
    for name, value in defaults(executable, given).items():
        first += ["-p", f"{name}:={value}"]
    files = [given["params_file"]] if "params_file" in given else []
    values = {name: given[name] for name in [*PARAMETERS[executable], *SHARED] if name in given}
    if values:
        files.append(overriding_file(executable, values))
    return Node(
        package="surg_assist",
        executable=executable,
        namespace=given.get("namespace"),
        ros_arguments=first,
        parameters=files,
        output="screen",
        on_exit=Supervisor(executable).on_exit,
    )


def nodes(context: LaunchContext) -> list[Node]:
    given = arguments_given(context)
    wanted = {
        "tip_node": not plays_table(given),
        "anticipation_node": True,
        "player_node": "input" in given,
        "view_node": given.get("view", False),
    }
    return [node(executable, given) for executable in PARAMETERS if wanted[executable]]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
