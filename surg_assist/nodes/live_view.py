"""The nodes' results, as they arrive, in a terminal."""

import math
import time
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import HistoryPolicy, QoSProfile, qos_profile_sensor_data
from rich.console import Group
from rich.live import Live
from rich.table import Table
from rich.text import Text
from sensor_msgs.msg import Image

from surg_assist import msg
from surg_assist.frames.decode import stamp_of
from surg_assist.frames.frame import NANOSECONDS
from surg_assist.nodes.message_types import type_of
from surg_assist.results import topics
from surg_assist.results.types import Assistance, Event, State

_REDRAW = 0.25
_BURST = 10_000
"""Results that may wait here, since a table can be played faster than they are shown."""
_EXPECTED = (State.OK, State.WARMING_UP)


def _rate(times: list[float]) -> float:
    return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else 0.0


def _state_of(message: Any) -> str:
    name = State(message.status.state).name
    return f"{name}, {message.status.detail}" if message.status.detail else name


class LiveView(Node):
    """Listens to the nodes for the demo, and says what it hears.

    The player waits for this node too, which subscribes to the input only once it has heard every
    perception node. Otherwise a short input could be over before DDS had connected them.
    """

    def __init__(
        self, stamps_are_now: bool = True, plays_table: bool = False, has_depth: bool = False
    ) -> None:
        """Where `stamps_are_now`, a frame's stamp is the system's time, and so tells its age."""
        super().__init__("live_view")
        self.tips: Any = None
        self.anticipation: Any = None
        self.tip_times: list[float] = []
        self.anticipation_times: list[float] = []
        self.last_problem = "nothing was heard from them"
        self._stamps_are_now = stamps_are_now
        self._workflow: Any = None
        self._ages_ms: list[float] = []
        self._first_frame_at: float | None = None
        self._shown_at = 0.0
        self._news: list[str] = []
        """Lines that `show` has yet to print."""
        self._told: set[str] = set()
        self._plays_table = plays_table
        self._input: Any = None
        self._last_row_ns = 0
        self._answered_ns = 0
        self._depths: dict[int, float] = {}
        """Metres, by id."""
        self._listen(topics.TIPS, self._on_tips, 10)
        self._listen(topics.ANTICIPATION, self._on_anticipation, _BURST)
        self._listen(topics.WORKFLOW, self._on_workflow, 1)
        self._listen(topics.TRIGGERS, self._on_trigger, _BURST)
        if has_depth:
            self._listen(topics.TIPS_3D, self._on_tips_3d, 1)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def _listen(self, topic: topics.Topic, callback: Any, depth: int) -> None:
        self.create_subscription(type_of(topic), topic.name, callback, depth)

    def _latest(self) -> list[Any]:
        """Each perception node's last message, or None."""
        return [self.anticipation] if self._plays_table else [self.anticipation, self.tips]

    def _let_the_player_start(self) -> None:
        if self._input is not None or any(message is None for message in self._latest()):
            return
        if self._plays_table:
            every_row = QoSProfile(history=HistoryPolicy.KEEP_ALL)
            self._input = self.create_subscription(
                msg.ToolPresence, "tool_presence", self._on_row, every_row
            )
        else:
            self._input = self.create_subscription(
                Image, "image", self._on_image, qos_profile_sensor_data, raw=True
            )

    def _on_row(self, row: Any) -> None:
        self._last_row_ns = stamp_of(row)

    def _on_image(self, _: bytes) -> None:
        self.destroy_subscription(self._input)

    def awaits_answers(self) -> bool:
        """Whether a node has yet to answer its first frame, or a table's last row."""
        states = [
            message.status.state if message else State.WARMING_UP for message in self._latest()
        ]
        if State.WARMING_UP in states:
            return True
        return State.OK in states and self._last_row_ns - self._answered_ns >= NANOSECONDS

    @property
    def seconds_shown(self) -> float:
        """Since the nodes first answered their input, whether with `OK` or not."""
        return 0.0 if self._first_frame_at is None else time.monotonic() - self._first_frame_at

    @property
    def last_result_at(self) -> float:
        return max(self.tip_times[-1:] + self.anticipation_times[-1:], default=-math.inf)

    def _tell_once(self, line: str) -> None:
        if line not in self._told:
            self._told.add(line)
            self._news.append(line)

    def _note(self, message: Any, times: list[float]) -> None:
        self._let_the_player_start()
        state = message.status.state
        if self._first_frame_at is None and state not in (State.WARMING_UP, State.NO_INPUT):
            self._first_frame_at = time.monotonic()
        if state == State.OK:
            times.append(time.monotonic())
        elif state not in _EXPECTED:
            self.last_problem = _state_of(message)
            self._tell_once(self.last_problem)

    def _on_tips(self, message: Any) -> None:
        self.tips = message
        self._note(message, self.tip_times)
        if message.status.state == State.OK and self._stamps_are_now:
            self._ages_ms.append((time.time_ns() - stamp_of(message)) / 1e6)

    def _on_tips_3d(self, message: Any) -> None:
        self._depths = {tip.id: tip.position.z for tip in message.tips if tip.has_position}

    def _on_anticipation(self, message: Any) -> None:
        self.anticipation = message
        self._answered_ns = stamp_of(message)
        self._note(message, self.anticipation_times)

    def _on_workflow(self, message: Any) -> None:
        self._workflow = message

    def _on_trigger(self, trigger: Any) -> None:
        self._news.append(f"{Event(trigger.event).name} {trigger.instrument}")

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for entry in array.status:
            facts = {pair.key: pair.value for pair in entry.values}
            name = entry.name.lstrip("/")
            if "model" in facts:
                self._tell_once(f"{name}: model {facts['model']} on {facts.get('device')}")
            if facts.get("warnings"):
                self._tell_once(f"{name}: warning: {facts['warnings']}")

    def _place_of(self, tip: Any) -> str:
        place = f"#{tip.id} ({tip.x:.0f}, {tip.y:.0f})"
        depth = self._depths.get(tip.id)
        return f"{place} at {1000 * depth:.0f} mm" if depth else place

    def _tip_lines(self) -> list[str]:
        """One line, or none where no tip node runs."""
        if self.tips is None:
            return []
        if self.tips.status.state != State.OK:
            return [f"tips: {_state_of(self.tips)}"]
        places = [self._place_of(tip) for tip in self.tips.tips]
        return [f"tips at {_rate(self.tip_times[-50:]):.1f} Hz: {' '.join(places) or 'none'}"]

    def _in_view(self) -> str:
        tools = zip(self.anticipation.tool_names, self.anticipation.tool_presence, strict=True)
        names = [name for name, chance in tools if chance > 0.5]
        return f"in view: {', '.join(names) or 'no known tool'}"

    def _next_lines(self) -> list[str]:
        """The phase and the next instrument, as far as they are known."""
        if self._workflow is None:
            return []
        lines = [f"phase: {self._workflow.phase}"] if self._workflow.phase else []
        for one in self.anticipation.instruments:
            if one.instrument == self._workflow.next_instrument:
                lines.append(
                    f"next: {one.instrument} in {one.time_to_use:.0f} s "
                    f"(epistemic ±{one.time_epistemic_std:.0f}, "
                    f"aleatoric ±{one.time_aleatoric_std:.0f})"
                )
        return lines

    def _line(self) -> str:
        history = f"{self.anticipation.history:3.0f} s"
        return " | ".join([history, *self._tip_lines(), self._in_view(), *self._next_lines()])

    def _panel(self) -> Group:
        array = self.anticipation
        table = Table(
            "instrument", "time to use", "epistemic", "aleatoric", "anticipating", "state"
        )
        for one in array.instruments:
            table.add_row(
                Text(one.instrument),
                f"{one.time_to_use:.0f} s",
                f"±{one.time_epistemic_std:.0f} s",
                f"±{one.time_aleatoric_std:.0f} s",
                f"{one.p_anticipating:.0%}",
                Assistance(one.assistance_state).name,
            )
        heading = (
            f"{_state_of(array)}, {array.history:.0f} s in; "
            f"times are capped at {array.horizon:.0f} s"
        )
        lines = [*self._tip_lines(), self._in_view(), *self._next_lines(), heading]
        return Group(*map(Text, lines), table)

    def show(self, live: Live) -> None:
        """Redraw a terminal four times a second. A log gets a line per anticipation step."""
        for line in self._news:
            live.console.print(Text(line), soft_wrap=True)
        self._news.clear()
        if self.anticipation is None:
            return
        if live.console.is_terminal:
            if time.monotonic() - self._shown_at > _REDRAW:
                self._shown_at = time.monotonic()
                live.update(self._panel(), refresh=True)
        elif max(self.anticipation_times[-1:], default=0) > self._shown_at:
            self._shown_at = self.anticipation_times[-1]
            print(self._line(), flush=True)

    def summary(self) -> str:
        tips = f"{len(self.tip_times)} tip messages at {_rate(self.tip_times):.1f} Hz"
        if self._ages_ms:
            median, slow = np.percentile(self._ages_ms, [50, 95])
            tips += f", {median:.0f} ms after their frames (95% within {slow:.0f} ms)"
        anticipation = (
            f"{len(self.anticipation_times)} anticipation messages "
            f"at {_rate(self.anticipation_times):.2f} Hz"
        )
        return f"{tips}; {anticipation}" if self.tips is not None else anticipation
