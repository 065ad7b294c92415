"""Serving with CUDA graphs.

These networks are so small that launching a kernel takes longer than running it. A graph launches
them all at once, with the copies from and to pinned host memory. On the CPU the same code runs
without a graph, which is how its logic is tested.
"""

import os
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from surg_assist.common import Array

_WARM_UP_RUNS = 3
_Result = TypeVar("_Result")
_OPENCV_THREADS = 4
"""With the networks on a GPU, resizing and flow take most of the time, and cores are free."""


def halved(module: nn.Module, device: str) -> nn.Module:
    """In fp16, with each batch norm folded into the convolution that was registered before it.

    Unfolded, its variances could be too small for fp16.
    """
    for parent in list(module.eval().modules()):
        for (first, convolution), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, fuse_conv_bn_eval(convolution, norm))
                setattr(parent, second, nn.Identity())
    return module.to(device, torch.float16, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def as_half(value: Tensor) -> Tensor:
    return value.to(torch.float16, memory_format=torch.channels_last)


class SideBySide:
    """Runs each job on a stream of its own, so that a graph holds them as parallel branches."""

    def __init__(self, jobs: int, device: str) -> None:
        count = jobs if device == "cuda" else 0
        self._streams = [torch.cuda.Stream() for _ in range(count)]  # type: ignore[no-untyped-call]

    def __call__(self, jobs: Sequence[Callable[[], _Result]]) -> list[_Result]:
        if not self._streams:
            return [job() for job in jobs]
        main, results = torch.cuda.current_stream(), []
        for stream, job in zip(self._streams, jobs, strict=True):
            stream.wait_stream(main)
            with torch.cuda.stream(stream):
                results.append(job())
        for stream in self._streams:
            main.wait_stream(stream)
        return results


class Captured:
    """A function of tensors, recorded at its first call and then replayed. Shapes are fixed."""

    def __init__(
        self, function: Callable[..., Sequence[Tensor]], device: str, download: bool = True
    ) -> None:
        self._function, self._device, self._download = function, device, download
        self._graph: torch.cuda.CUDAGraph | None = None
        self._inputs: list[Tensor] = []
        self._outputs: list[Tensor] = []
        self.results: Sequence[Tensor] = []
        """On the device. A graph keeps their addresses, so another may read them."""

    def _on_host(self, like: Tensor) -> Tensor:
        return torch.empty(like.shape, dtype=like.dtype, pin_memory=self._device == "cuda")

    def _run(self) -> None:
        uploaded = (value.to(self._device, non_blocking=True) for value in self._inputs)
        self.results = self._function(*uploaded)
        if self._download:
            self._outputs = self._outputs or [self._on_host(result) for result in self.results]
            for output, result in zip(self._outputs, self.results, strict=True):
                output.copy_(result, non_blocking=True)

    def _capture(self) -> torch.cuda.CUDAGraph:
        cv2.setNumThreads(min(_OPENCV_THREADS, len(os.sched_getaffinity(0))))
        stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            with torch.cuda.stream(stream):
                for _ in range(_WARM_UP_RUNS):  # cuDNN chooses its kernels, and buffers are made.
                    self._run()
            torch.cuda.synchronize()
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                self._run()
        return graph

    @torch.no_grad()
    def launch(self, *inputs: Array) -> None:
        """Returns at once, while the device works."""
        self._inputs = self._inputs or [self._on_host(torch.tensor(value)) for value in inputs]
        for buffer, value in zip(self._inputs, inputs, strict=True):
            np.copyto(buffer.numpy(), value)
        if self._device != "cuda":
            self._run()
            return
        self._graph = self._graph or self._capture()
        self._graph.replay()

    def __call__(self, *inputs: Array) -> Sequence[Array]:
        self.launch(*inputs)
        if self._device == "cuda":
            torch.cuda.current_stream().synchronize()
        return [output.numpy().copy() for output in self._outputs]


def captured_network(
    module: nn.Module, device: str, half: bool, constants: Sequence[Array]
) -> Captured:
    module = halved(module, device) if half else module.eval().to(device)
    resident = [torch.tensor(value, device=device) for value in constants]

    def run(*inputs: Tensor) -> list[Tensor]:
        outputs = module(*(map(as_half, inputs) if half else inputs), *resident)
        return [one.float() for one in ([outputs] if isinstance(outputs, Tensor) else outputs)]

    return Captured(run, device)
