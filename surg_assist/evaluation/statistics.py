"""Summaries that are None where there is too little to summarise, so that they suit JSON."""

import numpy as np
from numpy.typing import ArrayLike

from surg_assist.common import Floats


def mean(values: ArrayLike) -> float | None:
    return float(np.mean(np.asarray(values))) if np.size(values) else None


def median(values: ArrayLike) -> float | None:
    return float(np.median(np.asarray(values))) if np.size(values) else None


def correlation(x: Floats, y: Floats) -> float | None:
    """Pearson's."""
    return float(np.corrcoef(x, y)[0, 1]) if len(x) > 2 and np.ptp(x) and np.ptp(y) else None


def binned_means(uncertainty: Floats, error: Floats, bins: int = 8) -> dict[str, list[float]]:
    """Both means, over groups of equal size from the surest to the least sure."""
    groups = [group for group in np.array_split(np.argsort(uncertainty), bins) if len(group)]
    return {
        "uncertainty": [float(uncertainty[group].mean()) for group in groups],
        "error": [float(error[group].mean()) for group in groups],
    }
