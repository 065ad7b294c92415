"""Score the tips that the pipeline publishes against labels."""

from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from surg_assist.evaluation.labelled_frames import labelled_frames
from surg_assist.evaluation.labels import read_tips
from surg_assist.evaluation.tip_scores import TipTally
from surg_assist.frames.stills import SUFFIXES
from surg_assist.tips.pipeline import TipPipeline


def _scores(tally: TipTally) -> dict[str, float | None]:
    return {
        "frames": tally.frames,
        "labelled": tally.labelled,
        "published": tally.found,
        "matched": len(tally.errors),
        "precision": tally.precision,
        "recall": tally.recall,
        "f1": tally.f1,
        "median_error_percent": 100 * float(np.median(tally.errors)) if tally.errors else None,
    }


def evaluate_tips(data: Path, pipeline: TipPipeline) -> dict[str, Any]:
    """Play each source from its start, as a node would see it. Stills are scored together."""
    table = data / "tips.csv" if data.is_dir() else data
    sources = read_tips(table)
    overall, tallies = TipTally(), dict[str, TipTally]()
    with tqdm(total=sum(max(labels) + 1 for labels in sources.values()), unit="frame") as progress:
        for source, labels in sources.items():
            still = source.suffix.lower() in SUFFIXES
            name = "stills" if still else str(source).removeprefix(f"{table.parent}/")
            pipeline.reset()
            for frame, tips in labelled_frames(source, labels):
                result = pipeline.process(frame)
                progress.update()
                if tips is not None:
                    found = np.array([(tip.x, tip.y) for tip in result.tips] if result else [])
                    for tally in (overall, tallies.setdefault(name, TipTally())):
                        tally.add(found, tips, frame.size)
    return {
        "model": pipeline.model,
        "fusion": pipeline.fusion,
        "threshold": pipeline.threshold,
        "sources": {name: _scores(tally) for name, tally in tallies.items()},
        "overall": _scores(overall),
    }
