"""What a video chain shows when it shows no camera: cards, menus, test patterns and noise."""

import cv2
import numpy as np
from numpy.random import Generator

from surg_assist.common import Image

SIZE = (384, 216)
_MESSAGES = (
    "NO SIGNAL", "No input", "Check cable", "HDMI 1", "SDI", "Connect camera head", "STANDBY",
    "White balance", "Please wait...", "Patient data", "Recording paused", "Settings", "Error 41",
)  # fmt: skip
_BARS = np.array(
    [(1, 1, 1), (0, 1, 1), (1, 1, 0), (0, 1, 0), (1, 0, 1), (0, 0, 1), (1, 0, 0), (0, 0, 0)]
)
"""The standard colour bars, in BGR."""


def _colour(rng: Generator) -> list[float]:
    choices = [
        rng.uniform(0, 255, 3),
        np.full(3, rng.uniform(0, 255)),
        _BARS[rng.integers(len(_BARS))] * rng.uniform(100, 255),
    ]
    colour: list[float] = choices[rng.integers(len(choices))].tolist()
    return colour


def _point(rng: Generator) -> tuple[int, int]:
    return int(rng.integers(SIZE[0])), int(rng.integers(SIZE[1]))


def _ramp(rng: Generator) -> Image:
    corners = np.array([_colour(rng), _colour(rng)], np.uint8)
    shape = (1, 2, 3) if rng.random() < 0.5 else (2, 1, 3)
    return cv2.resize(corners.reshape(shape), SIZE)


def _background(rng: Generator) -> Image:
    if rng.random() < 0.2:
        return _ramp(rng)
    return np.full((SIZE[1], SIZE[0], 3), _colour(rng), np.uint8)


def write(rng: Generator, image: Image, origin: tuple[int, int], scale: float) -> None:
    """Some words, in a shade that stands out from what lies at `origin`."""
    if rng.random() < 0.6:
        text = str(rng.choice(_MESSAGES))
    else:
        text = "".join(rng.choice(list("ACDEILMNORSTaceimnorst  0123456789:"), rng.integers(4, 20)))
    behind = image[min(origin[1], len(image) - 1), origin[0]].mean()
    ink = np.full(3, rng.uniform(190, 255) if behind < 128 else rng.uniform(0, 60))
    thickness = max(1, round(scale * rng.uniform(1, 3)))
    font = int(rng.integers(5))
    cv2.putText(image, text, origin, font, scale, ink.tolist(), thickness, cv2.LINE_AA)


def _message(rng: Generator, image: Image) -> Image:
    left = int(rng.uniform(0.05, 0.4) * SIZE[0])
    top = int(rng.uniform(0.3, 0.6) * SIZE[1])
    if rng.random() < 0.35:
        cv2.rectangle(image, (left - 15, top - 35), (SIZE[0] - left, top + 25), _colour(rng), -1)
    scale = float(np.exp(rng.uniform(-1.1, 0.5)))
    for line in range(rng.choice([1, 1, 2, 4])):
        write(rng, image, (left, top + round(line * 38 * scale)), scale)
    return image


def _menu(rng: Generator) -> Image:
    image = _background(rng)
    for _ in range(rng.integers(0, 4)):
        cv2.rectangle(image, _point(rng), _point(rng), _colour(rng), int(rng.choice([-1, -1, 2])))
    spacing = int(rng.integers(14, 50))
    width = int(rng.integers(70, 340))
    buttons = _colour(rng) if rng.random() < 0.6 else None
    for left in range(int(rng.integers(4, 60)), SIZE[0] - 50, width):
        for top in range(int(rng.integers(4, 50)), SIZE[1] - spacing, spacing):
            if buttons:
                cv2.rectangle(
                    image, (left, top), (left + width - 8, top + spacing - 5), buttons, -1
                )
            write(rng, image, (left + 4, top + spacing * 2 // 3), min(spacing / 55, width / 240))
    return image


def _bars(rng: Generator) -> Image:
    colours = _BARS[: rng.integers(7, 9)] * rng.uniform(170, 255)
    if rng.random() < 0.3:
        colours = np.array([_colour(rng) for _ in range(rng.integers(3, 14))])
    elif rng.random() < 0.2:
        colours = np.linspace(np.zeros(3), np.full(3, 255), rng.integers(5, 30))
    stripes = colours[None] if rng.random() < 0.85 else colours[:, None]
    image = cv2.resize(stripes.astype(np.uint8), SIZE, interpolation=cv2.INTER_NEAREST)
    for top in sorted(rng.integers(130, 200, rng.integers(0, 3))):
        blocks = np.array([[_colour(rng) for _ in range(rng.integers(4, 9))]], np.uint8)
        image[top:] = cv2.resize(blocks, (SIZE[0], 1), interpolation=cv2.INTER_NEAREST)
    return _message(rng, image) if rng.random() < 0.25 else image


def _chart(rng: Generator) -> Image:
    """A chequerboard, a grid with circles, or a table of colours."""
    pitch = int(rng.integers(8, 64))
    rows, columns = np.indices((SIZE[1], SIZE[0]))
    style = rng.integers(3)
    if style == 0:
        pattern = (rows // pitch + columns // pitch) % 2
    elif style == 1:
        pattern = (rows % pitch < 2) | (columns % pitch < 2)
    else:
        pattern = rows // pitch * 7 + columns // pitch
    palette = np.array([_colour(rng) for _ in range(int(pattern.max()) + 1)], np.uint8)
    image: Image = palette[pattern.astype(int)]
    for _ in range(rng.choice([0, 0, 1, 3])):
        centre = (SIZE[0] // 2, SIZE[1] // 2)
        cv2.circle(
            image, centre, int(rng.integers(20, 105)), _colour(rng), int(rng.choice([-1, 2]))
        )
    return image


def noise(rng: Generator) -> Image:
    """Snow, in grey or in colour, of any grain, and sometimes in streaks."""
    grain = rng.choice([1, 1, 1, 2, 3, 6]) * np.array([1, rng.choice([1, 1, 1, 8, 100])])
    shape = (SIZE[1] // grain[0], max(SIZE[0] // grain[1], 1), rng.choice([1, 3]))
    middle = _colour(rng) if rng.random() < 0.3 else np.full(3, rng.uniform(40, 160))
    snow = middle + rng.normal(0, np.exp(rng.uniform(2, 4.6)), shape)
    blocks = snow.clip(0, 255).astype(np.uint8)
    return cv2.resize(blocks, SIZE, interpolation=int(rng.choice([0, 1])))


def card(rng: Generator) -> Image:
    """A message, a menu or a test pattern, often under noise."""
    painters = [
        lambda: _message(rng, _background(rng)),
        lambda: _message(rng, noise(rng)),
        lambda: _menu(rng),
        lambda: _bars(rng),
        lambda: _chart(rng),
        lambda: _ramp(rng),
    ]
    image = painters[rng.choice(len(painters), p=[0.32, 0.1, 0.2, 0.2, 0.12, 0.06])]()
    grain = rng.normal(0, rng.choice([0, 0, 3, 10, 25]), (*image.shape[:2], rng.choice([1, 3])))
    noisy: Image = (image + grain).clip(0, 255).astype(np.uint8)
    return noisy
