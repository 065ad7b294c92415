"""Frames from image files."""

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow

from surg_assist.common import Image
from surg_assist.errors import InputError, blame
from surg_assist.frames.frame import NANOSECONDS, Frame, check_size

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
_FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP"]


def decode_compressed(data: bytes) -> Image:
    """Decode an image file's bytes. The size in its header is checked before any pixel."""
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Pillow.DecompressionBombWarning),
            Pillow.open(io.BytesIO(data), formats=_FORMATS) as header,
        ):
            check_size(*header.size)
    except Pillow.DecompressionBombError:
        raise InputError("the image is too large: 8K at most") from None
    except OSError:
        raise InputError("not a JPEG, PNG, BMP, TIFF or WebP image") from None
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise InputError("the image is damaged or cut short")
    return image


def read_image(path: Path) -> Image:
    with blame(f"can't read image {path}", InputError):
        return decode_compressed(path.read_bytes())


def natural_order(path: Path) -> list[str]:
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]


class StillsSource:
    """One image, or a folder's images with `2.png` before `10.png`."""

    def __init__(self, path: Path, fps: float) -> None:
        with blame(f"can't read {path}"):
            visible = path.glob("[!.]*") if path.is_dir() else [path]
            images = [file for file in visible if file.suffix.lower() in SUFFIXES]
        if not images:
            raise InputError(f"{path} holds no images ({', '.join(sorted(SUFFIXES))})")
        self._paths = sorted(images, key=natural_order)
        self._fps = fps
        self.length: int | None = len(images)

    def __iter__(self) -> Iterator[Frame]:
        for index, path in enumerate(self._paths):
            yield Frame(read_image(path), round(index / self._fps * NANOSECONDS), index)
