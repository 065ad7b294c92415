"""Whether `p_within` means what it says, over the seconds when an instrument is absent."""

from typing import Any

import numpy as np

from surg_assist.common import Array, Floats

_BINS = 10


def reliability(chances: Floats, happened: Array) -> dict[str, Any]:
    """The expected calibration error over ten equal bins, and Brier skill over the base rate."""
    bins = np.minimum((chances * _BINS).astype(int), _BINS - 1)
    counts = np.bincount(bins, minlength=_BINS)
    said = np.bincount(bins, weights=chances, minlength=_BINS)
    seen = np.bincount(bins, weights=happened, minlength=_BINS)
    used = counts > 0
    total = max(len(chances), 1)
    base_rate = float(seen.sum() / total)
    brier = float(((chances - happened) ** 2).sum() / total)
    naive = base_rate * (1 - base_rate)
    return {
        "base_rate": base_rate,
        "calibration_error": float(np.abs(said - seen).sum() / total),
        "brier_skill": 1 - brier / naive if naive else None,
        "bins": {
            "seconds": counts[used].tolist(),
            "predicted": (said[used] / counts[used]).tolist(),
            "observed": (seen[used] / counts[used]).tolist(),
        },
    }


def calibration_scores(
    instruments: list[str], chances: Floats, remaining: Floats, lead_time: float
) -> dict[str, Any]:
    absent = remaining > 0
    happened = remaining <= lead_time
    scores = {
        name: reliability(chances[absent[:, column], column], happened[absent[:, column], column])
        for column, name in enumerate(instruments)
    }
    # Against a pooled base rate, merely telling instruments apart would count as skill.
    return scores | {"all": reliability(chances[absent], happened[absent]) | {"brier_skill": None}}
