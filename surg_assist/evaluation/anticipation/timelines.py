"""What was forecast through an operation, beside what happened."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from surg_assist.anticipation.forecaster import Columns
from surg_assist.anticipation.hazard import HazardForecaster
from surg_assist.common import Floats
from surg_assist.errors import InputError
from surg_assist.evaluation.anticipation.scores import time_to_use
from surg_assist.frames.tool_table import ToolTable
from surg_assist.results.types import Anticipation, AnticipationResult, Trigger

_NUMBERS = [field.name for field in fields(Anticipation) if field.type in (float, list[float])]
_ABSENCE = 30
"""Seconds. An appearance after at least this is a use."""

TimedTrigger = tuple[float, Trigger]


@dataclass(frozen=True)
class Timeline:
    truth: ToolTable
    """Of the instruments alone, over the whole operation."""
    seconds: Floats
    """Of each forecast."""
    forecasts: dict[float, Columns]
    """By horizon. Each column has a row for each of `seconds`."""
    published: list[TimedTrigger] | None = None
    """Where the triggers are not to be worked out from the forecasts."""

    @property
    def remaining(self) -> Floats:
        rows = np.searchsorted(self.truth.seconds, self.seconds + 0.5) - 1
        remaining: Floats = time_to_use(self.truth.seconds, self.truth.presence)[rows]
        return remaining

    def uses(self, column: int) -> Floats:
        seen = self.truth.seconds[self.truth.presence[:, column] > 0.5]
        after_absence = np.diff(seen, prepend=self.truth.seconds[0] - 1) > _ABSENCE
        starts: Floats = seen[after_absence & (seen >= self.seconds[0])]
        return starts


def from_presence(
    forecaster: HazardForecaster, seen: ToolTable, truth: ToolTable, horizons: Sequence[float]
) -> Timeline:
    """What the pipeline would publish for `seen`, at each horizon, from one pass of its network."""
    forecaster.state = np.zeros_like(forecaster.state)
    elapsed = np.diff(seen.seconds, prepend=seen.seconds[0]).tolist()
    steps = zip(seen.presence, elapsed, strict=True)
    samples = np.stack([forecaster.sample(*step) for step in steps], axis=1)
    return Timeline(truth, seen.seconds, {h: forecaster.summarise(samples, h) for h in horizons})


def from_results(
    results: Iterable[tuple[float, AnticipationResult]], truth: ToolTable, source: object
) -> Timeline:
    """From results with their times in the operation. Those outside the labels are left out."""
    seconds, rows, triggers, horizon = [], [], [], 0.0
    for time, result in results:
        if not truth.seconds[0] <= time < truth.duration:
            continue
        triggers += [(time, trigger) for trigger in result.triggers]
        if result.instruments:
            seconds.append(time)
            rows.append(result.instruments)
            horizon = result.horizon
    if not rows:
        raise InputError(f"{source} gave no anticipation in the time that the labels cover")
    columns = {n: np.array([[getattr(one, n) for one in row] for row in rows]) for n in _NUMBERS}
    return Timeline(truth, np.array(seconds), {horizon: columns}, triggers)
