"""What the two families of anticipation model have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from surg_assist.common import Array, Floats
from surg_assist.results.types import Anticipation
from surg_assist.settings import TriggerRule

Columns = dict[str, Floats]
"""Fields of `Anticipation`, and the `chance` that triggers follow. Instruments are the last axis,
or for `p_within` the last but one.
"""


@dataclass(frozen=True)
class Forecast:
    columns: Columns
    presence: Floats
    """Of the forecaster's `tools`."""


class Forecaster(Protocol):
    model: str
    tools: list[str]
    instruments: list[str]
    lead_times: list[float]
    """Empty if the model has no distribution."""
    rules: list[TriggerRule]
    state: Floats
    """All that is remembered of the operation; zeros at its start."""

    def step(self, evidence: Array, elapsed: float) -> Forecast:
        """Take in one second's evidence, seen `elapsed` seconds after the last."""


def anticipations(instruments: list[str], columns: Mapping[str, Floats]) -> list[Anticipation]:
    lists = {name: values.tolist() for name, values in columns.items() if name != "chance"}
    return [
        Anticipation(
            instrument=name,
            has_distribution=bool(lists["p_within"][row]),
            **{field: values[row] for field, values in lists.items()},
        )
        for row, name in enumerate(instruments)
    ]
