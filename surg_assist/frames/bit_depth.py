"""From 16 bits a channel to 8."""

import cv2
import numpy as np

from surg_assist.common import Array
from surg_assist.errors import InputError

_DARK_BITS = 12
"""A picture that uses no more than these would be called dark."""
_LEAST_CONTRAST = 64
"""Between the parts of a scene. With the light off, a sensor gives less."""


def _shows_a_scene(pixels: Array) -> bool:
    """False for a sensor's noise, and for a dark picture that was widened from 8 bits."""
    low_bytes = pixels & 0xFF
    if not low_bytes.any() or np.array_equal(low_bytes, pixels >> 8):
        return False
    parts = cv2.resize(pixels, (8, 8), interpolation=cv2.INTER_AREA).reshape(64, -1)
    return bool(np.ptp(parts, axis=0).max() >= _LEAST_CONTRAST)


class BitDepth:
    """Keeps the top 8 of the `bits` low bits that a stream uses, and notices a wrong `bits`."""

    def __init__(self, bits: int = 16) -> None:
        self._bits = bits
        self._confirmed = bits < 16

    def to_8_bits(self, pixels: Array) -> Array:
        if pixels.dtype == np.uint8:
            return pixels
        if pixels.dtype.kind != "u" or pixels.dtype.itemsize != 2:
            raise InputError(f"the image holds {pixels.dtype} values, and needs 8 or 16 bits")
        pixels = np.ascontiguousarray(pixels, np.uint16)
        peak = int(pixels.max())
        used = peak.bit_length()
        if used > self._bits:
            raise InputError(
                f"the image uses {used} bits, and bit_depth is {self._bits}; raise bit_depth"
            )
        if not self._confirmed:
            self._check_for_unused_bits(pixels, peak)
        return (pixels >> (self._bits - 8)).astype(np.uint8)

    def _check_for_unused_bits(self, pixels: Array, peak: int) -> None:
        """Once a stream has used its highest bits, a dark picture is only dark."""
        used = peak.bit_length()
        saturated = peak == 2**used - 1
        if used == 16:
            self._confirmed = True
        elif used > 8 and (used <= _DARK_BITS or saturated) and _shows_a_scene(pixels):
            sensor = used + used % 2
            raise InputError(
                f"the 16-bit image uses only its low {used} bits; set bit_depth (--bit-depth) "
                f"to the sensor's bit depth, such as {min(sensor, 15)}"
            )
