"""From frames and flow to the ensembles' inputs, and between their coordinates."""

import cv2
import numpy as np

from surg_assist.common import Floats, Image
from surg_assist.frames.frame import resize
from surg_assist.tips.config import IMAGE_SIZE

# A square root lifts the shadows, where instruments often are.
_BRIGHTEN = np.sqrt(np.linspace(0, 1, 256, dtype=np.float32))
_LEAST_FLOW_SCALE = 0.5


def shrink(image: Image) -> Image:
    return resize(image, *IMAGE_SIZE)


def rescale(points: Floats, source: tuple[int, int], target: tuple[int, int]) -> Floats:
    """The same points in a picture of another size. (0, 0) is the first pixel's centre."""
    moved: Floats = (points + 0.5) * np.divide(target, source) - 0.5
    return moved


def image_input(small: Image) -> Floats:
    """Channels first, with exposure and contrast taken out."""
    sample = _BRIGHTEN.take(small[::4, ::4])
    table = (_BRIGHTEN - sample.mean()) / (sample.std() + np.float32(0.05))
    return np.stack([cv2.LUT(plane, table) for plane in cv2.split(small)])


def flow_input(flow: Floats) -> Floats:
    """Channels first, with the speed taken out, unless it is so low that it is only noise."""
    sample = flow[::2, ::2]
    scale = max(float(np.percentile(np.hypot(*sample.T), 98)), _LEAST_FLOW_SCALE)
    return np.asarray(np.clip(flow / scale, -2, 2).transpose(2, 0, 1), np.float32)
