"""Train the hazard model on tables of tool presence."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from surg_assist.anticipation.config import (
    HAZARD_ARCHITECTURE,
    HAZARD_PREPROCESSING,
    HazardConfig,
    HazardShape,
)
from surg_assist.anticipation.distribution import TimeBins
from surg_assist.anticipation.hazard import summarise
from surg_assist.anticipation.hazard_network import HazardNetwork, History
from surg_assist.anticipation.uncertainty import dropout_masks
from surg_assist.common import Validated
from surg_assist.errors import InputError
from surg_assist.evaluation.anticipation.calibration import calibration_scores
from surg_assist.evaluation.anticipation.inputs import HORIZONS
from surg_assist.evaluation.anticipation.scores import errors_per_instrument
from surg_assist.evaluation.anticipation.timelines import Timeline
from surg_assist.evaluation.anticipation.trigger_scores import trigger_scores
from surg_assist.evaluation.splits import phase_table, tool_tables
from surg_assist.frames.tool_table import read_tool_table
from surg_assist.settings import AnticipationSettings, TriggerRule
from surg_assist_training.anticipation import data
from surg_assist_training.anticipation.triggers import TriggerGoal, tune
from surg_assist_training.initialise import start_from
from surg_assist_training.loop import Run, fit
from surg_assist_training.optimiser import Schedule
from surg_assist_training.packing import Graph, Trained

_CALIBRATED = 60.0
"""The lead time at which the calibration is scored."""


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
    folds: int | None = Field(default=None, ge=2)
    """Cross-validate over the training and validation operations, and then train on them all."""
    triggers: TriggerGoal | None = None
    schedule: Schedule


def _config(shape: HazardShape, tools: list[str], operations: list[data.Operation]) -> HazardConfig:
    outcomes = data.outcomes_of(np.vstack([op.remaining for op in operations]), shape.bin_edges)
    counts = [np.bincount(column, minlength=len(shape.bin_edges) + 2) for column in outcomes.T]
    prior = (np.array(counts) / len(outcomes)).round(6).tolist()
    return HazardConfig(**shape.model_dump(), tools=tools, prior=prior)


def _scores(timelines: list[Timeline], config: HazardConfig) -> dict[str, float]:
    truths, scores = [timeline.remaining for timeline in timelines], dict[str, float]()
    for horizon in timelines[0].forecasts:
        times = [timeline.forecasts[horizon]["time_balanced"] for timeline in timelines]
        pairs = list(zip(times, truths, strict=True))
        error = errors_per_instrument(config.instruments, pairs, horizon)["mean"]["wMAE"]
        scores |= {} if error is None else {f"wMAE_{horizon:g}": error}
    chances = np.vstack([timeline.forecasts[horizon]["p_within"][..., 0] for timeline in timelines])
    pooled = calibration_scores(config.instruments, chances, np.vstack(truths), _CALIBRATED)["all"]
    return scores | {"calibration_error": pooled["calibration_error"]}


class _Trainer:
    def __init__(self, recipe: AnticipationRecipe, run: Run, paths: list[Path]) -> None:
        self._recipe, self._run = recipe, run
        tools = read_tool_table(paths[0]).tools
        instruments = recipe.network.instruments or tools
        if unknown := set(instruments) - set(tools):
            raise InputError(f"{paths[0]} has no column for {', '.join(sorted(unknown))}")
        self._tables = [read_tool_table(path, tools) for path in paths]
        folder = run.data / recipe.phase_tables if recipe.phase_tables else None
        operations = [
            data.operation_of(table, instruments, folder and phase_table(path, folder))
            for table, path in zip(self._tables, paths, strict=True)
        ]
        shape = recipe.network.model_copy(update={"instruments": instruments})
        self.config = config = _config(shape, tools, operations)
        self._clean = data.features_of(History(config), operations, config.state_size)
        self._rows = data.corrupted_rows(
            np.random.default_rng(recipe.seed), operations, config, recipe.corruption, recipe.copies
        )

    @torch.no_grad()
    def timelines(self, network: HazardNetwork, indices: Collection[int]) -> list[Timeline]:
        config, run, reach = self.config, self._run, self.config.bin_edges[-1]
        masks = run.tensor(dropout_masks(np.random.default_rng(0), config, config.samples))
        bins = {h: TimeBins(config.bin_edges, h) for h in (min(one, reach) for one in HORIZONS)}
        rule = self._recipe.triggers.rule if self._recipe.triggers else TriggerRule()
        leads, timelines = [rule.lead_time] * len(config.instruments), []
        for index in indices:
            inputs, truth = run.tensor(self._clean[index]), self._tables[index]
            logs = [network.log_probabilities(network.hidden(inputs, m)) for m in masks.unbind(1)]
            samples, prior = torch.stack(logs).exp().cpu().numpy(), np.array(config.prior)
            forecasts = {
                h: summarise(samples, one, prior, [_CALIBRATED], leads) for h, one in bins.items()
            }
            timelines.append(Timeline(truth.only(config.instruments), truth.seconds, forecasts))
        return timelines

    def fit(self, name: str, held_out: Collection[int]) -> HazardNetwork:
        recipe, run, config, rows = self._recipe, self._run, self.config, self._rows
        torch.manual_seed(recipe.seed)
        network = HazardNetwork(config)
        if run.init:
            start_from(run.init, network, "hazard")
        phase_head = nn.Linear(config.hidden, int(rows.phases.max()) + 1)
        usable = np.flatnonzero(~np.isin(rows.operations, list(held_out)))

        def loss(rng: Generator) -> Tensor:
            batch = usable[rng.integers(len(usable), size=recipe.schedule.batch_size)]
            features = rows.features[batch]
            features += recipe.feature_noise * rng.standard_normal(features.shape, np.float32)
            masks = dropout_masks(rng, config, len(batch))
            hidden = network.hidden(run.tensor(features), run.tensor(masks))
            log_chances = network.log_probabilities(hidden).transpose(1, 2)
            timing = functional.nll_loss(log_chances, run.tensor(rows.outcomes[batch]))
            phase = functional.cross_entropy(phase_head(hidden), run.tensor(rows.phases[batch]))
            return timing + recipe.phase_weight * phase

        def validate() -> dict[str, float]:
            return _scores(self.timelines(network, held_out), config) if held_out else {}

        both = nn.ModuleList([network, phase_head])
        fit(both, loss, validate, recipe.schedule, run, name, recipe.seed)
        return network


def train(recipe: AnticipationRecipe, run: Run) -> Trained:
    folder = run.data / recipe.tool_tables
    training = tool_tables(folder, "train")
    paths = training + tool_tables(folder, "validation")
    if recipe.folds and recipe.folds > len(paths):
        raise InputError(f"{recipe.folds} folds need as many operations, not {len(paths)}")
    trainer, timelines = _Trainer(recipe, run, paths), []
    for fold in range(recipe.folds or 0):
        held_out = range(fold, len(paths), recipe.folds or 1)
        timelines += trainer.timelines(trainer.fit(f"fold-{fold}", held_out), held_out)
    held_out = range(len(paths) if recipe.folds else len(training), len(paths))
    network = trainer.fit("hazard", held_out)
    timelines += trainer.timelines(network, held_out)
    tuned = tune(timelines, recipe.triggers) if recipe.triggers else {}
    config = trainer.config.model_copy(update={"triggers": tuned})
    rules = AnticipationSettings().trigger_rules(config.instruments, tuned)
    validation: dict[str, Any] = {"operations": len(timelines), **_scores(timelines, config)}
    example = {
        "presence": torch.zeros(1, len(config.tools)),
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
        data={"operations": len(paths) - len(held_out)},
        validation=validation | {"triggers": trigger_scores(timelines, rules)["instruments"]},
    )
