"""Time the pipelines, from a frame in host memory to its result."""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from surg_assist.anticipation.pipeline import AnticipationPipeline
from surg_assist.bench.plan import Plan
from surg_assist.common import Image
from surg_assist.errors import InputError
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.runtime.stopwatch import percentiles
from surg_assist.tips.pipeline import TipPipeline

_WARM_UP = 5


def _timed(
    process: Callable[[Frame], Any],
    pictures: list[Image],
    count: int,
    fps: float,
    paced: bool = False,
) -> list[float]:
    """Milliseconds for each frame. They come back to back, or if `paced` as from a camera."""
    times = []
    for index in range(_WARM_UP + count):
        frame = Frame(pictures[index % len(pictures)], round(index * NANOSECONDS / fps), index)
        started = time.perf_counter()
        result = process(frame)
        times.append(1000 * (time.perf_counter() - started))
        if not result.status.ok:  # It would have skipped the work.
            raise InputError(f"these frames can't be timed: {result.status.detail}")
        if paced:
            time.sleep(max(started + 1 / fps - time.perf_counter(), 0))
    return times[_WARM_UP:]


def _summary(milliseconds: list[float]) -> dict[str, float]:
    """The mean shows work that only some frames wait for, which the median hides."""
    return percentiles(milliseconds) | {"mean_ms": round(statistics.fmean(milliseconds), 3)}


def time_tips(
    pipeline: TipPipeline,
    pictures: list[Image],
    count: int,
    fps: float,
    prepare: Callable[[Frame], Frame] = lambda frame: frame,
) -> dict[str, Any]:
    """On a GPU, frames come at `fps`, since the flow is measured in the time between them."""
    stages = defaultdict(list)

    def process(frame: Frame) -> Any:
        result = pipeline.process(prepare(frame))
        for stage, milliseconds in pipeline.stopwatch.laps.items():
            stages[stage].append(milliseconds)
        return result

    whole = _summary(_timed(process, pictures, count, fps, paced=pipeline.device == "cuda"))
    return whole | {"stages": {name: _summary(ms[_WARM_UP:]) for name, ms in stages.items()}}


def time_anticipation(plan: Plan, pictures: list[Image]) -> dict[str, Any]:
    """Each frame starts a new second, so each is a whole step."""
    pipeline = AnticipationPipeline(plan.anticipation_settings)
    times = _timed(pipeline.process, pictures, count=math.ceil(plan.frames / 3), fps=1)
    return {"model": pipeline.model, **_summary(times)}
