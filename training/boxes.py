"""Real frames with boxes around the tools' working ends, split by operation."""

from pathlib import Path

from surg_assist.common import Validated
from surg_assist.errors import InputError
from surg_assist.evaluation.labels import BoxedImage, read_boxes


class BoxData(Validated):
    """A table of boxes, and which of its operations validate and test."""

    table: str
    validation_videos: list[int]
    test_videos: list[int]
    """Never loaded."""

    def split(self, data: Path) -> tuple[list[BoxedImage], list[BoxedImage]]:
        """The training frames and the validation frames."""
        path = data / self.table
        images = [image for image in read_boxes(path) if image.video not in self.test_videos]
        train = [image for image in images if image.video not in self.validation_videos]
        validation = [image for image in images if image.video in self.validation_videos]
        if not train or not validation:
            raise InputError(f"{path} needs frames both in and outside validation_videos")
        return train, validation
