"""A calibrated camera, which turns pixels into rays."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from surg_assist.common import Floats

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int]
    matrix: Floats
    distortion: Floats
    fisheye: bool

    def ray(self, x: float, y: float) -> tuple[float, float, float]:
        """The unit vector, in the optical frame, that a pixel of the unrectified image sees."""
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        plane = undistort(
            np.array([[[x, y]]], float), self.matrix, self.distortion, criteria=_CRITERIA
        )
        right, down = plane.ravel().tolist()
        length = float(np.linalg.norm([right, down, 1]))
        return right / length, down / length, 1 / length


def camera_of(info: Any) -> Camera | None:
    """From a `sensor_msgs/CameraInfo`; None if it is uncalibrated or its lens model is unknown."""
    k, d = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)  # ROS 1's are capitals.
    matrix, distortion = np.array(k, float).reshape(3, 3), np.array(d, float)
    fisheye = info.distortion_model == "equidistant"
    if not distortion.any():
        distortion = np.zeros(4)
    elif len(distortion) not in _COEFFICIENTS.get(info.distortion_model, ()):
        return None
    if not np.isfinite([*matrix.ravel(), *distortion]).all() or min(matrix.diagonal()) <= 0:
        return None
    return Camera((info.width, info.height), matrix, distortion, fisheye)
