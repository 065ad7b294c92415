"""Motion that is measured between frames, so that a GPU need not wait for it."""

from concurrent.futures import Future, ThreadPoolExecutor

from surg_assist.common import Image
from surg_assist.tips.flow import Motion, MotionEstimator, OpticalFlow

LONGEST_DELAY = 0.045
"""Seconds. Frames that are further apart, as below 23 fps, wait for their own motion."""


class LateMotion(MotionEstimator):
    """Answers each frame with the motion of the frame before, and measures its own meanwhile.

    Which motion a frame gets depends on stream time alone, so the same input gives the same tips.
    """

    def __init__(self, optical_flow: OpticalFlow | None = None) -> None:
        super().__init__(optical_flow)
        self._worker = ThreadPoolExecutor(1)
        self._last: Future[Motion] | None = None
        self._last_time = 0.0

    def reset(self) -> None:
        self._worker.submit(super().reset).result()
        self._last = None

    def update(self, small: Image, time: float) -> Motion:
        earlier = self._last
        delay = time - self._last_time
        self._last = self._worker.submit(super().update, small, time)
        self._last_time = time
        if earlier is not None and 0 < delay <= LONGEST_DELAY:
            return earlier.result()
        return self._last.result()
