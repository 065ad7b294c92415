"""Data-parallel training under `torchrun`. Without it there is one process, and nothing is sent."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from numpy.random import Generator
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

Value = TypeVar("Value")
Loss = Callable[[Generator], Tensor]
"""Draws a batch with the generator that it is given, and returns the batch's loss."""
_PATIENCE = timedelta(hours=12)
"""A process may wait while another decodes a whole data set."""


@contextmanager
def process_group(device: str) -> Iterator[None]:
    if "WORLD_SIZE" not in os.environ:
        yield
        return
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    """The process of rank 0 leads: it alone writes checkpoints, logs and the bundle."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def from_leader(value: Value) -> Value:
    values = [value]
    if world_size() > 1:
        distributed.broadcast_object_list(values)
    return values[0]


def follow_leader(network: nn.Module) -> None:
    """Take the leader's weights and batch statistics."""
    if world_size() > 1:
        network.load_state_dict(from_leader({k: v.cpu() for k, v in network.state_dict().items()}))


class _Objective(nn.Module):
    """A network and its loss as one module, since `DistributedDataParallel` watches `forward`."""

    def __init__(self, network: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.network = network
        self._loss = loss

    def forward(self, rng: Generator) -> Tensor:
        return self._loss(rng)


def in_parallel(network: nn.Module, loss: Loss) -> Loss:
    """`loss`, whose backward pass averages the gradients of `network` over all processes."""
    if world_size() == 1:
        return loss
    return DistributedDataParallel(
        _Objective(network, loss),
        broadcast_buffers=False,  # A recurrent state belongs to the process's own sequence.
        find_unused_parameters=True,  # Not every loss trains every head.
    )


def average_gradients(weights: list[Tensor]) -> None:
    """For a training loop of your own. `fit` uses `in_parallel`."""
    for one in weights:
        if one.grad is not None and world_size() > 1:
            distributed.all_reduce(one.grad.div_(world_size()))
