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
from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.offline.outputs import Outputs
from surg_assist.offline.replay import FrameReplay
from surg_assist.tips.pipeline import TipPipeline

_PERIOD = 4
_BURST = (0.0, 0.12)
"""Every `_PERIOD` seconds come these frames: enough for flow, tracking and an anticipation step."""
_PARTS = 8
MEMORY_SLACK_MB, TIME_SLACK = 20.0, 1.25


def soak(plan: Plan, hours: float) -> dict[str, Any]:
    """The first part is left out of the verdict, since buffers fill during it."""
    settings, pictures = plan.anticipation_settings, plan.pictures()
    tips, anticipation = TipPipeline(plan.tip_settings), AnticipationPipeline(settings)
    bursts, parts = max(round(hours * 3600 / _PERIOD), _PARTS), []
    with (
        tempfile.TemporaryDirectory() as folder,
        Outputs(Path(folder), anticipation, settings, 0) as outputs,
        closing(FrameReplay(tips, anticipation, outputs)) as replay,
        tqdm(total=bursts * len(_BURST), unit="frame", mininterval=1) as progress,
    ):
        for part in np.array_split(np.arange(bursts), _PARTS):
            times = []
            for burst in part.tolist():
                started = time.perf_counter()
                for offset in _BURST:
                    stamp_ns = round((burst * _PERIOD + offset) * NANOSECONDS)
                    replay.feed(
                        Frame(pictures[replay.count % len(pictures)], stamp_ns, replay.count)
                    )
                times.append(1000 * (time.perf_counter() - started) / len(_BURST))
                progress.update(len(_BURST))
            hour = (int(part[-1]) + 1) * _PERIOD / 3600
            row = {"memory_mb": megabytes("VmRSS"), "ms_per_frame": float(np.median(times))}
            parts.append({"hour": hour, **row})
    growth = parts[-1]["memory_mb"] - parts[1]["memory_mb"]
    early, late = (min(part["ms_per_frame"] for part in some) for some in (parts[1:3], parts[-2:]))
    return {
        "frames": dict(outputs.log.outcomes),
        "history_s": anticipation.snapshot().history,
        "parts": parts,
        "memory_growth_mb": round(growth, 1),
        "time_ratio": late / early,
        "flat": growth <= MEMORY_SLACK_MB and late / early <= TIME_SLACK,
    }
