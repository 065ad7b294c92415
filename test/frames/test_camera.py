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


def unit(x, y):
    return pytest.approx(np.array([x, y, 1]) / np.linalg.norm([x, y, 1]), abs=1e-5)


def test_a_wide_lens_is_undone_to_its_corner():
    camera = camera_of(info("plumb_bob", [-0.4, 0.1, 0, 0, 0]))
    stretch = 1 - 0.4 + 0.1  # At a radius of 1.
    assert camera.ray(320 + 400 * stretch, 240 + 300 * stretch) == unit(0.8, 0.6)


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_a_rectified_image_has_p_and_no_distortion(model):
    calibration = info(model, [-0.3, 0.1, 0, 0])
    calibration.p = [400, 0, 300, -20, 0, 400, 250, 0, 0, 0, 1, 0]
    assert camera_of(calibration, rectified=True).ray(500, 150) == unit(0.5, -0.25)
    calibration.p = [0] * 12
    assert camera_of(calibration, rectified=True) is None


@given(st.integers(0, 4), st.integers(0, 4), st.integers(0, 200), st.integers(0, 100))
def test_a_binned_and_cropped_pixel_sees_what_the_sensors_does(across, down, left, top):
    calibration = info("plumb_bob", [-0.2, 0.05, 0, 0, 0])
    sensor = camera_of(calibration)
    calibration.binning_x = across
    calibration.binning_y = down
    calibration.roi = SimpleNamespace(x_offset=left, y_offset=top, width=360, height=240)
    camera = camera_of(calibration)
    across = max(across, 1)
    down = max(down, 1)
    assert camera.size == (360 // across, 240 // down)
    assert camera.ray(70, 40) == pytest.approx(sensor.ray(left + 70 * across, top + 40 * down))
