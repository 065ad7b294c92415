"""Choose between the CPU and CUDA, and serve on CUDA only once it has agreed with the CPU."""

import ctypes
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

import cv2
import numpy as np

from surg_assist.common import Array
from surg_assist.errors import InputError
from surg_assist.runtime.trunk import in_float32
from surg_assist.settings import Device

Model = TypeVar("Model")
ServingDevice = Literal["cpu", "cuda"]

TOLERANCE = 0.05
"""How far a chance or a saliency from CUDA may lie from the CPU's. fp16 stays within 0.01."""
_NO_DRIVER = "no NVIDIA driver is installed"
_OPENCV_THREADS = 4
"""With the networks on a GPU, the flow takes most of the time, and cores are free."""


class DeviceLost(Exception):
    """CUDA failed while serving. Only a new process can use it again, so this one should end."""


@dataclass(frozen=True)
class Opened(Generic[Model]):
    """A model that is ready to serve, and where it runs."""

    model: Model
    device: ServingDevice
    warnings: list[str] = field(default_factory=list)
    """Why a GPU that is present isn't used."""


def has_driver() -> bool:
    """Whether NVIDIA's driver is installed. A machine without it is spared importing torch."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def first_line(error: BaseException) -> str:
    """An error's own message. PyTorch follows it with lines of advice on debugging."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__


def why_no_cuda() -> str | None:
    """What keeps PyTorch from the GPU, or None if nothing does."""
    if not has_driver():
        return _NO_DRIVER
    if not importlib.util.find_spec("torch"):
        return "PyTorch is not installed"
    try:
        import torch

        if torch.version.cuda is None:
            return f"PyTorch {torch.__version__} is a build without CUDA"
        # Unlike is_available(), this raises the cause, such as a driver that is too old.
        torch.cuda.init()  # type: ignore[no-untyped-call]
    except Exception as error:
        return f"PyTorch can't start CUDA: {first_line(error)}"
    return None


def _fall_back(wanted: Device, cause: str) -> list[str]:
    """The warnings that go with the CPU under `auto`. Under `cuda` there is no falling back."""
    if wanted == "cuda":
        raise InputError(f"device: cuda needs a GPU that works, but {cause}; use cpu or auto")
    if cause == _NO_DRIVER:
        return []
    return [f"the GPU is not used, so this runs on the CPU: {cause}"]


def choose_device(wanted: Device) -> tuple[ServingDevice, list[str]]:
    """The device and its warnings, for work such as training that has no output to compare."""
    if wanted == "cpu":
        return "cpu", []
    if cause := why_no_cuda():
        return "cpu", _fall_back(wanted, cause)
    return "cuda", []


def _first_error(error: BaseException, earlier: BaseException | None) -> BaseException:
    """The error that began a chain, which ends at `earlier`.

    A bundle's trial run blames the bundle, and a capture that fails raises again as it ends.
    """
    while (before := error.__cause__ or error.__context__) not in (None, earlier):
        assert before is not None
        error = before
    return error


def _mismatch(found: Sequence[Array], expected: Sequence[Array], tolerance: float) -> str | None:
    for on_cuda, on_cpu in zip(found, expected, strict=True):
        if not np.isfinite(on_cuda).all():
            return "its output on a test picture is not finite"
        difference = np.abs(np.subtract(on_cuda, on_cpu)).max(initial=0)
        if difference > tolerance:
            return (
                f"its output on a test picture differs from the CPU's by {difference:.3f} "
                f"({tolerance:g} is allowed)"
            )
    return None


def open_on_device(
    wanted: Device,
    open_model: Callable[[ServingDevice], Model],
    probe: Callable[[Model], Sequence[Array]],
    tolerance: float = TOLERANCE,
) -> Opened[Model]:
    """Open a model on CUDA if that is wanted and gives the CPU's output, and else on the CPU.

    `probe` runs a model on a fixed input, such as `fixed_picture()`, and returns arrays of values
    from 0 to 1. It isn't called without a GPU. Reset whatever state it leaves in the model.

    The CPU's model is opened first, so a bad bundle or setting is never blamed on the GPU.
    CUDA is compared with its float32 form, since int8's own error can exceed the tolerance.
    """
    device, warnings = choose_device(wanted)
    if device == "cpu":
        return Opened(open_model("cpu"), "cpu", warnings)
    with in_float32():
        expected = probe(open_model("cpu"))
    earlier = sys.exc_info()[1]
    try:
        on_cuda = open_model("cuda")
        cause = _mismatch(probe(on_cuda), expected, tolerance)
    except Exception as error:
        cause = f"it failed at start-up: {first_line(_first_error(error, earlier))}"
    if cause:
        warnings = _fall_back(wanted, cause)
        return Opened(open_model("cpu"), "cpu", warnings)
    cv2.setNumThreads(min(_OPENCV_THREADS, len(os.sched_getaffinity(0))))
    return Opened(on_cuda, "cuda")
