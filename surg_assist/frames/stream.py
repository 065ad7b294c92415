"""Whether a frame continues its stream, and whether it shows anything."""

from collections.abc import Callable

import cv2
import numpy as np

from surg_assist.common import Array, Image
from surg_assist.frames.frame import NANOSECONDS, Frame, resize
from surg_assist.results.types import State, Status

_DARK = 16
_FLAT = 3
_CAPTION_SHARE = 0.03
"""A recorder's caption on a black picture is no view."""


class StreamClock:
    def __init__(self, max_pause: float) -> None:
        self._max_pause_ns = max_pause * NANOSECONDS
        self.reset()

    def reset(self, last_ns: int | None = None) -> None:
        self._last_ns = last_ns

    def admit(self, stamp_ns: int, new_epoch: Callable[[], object]) -> bool:
        """False for a repeated or slightly early stamp, whose frame is dropped.

        One that is over a second back, or past the longest pause, first calls `new_epoch`.
        """
        gap = 1 if self._last_ns is None else stamp_ns - self._last_ns
        if -NANOSECONDS <= gap <= 0:
            return False
        if not 0 < gap <= self._max_pause_ns:
            new_epoch()
        self._last_ns = stamp_ns
        return True


class StampFiller:
    """Stand-ins for zero stamps.

    The camera's clock may not be the receiver's, and changing between them would reset the history.
    So a stand-in follows on from the camera's last real stamp, if there has been one.
    """

    def __init__(self, now_ns: Callable[[], int] = int) -> None:
        """Before any real stamp, a stand-in is `now_ns()` or, if that is 0, the receipt."""
        self._now_ns = now_ns
        self._ahead_ns: int | None = None

    def __call__(self, stamp_ns: int, received_ns: int) -> int:
        if stamp_ns:
            self._ahead_ns = stamp_ns - received_ns
            return stamp_ns
        if self._ahead_ns is not None:
            return received_ns + self._ahead_ns
        return self._now_ns() or received_ns


def _is_flat(grey: Array) -> bool:
    levels = np.sort(grey, axis=None)
    outliers = len(levels) // 200
    return int(levels[-1 - outliers]) - int(levels[outliers]) < _FLAT


def _missing_view(thumbnail: Image) -> str:
    grey = cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY)
    if np.count_nonzero(grey >= _DARK) < _CAPTION_SHARE * grey.size:
        return "the picture is dark"
    bordered = grey[::35, ::63].max() < _DARK  # Then only what the scope shows counts.
    return "the picture is blank" if _is_flat(grey[7:-7, 20:-20] if bordered else grey) else ""


class ViewMonitor:
    def __init__(self, frozen_after: float) -> None:
        self._frozen_after_ns = frozen_after * NANOSECONDS
        self._last: list[Image] = []
        self._changed_ns = 0

    def check(self, frame: Frame) -> Status:
        # The thumbnails nearly always differ, which spares comparing every pixel.
        pictures = [resize(frame.image, 64, 36), frame.image]
        if not self._last or not all(map(np.array_equal, pictures, self._last)):
            self._changed_ns = frame.stamp_ns
        self._last = pictures
        if detail := _missing_view(pictures[0]):
            return Status(State.NO_VIEW, detail)
        if frame.stamp_ns - self._changed_ns > self._frozen_after_ns:
            return Status(State.FROZEN, "the picture has stopped changing")
        return Status()
