"""Score the tips that the pipeline publishes against labels."""

from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from surg_assist.common import Floats
from surg_assist.evaluation.labelled_frames import labelled_frames
from surg_assist.evaluation.labels import BoxedImage, read_tips
from surg_assist.evaluation.tip_scores import BoxTally, TipTally
from surg_assist.frames.frame import Frame
from surg_assist.frames.stills import SUFFIXES, read_image
from surg_assist.frames.tables import name_key
from surg_assist.results.types import TipResult
from surg_assist.tips.pipeline import TipPipeline

_TIPLESS = "specimenbag"


def _points(result: TipResult | None) -> Floats:
    return np.array([(tip.x, tip.y) for tip in result.tips] if result else [])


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
                    for tally in (overall, tallies.setdefault(name, TipTally())):
                        tally.add(_points(result), tips, frame.size)
    return {
        "model": pipeline.model,
        "fusion": pipeline.fusion,
        "threshold": pipeline.threshold,
        "sources": {name: _scores(tally) for name, tally in tallies.items()},
        "overall": _scores(overall),
    }


def evaluate_tips_in_boxes(images: list[BoxedImage], pipeline: TipPipeline) -> dict[str, Any]:
    """Each frame stands alone, so there is no flow and no tracking. A bag has no tip."""
    tally = BoxTally()
    for image in tqdm(images, unit="frame"):
        pipeline.reset()
        result = pipeline.process(Frame(read_image(image.path), 0))
        tally.add(
            _points(result), image.boxes[[name_key(tool) != _TIPLESS for tool in image.tools]]
        )
    overall = {
        "frames": len(images),
        "boxes": tally.boxes,
        "published": tally.tips,
        "boxes_with_tip": tally.boxes_with_tip / max(tally.boxes, 1),
        "tips_in_box": tally.tips_in_box / max(tally.tips, 1),
    }
    return {"model": pipeline.model, "fusion": pipeline.fusion, "overall": overall}
