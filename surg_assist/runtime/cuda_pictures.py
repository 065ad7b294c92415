"""Bring a full-size picture to the GPU, and resize it there as OpenCV does on the CPU."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from surg_assist.common import Image
from surg_assist.runtime.cuda import host_buffer

_FULL_HD_PIXELS = 1920 * 1088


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


def _bilinear(planes: Tensor, width: int, height: int) -> Tensor:
    """In whole grey levels. OpenCV's fixed-point sums lose an eighth of one before they round."""
    blended: Tensor = functional.interpolate(planes, (height, width), mode="bilinear")
    return (blended + 0.375).floor()


def _mean_of_fours(planes: Tensor) -> Tensor:
    """Half the width and height, in whole grey levels, with halves rounded up."""
    return (functional.avg_pool2d(planes, 2) + 0.5).floor()


def _halved_towards(planes: Tensor, width: int, height: int) -> Tensor:
    while True:
        rows, columns = planes.shape[2:]
        new_rows = rows // 2 if rows >= 2 * height else rows
        new_columns = columns // 2 if columns >= 2 * width else columns
        if new_rows == rows and new_columns == columns:
            return planes
        halved = functional.interpolate(planes, (new_rows, new_columns), mode="bilinear")
        planes = (halved + 0.5).floor()


def _area_weights(old: int, new: int, device: torch.device) -> Tensor:
    """New x old: the share of each new pixel that each old one covers."""
    edges = torch.arange(new + 1, device=device)[:, None] * (old / new)
    starts = torch.arange(old, device=device)
    return (edges - starts).clamp(0, 1).diff(dim=0) * (new / old)


def area_resize(planes: Tensor, width: int, height: int) -> Tensor:
    """Shrink the last two axes as `cv2.INTER_AREA` does. PyTorch's "area" ignores fractions."""
    rows = _area_weights(planes.shape[-2], height, planes.device)
    columns = _area_weights(planes.shape[-1], width, planes.device)
    return rows @ planes @ columns.T


def resize(planes: Tensor, width: int, height: int) -> Tensor:
    """`frames.frame.resize`, for 1 x 3 x height x width."""
    if planes.shape[2:] == (height, width):
        return planes
    if planes.shape[2] * planes.shape[3] > _FULL_HD_PIXELS:
        planes = _halved_towards(planes, 2 * width, 2 * height)
        return area_resize(planes, width, height).round()
    return _mean_of_fours(_bilinear(planes, 2 * width, 2 * height))


def download(planes: Tensor) -> Image:
    """1 x 3 x height x width as a picture in host memory. This waits for the device."""
    return planes[0].permute(1, 2, 0).to(torch.uint8).contiguous().cpu().numpy()
