import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surg_assist.errors import InputError
from surg_assist.frames.decode import ImageDecoder, decode

COLOUR = (40, 110, 200)
FLAT = np.full((64, 64, 3), COLOUR, np.uint8)


def message(pixels, encoding, padding=0, **changes):
    rows = pixels.reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    fields |= {"encoding": encoding, "is_bigendian": pixels.dtype.byteorder == ">"}
    return SimpleNamespace(**fields | {"data": rows.tobytes()} | changes)


@given(
    st.sampled_from(["bgr", "rgb", "bgra", "rgba"]),
    st.sampled_from(["u1", "<u2", ">u2"]),
    st.integers(64, 80),
    st.integers(0, 9),
)
def test_order_depth_and_padding_leave_the_picture_exact(order, dtype, width, padding):
    bgra = np.random.default_rng(width).integers(0, 256, (65, width, 4))
    pixels = bgra[..., ["bgra".index(channel) for channel in order]]
    pixels = np.ascontiguousarray(pixels if dtype == "u1" else pixels * 256 + 13, dtype)
    decoded = decode(message(pixels, f"{order}{8 * pixels.itemsize}", padding))
    np.testing.assert_array_equal(decoded, bgra[..., :3])


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer(pattern):
    cell = np.array([COLOUR["bgr".index(channel)] for channel in pattern], np.uint8).reshape(2, 2)
    np.testing.assert_array_equal(
        decode(message(np.tile(cell, (32, 32)), f"bayer_{pattern}8")), FLAT
    )


@pytest.mark.parametrize(
    ("encoding", "order"),
    [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv"), ("nv21", "")],
)
def test_yuv(encoding, order):
    value = {"y": 127, "u": 84, "v": 172}  # COLOUR in BT.601
    if order:
        pair = np.array([value[channel] for channel in order], np.uint8).reshape(2, 2)
        image = message(np.tile(pair, (64, 32, 1)), encoding)
    else:
        planes = [np.full((64, 64), value["y"]), np.tile([value["v"], value["u"]], (32, 32))]
        image = message(np.vstack(planes).astype(np.uint8), encoding, height=64)
    np.testing.assert_allclose(decode(image), FLAT, atol=3)


def test_grey_and_compressed():
    assert (decode(message(np.full((64, 64), 0x9000, "<u2"), "mono16")) == 0x90).all()
    png = SimpleNamespace(format="rgb8; png compressed bgr8", data=cv2.imencode(".png", FLAT)[1])
    np.testing.assert_array_equal(decode(png), FLAT)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoding": "32FC1"}, "32FC1"),
        ({"data": bytes(100)}, "cut short"),
        ({"step": 10}, "step 10"),
        ({"width": 8}, "too small"),
        ({"width": 100_000, "height": 100_000}, "too large"),
        ({"encoding": "yuyv", "width": 65}, "pairs"),
    ],
)
def test_unusable_images_name_their_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        decode(SimpleNamespace(**vars(message(FLAT, "bgr8")) | changes))


@pytest.mark.parametrize("side", [9000, 11_000, 60_000])
def test_a_huge_png_is_refused_by_its_header(side):
    png = bytearray(cv2.imencode(".png", FLAT)[1])
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(InputError, match="too large"):
        decode(SimpleNamespace(format="png", data=png))


@given(st.sampled_from([".png", ".jpg"]), st.integers(0, 200))
def test_a_truncated_file_is_refused(suffix, length):
    with pytest.raises(InputError):
        decode(SimpleNamespace(format="", data=cv2.imencode(suffix, FLAT)[1][:length]))


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("step_counts_both_planes", [False, True])
@pytest.mark.parametrize("encoding", ["nv12", "nv24"])
def test_two_planes(encoding, step_counts_both_planes, padding):
    rows, widths = (32, 1) if encoding == "nv12" else (64, 2)
    luma = np.pad(np.full((64, 64), 127, np.uint8), ((0, 0), (0, padding)))
    chroma = np.tile(np.array([84, 172], np.uint8), (rows, 32 * widths))
    data = luma.tobytes() + np.pad(chroma, ((0, 0), (0, widths * padding))).tobytes()
    step = len(data) // 64 if step_counts_both_planes else 64 + padding
    np.testing.assert_allclose(decode(message(FLAT, encoding, data=data, step=step)), FLAT, atol=3)


def test_opencvs_own_types():
    assert (decode(message(FLAT[..., 0], "8UC1")) == COLOUR[0]).all()
    with_alpha = cv2.cvtColor(FLAT, cv2.COLOR_BGR2BGRA)
    np.testing.assert_array_equal(decode(message(with_alpha, "8UC4")), FLAT)


@pytest.mark.parametrize("bits", [8, 16])
def test_a_compressed_mosaic_is_in_colour(bits):
    mosaic = np.tile(np.array([[200, 110], [110, 40]], f"u{bits // 8}") << bits - 8, (32, 32))
    png = cv2.imencode(".png", mosaic)[1]
    image = SimpleNamespace(format=f"bayer_rggb{bits}; png compressed ", data=png)
    np.testing.assert_array_equal(decode(image), FLAT)


RAMP = np.tile(np.arange(0, 256, 4, dtype="<u2"), (64, 1))


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_sensor_of_fewer_bits_needs_its_setting(bits):
    pixels = RAMP << bits - 8
    pixels[0, 0] = 2**bits - 1  # A highlight.
    with pytest.raises(InputError, match=f"low {bits} bits; set bit_depth .* {bits}"):
        decode(message(pixels, "mono16"))
    np.testing.assert_array_equal(decode(message(pixels, "mono16"), bits)[1:, :, 0], RAMP[1:])
    with pytest.raises(InputError, match=f"uses {bits} bits, and bit_depth is 9"):
        decode(message(pixels, "mono16"), 9)


def test_a_camera_of_16_bits_may_be_dark():
    noise = np.random.default_rng(0).integers(200, 400, (64, 64)).astype("<u2")
    assert decode(message(noise, "mono16")).max() == 1
    decoder = ImageDecoder()
    decoder.decode(message(RAMP << 8, "mono16"))
    assert decoder.decode(message(RAMP << 4, "mono16")).max() == 15


def test_an_older_transports_order_of_channels():
    png = cv2.imencode(".png", np.ascontiguousarray(FLAT[..., ::-1]))[1]
    image = SimpleNamespace(format="rgb8; png compressed rgb8", data=png)
    np.testing.assert_array_equal(decode(image), FLAT)
