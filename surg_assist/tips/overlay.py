"""Pictures of the tips and of the maps behind them."""

from collections.abc import Sequence

import cv2
import numpy as np

from surg_assist.common import Floats, Image
from surg_assist.results.types import Instrument, Tip
from surg_assist.tips.config import IMAGE_SIZE

CHI_SQUARE_95 = 5.991
"""The squared Mahalanobis radius of a 95% ellipse."""
_COLOURS = {
    "image": (80, 255, 80),
    "both": (255, 255, 80),
    "flow": (255, 120, 255),
    "coasting": (0, 200, 255),
}


def in_source_shape(values: Floats, size: tuple[int, int]) -> Floats:
    """A map, 256 wide and with the source's proportions."""
    width = IMAGE_SIZE[0]
    return np.asarray(cv2.resize(values, (width, round(width * size[1] / size[0]))), np.float32)


def trusted(flow_weight: float) -> str:
    """Which of the paper's three bins a weight falls in."""
    return "image" if flow_weight < 1 / 3 else "both" if flow_weight <= 2 / 3 else "flow"


def draw_tips(image: Image, tips: list[Tip], instruments: Sequence[Instrument] = ()) -> Image:
    """Each tip's position, 95% ellipse and id, and the modality that it rests on."""
    canvas, unit = image.copy(), max(image.shape[1] / 854, 0.6)
    line = max(round(2 * unit), 1)
    for tip in tips:
        source = trusted(tip.flow_weight) if tip.measured else "coasting"
        colour, x, y = _COLOURS[source], round(tip.x), round(tip.y)
        variances, axes = np.linalg.eigh(np.reshape(tip.covariance, (2, 2)))
        short, long = np.sqrt(CHI_SQUARE_95 * variances).round().astype(int).tolist()
        angle = float(np.degrees(np.arctan2(axes[1, 1], axes[0, 1])))
        cv2.ellipse(canvas, (x, y), (long, short), angle, 0, 360, colour, 1, cv2.LINE_AA)
        cv2.circle(canvas, (x, y), 2 * line, colour, -1, cv2.LINE_AA)
        text, font = f"{tip.id} {source}", (cv2.FONT_HERSHEY_SIMPLEX, 0.6 * unit)
        (width, height), _ = cv2.getTextSize(text, *font, line)
        left, bottom = min(x + 4 * line, image.shape[1] - width), max(y - 4 * line, height)
        cv2.putText(canvas, text, (left + 1, bottom + 1), *font, (0, 0, 0), line)
        cv2.putText(canvas, text, (left, bottom), *font, colour, line)
    return canvas
