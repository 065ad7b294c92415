"""The scores of Rivoir et al., in minutes."""

import numpy as np

from surg_assist.common import Floats


def time_to_use(seconds: Floats, presence: Floats) -> Floats:
    """Rows x tools: seconds until each is next present; 0 while it is, infinite if never again."""
    uses = np.where(presence > 0.5, seconds[:, None], np.inf)
    remaining: Floats = np.minimum.accumulate(uses[::-1], axis=0)[::-1] - seconds[:, None]
    return remaining


def mean_errors(predicted: Floats, remaining: Floats, horizon: float) -> dict[str, float | None]:
    """One instrument's wMAE, inMAE and oMAE, from times in seconds. None if it has no such rows."""
    errors = np.abs(predicted - np.minimum(remaining, horizon)) / 60
    inside, outside = (
        float(errors[rows].mean()) if rows.any() else None
        for rows in ((remaining > 0) & (remaining < horizon), remaining >= horizon)
    )
    weighted = None if inside is None or outside is None else (inside + outside) / 2
    return {"wMAE": weighted, "inMAE": inside, "oMAE": outside}


def errors_per_instrument(
    instruments: list[str], predicted: Floats, remaining: Floats, horizon: float
) -> dict[str, dict[str, float | None]]:
    """With their `mean`, over the instruments that have all three scores."""
    scores = {
        name: mean_errors(predicted[:, column], remaining[:, column], horizon)
        for column, name in enumerate(instruments)
    }
    complete = [row for row in scores.values() if row["wMAE"] is not None]
    scores["mean"] = {
        key: sum(row[key] or 0.0 for row in complete) / len(complete) if complete else None
        for key in ("wMAE", "inMAE", "oMAE")
    }
    return scores
