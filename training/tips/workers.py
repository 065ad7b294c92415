"""Train an ensemble's members in processes of their own."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import cv2
import torch

Task = Callable[[list[int]], object]
"""Trains the members with these indices."""
_train: Task


def _end_with_parent() -> None:
    """A worker that outlived a killed run would write the checkpoints of the resumed one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start(prepare: Callable[[], Task]) -> None:
    global _train
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    _train = prepare()


def _work(group: list[int]) -> None:
    _train(group)


def in_workers(prepare: Callable[[], Task], groups: list[list[int]], jobs: int) -> None:
    """Each worker calls `prepare` once, and what that returns with one group after another."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, context, _start, (prepare,)) as pool:
        list(pool.map(_work, groups))
