"""Start from a bundle's weights, for fine-tuning."""

from pathlib import Path

from torch import nn

from surg_assist.errors import InputError
from surg_assist.runtime.bundle import load_bundle
from surg_assist.runtime.torch_backend import load_weights


def start_from(path: Path, module: nn.Module, network: str) -> None:
    try:
        load_weights(module, load_bundle(path), network)
    except RuntimeError:
        raise InputError(
            f"--init {path} has no '{network}' network of the recipe's shape"
        ) from None
