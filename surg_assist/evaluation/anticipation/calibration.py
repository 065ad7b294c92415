"""Whether `p_within` means what it says, over the seconds when an instrument is absent."""

from typing import Any

import numpy as np

from surg_assist.common import Array, Floats

_BINS = 10


def reliability(chances: Floats, happened: Array) -> dict[str, Any]:
    """The expected calibration error over ten equal bins, and Brier skill over the base rate."""
    bins = np.minimum((chances * _BINS).astype(int), _BINS - 1)
    counts, said, seen = (
        np.bincount(bins, weights, _BINS) for weights in (None, chances, happened)
    )
    used, total = counts > 0, max(len(chances), 1)
    base_rate = float(seen.sum() / total)
    brier, naive = float(((chances - happened) ** 2).sum() / total), base_rate * (1 - base_rate)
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
    absent, happened = remaining > 0, remaining <= lead_time
    scores = {
        name: reliability(chances[absent[:, column], column], happened[absent[:, column], column])
        for column, name in enumerate(instruments)
    }
    # Against a pooled base rate, merely telling instruments apart would count as skill.
    return scores | {"all": reliability(chances[absent], happened[absent]) | {"brier_skill": None}}
