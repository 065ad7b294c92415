"""Fine-tune an ImageNet ResNet-18 to say which tools a frame shows."""

from typing import Literal

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.random import Generator
from pydantic import NonNegativeInt
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from surg_assist.anticipation.config import (
    RECOGNISER_ARCHITECTURE,
    RECOGNISER_PREPROCESSING,
    RecogniserConfig,
)
from surg_assist.anticipation.preprocessing import recogniser_input
from surg_assist.anticipation.recogniser_network import RecogniserNetwork, pool
from surg_assist.common import Validated
from surg_assist.errors import blame
from surg_assist.evaluation.tool_scores import precision_per_tool
from surg_assist_training.boxes import BoxData
from surg_assist_training.initialise import start_from
from surg_assist_training.loop import Run, fit
from surg_assist_training.optimiser import Schedule
from surg_assist_training.packing import Graph, Trained
from surg_assist_training.recogniser.data import UNKNOWN, Sampler, boxed_example, clip_examples


class ClipData(Validated):
    folder: str
    tool_tables: str


class RecogniserRecipe(Validated):
    model: Literal["recogniser"]
    seed: NonNegativeInt
    network: RecogniserConfig
    pretrained: str
    """A Hugging Face model with a ResNet-18 in `model.safetensors`. `--init` replaces it."""
    boxes: BoxData
    clips: ClipData | None = None
    schedule: Schedule


def _known_loss(logits: Tensor, targets: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (losses * (targets != UNKNOWN)).mean()


def _initial_network(recipe: RecogniserRecipe, run: Run) -> RecogniserNetwork:
    torch.manual_seed(recipe.seed)
    network = RecogniserNetwork(len(recipe.network.tools))
    if run.init:
        start_from(run.init, network, "recogniser")
    else:
        with blame(f"can't load the pretrained model {recipe.pretrained}", Exception):
            weights = load_file(hf_hub_download(recipe.pretrained, "model.safetensors"))
            names = [name for name in network.state_dict() if not name.startswith("head.")]
            network.load_state_dict({name: weights[name] for name in names}, strict=False)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def train(recipe: RecogniserRecipe, run: Run) -> Trained:
    config = recipe.network
    train_images, validation_images = recipe.boxes.split(run.data)
    examples = [boxed_example(image, config.tools) for image in train_images]
    if clips := recipe.clips:
        folder, tables = run.data / clips.folder, run.data / clips.tool_tables
        examples += clip_examples(folder, tables, config.tools)
    sampler = Sampler(examples, config)
    held_out = [boxed_example(image, config.tools) for image in validation_images]
    network = _initial_network(recipe, run)
    frozen = torch.nn.ModuleList([network.conv1, network.bn1, network.layer1]).requires_grad_(False)

    def loss(rng: Generator) -> Tensor:
        frozen.eval()
        inputs, presence, maps = map(run.tensor, sampler.batch(rng, recipe.schedule.batch_size))
        evidence = network.evidence(inputs)
        return _known_loss(pool(evidence), presence) + 4 * _known_loss(evidence, maps)

    def validate() -> dict[str, float]:
        inputs = (recogniser_input(e.image, config.width, config.height) for e in held_out)
        scores = torch.cat([network(run.tensor(image[None])) for image in inputs]).cpu().numpy()
        presence = np.stack([example.presence for example in held_out])
        precisions = precision_per_tool(config.tools, presence, scores)
        return {"mAP": float(np.mean(list(precisions.values()))), **precisions}

    scores = fit(network, loss, validate, recipe.schedule, run, "recogniser", recipe.seed)
    example = {"image": torch.zeros(1, 3, config.height, config.width)}
    return Trained(
        "recogniser",
        RECOGNISER_ARCHITECTURE,
        config,
        RECOGNISER_PREPROCESSING,
        {"recogniser": Graph(network, example, ["presence"])},
        data={
            "boxed_frames": len(train_images),
            "boxed_videos": sorted({image.video for image in train_images}),
            "clip_frames": len(examples) - len(train_images),
        },
        validation={"frames": len(held_out), **scores},
    )
