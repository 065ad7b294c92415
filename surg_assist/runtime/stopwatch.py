"""How long each stage of the last frame took."""

import time
from collections.abc import Sequence

import numpy as np


class Stopwatch:
    """Adds the time since the last lap to the stage that is named."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self.laps: dict[str, float] = {}
        """Milliseconds, by stage."""
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.laps[stage] = self.laps.get(stage, 0.0) + 1000 * (now - self._last)
        self._last = now


def percentiles(milliseconds: Sequence[float]) -> dict[str, float]:
    return {f"p{p}_ms": round(float(np.percentile(milliseconds, p)), 3) for p in (50, 95, 99)}
