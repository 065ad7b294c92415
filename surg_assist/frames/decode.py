"""Pixels and stamps from `sensor_msgs` images, whether rclpy's or a bag's."""

from typing import Any

import cv2
import numpy as np

from surg_assist.common import Image
from surg_assist.errors import InputError
from surg_assist.frames.frame import NANOSECONDS, check_size
from surg_assist.frames.stills import decode_compressed

# The channels, and the conversion to BGR, of the encodings that come in 8 and in 16 bits.
_LAYOUTS = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    "bayer_rggb": (1, cv2.COLOR_BayerRGGB2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerBGGR2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGBRG2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGRBG2BGR),
}
# Channels, bytes a channel, and conversion.
_ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * d}": (c, d, code) for name, (c, code) in _LAYOUTS.items() for d in (1, 2)},
    **dict.fromkeys(["yuv422", "uyvy"], (2, 1, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], (2, 1, cv2.COLOR_YUV2BGR_YUY2)),
    "nv21": (1, 1, cv2.COLOR_YUV2BGR_NV21),
    "8uc3": (3, 1, None),
}


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec) * NANOSECONDS + int(message.header.stamp.nanosec)


def _decode_raw(message: Any) -> Image:
    encoding, width, height = message.encoding.lower(), message.width, message.height
    if encoding not in _ENCODINGS:
        raise InputError(f"encoding '{message.encoding}' is not a colour or grey camera image")
    check_size(width, height)
    channels, depth, conversion = _ENCODINGS[encoding]
    planar = encoding == "nv21"
    if (width % 2 and (planar or channels == 2)) or (height % 2 and planar):
        raise InputError(f"a {encoding} image can't be {width}x{height}: its pixels come in pairs")
    rows, row_bytes = height * 3 // 2 if planar else height, width * channels * depth
    if message.step < row_bytes:
        raise InputError(f"step {message.step} is less than a row's {row_bytes} bytes")
    if len(message.data) < rows * message.step:
        raise InputError(
            f"the image is cut short: {len(message.data)} of {rows * message.step} bytes"
        )
    data = np.frombuffer(message.data, np.uint8, rows * message.step).reshape(rows, message.step)
    high_byte = 0 if message.is_bigendian else depth - 1
    pixels = np.ascontiguousarray(data[:, high_byte:row_bytes:depth]).reshape(rows, width, channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode(message: Any) -> Image:
    """An `Image` or a `CompressedImage` as BGR."""
    if not hasattr(message, "format"):
        return _decode_raw(message)
    if "compresseddepth" in message.format.lower():
        raise InputError(f"format '{message.format}' is a depth image")
    return decode_compressed(bytes(message.data))
