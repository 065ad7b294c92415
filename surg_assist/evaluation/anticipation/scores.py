"""The errors of Rivoir et al., in minutes."""

import warnings
from collections.abc import Sequence

import numpy as np

from surg_assist.common import Array, Floats

METRICS = ("wMAE", "inMAE", "oMAE", "eMAE", "pMAE")
Scores = dict[str, dict[str, float | None]]
_RESAMPLES = 1000


def time_to_use(seconds: Floats, presence: Floats) -> Floats:
    """Rows x tools: seconds until each is next present; 0 while it is, infinite if never again."""
    uses = np.where(presence > 0.5, seconds[:, None], np.inf)
    remaining: Floats = np.minimum.accumulate(uses[::-1], axis=0)[::-1] - seconds[:, None]
    return remaining


def anticipating(predicted: Floats, horizon: float) -> Array:
    """The predictions that pMAE counts."""
    return (predicted > 0.1 * horizon) & (predicted < 0.9 * horizon)


def minutes_off(predicted: Floats, remaining: Floats, horizon: float) -> Floats:
    errors: Floats = np.abs(predicted - np.minimum(remaining, horizon)) / 60
    return errors


def _tally(predicted: Floats, remaining: Floats, horizon: float) -> Floats:
    """Sums of errors and counts, x the last four metrics x instruments."""
    errors = minutes_off(predicted, remaining, horizon)
    ahead = remaining > 0
    rows = np.array(
        [
            ahead & (remaining < horizon),
            remaining >= horizon,
            ahead & (remaining < 0.1 * horizon),
            anticipating(predicted, horizon),
        ]
    )
    return np.array([(rows * errors).sum(axis=1), rows.sum(axis=1)])


def _metrics(tally: Floats) -> Floats:
    """... x metrics x instruments and their mean. NaN where there are no such seconds."""
    errors = tally[..., 0, :, :] / tally[..., 1, :, :]
    errors = np.concatenate([errors[..., :2, :].mean(axis=-2, keepdims=True), errors], axis=-2)
    complete = np.where(np.isnan(errors[..., :1, :]), np.nan, errors)
    return np.concatenate([errors, np.nanmean(complete, axis=-1, keepdims=True)], axis=-1)


def errors_per_instrument(
    instruments: list[str], operations: Sequence[tuple[Floats, Floats]], horizon: float
) -> Scores:
    """From each operation's predicted and true times, in seconds, pooled per instrument.

    The `mean` is over instruments that have a wMAE. `_low` and `_high` bound a 95% interval, from
    resampling the operations.
    """
    tallies = np.array([_tally(*operation, horizon) for operation in operations])
    count = len(tallies)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        values = {"": _metrics(tallies.sum(axis=0))}
        if count > 1:
            resampled = _metrics(np.tensordot(draws, tallies, 1))
            values["_low"], values["_high"] = np.nanpercentile(resampled, [2.5, 97.5], axis=0)
    return {
        name: {
            metric + suffix: None if np.isnan(value) else float(value)
            for suffix, table in values.items()
            for metric, value in zip(METRICS, table[:, column], strict=True)
        }
        for column, name in enumerate([*instruments, "mean"])
    }
