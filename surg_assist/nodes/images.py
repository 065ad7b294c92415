"""Arrays as `sensor_msgs` images."""

import array

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from surg_assist.common import Array


def _as_field(data: Array) -> "array.array[int]":
    """rclpy takes this type whole, and checks any other element by element."""
    return array.array("B", data.tobytes())


def image_message(pixels: Array, header: Header) -> Image:
    """`bgr8` from bytes, or `32FC1` from floats."""
    height, width = pixels.shape[:2]
    floats = pixels.dtype != np.uint8
    pixels = pixels.astype("<f4") if floats else pixels
    return Image(
        header=header,
        height=height,
        width=width,
        encoding="32FC1" if floats else "bgr8",
        step=pixels.nbytes // height,
        data=_as_field(pixels),
    )


def jpeg_message(pixels: Array, header: Header) -> CompressedImage:
    data = _as_field(cv2.imencode(".jpg", pixels)[1])
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=data)
