"""Train the hazard model on tables of tool presence."""

from pathlib import Path
from typing import Literal

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from surg_assist.anticipation.config import (
    HAZARD_ARCHITECTURE,
    HAZARD_PREPROCESSING,
    HazardConfig,
    HazardShape,
)
from surg_assist.anticipation.distribution import TimeBins
from surg_assist.anticipation.hazard_network import HazardNetwork
from surg_assist.anticipation.uncertainty import dropout_masks
from surg_assist.common import Floats, Validated
from surg_assist.errors import InputError
from surg_assist.evaluation.anticipation_scores import errors_per_instrument
from surg_assist.evaluation.splits import tool_tables
from surg_assist.frames.tool_table import read_tool_table
from surg_assist_training.anticipation import data
from surg_assist_training.initialise import start_from
from surg_assist_training.loop import Run, fit
from surg_assist_training.optimiser import Schedule
from surg_assist_training.packing import Graph, Trained

_VALIDATION_HORIZONS = (120, 180, 300, 420)
_STRIDE = 3
"""Neighbouring seconds are so alike that only every third is kept."""


class AnticipationRecipe(Validated):
    model: Literal["anticipation"]
    seed: NonNegativeInt
    tool_tables: str
    phase_tables: str | None = None
    phase_weight: NonNegativeFloat = 0.0
    """The phase is a second target, which only shapes the hidden layers."""
    network: HazardShape
    copies: PositiveInt
    """Of each operation, each corrupted in its own way."""
    corruption: data.Corruption
    feature_noise: PositiveFloat
    schedule: Schedule


def _operations(
    recipe: AnticipationRecipe, run: Run, paths: list[Path], tools: list[str]
) -> list[data.Operation]:
    def phase_file(path: Path) -> Path | None:
        name = path.name.replace("-tool", "-phase")
        return run.data / recipe.phase_tables / name if recipe.phase_tables else None

    instruments = recipe.network.instruments
    if unknown := set(instruments) - set(tools):
        raise InputError(f"{paths[0]} has no column for {', '.join(sorted(unknown))}")
    return [data.operation_of(read_tool_table(p, tools), instruments, phase_file(p)) for p in paths]


def _config(shape: HazardShape, tools: list[str], operations: list[data.Operation]) -> HazardConfig:
    outcomes = data.outcomes_of(np.vstack([op.remaining for op in operations]), shape.bin_edges)
    counts = [np.bincount(column, minlength=len(shape.bin_edges) + 2) for column in outcomes.T]
    prior = (np.array(counts) / len(outcomes)).round(6).tolist()
    return HazardConfig(**shape.model_dump(), tools=tools, prior=prior)


def _scores(chances: Floats, remaining: Floats, config: HazardConfig) -> dict[str, float]:
    outcomes = data.outcomes_of(remaining, config.bin_edges)
    scores = {
        "log_loss": float(-np.log(np.take_along_axis(chances, outcomes[..., None], 2)).mean())
    }
    for horizon in _VALIDATION_HORIZONS:
        if horizon <= config.bin_edges[-1]:
            times = TimeBins(config.bin_edges, horizon).balanced(chances, np.array(config.prior))
            errors = errors_per_instrument(config.instruments, times, remaining, horizon)
            if (error := errors["mean"]["wMAE"]) is not None:
                scores[f"wMAE_{horizon}"] = error
    return scores


def train(recipe: AnticipationRecipe, run: Run) -> Trained:
    paths = tool_tables(run.data / recipe.tool_tables, "train")
    tools = read_tool_table(paths[0]).tools
    operations = _operations(recipe, run, paths, tools)
    held_out = _operations(
        recipe, run, tool_tables(run.data / recipe.tool_tables, "validation"), tools
    )
    config = _config(recipe.network, tools, operations)
    torch.manual_seed(recipe.seed)
    network = HazardNetwork(config)
    if run.init:
        start_from(run.init, network, "hazard")

    def tensors(group: list[data.Operation], stride: int) -> tuple[Floats, Floats, Floats]:
        features = data.features_of(network.history, group, config.state_size)
        remaining = np.vstack([operation.remaining for operation in group])
        phases = np.concatenate([operation.phases for operation in group])
        return features[::stride].copy(), remaining[::stride], phases[::stride]

    rng = np.random.default_rng(recipe.seed)
    copies = [
        tensors([data.corrupt(rng, op, recipe.corruption) for op in operations], _STRIDE)
        for _ in trange(recipe.copies, desc="corrupting operations", mininterval=2)
    ]
    features, remaining, phase_names = (np.concatenate(part) for part in zip(*copies, strict=True))
    outcomes = data.outcomes_of(remaining, config.bin_edges)
    names, phases = np.unique(phase_names, return_inverse=True)
    held_features, held_remaining, _ = tensors(held_out, 1)
    phase_head = nn.Linear(config.hidden, len(names))

    def loss(rng: Generator) -> Tensor:
        rows = rng.integers(len(features), size=recipe.schedule.batch_size)
        noise = recipe.feature_noise * rng.standard_normal(features[rows].shape, np.float32)
        masks = dropout_masks(rng, config, len(rows))
        hidden = network.hidden(run.tensor(features[rows] + noise), run.tensor(masks))
        log_chances = network.log_probabilities(hidden).transpose(1, 2)
        timing = functional.nll_loss(log_chances, run.tensor(outcomes[rows]))
        phase = functional.cross_entropy(phase_head(hidden), run.tensor(phases[rows]))
        return timing + recipe.phase_weight * phase

    def validate() -> dict[str, float]:
        masks = run.tensor(dropout_masks(np.random.default_rng(0), config, config.samples))
        inputs = run.tensor(held_features)
        samples = [network.log_probabilities(network.hidden(inputs, m)) for m in masks.unbind(1)]
        return _scores(torch.stack(samples).exp().mean(dim=0).cpu().numpy(), held_remaining, config)

    both = nn.ModuleList([network, phase_head])
    scores = fit(both, loss, validate, recipe.schedule, run, "hazard", recipe.seed)
    example = {
        "presence": torch.zeros(1, len(tools)),
        "elapsed": torch.zeros(1, 1),
        "state": torch.zeros(1, config.state_size),
        "masks": torch.ones(config.layers, config.samples, config.hidden),
    }
    return Trained(
        "anticipation",
        HAZARD_ARCHITECTURE,
        config,
        HAZARD_PREPROCESSING,
        {"hazard": Graph(network, example, ["chances", "next_state"])},
        data={"operations": len(operations), "seconds": sum(len(op.seconds) for op in operations)},
        validation={"operations": len(held_out), "seconds": len(held_features), **scores},
    )
