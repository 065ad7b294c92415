"""Views with their trunk features, computed once and kept in the work folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import trange

from surg_assist.common import Array, Floats, Image
from surg_assist.files import replacing
from surg_assist_training.general.views import TrunkView, stacked_labels

FEATURE_STEP = 1 / 12
"""Features are kept as int8 multiples of this, which is half a megabyte a view."""
_SHARD = 100


@dataclass(frozen=True)
class ViewSet:
    """Many views: each one's 16 x 28 x 1152 int8 features, and their stacked labels."""

    features: list[Array]
    labels: dict[str, Array]

    def __len__(self) -> int:
        return len(self.features)


def in_steps(features: Floats) -> Array:
    steps: Array = np.clip(np.rint(features / FEATURE_STEP), -127, 127).astype(np.int8)
    return steps


def _write_shard(path: Path, views: list[TrunkView], trunk: Callable[[Image], Floats]) -> None:
    steps = in_steps(np.stack([trunk(view.image) for view in views]))
    with replacing(path.with_suffix(".npy")) as partial, partial.open("wb") as file:
        np.save(file, steps)
    labels = stacked_labels(views)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **labels)  # type: ignore[arg-type]


def cached_views(
    folder: Path, count: int, draw: Callable[[int], TrunkView], trunk: Callable[[Image], Floats]
) -> ViewSet:
    """Views 0 to `count`. The features stay on disk, mapped into memory."""
    features: list[Array] = []
    shards = []
    for first in trange(0, count, _SHARD, desc=folder.name, mininterval=10):
        end = min(first + _SHARD, count)
        path = folder / f"{first}-{end}.npz"
        if not path.exists():
            _write_shard(path, [draw(index) for index in range(first, end)], trunk)
        features.extend(np.load(path.with_suffix(".npy"), mmap_mode="r"))
        shards.append(dict(np.load(path)))
    labels = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}
    return ViewSet(features, labels)
