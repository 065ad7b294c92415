"""The pace of a file: pause, speed, and when each frame is due."""

import threading
import time
from typing import Any

from pydantic import Field

from surg_assist.common import Validated

_MOST_LAG = 1.0
"""Seconds that playing may fall behind, before it gives up catching up."""
_LONGEST_WAIT = 2.0
"""Seconds of stream time to which a gap in a recording is cut."""


class PlaybackChange(Validated):
    """What the page's controls send. Anything left out stays as it is."""

    paused: bool | None = None
    speed: float | None = Field(default=None, ge=0.1, le=16)
    restart: bool = False


class Playback:
    """Changed by the page's thread, and followed by the player's."""

    def __init__(self) -> None:
        self.paused = False
        self.speed = 1.0
        self.ended = False
        self.position = 0.0
        """Seconds since the file's first frame."""
        self.progress: float | None = None
        """From 0 to 1, if the file's length is known."""
        self.restart = threading.Event()
        self._played_to = 0.0
        self._ticked_at = time.monotonic()

    def change(self, change: PlaybackChange) -> None:
        if change.paused is not None:
            self.paused = change.paused
        if change.speed is not None:
            self.speed = change.speed
        if change.restart:
            self.paused = False
            self.restart.set()

    def rewind(self) -> None:
        self.restart.clear()
        self.ended = False
        self.position = 0.0
        self._played_to = 0.0
        self._ticked_at = time.monotonic()

    def seconds_until(self, position: float) -> float:
        """How long to wait for the frame at `position`. Below 0, it is late by that much."""
        now = time.monotonic()
        if not self.paused:
            self._played_to += (now - self._ticked_at) * self.speed
        self._ticked_at = now
        self._played_to = max(self._played_to, position - _LONGEST_WAIT)
        self._played_to = min(self._played_to, position + _MOST_LAG * self.speed)
        return (position - self._played_to) / self.speed

    def read(self) -> dict[str, Any]:
        names = ("paused", "speed", "ended", "position", "progress")
        return {name: getattr(self, name) for name in names}
