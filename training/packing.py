"""Write trained networks as a bundle."""

import io
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors.torch import save
from torch import Tensor, nn

from surg_assist.common import Validated
from surg_assist.runtime.bundle import MANIFEST, WEIGHTS, Kind, Manifest, checksum


@dataclass(frozen=True)
class Graph:
    """A network with the names of its inputs and outputs, and an example of each input."""

    module: nn.Module
    inputs: dict[str, Tensor]
    outputs: list[str]


@dataclass(frozen=True)
class Trained:
    """All that goes into a bundle, but for its recipe."""

    kind: Kind
    architecture: str
    config: Validated
    preprocessing: dict[str, str]
    graphs: dict[str, Graph]
    data: dict[str, Any]
    validation: dict[str, Any]
    extras: dict[str, Tensor] = field(default_factory=dict)
    """Further tensors for the weights file, by their full names."""


def _structure(graph: Graph) -> bytes:
    """The ONNX graph, with each weight as an input that bears its `state_dict` name."""
    buffer: Any = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but it is the one that keeps weights apart. It
        # also warns that shapes are fixed, which they are meant to be.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", torch.jit.TracerWarning)  # type: ignore[attr-defined]
        torch.onnx.export(
            graph.module.cpu().eval(),
            tuple(graph.inputs.values()),
            buffer,
            input_names=list(graph.inputs),
            output_names=graph.outputs,
            export_params=False,
            do_constant_folding=False,
            opset_version=17,
            dynamo=False,
        )
    structure: bytes = onnx.load_from_string(buffer.getvalue()).SerializeToString()
    return structure


def _compact(tensor: Tensor) -> Tensor:
    """Half precision for kernels. Vectors stay as they are: variances can be too small for it."""
    return (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()


def write_bundle(trained: Trained, recipe: Validated, out: Path) -> None:
    """Write the manifest last, so that an interrupted bundle never loads."""
    weights = {
        f"{network}.{name}": _compact(tensor)
        for network, graph in trained.graphs.items()
        for name, tensor in graph.module.state_dict().items()
    }
    weights |= {name: _compact(tensor) for name, tensor in trained.extras.items()}
    files = {f"{network}.onnx": _structure(graph) for network, graph in trained.graphs.items()}
    files[WEIGHTS] = save(weights)
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)
    manifest = Manifest(
        kind=trained.kind,
        architecture=trained.architecture,
        networks=list(trained.graphs),
        config=trained.config.model_dump(mode="json"),
        preprocessing=trained.preprocessing,
        recipe=recipe.model_dump(mode="json"),
        data=trained.data,
        validation=trained.validation,
        checksums={name: checksum(out / name) for name in files},
    )
    (out / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
