"""The analyses of section 3.2 of Rivoir et al.: does uncertainty tell of error?"""

from typing import Any

import numpy as np

from surg_assist.anticipation.forecaster import Columns
from surg_assist.common import Array, Floats
from surg_assist.evaluation.anticipation.scores import anticipating, minutes_off
from surg_assist.evaluation.statistics import binned_means, correlation, mean, median

KEPT = (1.0, 0.8, 0.6, 0.4, 0.2, 0.1)
"""Shares of the predictions, the surest first."""
_CLASS_VARIANCES = ("class_epistemic_variance", "class_aleatoric_variance")


def _says_anticipating(one: Columns) -> Array:
    return one["p_anticipating"] > np.maximum(one["p_present"], one["p_background"])


def _of_instrument(one: Columns, remaining: Floats, horizon: float) -> dict[str, Any]:
    rows = anticipating(one["time_to_use"], horizon)
    errors = minutes_off(one["time_to_use"], remaining, horizon)[rows]
    spread = one["time_epistemic_std"][rows] / 60
    surest = errors[np.argsort(spread)]
    said = _says_anticipating(one)
    true = (remaining > 0) & (remaining < horizon)
    return {
        "predictions": int(rows.sum()),
        "epistemic_correlation": correlation(spread, errors),
        "aleatoric_correlation": correlation(one["time_aleatoric_std"][rows], errors),
        "error_by_uncertainty": binned_means(spread, errors),
        "pMAE_by_share_kept": {
            f"{share:.0%}": mean(surest[: round(share * len(surest))]) for share in KEPT
        },
        "median_variance": {
            f"{name.split('_')[1]}_{kind}_positive": median(one[name][said & chosen])
            for name in _CLASS_VARIANCES
            for kind, chosen in (("true", true), ("false", ~true))
        },
    }


def _by_cue(one: Columns, cue: Array, horizon: float) -> dict[str, Any]:
    timed = anticipating(one["time_to_use"], horizon)
    said = _says_anticipating(one)
    return {
        label: {
            "seconds": int((said & rows).sum()),
            "time_epistemic_std": median(one["time_epistemic_std"][timed & rows]),
            **{name: median(one[name][said & rows]) for name in _CLASS_VARIANCES},
        }
        for label, rows in (("with", cue), ("without", ~cue))
    }


def uncertainty_scores(
    instruments: list[str],
    columns: Columns,
    remaining: Floats,
    horizon: float,
    cue: tuple[str, str],
) -> dict[str, Any]:
    """`cue` names an instrument, and one whose presence announces it."""
    own = {
        name: {field: values[:, column] for field, values in columns.items()}
        for column, name in enumerate(instruments)
    }
    truths = dict(zip(instruments, remaining.T, strict=True))
    scores: dict[str, Any] = {
        "instruments": {name: _of_instrument(own[name], truths[name], horizon) for name in own}
    }
    if set(cue) <= set(instruments):
        medians = _by_cue(own[cue[0]], truths[cue[1]] == 0, horizon)
        scores["cue"] = {f"{cue[0]} {label} {cue[1]}": row for label, row in medians.items()}
    return scores
