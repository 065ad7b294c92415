"""Data-parallel training under `torchrun`. Without it there is one process, and nothing is sent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn

Value = TypeVar("Value")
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


def average_gradients(weights: list[Tensor]) -> None:
    gradients = [one.grad for one in weights if one.grad is not None]
    if world_size() > 1:
        flat = torch.cat([gradient.flatten() for gradient in gradients]) / world_size()
        distributed.all_reduce(flat)
        parts = torch.split(flat, [gradient.numel() for gradient in gradients])
        for gradient, part in zip(gradients, parts, strict=True):
            gradient.copy_(part.view(gradient.shape))
