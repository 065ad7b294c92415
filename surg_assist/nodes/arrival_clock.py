"""When a message really arrived, which may be long before its callback runs."""

import time
from collections.abc import Mapping
from typing import Any

from surg_assist.frames.frame import NANOSECONDS

_BACKLOG = 0.3
"""Seconds after a stall in which the transport hands over what it had kept."""
_RESENDING = 5.0
"""Seconds after a stall in which a reliable publisher may still send old messages again."""


class ArrivalClock:
    """Dates messages by the steady clock.

    DDS stamps a message as it arrives. But Humble doesn't pass that stamp on, and in a process
    that was stopped DDS was stopped too. So this also notices stalls, as gaps between its `tick`s.
    """

    def __init__(self, stall: float) -> None:
        """A gap of more than `stall` seconds is a stall."""
        self._stall = stall
        self._ticked_at: float | None = None
        self._stall_began = -float("inf")
        self._stall_ended = -float("inf")
        self._transit_ns: int | None = None
        """From sending to arrival, the difference between the two machines' clocks included."""

    def tick(self) -> float:
        """Note that the process is running. Returns the time."""
        now = time.monotonic()
        if self._ticked_at is not None and now - self._ticked_at > self._stall:
            self._stall_began = self._ticked_at
            self._stall_ended = now
        self._ticked_at = now
        return now

    def stalled_since(self, moment: float) -> bool:
        self.tick()
        return self._stall_ended > moment

    def arrival(self, info: Mapping[str, Any]) -> float:
        """The arrival of the message just taken. `info` is rclpy's, and empty on Humble."""
        now = self.tick()
        since_stall = now - self._stall_ended
        sent_ns = info.get("source_timestamp")
        received_ns = info.get("received_timestamp")
        if sent_ns and received_ns:
            if since_stall > _RESENDING:
                self._transit_ns = received_ns - sent_ns
            elif self._transit_ns is not None:
                return now - _seconds_since(min(received_ns, sent_ns + self._transit_ns))
        if since_stall < _BACKLOG:
            return self._stall_began
        return now - _seconds_since(received_ns) if received_ns else now


def _seconds_since(system_ns: int) -> float:
    return max(time.time_ns() - system_ns, 0) / NANOSECONDS
