"""One picture and the time it was taken."""

from dataclasses import dataclass

import cv2

from surg_assist.common import Image
from surg_assist.errors import InputError
from surg_assist.frames.camera import Camera

NANOSECONDS = 1_000_000_000
MIN_SIDE = 64
MAX_SIDE = 8192
MAX_PIXELS = 8192 * 4320


@dataclass(frozen=True)
class Frame:
    image: Image
    stamp_ns: int
    """The source's own clock."""
    index: int = 0
    """Counts the source's frames from 0."""
    camera: Camera | None = None
    frame_id: str = ""
    substituted: bool = False
    """Whether the source's stamp was zero, and has been replaced."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]


def check_size(width: int, height: int) -> None:
    if min(width, height) < MIN_SIDE:
        raise InputError(
            f"a {width}x{height} image is too small: {MIN_SIDE} pixels a side at least"
        )
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(f"a {width}x{height} image is too large: 8K at most")


def resize(image: Image, width: int, height: int) -> Image:
    """Resize without aliasing.

    `INTER_AREA` is fast only at a whole ratio, so go to twice the size bilinearly and halve that.
    """
    if image.shape[:2] == (height, width):
        return image
    double = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA)
