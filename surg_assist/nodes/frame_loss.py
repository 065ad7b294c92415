"""How many of the camera's frames never reach the pipeline, and why."""

import time
from collections import deque

_WINDOW = 4.0
_HEAVY = 0.5
_FEWEST = 12
_BUSY = 0.7
"""A node that works for more of its time than this is itself the cause."""
TRANSPORT_REMEDY = "give the camera and this node config/fastdds_video.xml, or publish reliably"


class FrameLoss:
    def __init__(self) -> None:
        self._arrivals: deque[tuple[float, int, float]] = deque()

    def note(self, number: int | None, started: float) -> None:
        """Work on the publisher's message `number` has just ended. Not every DDS numbers them."""
        now, arrivals = time.monotonic(), self._arrivals
        if number is None or (arrivals and number <= arrivals[-1][1]):
            arrivals.clear()
        if number is not None:
            arrivals.append((now, number, now - started))
        while len(arrivals) > 2 and arrivals[0][0] < now - _WINDOW:
            arrivals.popleft()

    @property
    def share(self) -> float:
        sent = self._arrivals[-1][1] - self._arrivals[0][1] if self._arrivals else 0
        return 1 - (len(self._arrivals) - 1) / sent if sent >= _FEWEST else 0.0

    def warning(self, topic: str) -> str:
        if self.share < _HEAVY or self._arrivals[-1][0] < time.monotonic() - _WINDOW:
            return ""
        span = self._arrivals[-1][0] - self._arrivals[0][0]
        if sum(work for _, _, work in self._arrivals) > _BUSY * span:
            return (
                f"most frames on {topic} are skipped, as they come faster than they are processed; "
                "lower the camera's rate, raise threads, or use a GPU"
            )
        return f"most frames on {topic} are lost on the way; {TRANSPORT_REMEDY}"
