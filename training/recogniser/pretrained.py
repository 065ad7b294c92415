"""An ImageNet ResNet-18's weights, from the Hugging Face hub or from a file."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from surg_assist.anticipation.recogniser_network import RecogniserNetwork
from surg_assist.errors import blame


def load_pretrained(network: RecogniserNetwork, name: str, data: Path) -> None:
    """Fill all of `network` but its head. A `name` that ends in `.safetensors` lies in `data`."""
    with blame(f"can't load the pretrained model {name}", Exception):
        is_file = name.endswith(".safetensors")
        weights = load_file(data / name if is_file else hf_hub_download(name, "model.safetensors"))
        wanted = [key for key in network.state_dict() if not key.startswith("head.")]
        network.load_state_dict({key: weights[key] for key in wanted}, strict=False)
