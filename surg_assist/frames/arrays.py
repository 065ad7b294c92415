"""A caller's array as a picture that the pipelines take."""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from surg_assist.common import Array, Image
from surg_assist.errors import InputError
from surg_assist.frames.bit_depth import BitDepth
from surg_assist.frames.frame import check_size

Channels = Literal["rgb", "bgr", "rgba", "bgra", "grey", "gray"]
_SHAPES = "height x width, or height x width x 1, 3 or 4 channels"
_OVERSHOOT = 0.01
"""How far resampling may have taken a float past 0 or 1."""


def _with_channels(image: ArrayLike) -> Array:
    """Height x width x 1 or 3. Alpha is dropped."""
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "uif" or not pixels.ndim:
        given = pixels.dtype if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"an image must be an array of numbers, not {given}")
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        channels_first = pixels.ndim == 3 and len(pixels) in (1, 3, 4)
        remedy = "; put its channels last" if channels_first else ""
        raise InputError(f"an image must be {_SHAPES}, not {pixels.shape}{remedy}")
    check_size(pixels.shape[1], pixels.shape[0])
    return pixels[..., :3]


def _as_bytes(pixels: Array, depth: BitDepth) -> Array:
    if pixels.dtype.kind == "f":
        low = float(pixels.min())
        high = float(pixels.max())
        if not -_OVERSHOOT <= low <= high <= 1 + _OVERSHOOT:
            raise InputError(
                f"a float image must run from 0 to 1, not from {low:.4g} to {high:.4g}; "
                "scale it, or give it as uint8"
            )
        return (255 * pixels.clip(0, 1).astype(np.float32)).round().astype(np.uint8)
    if pixels.dtype.kind != "u" or pixels.dtype.itemsize > 2:
        raise InputError(f"an image must be uint8, uint16 or float, not {pixels.dtype}")
    return depth.to_8_bits(pixels)


def to_bgr(image: ArrayLike, channels: Channels | None, depth: BitDepth) -> Image:
    """Always a copy: the pipelines keep the last picture, and a caller may reuse its buffer."""
    pixels = np.ascontiguousarray(_as_bytes(_with_channels(image), depth))
    order = str(channels).lower()
    if pixels.shape[2] == 1:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    if order in ("rgb", "rgba"):
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    if order in ("bgr", "bgra"):
        return pixels.copy()
    raise InputError(
        'a colour image needs the order of its channels: "rgb" (Pillow, imageio, matplotlib) '
        f'or "bgr" (OpenCV), not {channels!r}'
    )
