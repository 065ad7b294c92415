"""Score tips on stills whose labels are boxes."""

from typing import Any

import numpy as np
from tqdm import tqdm

from surg_assist.common import Floats, Image
from surg_assist.evaluation.labels import BoxedImage
from surg_assist.evaluation.patches import tissue_patches
from surg_assist.evaluation.statistics import mean
from surg_assist.evaluation.tips.scores import BoxTally, positions
from surg_assist.frames.frame import Frame
from surg_assist.frames.stills import read_image
from surg_assist.frames.tables import name_key
from surg_assist.tips.pipeline import TipPipeline

_TIPLESS = "specimenbag"


def evaluate_tips_in_boxes(images: list[BoxedImage], pipeline: TipPipeline) -> dict[str, Any]:
    """Each frame stands alone, so there is no flow and no tracking. A bag has no tip."""

    def tips_in(picture: Image) -> Floats:
        pipeline.reset()
        result = pipeline.process(Frame(picture, 0))
        return positions(result.tips if result else [])

    tally = BoxTally()
    for image in tqdm(images, unit="frame"):
        tipped = [name_key(tool) != _TIPLESS for tool in image.tools]
        tally.add(tips_in(read_image(image.path)), image.boxes[tipped])
    bare = tissue_patches(np.random.default_rng(0), images)
    overall = {
        "frames": len(images),
        "boxes": tally.boxes,
        "published": tally.tips,
        "boxes_with_tip": tally.boxes_with_tip / max(tally.boxes, 1),
        "tips_in_box": tally.tips_in_box / max(tally.tips, 1),
        "tool_free_crops": len(bare),
        "crops_with_tip": mean([len(tips_in(patch)) > 0 for patch in bare]),
    }
    return {"model": pipeline.model, "fusion": pipeline.fusion, "overall": overall}
