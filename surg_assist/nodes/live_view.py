"""The nodes' results, as they arrive, in a terminal."""

import time
from typing import Any

import numpy as np
from rclpy.node import Node
from rich.console import Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from surg_assist.frames.decode import stamp_of
from surg_assist.msg import InstrumentAnticipationArray, InstrumentTipArray
from surg_assist.results.types import Assistance, State


def _rate(times: list[float]) -> float:
    return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else 0.0


class LiveView(Node):
    def __init__(self) -> None:
        super().__init__("live_view")
        self.tips: Any = None
        self.anticipation: Any = None
        self.tip_times: list[float] = []
        self.anticipation_times: list[float] = []
        self._ages: list[float] = []
        self._shown = 0.0
        self.create_subscription(InstrumentTipArray, "instrument_tips", self._on_tips, 10)
        self.create_subscription(
            InstrumentAnticipationArray, "instrument_anticipation", self._on_anticipation, 10
        )

    def _on_tips(self, message: InstrumentTipArray) -> None:
        self.tips = message
        if message.status.state == State.OK:
            self.tip_times.append(time.monotonic())
            self._ages.append((time.time_ns() - stamp_of(message)) / 1e6)

    def _on_anticipation(self, message: InstrumentAnticipationArray) -> None:
        self.anticipation = message
        if message.status.state == State.OK:
            self.anticipation_times.append(time.monotonic())

    def _tip_line(self) -> str:
        if self.tips.status.state != State.OK:
            return f"tips: {State(self.tips.status.state).name}, {self.tips.status.detail}"
        places = [f"#{tip.id} ({tip.x:.0f}, {tip.y:.0f})" for tip in self.tips.tips]
        return f"tips at {_rate(self.tip_times[-50:]):.1f} Hz: {' '.join(places) or 'none'}"

    def _in_view(self) -> str:
        tools = zip(self.anticipation.tool_names, self.anticipation.tool_presence, strict=True)
        return "in view: " + (
            ", ".join(name for name, chance in tools if chance > 0.5) or "no tool"
        )

    def _line(self) -> str:
        soonest = min(self.anticipation.instruments, key=lambda one: one.time_to_use, default=None)
        if soonest is None:
            return f"{self._tip_line()} | {State(self.anticipation.status.state).name}"
        return (
            f"{self.anticipation.history:3.0f} s | {self._tip_line()} | {self._in_view()} | "
            f"next: {soonest.instrument} in {soonest.time_to_use:.0f} s "
            f"(epistemic ±{soonest.time_epistemic_std:.0f}, "
            f"aleatoric ±{soonest.time_aleatoric_std:.0f})"
        )

    def _panel(self) -> Group:
        array = self.anticipation
        table = Table(
            "instrument", "time to use", "epistemic", "aleatoric", "anticipating", "state"
        )
        for one in array.instruments:
            table.add_row(
                one.instrument,
                f"{one.time_to_use:.0f} s",
                f"±{one.time_epistemic_std:.0f} s",
                f"±{one.time_aleatoric_std:.0f} s",
                f"{one.p_anticipating:.0%}",
                Assistance(one.assistance_state).name,
            )
        state = State(array.status.state).name
        heading = f"{state}, {array.history:.0f} s in; times are capped at {array.horizon:.0f} s"
        return Group(Text(self._tip_line()), Text(self._in_view()), Text(heading), table)

    def show(self, live: Live) -> None:
        """Redraw a terminal four times a second. A log gets a line per anticipation step."""
        if live.console.is_terminal:
            if time.monotonic() - self._shown > 0.25:
                self._shown = time.monotonic()
                live.update(self._panel(), refresh=True)
        elif self.tip_times and max(self.anticipation_times[-1:], default=0) > self._shown:
            self._shown = self.anticipation_times[-1]
            print(self._line(), flush=True)

    def summary(self) -> str:
        median, slow = np.percentile(self._ages, [50, 95])
        return (
            f"{len(self.tip_times)} tip messages at {_rate(self.tip_times):.1f} Hz, "
            f"{median:.0f} ms after their frames (95% within {slow:.0f} ms); "
            f"{len(self.anticipation_times)} anticipation messages "
            f"at {_rate(self.anticipation_times):.2f} Hz"
        )
