"""Each instrument's time to use, from a second-by-second history of tool presence."""

from typing import TYPE_CHECKING

import numpy as np

from surg_assist.anticipation.config import HAZARD_ARCHITECTURE, HazardConfig
from surg_assist.anticipation.distribution import TimeBins
from surg_assist.anticipation.uncertainty import class_moments, dropout_masks, time_moments
from surg_assist.common import Floats
from surg_assist.errors import InputError
from surg_assist.results.types import Anticipation
from surg_assist.runtime.backends import open_network
from surg_assist.runtime.bundle import open_bundle
from surg_assist.settings import AnticipationSettings

if TYPE_CHECKING:
    from torch import nn


class Forecaster:
    def __init__(self, settings: AnticipationSettings, device: str) -> None:
        bundle = open_bundle(settings.anticipation_model, "anticipation", HAZARD_ARCHITECTURE)
        self.config = config = bundle.config(HazardConfig)
        reach = config.bin_edges[-1]
        for name in ("horizon", "lead_times", "trigger_lead_time"):
            if (longest := np.max(getattr(settings, name))) > reach:
                raise InputError(
                    f"{name}: {longest:g} s is past the {reach:g} s that the model sees"
                )
        self.model = bundle.label
        self._settings = settings
        self._bins = TimeBins(config.bin_edges, settings.horizon)
        self._prior = np.array(config.prior)
        self._network = open_network(bundle, "hazard", device, 1, self._build)
        # The same masks in every operation make a replay give the same answer.
        self._masks = dropout_masks(np.random.default_rng(0), config, config.samples)
        self.reset()
        with bundle.trial():
            self.step(np.zeros(len(config.tools)), 0.0)
        self.reset()

    def _build(self) -> "nn.Module":
        from surg_assist.anticipation.hazard_network import HazardNetwork

        return HazardNetwork(self.config)

    def reset(self) -> None:
        self._state = np.zeros((1, self.config.state_size), np.float32)

    def step(self, presence: Floats, elapsed: float) -> tuple[list[Anticipation], list[float]]:
        """Each instrument's forecast, and its chance of use within the triggers' lead time."""
        samples, self._state = self._network(
            presence[None].astype(np.float32),
            np.array([[elapsed]], np.float32),
            self._state,
            self._masks,
        )
        bins, samples = self._bins, samples.astype(float)
        chances = samples.mean(axis=0)
        time, epistemic, aleatoric = time_moments(*bins.moments(samples))
        classes, class_epistemic, class_aleatoric = class_moments(bins.classes(samples))
        columns = {
            "time_to_use": time,
            "time_epistemic_std": np.sqrt(epistemic),
            "time_aleatoric_std": np.sqrt(aleatoric),
            "time_lower": bins.quantile(chances, 0.1),
            "time_upper": bins.quantile(chances, 0.9),
            "time_balanced": bins.balanced(chances, self._prior),
            "p_present": classes[:, 0],
            "p_anticipating": classes[:, 1],
            "p_background": classes[:, 2],
            "class_epistemic_variance": class_epistemic,
            "class_aleatoric_variance": class_aleatoric,
            "p_within": np.transpose([bins.within(chances, t) for t in self._settings.lead_times]),
        }
        forecasts = [
            Anticipation(
                instrument=name,
                has_distribution=True,
                **{field: values[row].tolist() for field, values in columns.items()},
            )
            for row, name in enumerate(self.config.instruments)
        ]
        return forecasts, bins.within(chances, self._settings.trigger_lead_time).tolist()
