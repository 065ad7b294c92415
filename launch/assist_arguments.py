"""What the launch file's arguments come to for each node. This needs no ROS."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml

TIPS = ("tip_node",)
ANTICIPATION = ("anticipation_node",)
PLAYER = ("player_node",)
VIEW = ("view_node",)
PERCEPTION = TIPS + ANTICIPATION
EVERY_NODE = PERCEPTION + PLAYER + VIEW
TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
LONGEST_TIMEOUT = 60.0
FASTEST_FOLLOWED = 50
"""Rows a second. A table that is played faster may have to queue."""
Given = dict[str, Any]


class Argument(NamedTuple):
    """One that is left empty leaves its parameter to params_file, or to the node's default."""

    description: str
    nodes: tuple[str, ...] = ()
    """Those that get it as the parameter of the same name."""
    is_text: bool = True
    """Whether it stays as it was typed. Otherwise it is read as a number or a boolean."""
    remaps: str = ""


def value(description: str, nodes: tuple[str, ...] = ()) -> Argument:
    return Argument(description, nodes, is_text=False)


ARGUMENTS = {
    "image_topic": Argument("The camera's image topic; image by default", remaps="image"),
    "camera_info_topic": Argument(
        "Its calibration; camera_info beside the image topic by default", remaps="camera_info"
    ),
    "right_image_topic": Argument("The right eye's; implies depth:=stereo", remaps="right/image"),
    "right_camera_info_topic": Argument(
        "Its calibration; camera_info beside that by default", remaps="right/camera_info"
    ),
    "tool_presence_topic": Argument(
        "The tools in use, for presence_source:=topic; tool_presence by default",
        remaps="tool_presence",
    ),
    "compressed": value("true reads <image_topic>/compressed", EVERY_NODE),
    "input": Argument(
        "A video, a bag, a folder of images, a camera, a tool table or simulator, to play", PLAYER
    ),
    "right_input": Argument("The right eye's video, images or camera, to play", PLAYER),
    "right_topic": Argument("The right eye's image topic in the bag that is played", PLAYER),
    "camera_info": Argument("A ROS calibration file for the input", PLAYER),
    "right_camera_info": Argument("The same, for its right eye", PLAYER),
    "camera_format": Argument("The format of a video device, such as MJPG", PLAYER),
    "camera_size": Argument("Its size, such as 1920x1080", PLAYER),
    "camera_fps": value("Its rate", PLAYER),
    "rate": value("Plays the input this many times faster", PLAYER),
    "presence_source": Argument(
        "image (default) recognises the tools in use; topic is told them", ANTICIPATION
    ),
    "device": Argument("auto, cpu or cuda", PERCEPTION),
    "horizon": value("Seconds at which anticipated times are capped; 180 by default", ANTICIPATION),
    "trigger_threshold_scale": value(
        "Multiplies the triggers' thresholds: higher gives fewer", ANTICIPATION
    ),
    "start_unknown": value("true if the operation may have begun already", ANTICIPATION),
    "tip_model": Argument("A tip bundle's folder or name, in place of the default", TIPS),
    "anticipation_model": Argument("Likewise, an anticipation bundle", ANTICIPATION),
    "recogniser_model": Argument("Likewise, a bundle that recognises tools", ANTICIPATION),
    "view_check_model": Argument("Likewise, a bundle that holds a view check", PERCEPTION),
    "fusion": Argument("auto, img, of, p-fus, l-fus, u-fus or m-fus", TIPS),
    "depth": Argument("Where 3D positions come from: none, stereo or shaft", TIPS),
    "shaft_diameter": value("The tools' shafts, in metres; implies depth:=shaft", TIPS),
    "target": Argument("What an arm should follow: centre, left, right, a tool, or id:N", TIPS),
    "ignore": Argument("A JSON file of regions in which no tip is reported", TIPS),
    "view_check": value("false accepts pictures that don't look like surgery", PERCEPTION),
    "stereo": Argument("none, side-by-side, top-bottom or rows", PERCEPTION + VIEW),
    "eye": Argument("left or right, of a stereo picture", PERCEPTION + VIEW),
    "bit_depth": value("How many low bits of a 16-bit picture are used; 16 by default", EVERY_NODE),
    "image_geometry": Argument(
        "raw, rectified, or auto, which goes by image_rect in the topic's name", TIPS
    ),
    "operation_id": Argument("Names the operation", ANTICIPATION),
    "state_file": Argument(
        "Where the anticipation node keeps its history, to resume after a crash", ANTICIPATION
    ),
    "view": value("true also serves the live page"),
    "view_host": Argument("The address that the live page listens on; 127.0.0.1 by default", VIEW),
    "view_port": value("Its port; 8470 by default", VIEW),
    "clean_shared_memory": value("false leaves dead processes' Fast DDS segments", EVERY_NODE),
    "params_file": Argument("A parameter file; see config/params.yaml"),
    "namespace": Argument("For the nodes and their topics"),
    "use_sim_time": value("true follows /clock", EVERY_NODE),
}


def typed(name: str, text: str) -> Any:
    """What can't be a number or a boolean stays text, for the node to refuse by name."""
    if ARGUMENTS[name].is_text:
        return text
    try:
        read = yaml.safe_load(text)
    except yaml.YAMLError:
        return text
    return read if isinstance(read, bool | int | float) else text


def plays_table(given: Given) -> bool:
    name = given.get("input", "")
    return "://" not in name and Path(name).suffix.lower() in TABLE_SUFFIXES


def arguments_given(texts: dict[str, str]) -> Given:
    """Those that are not empty, with what they imply. A mistake is a `RuntimeError`."""
    given = {name: typed(name, texts[name]) for name in ARGUMENTS if texts.get(name)}
    if given.get("view", False) not in (True, False):
        raise RuntimeError(f"view must be true or false, not {given['view']}")
    if plays_table(given) and given.setdefault("presence_source", "topic") != "topic":
        raise RuntimeError("a tool table has no images, so it needs presence_source:=topic")
    if any(name.startswith("right_") for name in given):
        given.setdefault("depth", "stereo")
    if "params_file" in given:
        given["params_file"] = Path(given["params_file"]).expanduser()
        if not given["params_file"].is_file():
            raise RuntimeError(f"params_file {given['params_file']}: no such file")
    return given


def executables(given: Given) -> list[str]:
    wanted = {
        "tip_node": not plays_table(given),
        "anticipation_node": True,
        "player_node": "input" in given,
        "view_node": given.get("view", False),
    }
    return [executable for executable in EVERY_NODE if wanted[executable]]


def _timeout_for_table(rate: Any) -> Given:
    if not isinstance(rate, int | float):
        return {}
    if 0 < rate < 1:
        return {"input_timeout": min(1.5 / rate, LONGEST_TIMEOUT)}  # It has one row a second.
    return {"input_timeout": LONGEST_TIMEOUT} if rate > FASTEST_FOLLOWED else {}


def defaults(executable: str, given: Given) -> Given:
    """Values that suit the other arguments, and that any parameter file may override."""
    if executable == "player_node":
        return {"wait_for_subscribers": 1 if given.get("presence_source") == "topic" else 2}
    if executable == "anticipation_node" and plays_table(given):
        return _timeout_for_table(given.get("rate", 1))
    if executable == "tip_node" and given.get("shaft_diameter"):
        return {"depth": "shaft"}
    return {}


def ros_arguments(executable: str, given: Given) -> list[str]:
    """These come before a parent's rules. The first remapping wins, and the last parameter."""
    words = []
    for name, topic in given.items():
        if ARGUMENTS[name].remaps:
            words += ["-r", f"{ARGUMENTS[name].remaps}:={topic}"]
    for name, default in defaults(executable, given).items():
        words += ["-p", f"{name}:={default}"]
    return words


class QuotingDumper(yaml.SafeDumper):
    """Quotes all text, since rcl reads more as a number or a boolean than PyYAML expects."""


QuotingDumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
)


def overriding_parameters(executable: str, given: Given) -> str:
    """A parameter file that wins over all those before it, and keeps text such as 0089 as text."""
    values = {name: given[name] for name in given if executable in ARGUMENTS[name].nodes}
    # rcl merges sections of one name where the first stood, so this one has a name of its own.
    section = {f"/**/**/{executable}": {"ros__parameters": values}}
    return yaml.dump(section, Dumper=QuotingDumper, allow_unicode=True) if values else ""
