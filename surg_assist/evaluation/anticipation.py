"""Score the anticipation that the pipeline publishes, given tool labels as its input."""

from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from surg_assist.anticipation.pipeline import PresencePipeline
from surg_assist.evaluation.anticipation_scores import errors_per_instrument, time_to_use
from surg_assist.frames.tool_table import read_tool_table
from surg_assist.settings import AnticipationSettings

ESTIMATES = ("time_balanced", "time_to_use")


def evaluate_anticipation(paths: list[Path], settings: AnticipationSettings) -> dict[str, Any]:
    """The seconds of all operations are pooled per instrument; then instruments are averaged."""
    pipeline = PresencePipeline(settings)
    columns = [pipeline.tools.index(name) for name in pipeline.instruments]
    tables = [read_tool_table(path, pipeline.tools) for path in paths]
    predicted = []
    for table in tqdm(tables, unit="operation"):
        pipeline.reset()
        for stamp_ns, presence in zip(table.stamps_ns, table.presence, strict=True):
            forecasts = pipeline.observe(presence, stamp_ns).instruments
            predicted.append([[getattr(one, name) for one in forecasts] for name in ESTIMATES])
    remaining = np.vstack([time_to_use(t.seconds, t.presence[:, columns]) for t in tables])
    return {
        "model": pipeline.model,
        "input": "tool labels",
        "horizon": settings.horizon,
        "operations": len(tables),
        "seconds": len(remaining),
        **{
            name: errors_per_instrument(pipeline.instruments, times, remaining, settings.horizon)
            for name, times in zip(ESTIMATES, np.swapaxes(predicted, 0, 1), strict=True)
        },
    }
