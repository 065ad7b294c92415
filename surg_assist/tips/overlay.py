"""Pictures of the tips and of the maps behind them."""

import cv2
import numpy as np

from surg_assist.common import Floats, Image
from surg_assist.results.types import Tip
from surg_assist.tips.config import IMAGE_SIZE

_MEASURED, _COASTING = (80, 255, 80), (0, 200, 255)
_CHI_SQUARE_95 = 5.991


def in_source_shape(values: Floats, size: tuple[int, int]) -> Floats:
    """A map, 256 wide and with the source's proportions."""
    width = IMAGE_SIZE[0]
    return np.asarray(cv2.resize(values, (width, round(width * size[1] / size[0]))), np.float32)


def draw_tips(image: Image, tips: list[Tip]) -> Image:
    """Each tip's position, id and 95% ellipse: green if measured, amber if coasting."""
    canvas, unit = image.copy(), max(image.shape[1] / 854, 0.5)
    line = max(round(2 * unit), 1)
    for tip in tips:
        colour, x, y = _MEASURED if tip.measured else _COASTING, round(tip.x), round(tip.y)
        variances, axes = np.linalg.eigh(np.reshape(tip.covariance, (2, 2)))
        short, long = np.sqrt(_CHI_SQUARE_95 * variances).round().astype(int).tolist()
        angle = float(np.degrees(np.arctan2(axes[1, 1], axes[0, 1])))
        cv2.ellipse(canvas, (x, y), (long, short), angle, 0, 360, colour, 1, cv2.LINE_AA)
        cv2.circle(canvas, (x, y), 2 * line, colour, -1, cv2.LINE_AA)
        corner = (x + 4 * line, y - 4 * line)
        cv2.putText(canvas, str(tip.id), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.7 * unit, colour, line)
    return canvas
