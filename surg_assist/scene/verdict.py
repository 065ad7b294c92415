"""A steady verdict on a stream, from a look at one picture now and then."""

from collections.abc import Callable

import cv2
import numpy as np

from surg_assist.common import Floats, Image
from surg_assist.frames.frame import Frame
from surg_assist.scene.classifier import Look
from surg_assist.scene.content import Box, content_box

LOOK_EVERY_NS = 900_000_000
"""Just under a second, so that a caller who comes once a second gets a look each time."""
_SAMPLES = (64, 36)
_THUMBNAIL = (32, 18)
_CUT_CORRELATION = 0.6
_CUT_LEVELS = 25
_MARGIN = 1.0
"""How far past zero the score must go to overturn the verdict while the scene is the same."""
_LONGEST_MEMORY = 3.0
"""The most that earlier looks count for, so that one sure look can always overturn them."""


def _thumbnail(image: Image, box: Box) -> Floats:
    samples = cv2.resize(box.of(image), _SAMPLES)
    return cv2.resize(samples, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)


def _differ(before: Floats, after: Floats) -> bool:
    """Whether two thumbnails differ in colour, or in their pattern of light and dark."""
    if np.abs(after - before).mean() > _CUT_LEVELS:
        return True
    earlier = cv2.cvtColor(before, cv2.COLOR_BGR2GRAY)
    later = cv2.cvtColor(after, cv2.COLOR_BGR2GRAY)
    return bool(cv2.matchTemplate(earlier, later, cv2.TM_CCOEFF_NORMED)[0, 0] < _CUT_CORRELATION)


class Verdict:
    """Whether a stream shows surgery.

    It looks at the first frame, at the first after a cut, and otherwise once a second of stream
    time. After a cut that look decides alone. Between cuts it is averaged with the earlier ones.
    """

    def __init__(self, classify: Callable[[Image], Look]) -> None:
        self._classify = classify
        self._size: tuple[int, int] | None = None
        self._box = Box(0, 0, 0, 0)
        self._previous: Floats = np.zeros(0, np.float32)
        self._looked_at = self._previous
        self._looked_ns = 0
        self._score = 0.0
        self.cause = ""
        """What the picture looks like instead of surgery; empty while it is surgery."""

    def interrupt(self) -> None:
        """Make the next frame count as a cut, as after frames that were not shown here."""
        self._size = None

    def update(self, frame: Frame) -> Look | None:
        """Take in a frame. Returns the look at it, if one was due."""
        if frame.size != self._size:
            return self._look(frame, is_cut=True)
        thumbnail = _thumbnail(frame.image, self._box)
        if _differ(self._previous, thumbnail):
            return self._look(frame, is_cut=True)
        if frame.stamp_ns - self._looked_ns >= LOOK_EVERY_NS or _differ(self._looked_at, thumbnail):
            return self._look(frame, is_cut=False)
        self._previous = thumbnail
        return None

    def _look(self, frame: Frame, is_cut: bool) -> Look:
        self._size = frame.size
        self._box = content_box(frame.image)
        self._previous = self._looked_at = _thumbnail(frame.image, self._box)
        self._looked_ns = frame.stamp_ns
        look = self._classify(frame.image)
        self._weigh(look, is_cut)
        return look

    def _weigh(self, look: Look, is_cut: bool) -> None:
        if is_cut:
            self._score = look.surgical
            self.cause = look.cause if self._score < 0 else ""
            return
        memory = float(np.clip(self._score, -_LONGEST_MEMORY, _LONGEST_MEMORY))
        self._score = (memory + look.surgical) / 2
        if self._score > _MARGIN:
            self.cause = ""
        elif self._score < -_MARGIN:
            self.cause = self.cause or look.cause
