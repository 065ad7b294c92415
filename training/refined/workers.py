"""Compute a sequence in worker processes."""

import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import cv2
from torch.utils.data import DataLoader, Dataset

_Item = TypeVar("_Item")
_CORES_FOR_TRAINING = 2


class _Computed(Dataset[Any]):
    def __init__(self, compute: Callable[[int], Any], count: int) -> None:
        self._compute = compute
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Any:
        return self._compute(index)


def spare_cores() -> int:
    return max(len(os.sched_getaffinity(0)) - _CORES_FOR_TRAINING, 0)


def in_workers(compute: Callable[[int], _Item], count: int) -> Iterator[_Item]:
    """`compute` of 0 to `count`, in order, on the cores that training leaves free."""
    workers = spare_cores()
    loader = DataLoader(
        _Computed(compute, count),
        batch_size=None,
        num_workers=workers,
        collate_fn=lambda item: item,
        worker_init_fn=lambda _: cv2.setNumThreads(0),
        multiprocessing_context="fork" if workers else None,
    )
    return iter(loader)
