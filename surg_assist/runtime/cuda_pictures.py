"""Bring a full-size picture to the GPU, and resize it there as OpenCV does on the CPU."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from surg_assist.common import Image
from surg_assist.runtime.cuda import host_buffer


class Uploader:
    """Copies pictures to the device through pinned memory, which grows to hold the largest.

    A picture must have arrived, as it has after any download, before the next one is sent.
    """

    def __init__(self, device: str) -> None:
        self._device = device
        self._buffer = host_buffer([0], torch.uint8, device)

    def __call__(self, picture: Image) -> Tensor:
        """1 x 3 x height x width, in float32 from 0 to 255."""
        if picture.size > len(self._buffer):
            self._buffer = host_buffer([picture.size], torch.uint8, self._device)
        staged = self._buffer[: picture.size].view(picture.shape)
        np.copyto(staged.numpy(), picture)
        uploaded = staged.to(self._device, non_blocking=True)
        return uploaded[None].permute(0, 3, 1, 2).float()


def _to_grey_levels(planes: Tensor) -> Tensor:
    """OpenCV stores each step's result in 8 bits, and rounds halves up."""
    return (planes + 0.5).floor()


def resize(planes: Tensor, width: int, height: int) -> Tensor:
    """`frames.frame.resize`, for 1 x 3 x height x width."""
    if planes.shape[2:] == (height, width):
        return planes
    double = functional.interpolate(planes, (2 * height, 2 * width), mode="bilinear")
    return _to_grey_levels(functional.avg_pool2d(double, 2))


def download(planes: Tensor) -> Image:
    """1 x 3 x height x width as a picture in host memory. This waits for the device."""
    return planes[0].permute(1, 2, 0).to(torch.uint8).contiguous().cpu().numpy()
