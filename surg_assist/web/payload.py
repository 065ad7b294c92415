"""Results as the JSON that the live page reads. Each may be a pipeline's result or a message."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from surg_assist.results.types import Assistance, Event, Reason, Status

_TIP_FIELDS = ("id", "x", "y", "covariance", "measured")
_TOOL_FIELDS = ("tool", "has_shaft", "entry_x", "entry_y", "id_confidence")
_FORECAST_FIELDS = (
    "instrument",
    "time_to_use",
    "time_lower",
    "time_upper",
    "time_epistemic_std",
    "time_aleatoric_std",
    "has_distribution",
)
_WORKFLOW_FIELDS = (
    "phase",
    "phase_probability",
    "phase_names",
    "phase_probabilities",
    "time_in_phase",
    "next_instrument",
    "next_probability",
    "lead_time",
)


def text(words: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON can't carry."""
    return words.encode(errors="replace").decode()


def _plain(value: Any) -> Any:
    """JSON has no NumPy types, no arrays but lists, and no NaN."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return round(value, 3) if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    return [_plain(item) for item in value]


def _fields(record: Any, names: Sequence[str]) -> dict[str, Any]:
    return {name: _plain(getattr(record, name)) for name in names}


def status(given: Status) -> dict[str, Any]:
    return {"state": given.state.name, "detail": text(given.detail)}


def tips(found: Sequence[Any], instruments: Sequence[Any]) -> list[dict[str, Any]]:
    """Each tip, with the name and the shaft of the instrument that has its id."""
    tools = {one.id: _fields(one, _TOOL_FIELDS) for one in instruments}
    return [_fields(tip, _TIP_FIELDS) | tools.get(tip.id, {}) for tip in found]


def anticipation(result: Any, workflow: Any) -> dict[str, Any]:
    forecasts = [
        _fields(one, _FORECAST_FIELDS) | {"state": Assistance(one.assistance_state).name}
        for one in result.instruments
    ]
    return _fields(result, ("horizon", "history")) | {
        "instruments": forecasts,
        "workflow": None if workflow is None else _fields(workflow, _WORKFLOW_FIELDS),
    }


def trigger(given: Any, seconds: float) -> dict[str, Any]:
    return _fields(given, ("instrument", "probability", "lead_time")) | {
        "event": Event(given.event).name,
        "reason": Reason(given.reason).name,
        "time": seconds,
    }
