"""Stand-ins for zero stamps."""

from collections.abc import Callable

from surg_assist.frames.frame import NANOSECONDS


class StampFiller:
    """The camera's clock may not be the node's, and changing between them would reset the history.
    So a stand-in follows on from the camera's last real stamp, if there has been one.
    """

    def __init__(self, now_ns: Callable[[], int]) -> None:
        self._now_ns = now_ns
        self._ahead_ns: int | None = None

    def __call__(self, stamp_ns: int, received: float) -> int:
        """`received` is in seconds of steady time."""
        steady_ns = round(received * NANOSECONDS)
        if stamp_ns:
            self._ahead_ns = stamp_ns - steady_ns
            return stamp_ns
        if self._ahead_ns is not None:
            return steady_ns + self._ahead_ns
        return self._now_ns() or steady_ns  # Simulated time is zero until /clock ticks.
