"""Fine-tune an ImageNet ResNet-18 to say which tools a frame shows."""

from typing import Any, Literal

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.random import Generator
from pydantic import NonNegativeInt, model_validator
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
from surg_assist.evaluation.splits import tool_tables
from surg_assist.evaluation.tools import tool_report
from surg_assist.frames.tool_table import read_tool_table
from surg_assist_training.boxes import BoxData
from surg_assist_training.initialise import start_from
from surg_assist_training.loop import Run, fit
from surg_assist_training.optimiser import Schedule
from surg_assist_training.packing import Graph, Trained
from surg_assist_training.recogniser.data import (
    UNKNOWN,
    boxed_example,
    clip_examples,
    operation_examples,
    tool_free_examples,
)
from surg_assist_training.recogniser.sampler import Sampler

_MOST_VALIDATED = 3000


class ClipData(Validated):
    folder: str
    tool_tables: str


class RecogniserRecipe(Validated):
    model: Literal["recogniser"]
    seed: NonNegativeInt
    network: RecogniserConfig
    pretrained: str
    """A ResNet-18: a Hugging Face model, or a `.safetensors` file. `--init` replaces it."""
    tool_tables: str | None = None
    """Of whole operations, each with its video."""
    boxes: BoxData | None = None
    clips: ClipData | None = None
    tool_free: NonNegativeInt = 0
    """How many pictures of bare tissue are added."""
    schedule: Schedule

    @model_validator(mode="after")
    def _has_labels(self) -> "RecogniserRecipe":
        if not self.tool_tables and not (self.boxes and self.network.tools):
            raise ValueError("it needs tool_tables, or else boxes and network.tools")
        return self


def _known_loss(logits: Tensor, targets: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (losses * (targets != UNKNOWN)).mean()


def _initial_network(recipe: RecogniserRecipe, tools: int, run: Run) -> RecogniserNetwork:
    torch.manual_seed(recipe.seed)
    network = RecogniserNetwork(tools)
    if run.init:
        start_from(run.init, network, "recogniser")
    else:
        with blame(f"can't load the pretrained model {recipe.pretrained}", Exception):
            weights = load_file(
                run.data / recipe.pretrained
                if recipe.pretrained.endswith(".safetensors")
                else hf_hub_download(recipe.pretrained, "model.safetensors")
            )
            names = [name for name in network.state_dict() if not name.startswith("head.")]
            network.load_state_dict({name: weights[name] for name in names}, strict=False)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def train(recipe: RecogniserRecipe, run: Run) -> Trained:
    tables, held_tables = (
        tool_tables(run.data / recipe.tool_tables, split) if recipe.tool_tables else []
        for split in ("train", "validation")
    )
    tools = recipe.network.tools or read_tool_table(tables[0]).tools
    config = recipe.network.model_copy(update={"tools": tools})
    train_images, validation_images = recipe.boxes.split(run.data) if recipe.boxes else ([], [])
    examples = [boxed_example(image, tools) for image in train_images]
    examples += operation_examples(tables, tools, run.work)
    if clips := recipe.clips:
        examples += clip_examples(run.data / clips.folder, run.data / clips.tool_tables, tools)
    rng = np.random.default_rng(recipe.seed)
    bare = tool_free_examples(rng, train_images, len(config.tools), recipe.tool_free)
    sampler = Sampler(examples + bare, config)
    held_out = [boxed_example(image, config.tools) for image in validation_images]
    held_out += operation_examples(held_tables, tools, run.work)
    held_out = held_out[:: 1 + len(held_out) // _MOST_VALIDATED]
    network = _initial_network(recipe, len(tools), run)
    frozen = torch.nn.ModuleList([network.conv1, network.bn1, network.layer1]).requires_grad_(False)

    def loss(rng: Generator) -> Tensor:
        frozen.eval()
        inputs, presence, maps = map(run.tensor, sampler.batch(rng, recipe.schedule.batch_size))
        evidence = network.evidence(inputs)
        return _known_loss(pool(evidence), presence) + 4 * _known_loss(evidence, maps)

    @torch.no_grad()
    def report() -> dict[str, Any]:
        inputs = (recogniser_input(e.image, config.width, config.height) for e in held_out)
        scores = torch.cat([network(run.tensor(image[None])) for image in inputs]).cpu().numpy()
        return tool_report(tools, np.stack([example.presence for example in held_out]), scores)

    def validate() -> dict[str, float]:
        return {"mAP": report()["mean"]["average_precision"] or 0.0}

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
            "video_frames": len(examples) - len(train_images),
        },
        validation={"frames": len(held_out), **scores, "tools": report()["tools"]},
    )
