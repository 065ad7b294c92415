"""A long operation, time-compressed, through both pipelines and into a run's files."""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from surg_assist.anticipation.pipeline import AnticipationPipeline
from surg_assist.bench.memory import megabytes
from surg_assist.bench.plan import Plan
from surg_assist.common import Image
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.offline.outputs import Outputs
from surg_assist.offline.replay import FrameReplay
from surg_assist.tips.pipeline import TipPipeline

_PERIOD = 4
_BURST = (0.0, 0.12, 0.24)
"""Every `_PERIOD` seconds come these frames. The first after a pause is dropped for its stamp, and
the other two are enough for flow, tracking and an anticipation step.
"""
_ANSWERED = len(_BURST) - 1
_PARTS = 8
MEMORY_SLACK_MB = 20.0
TIME_SLACK = 1.25


def verdict(parts: list[dict[str, float]]) -> dict[str, Any]:
    """Whether memory and time per frame stayed flat.

    The first part is left out, since buffers fill during it. Times are the better of two parts',
    so that a moment's load from another program doesn't count.
    """
    growth = parts[-1]["memory_mb"] - parts[1]["memory_mb"]
    early = min(part["ms_per_frame"] for part in parts[1:3])
    late = min(part["ms_per_frame"] for part in parts[-2:])
    return {
        "memory_growth_mb": round(growth, 1),
        "time_ratio": late / early,
        "flat": growth <= MEMORY_SLACK_MB and late / early <= TIME_SLACK,
    }


def _time_burst(replay: FrameReplay, pictures: list[Image], burst: int) -> float:
    """Milliseconds for each frame that is answered."""
    started = time.perf_counter()
    for offset in _BURST:
        stamp_ns = round((burst * _PERIOD + offset) * NANOSECONDS)
        picture = pictures[replay.count % len(pictures)]
        replay.feed(Frame(picture, stamp_ns, replay.count))
    return 1000 * (time.perf_counter() - started) / _ANSWERED


def soak(plan: Plan, hours: float) -> dict[str, Any]:
    """Memory and time per frame in each eighth of an operation, and the `verdict` on them."""
    settings = plan.anticipation_settings
    pictures = plan.pictures()
    tips = TipPipeline(plan.tip_settings)
    anticipation = AnticipationPipeline(settings)
    bursts = max(round(hours * 3600 / _PERIOD), _PARTS)
    parts = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Outputs(Path(folder), anticipation, settings, 0) as outputs,
        closing(FrameReplay(tips, anticipation, outputs)) as replay,
        tqdm(total=bursts * len(_BURST), unit="frame", mininterval=1) as progress,
    ):
        for part in np.array_split(np.arange(bursts), _PARTS):
            times = []
            for burst in part.tolist():
                times.append(_time_burst(replay, pictures, burst))
                progress.update(len(_BURST))
            parts.append(
                {
                    "hour": (int(part[-1]) + 1) * _PERIOD / 3600,
                    "memory_mb": megabytes("VmRSS"),
                    "ms_per_frame": float(np.median(times)),
                }
            )
    return {
        "tip_model": tips.model,
        "frames": dict(outputs.log.outcomes),
        "history_s": anticipation.snapshot().history,
        "parts": parts,
        **verdict(parts),
    }
