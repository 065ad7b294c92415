"""Run a bundle's network with ONNX Runtime on the CPU, or with PyTorch on CUDA."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
import onnxruntime

from surg_assist.common import Array
from surg_assist.errors import InputError
from surg_assist.runtime.bundle import Bundle
from surg_assist.runtime.devices import ServingDevice, choose_device, why_no_cuda
from surg_assist.settings import Device

if TYPE_CHECKING:
    from torch import nn


class Network(Protocol):
    """A network on any back end: arrays in, arrays out."""

    def __call__(self, *inputs: Array) -> Sequence[Array]: ...


class OnnxNetwork:
    """A bundle's network on ONNX Runtime, on the CPU."""

    def __init__(self, bundle: Bundle, name: str, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Two nodes and a camera may share two cores, so an idle thread must sleep.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            bundle.onnx_model(name).SerializeToString(), options, ["CPUExecutionProvider"]
        )
        self._names = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> Sequence[Array]:
        outputs: list[Array] = self._session.run(None, dict(zip(self._names, inputs, strict=True)))
        return outputs


def cuda_available() -> bool:
    """Whether PyTorch can reach a GPU."""
    return why_no_cuda() is None


def resolve_device(device: Device) -> ServingDevice:
    """The device that `device` comes to. Serving uses `open_on_device`, which also tries it."""
    chosen, _ = choose_device(device)
    return chosen


def open_network(
    bundle: Bundle,
    name: str,
    device: str,
    threads: int,
    build: Callable[[], "nn.Module"],
    half: bool = False,
    constants: Sequence[Array] = (),
) -> Network:
    """`build` makes the untrained module, and `half` runs it in fp16; both are only for CUDA.

    `constants` follow the inputs of every call.
    """
    if name not in bundle.manifest.networks:
        raise InputError(f"bundle {bundle.path} has no '{name}' network")
    if device == "cpu":
        network = OnnxNetwork(bundle, name, threads)
        return lambda *inputs: network(*inputs, *constants)
    from surg_assist.runtime.cuda import captured_network
    from surg_assist.runtime.torch_backend import load_weights

    module = build()
    load_weights(module, bundle, name)
    return captured_network(module, device, half, constants)


def require_finite(values: Array, what: str) -> None:
    """Results promise finite values, so anything else is a fault."""
    if not np.isfinite(values).all():
        raise FloatingPointError(f"{what} is not finite")
