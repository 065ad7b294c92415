"""Made-up pictures are slow to make, so a stock of them is made once and kept compressed."""

from dataclasses import dataclass, replace
from typing import get_args

import cv2
import numpy as np
from tqdm import tqdm

from surg_assist.common import Array
from surg_assist_training.general.pictures import LabelledPicture
from surg_assist_training.refined.made_up import Studio
from surg_assist_training.refined.recipe import MadeKind, RefinedRecipe
from surg_assist_training.refined.workers import in_workers

_QUALITY = 95


@dataclass(frozen=True)
class PackedPicture:
    """A picture at a fifteenth of its size in memory."""

    labels: LabelledPicture
    image: Array
    mask: Array

    @classmethod
    def of(cls, picture: LabelledPicture) -> "PackedPicture":
        assert picture.mask is not None
        return cls(
            labels=replace(picture, image=np.empty(0, np.uint8), mask=None),
            image=cv2.imencode(".jpg", picture.image, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1],
            mask=cv2.imencode(".png", picture.mask)[1],
        )

    def unpacked(self) -> LabelledPicture:
        image = np.asarray(cv2.imdecode(self.image, cv2.IMREAD_COLOR))
        return replace(self.labels, image=image, mask=cv2.imdecode(self.mask, cv2.IMREAD_GRAYSCALE))


def make_up(recipe: RefinedRecipe, studio: Studio, kind: MadeKind) -> list[PackedPicture]:
    """Each picture follows from the seed and its index."""
    count = recipe.made_up[kind].pictures
    stream = get_args(MadeKind).index(kind)

    def made(index: int) -> PackedPicture:
        rng = np.random.default_rng([recipe.seed, stream, index])
        return PackedPicture.of(studio.make(rng, kind))

    return list(tqdm(in_workers(made, count), kind, count, mininterval=10))
