"""Both perception nodes and, given `input`, a player."""

from pathlib import Path
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, TimerAction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# An argument that is left empty leaves its parameter to params_file, or to the node's default.
ARGUMENTS = {
    "image_topic": "The camera's image topic; image by default",
    "camera_info_topic": "Its calibration; camera_info beside the image topic by default",
    "compressed": "true reads <image_topic>/compressed",
    "input": "A video, a bag, a folder of images, or simulator, to play on the image topic",
    "device": "auto, cpu or cuda",
    "horizon": "Seconds at which anticipated times are capped; 180 by default",
    "tip_model": "A tip bundle to use in place of the shipped one",
    "anticipation_model": "Likewise, an anticipation bundle",
    "recogniser_model": "Likewise, a recogniser bundle",
    "fusion": "auto, img, of, p-fus, l-fus, u-fus or m-fus",
    "operation_id": "Names the operation",
    "state_file": "Where the anticipation node keeps its history, to resume after a crash",
    "params_file": "A parameter file; see config/params.yaml",
    "namespace": "For the nodes and their topics",
    "use_sim_time": "true follows /clock",
}
TOPICS = ["image", "camera_info"]
TYPED = {"compressed", "horizon", "use_sim_time"}
PARAMETERS = {
    "tip_node": ["device", "tip_model", "fusion"],
    "anticipation_node": [
        "device",
        "anticipation_model",
        "recogniser_model",
        "horizon",
        "operation_id",
        "state_file",
    ],
    "player_node": ["input"],
}
REFUSED = 2
RESPAWN_DELAY = 1.0


def supervised(**description: Any) -> Node:
    """Launch's own `respawn` would also restart a node that refused, or that ended cleanly."""

    def on_exit(event: Any, context: LaunchContext) -> list[Any]:
        if event.returncode == REFUSED:  # Only an exception makes launch exit with an error.
            raise RuntimeError(f"{event.process_name} stopped for the reason given above")
        if (
            not event.returncode
            or context.is_shutdown
            or description["executable"] == "player_node"
        ):
            return []
        again = TimerAction(period=RESPAWN_DELAY, actions=[supervised(**description)])
        return [LogInfo(msg=f"starting {description['executable']} again"), again]

    return Node(package="surg_assist", output="screen", on_exit=on_exit, **description)


def nodes(context: LaunchContext) -> list[Node]:
    given = {name: text for name in ARGUMENTS if (text := context.launch_configurations[name])}
    files = [Path(given["params_file"]).expanduser()] if "params_file" in given else []
    if files and not files[0].is_file():
        raise RuntimeError(f"params_file {files[0]}: no such file")
    values = {
        name: yaml.safe_load(text) if name in TYPED else ParameterValue(text, value_type=str)
        for name, text in given.items()
    }
    return [
        supervised(
            executable=executable,
            namespace=given.get("namespace"),
            parameters=[
                *([{"wait_for_subscribers": 2}] if executable == "player_node" else []),
                *files,
                {n: values[n] for n in [*names, "compressed", "use_sim_time"] if n in values},
            ],
            remappings=[
                (name, given[f"{name}_topic"]) for name in TOPICS if f"{name}_topic" in given
            ],
        )
        for executable, names in PARAMETERS.items()
        if executable != "player_node" or "input" in given
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
