"""One picture as each kind of `sensor_msgs` image: the fields that differ from `bgr8`."""

import cv2
import numpy as np


def _raw(pixels, encoding, height, padding=0):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    return {
        "encoding": encoding,
        "height": height,
        "width": pixels.shape[1],
        "step": rows.shape[1],
        "is_bigendian": int(pixels.dtype.byteorder == ">"),
        "data": rows.tobytes(),
    }


def _mosaic(bgr, pattern):
    cells = np.reshape(["bgr".index(colour) for colour in pattern], (2, 2))
    channels = np.tile(cells, np.array(bgr.shape[:2]) // 2)
    return np.take_along_axis(bgr, channels[..., None], 2)


def _nv21(bgr):
    height, width = bgr.shape[:2]
    planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_YV12)
    return np.vstack([planes[:height], planes[height:].reshape(2, -1).T.reshape(-1, width)])


def _yuyv(bgr):
    """OpenCV 4.5 can't write this itself."""
    height, width = bgr.shape[:2]
    planes = _nv21(bgr)
    blue_then_red = planes[height:].reshape(-1, width // 2, 2)[..., ::-1].reshape(-1, width)
    return np.dstack([planes[:height], blue_then_red.repeat(2, axis=0)])


def exact(bgr):
    rgb, height = bgr[..., ::-1], len(bgr)
    deep = rgb.astype(np.uint16) * 257
    return [
        _raw(bgr, "bgr8", height),
        _raw(rgb, "rgb8", height),
        _raw(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGBA), "rgba8", height),
        _raw(cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA), "bgra8", height),
        _raw(deep, "rgb16", height),
        _raw(deep.astype(">u2"), "rgb16", height),
        _raw(bgr, "bgr8", height, padding=13),
        {"format": "png", "data": cv2.imencode(".png", bgr)[1].tobytes()},
    ]


def lossy(bgr):
    height, jpeg = len(bgr), cv2.imencode(".jpg", bgr)[1].tobytes()
    yuyv = _yuyv(bgr)
    uyvy = np.ascontiguousarray(yuyv[..., ::-1])
    return [
        *(_raw(uyvy, name, height) for name in ("yuv422", "uyvy")),
        *(_raw(yuyv, name, height) for name in ("yuv422_yuy2", "yuyv")),
        _raw(_nv21(bgr), "nv21", height),
        *(_raw(_mosaic(bgr, p), f"bayer_{p}8", height) for p in ("rggb", "bggr", "gbrg", "grbg")),
        *({"format": name, "data": jpeg} for name in ("jpg", "rgb8; jpeg compressed bgr8")),
    ]


def grey(bgr):
    levels = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    return [_raw(levels, "mono8", len(bgr)), _raw(levels.astype("u2") * 257, "mono16", len(bgr))]
