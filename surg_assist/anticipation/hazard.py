"""The shipped forecaster: a distribution over each time to use, from the history of tools."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from surg_assist.anticipation.config import HazardConfig
from surg_assist.anticipation.distribution import TimeBins
from surg_assist.anticipation.forecaster import Columns, Forecast
from surg_assist.anticipation.recogniser import Recogniser
from surg_assist.anticipation.uncertainty import class_columns, dropout_masks, time_moments
from surg_assist.common import Array, Floats
from surg_assist.errors import InputError
from surg_assist.runtime.backends import open_network, require_finite
from surg_assist.runtime.bundle import Bundle
from surg_assist.settings import AnticipationSettings

if TYPE_CHECKING:
    from torch import nn


def summarise(
    samples: Floats,
    bins: TimeBins,
    prior: Floats,
    lead_times: Sequence[float],
    trigger_lead_times: Sequence[float],
) -> Columns:
    """From samples x ... x instruments x outcomes, for one second or for many."""
    samples = samples.astype(float)
    chances = samples.mean(axis=0)
    time, epistemic, aleatoric = time_moments(*bins.moments(samples))
    within = bins.within(chances, [*lead_times, *trigger_lead_times])
    return {
        "time_to_use": time,
        "time_epistemic_std": np.sqrt(epistemic),
        "time_aleatoric_std": np.sqrt(aleatoric),
        "time_lower": bins.quantile(chances, 0.1),
        "time_upper": bins.quantile(chances, 0.9),
        "time_balanced": bins.balanced(chances, prior),
        **class_columns(bins.classes(samples)),
        "p_within": within[..., : len(lead_times)],
        "chance": np.diagonal(within[..., len(lead_times) :], axis1=-2, axis2=-1),
    }


class HazardForecaster:
    """Its evidence is the presence of its `tools`."""

    def __init__(self, bundle: Bundle, settings: AnticipationSettings, device: str) -> None:
        self.config = config = bundle.config(HazardConfig)
        self.model, self.tools, self.instruments = bundle.label, config.tools, config.instruments
        self.lead_times = settings.lead_times
        self.rules = settings.trigger_rules(config.instruments, config.triggers)
        self._trigger_lead_times = [rule.lead_time for rule in self.rules]
        self.reach = config.bin_edges[-1]
        for name, longest in {
            "horizon": settings.horizon,
            "lead_times": max(self.lead_times),
            "trigger_lead_time": max(self._trigger_lead_times),
        }.items():
            if longest > self.reach:
                raise InputError(
                    f"{name}: {longest:g} s is past the {self.reach:g} s that the model sees"
                )
        self._bins = TimeBins(config.bin_edges, settings.horizon)
        self._prior = np.array(config.prior)
        # The same masks in every operation make a replay give the same answer.
        masks = dropout_masks(np.random.default_rng(0), config, config.samples)
        self._network = open_network(bundle, "hazard", device, 1, self._build, constants=[masks])
        self.state: Floats = np.zeros((1, config.state_size), np.float32)
        with bundle.trial():
            self.summarise(self.sample(np.zeros(len(self.tools)), 0.0))

    def _build(self) -> "nn.Module":
        from surg_assist.anticipation.hazard_network import HazardNetwork

        return HazardNetwork(self.config)

    def sample(self, presence: Floats, elapsed: float) -> Floats:
        """Take in one second. Returns samples x instruments x outcomes."""
        require_finite(presence, "the tools' presence")
        inputs = presence[None].astype(np.float32), np.array([[elapsed]], np.float32)
        samples, state = self._network(*inputs, self.state)
        require_finite(samples, "the hazard model's output")
        self.state = state
        return samples

    def summarise(self, samples: Floats, horizon: float | None = None) -> Columns:
        bins = self._bins if horizon is None else TimeBins(self.config.bin_edges, horizon)
        return summarise(samples, bins, self._prior, self.lead_times, self._trigger_lead_times)

    def step(self, evidence: Array, elapsed: float) -> Forecast:
        return Forecast(self.summarise(self.sample(evidence, elapsed)), evidence)


class RecognisingForecaster(HazardForecaster):
    """Its evidence is a frame."""

    def __init__(self, bundle: Bundle, settings: AnticipationSettings, device: str) -> None:
        super().__init__(bundle, settings, device)
        path, threads = settings.recogniser_model, settings.threads
        self._recogniser = Recogniser(path, self.tools, device, threads)
        self.model = f"{self._recogniser.model}+{self.model}"

    def step(self, evidence: Array, elapsed: float) -> Forecast:
        return super().step(self._recogniser(evidence), elapsed)
