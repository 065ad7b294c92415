"""Whether a frame continues its stream, and whether it shows anything."""

from enum import Enum, auto

import cv2
import numpy as np

from surg_assist.common import Image
from surg_assist.frames.frame import NANOSECONDS, Frame, resize
from surg_assist.results.types import State, Status

_DARK = 16
_FLAT = 3


class Step(Enum):
    FORWARD = auto()
    STALE = auto()
    """Repeated or slightly early: the frame is dropped."""
    JUMP = auto()
    """Over a second back, or past the longest pause: a new epoch."""


class StreamClock:
    def __init__(self, max_pause: float) -> None:
        self._max_pause_ns = max_pause * NANOSECONDS
        self._last_ns: int | None = None

    def step(self, stamp_ns: int) -> Step:
        gap = 1 if self._last_ns is None else stamp_ns - self._last_ns
        if -NANOSECONDS <= gap <= 0:
            return Step.STALE
        self._last_ns = stamp_ns
        return Step.FORWARD if 0 < gap <= self._max_pause_ns else Step.JUMP


class ViewMonitor:
    def __init__(self, frozen_after: float) -> None:
        self._frozen_after_ns = frozen_after * NANOSECONDS
        self._sample: Image | None = None
        self._changed_ns = 0

    def check(self, frame: Frame) -> Status:
        # Every fourth row is enough to tell a live sensor from a stuck one.
        sample = frame.image[::4]
        if self._sample is None or not np.array_equal(sample, self._sample):
            self._sample, self._changed_ns = sample.copy(), frame.stamp_ns
        grey = cv2.cvtColor(resize(frame.image, 64, 36), cv2.COLOR_BGR2GRAY)
        levels = np.sort(grey, axis=None)
        darkest, brightest = int(levels[len(levels) // 200]), int(levels[-len(levels) // 200])
        if brightest < _DARK:
            return Status(State.NO_VIEW, "the picture is dark")
        if brightest - darkest < _FLAT:
            return Status(State.NO_VIEW, "the picture is blank")
        if frame.stamp_ns - self._changed_ns > self._frozen_after_ns:
            return Status(State.FROZEN, "the picture has stopped changing")
        return Status()
