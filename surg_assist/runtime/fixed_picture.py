"""The picture on which CUDA must agree with the CPU."""

import cv2
import numpy as np

from surg_assist.common import Image

_WIDTH = 640
_HEIGHT = 360
_TISSUE = (70, 75, 175)
_SHAFT = (38, 36, 40)
_STEEL = (170, 170, 175)


def fixed_picture(moved: int = 0) -> Image:
    """A grasper over tissue, `moved` pixels to the right.

    It has to excite the networks: on noise they give zeros, and so may a broken GPU.
    """
    blotches = np.random.default_rng(0).uniform(0.6, 1.25, (18, 32)).astype(np.float32)
    shading = cv2.resize(blotches, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_CUBIC)
    picture = np.clip(shading[..., None] * _TISSUE, 0, 255).astype(np.uint8)
    entry = (moved - 20, 340)
    hinge = (moved + 260, 200)
    cv2.line(picture, entry, hinge, _SHAFT, thickness=36)
    for jaw_end in ((moved + 335, 150), (moved + 342, 168)):
        cv2.line(picture, hinge, jaw_end, _STEEL, thickness=13)
    softened: Image = cv2.GaussianBlur(picture, (0, 0), 1.0)
    return softened
