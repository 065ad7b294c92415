"""A recogniser's measured errors, put into clean labels."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import BaseModel, Field

from surg_assist.anticipation.recogniser import recogniser_bundle
from surg_assist.common import Array, Floats
from surg_assist.errors import InputError, blame
from surg_assist.frames.tables.delimited import read_text
from surg_assist.runtime.bundle import shipped

BURST = 3.0
"""Mean seconds. A detector's misses last 2.5 s on eight Cholec80 operations; false alarms less."""


class Rates(BaseModel):
    """Shares of frames. None where there was no frame to measure on."""

    miss_rate: Annotated[float, Field(ge=0, le=1)] | None
    false_alarm_rate: Annotated[float, Field(ge=0, le=1)] | None


def error_rates(tools: list[str], presence: Floats, scores: Floats) -> dict[str, Rates]:
    present = presence > 0.5
    wrong = (scores > 0.5) != present

    def share(column: int, rows: Array) -> float | None:
        return round(float(wrong[rows, column].mean()), 4) if rows.any() else None

    return {
        tool: Rates(miss_rate=share(c, present[:, c]), false_alarm_rate=share(c, ~present[:, c]))
        for c, tool in enumerate(tools)
    }


def read_rates(source: str, tools: list[str]) -> Floats:
    """Miss rates above false-alarm rates, for `tools`.

    `source` is a bundle that recognises tools, for those of its validation data, or else a file
    from `evaluate tools --json`. `shipped` is the bundle `recogniser`, on any machine.
    """
    with blame(f"{source} holds no error rates of {', '.join(tools)}", ValueError):
        if Path(source).is_file():
            report = json.loads(read_text(Path(source)))
        else:
            path = str(shipped("recogniser")) if source == "shipped" else source
            report = recogniser_bundle(path).manifest.validation
        try:
            rates = [Rates.model_validate(report["tools"][tool]) for tool in tools]
        except (KeyError, TypeError):
            raise InputError(f"{source} holds no error rates of {', '.join(tools)}") from None
    return np.array([(one.miss_rate or 0, one.false_alarm_rate or 0) for one in rates]).T


def inject(rng: Generator, presence: Floats, rates: Floats, burst: float = BURST) -> Floats:
    """Cut time into spells with a mean length of `burst`, and get whole spells wrong."""
    spells: Array = np.cumsum(rng.random(presence.shape) < 1 / burst, axis=0)
    luck = np.take_along_axis(rng.random((len(presence) + 1, presence.shape[1])), spells, axis=0)
    present = presence > 0.5
    seen: Floats = (present ^ (luck < np.where(present, *rates))).astype(np.float32)
    return seen
