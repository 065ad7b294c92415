"""Training examples for the tip networks, and their cache on disk."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file, save_file

from surg_assist.common import Array, Floats, Image
from surg_assist.files import replacing
from surg_assist.tips.config import FLOW_SIZE, MAP_SIZE


def _no_boxes() -> Floats:
    return np.empty((0, 4))


def small_mask(mask: Array) -> Array:
    """A picture of values from 0 to 1, as uint8 at the size of the map."""
    small = cv2.resize(mask.astype(np.float32), MAP_SIZE, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(small, alpha=255)


@dataclass(frozen=True)
class Example:
    """Everything is in pixels of the small image."""

    image: Image
    tips: Floats
    boxes: Floats = field(default_factory=_no_boxes)
    """Each holds one tip, whose place is not in `tips`."""
    ignored: Floats = field(default_factory=_no_boxes)
    """Boxes that may or may not hold a tip."""
    mask: Array | None = None
    """Where the instruments are, if that is known: see `small_mask`."""
    mask_known: Array | None = None
    """Where a real frame's `mask` can be trusted. The simulator's is exact, and has none."""
    ends: Floats | None = None
    """Boxes around the working ends, if those are known."""
    flow: Floats | None = None

    @property
    def flow_or_rest(self) -> Floats:
        """A still stands for a scene at rest."""
        flow = np.zeros((*FLOW_SIZE[::-1], 2)) if self.flow is None else self.flow
        return flow.astype(np.float32)


def cached(path: Path, make: Callable[[], list[Example]]) -> list[Example]:
    """The examples at `path`, which are made and saved first if they are not there."""
    if not path.exists():
        arrays = {
            f"{index}.{name}": np.ascontiguousarray(value)
            for index, example in enumerate(make())
            for name in (entry.name for entry in fields(example))
            if (value := getattr(example, name)) is not None
        }
        with replacing(path) as partial:
            save_file(arrays, partial)
    examples: dict[int, dict[str, Array]] = {}
    for key, value in load_file(path).items():
        index, name = key.split(".")
        examples.setdefault(int(index), {})[name] = value
    return [Example(**examples[index]) for index in sorted(examples)]
