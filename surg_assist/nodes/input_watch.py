"""Whether a node's input is arriving, and its stamps advancing."""

from surg_assist.frames.stream import StreamClock

_DISCOVERY = 3.5
"""Seconds that DDS may need to find a publisher."""
_FIRST_MESSAGE = 15.0
"""Seconds that a publisher may need to begin: the player waits for every node to load."""


class InputWatch:
    """Watches one activation's messages. Times are seconds by the steady clock."""

    def __init__(self, timeout: float, max_pause: float, now: float) -> None:
        self._timeout = timeout
        self._clock = StreamClock(max_pause)
        self._started_at = now
        self._heard_at: float | None = None
        self._stuck_since: float | None = None
        self._last_stamp_ns: int | None = None
        self._repeating = False

    def forget_stamps(self) -> None:
        self._clock.reset()
        self._stuck_since = None

    def hear(self, stamp_ns: int, now: float) -> None:
        self._heard_at = now
        self._repeating = stamp_ns == self._last_stamp_ns
        self._last_stamp_ns = stamp_ns
        if self._clock.judge(stamp_ns).admitted:
            self._stuck_since = None
        elif self._stuck_since is None:
            self._stuck_since = now

    def is_silent(self, now: float, has_publisher: bool) -> bool:
        if self._heard_at is not None:
            return now - self._heard_at > self._timeout
        allowance = _FIRST_MESSAGE if has_publisher else _DISCOVERY
        return now - self._started_at > self._timeout + allowance

    def stamp_problem(self) -> str:
        """Why every message has been dropped for longer than the timeout; empty if not."""
        if self._heard_at is None or self._stuck_since is None:
            return ""
        if self._heard_at - self._stuck_since <= self._timeout:
            return ""
        if self._repeating:
            return "every frame has the same stamp"
        return "the stamps don't advance: they keep going back, or jumping"
