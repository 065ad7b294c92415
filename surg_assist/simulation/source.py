"""The simulator as an endless source of frames."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from surg_assist.frames.frame import NANOSECONDS, Frame
from surg_assist.simulation.scene import Scene

FPS = 25
SIZE = (384, 216)
_SEED = 13


def demo_scene() -> Scene:
    return Scene(np.random.default_rng(_SEED), SIZE, 2)


class SimulatedSource:
    """The demo's scene, frame after frame."""

    length: int | None = None

    def __iter__(self) -> Iterator[Frame]:
        scene = demo_scene()
        for index in count():
            yield Frame(scene.render(index / FPS).image, index * NANOSECONDS // FPS, index)
