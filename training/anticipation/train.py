"""Train a single hazard model, which gives no phase, on tables of tool presence."""

from collections.abc import Collection
from typing import Any, Literal

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from surg_assist.anticipation.config import HAZARD_ARCHITECTURE, HAZARD_PREPROCESSING
from surg_assist.anticipation.hazard_network import HazardNetwork
from surg_assist.anticipation.uncertainty import dropout_masks
from surg_assist.evaluation.anticipation.timelines import Timeline
from surg_assist.evaluation.anticipation.trigger_scores import instrument_scores
from surg_assist.settings import AnticipationSettings, TriggerRule
from surg_assist_training.anticipation.material import Material, TableRecipe, forecast_scores
from surg_assist_training.anticipation.triggers import TriggerGoal, tune
from surg_assist_training.initialise import start_from
from surg_assist_training.loop import Run, fit
from surg_assist_training.optimiser import Schedule
from surg_assist_training.packing import Graph, Trained


class AnticipationRecipe(TableRecipe):
    """One hazard model. The phase is a second target, which only shapes its hidden layers."""

    model: Literal["anticipation"]
    triggers: TriggerGoal | None = None
    schedule: Schedule


class _Trainer:
    def __init__(self, recipe: AnticipationRecipe, run: Run, material: Material) -> None:
        self._recipe = recipe
        self._run = run
        self._material = material

    @torch.no_grad()
    def timeline(self, network: HazardNetwork, index: int) -> Timeline:
        config = self._material.config
        masks = self._run.tensor(dropout_masks(np.random.default_rng(0), config, config.samples))
        features = self._run.tensor(self._material.features[index])
        logs = [network.log_probabilities(network.hidden(features, m)) for m in masks.unbind(1)]
        samples = torch.stack(logs).exp().cpu().numpy()
        rule = self._recipe.triggers.rule if self._recipe.triggers else TriggerRule()
        truth = self._material.tables[index].only(config.instruments)
        return Timeline(truth, truth.seconds, self._material.forecasts(samples, [], rule.lead_time))

    def fit(self, name: str, held_out: Collection[int]) -> HazardNetwork:
        recipe = self._recipe
        run = self._run
        config = self._material.config
        rows = self._material.rows
        torch.manual_seed(recipe.seed)
        network = HazardNetwork(config)
        if run.init:
            start_from(run.init, network, "hazard")
        phase_head = nn.Linear(config.hidden, int(rows.phases.max()) + 1)
        usable = rows.without(held_out)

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
            timelines = [self.timeline(network, index) for index in held_out]
            return forecast_scores(timelines) if timelines else {}

        both = nn.ModuleList([network, phase_head])
        fit(both, loss, validate, recipe.schedule, run, name, recipe.seed)
        return network


def train(recipe: AnticipationRecipe, run: Run) -> Trained:
    material = Material(recipe, run.data)
    trainer = _Trainer(recipe, run, material)
    timelines = []
    for fold, held_out in enumerate(material.folds):
        network = trainer.fit(f"fold-{fold}", held_out)
        timelines += [trainer.timeline(network, index) for index in held_out]
    network = trainer.fit("hazard", material.held_out)
    timelines += [trainer.timeline(network, index) for index in material.held_out]
    tuned = tune(timelines, recipe.triggers) if recipe.triggers else {}
    rules = AnticipationSettings().trigger_rules(material.config.instruments, tuned)
    validation: dict[str, Any] = {"operations": len(timelines), **forecast_scores(timelines)}
    return Trained(
        kind="anticipation",
        architecture=HAZARD_ARCHITECTURE,
        config=material.config.model_copy(update={"triggers": tuned}),
        preprocessing=HAZARD_PREPROCESSING,
        graphs={"hazard": Graph(network, material.example_inputs(), ["chances", "next_state"])},
        data={"operations": len(material.tables) - len(material.held_out)},
        validation=validation | {"triggers": instrument_scores(timelines, rules)},
    )
