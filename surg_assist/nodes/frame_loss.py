"""How many of the camera's frames never reach the pipeline, and why."""

import time
from collections import deque
from typing import NamedTuple

_WINDOW = 4.0
_HEAVY = 0.5
_FEWEST = 12
_BUSY = 0.7
"""A node that works for more of its time than this is itself the cause."""
TRANSPORT_REMEDY = "give the camera and this node config/fastdds_video.xml, or publish reliably"


class _Arrival(NamedTuple):
    ended: float
    number: int
    work: float


class FrameLoss:
    """Counts the gaps in the publisher's numbering, over the last few seconds."""

    def __init__(self) -> None:
        self._arrivals: deque[_Arrival] = deque()

    def note(self, number: int | None, started: float) -> None:
        """Work on the publisher's message `number` has just ended. Not every DDS numbers them."""
        now = time.monotonic()
        arrivals = self._arrivals
        if number is None or (arrivals and number <= arrivals[-1].number):
            arrivals.clear()
        if number is not None:
            arrivals.append(_Arrival(ended=now, number=number, work=now - started))
        while len(arrivals) > 2 and arrivals[0].ended < now - _WINDOW:
            arrivals.popleft()

    @property
    def share(self) -> float:
        sent = self._arrivals[-1].number - self._arrivals[0].number if self._arrivals else 0
        return 1 - (len(self._arrivals) - 1) / sent if sent >= _FEWEST else 0.0

    def warning(self, topic: str) -> str:
        if self.share < _HEAVY or self._arrivals[-1].ended < time.monotonic() - _WINDOW:
            return ""
        span = self._arrivals[-1].ended - self._arrivals[0].ended
        if sum(arrival.work for arrival in self._arrivals) > _BUSY * span:
            return (
                f"most frames on {topic} are skipped, as they come faster than they are processed; "
                "lower the camera's rate, raise threads, or use a GPU"
            )
        return f"most frames on {topic} are lost on the way; {TRANSPORT_REMEDY}"
