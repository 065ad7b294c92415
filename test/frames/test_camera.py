from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surg_assist.frames.camera import camera_of

K = [500, 0, 320, 0, 500, 240, 0, 0, 1]


def info(model, d, k=K):
    return SimpleNamespace(width=640, height=480, k=k, d=d, distortion_model=model)


@given(st.floats(-0.5, 0.5), st.floats(-0.4, 0.4), st.booleans())
def test_a_ray_undoes_the_distortion(x, y, fisheye):
    radius = max(np.hypot(x, y), 1e-9)
    if fisheye:
        camera = camera_of(info("equidistant", [0.1, 0, 0, 0]))
        stretch = np.arctan(radius) * (1 + 0.1 * np.arctan(radius) ** 2) / radius
    else:
        camera, stretch = camera_of(info("plumb_bob", [-0.2, 0, 0, 0, 0])), 1 - 0.2 * radius**2
    ray = camera.ray(320 + 500 * x * stretch, 240 + 500 * y * stretch)
    assert ray == pytest.approx(np.array([x, y, 1]) / np.linalg.norm([x, y, 1]), abs=1e-4)


def test_no_camera_without_a_usable_calibration():
    assert camera_of(info("plumb_bob", [], k=[0] * 9)) is None
    assert camera_of(info("omnidirectional", [0.1] * 5)) is None
    assert camera_of(info("", [])).ray(320.0, 240.0) == (0, 0, 1)
