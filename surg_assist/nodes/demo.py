"""`make demo`: start both nodes and a player, show the results, and end.

It starts the executables itself, since the ROS wheels have no launch.
"""

import math
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import rclpy
import typer
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rich.live import Live

from surg_assist.cli.app import new_app, run_app
from surg_assist.errors import InputError
from surg_assist.frames.sources import open_source
from surg_assist.nodes.executables import start_node
from surg_assist.nodes.live_view import LiveView
from surg_assist.signals import StopRequest

_SIMULATED_SECONDS = 20.0
app = new_app()


def _watch(source: str, duration: float, view: LiveView) -> None:
    stop, executor = StopRequest(), SingleThreadedExecutor()
    executor.add_node(view)
    with ExitStack() as stack:
        nodes = [start_node(stack, "tip_node"), start_node(stack, "anticipation_node")]
        live, player = stack.enter_context(Live(auto_refresh=False)), None
        while not stop.is_set and not (player and player.poll() == 0):
            executor.spin_once(timeout_sec=0.1)
            if any(process.poll() for process in nodes) and not stop.is_set:
                raise typer.Exit(2)  # The node has said why.
            if player is None and view.tips and view.anticipation:
                player = start_node(stack, "player_node", input=source, wait_for_subscribers=2)
                nodes.append(player)
            if view.tip_times and view.tip_times[-1] - view.tip_times[0] >= duration:
                return
            if player:
                view.show(live)


@app.command()
def demo(
    source: Annotated[Path | None, typer.Option("--input")] = None,
    duration: Annotated[float | None, typer.Option(min=1)] = None,
) -> None:
    if source is None:
        print("No INPUT given, so this plays the simulator: its scene is not real surgery.")
    else:
        open_source(source := source.expanduser().absolute())
        print(f"Playing {source.name}.")
    sys.stdout.flush()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    view = LiveView()
    try:
        seconds = duration or (math.inf if source else _SIMULATED_SECONDS)
        _watch(str(source or "simulator"), seconds, view)
    finally:
        view.destroy_node()
        rclpy.try_shutdown()
    if not view.tip_times:
        raise InputError("the nodes gave no result")
    print(view.summary())


if __name__ == "__main__":
    run_app(app)
