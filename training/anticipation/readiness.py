"""Choose the triggers that are ready for the most uses, within limits on cancels and waiting."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from pydantic import Field, PositiveFloat

from surg_assist.anticipation.triggers import PRESENT, REST
from surg_assist.common import Array, Floats, Validated
from surg_assist.evaluation.anticipation.timelines import Timeline
from surg_assist.evaluation.anticipation.trigger_scores import SOONEST, hours_of
from surg_assist.settings import TriggerChanges, TriggerRule

_LEVELS = [0.04, 0.05, 0.065, 0.08, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7]
_STEPS = 200
"""Each limit is shared out among the instruments in this many parts."""


class ReadinessGoal(Validated):
    """What the triggers may cost on held-out operations, and the settings to choose among."""

    cancels_per_hour: PositiveFloat
    """Over all instruments."""
    waiting: float = Field(gt=0, le=1)
    """The share of an instrument's time in `PREPARING`, on average."""
    lead_times: list[PositiveFloat] = Field(default=[15.0, 30.0, 60.0, 120.0], min_length=1)
    close_shares: list[float] = Field(default=[0.05, 0.1, 0.25], min_length=1)
    """Of `open`."""
    release: float = Field(default=20.0, ge=1, le=3600)
    worth: dict[str, PositiveFloat] = Field(default={})
    """Of being ready for a use of an instrument, if not 1."""


def absent_for(timeline: Timeline) -> Floats:
    """Seconds x instruments: the time since each was last seen; infinite before that."""
    seconds = timeline.seconds[:, None]
    seen = np.where(timeline.columns["p_present"] > PRESENT, seconds, -np.inf)
    absence: Floats = seconds - np.maximum.accumulate(seen, axis=0)
    return absence


class Rehearsal:
    """One instrument through all the operations, end to end, for trying many rules quickly.

    It counts what `TriggerMachine` would do with no expiry, but for the rest after a fade.
    """

    def __init__(self, timelines: Sequence[Timeline], column: int, release: float) -> None:
        absence = np.concatenate([absent_for(one)[:, column] for one in timelines])
        ends = np.cumsum([len(one.seconds) for one in timelines])
        self._shut = absence <= release + REST
        self._shut[ends - 1] = True
        self._rows = np.arange(len(absence))
        self._uses = np.concatenate(
            [
                end - len(one.seconds) + np.searchsorted(one.seconds, one.uses(column))
                for one, end in zip(timelines, ends, strict=True)
            ]
        )

    def outcome(self, chances: Floats, opening: float, closing: float) -> tuple[int, int, int]:
        """The uses that it is ready for, the cancels, and the seconds of waiting."""
        last_closed = self._latest(self._shut | (chances < closing))
        is_open = self._latest(chances >= opening) > last_closed
        ready = is_open[self._uses[:, None] - np.arange(1, SOONEST + 1)].all(axis=1)
        faded = is_open[:-1] & ~is_open[1:] & ~self._shut[1:]
        return int(ready.sum()), int(faded.sum()), int(is_open.sum())

    def _latest(self, happens: Array) -> Array:
        """For each row, the last row up to it at which something happened, or -1."""
        rows: Array = np.maximum.accumulate(np.where(happens, self._rows, -1))
        return rows


def _chances(timeline: Timeline, goal: ReadinessGoal, column: int, lead_time: float) -> Floats:
    """`p_within` must end with the goal's lead times."""
    position = goal.lead_times.index(lead_time) - len(goal.lead_times)
    return timeline.columns["p_within"][:, column, position]


def _choose(outcomes: Floats, most_cancels: float, most_waiting: float) -> list[int]:
    """An index for each instrument, from instruments x candidates x (gain, cancels, waiting).

    It is a knapsack with two limits. Where the first candidates overstep one, that is raised.
    """
    limits = np.maximum([most_cancels, most_waiting], outcomes[:, 0, 1:].sum(axis=0))
    costs = np.ceil(outcomes[..., 1:] * _STEPS / limits).astype(int)
    room = np.maximum(_STEPS, costs[:, 0].sum(axis=0))
    # The most that the instruments so far can gain, for each amount of room that they are given.
    best = np.zeros(room + 1)
    picks = []
    for gains, own_costs in zip(outcomes[..., 0], costs, strict=True):
        before = best
        best = np.full_like(before, -np.inf)
        pick = np.zeros(best.shape, int)
        for index in np.flatnonzero((own_costs <= room).all(axis=1)):
            shift = [(cost, 0) for cost in own_costs[index]]
            rest = np.pad(before, shift, constant_values=-np.inf)[: room[0] + 1, : room[1] + 1]
            pick[gains[index] + rest > best] = index
            best = np.maximum(best, gains[index] + rest)
        picks.append(pick)
    chosen: list[int] = []
    for pick, own_costs in zip(picks[::-1], costs[::-1], strict=True):
        chosen.insert(0, int(pick[tuple(room)]))
        room = room - own_costs[chosen[0]]
    return chosen


def tune(timelines: Sequence[Timeline], goal: ReadinessGoal) -> dict[str, TriggerChanges]:
    names = timelines[0].truth.tools
    # The quietest come first, so that they win a tie.
    candidates = [
        {"lead_time": lead, "open": level, "close": round(share * level, 4)}
        for level, lead, share in product(_LEVELS[::-1], goal.lead_times, goal.close_shares)
    ]
    outcomes = np.zeros((len(names), len(candidates), 3))
    for column, name in enumerate(names):
        rehearsal = Rehearsal(timelines, column, goal.release)
        chances = {
            lead: np.concatenate([_chances(one, goal, column, lead) for one in timelines])
            for lead in goal.lead_times
        }
        for index, rule in enumerate(candidates):
            own = chances[rule["lead_time"]]
            outcomes[column, index] = rehearsal.outcome(own, rule["open"], rule["close"])
        outcomes[column, :, 0] *= goal.worth.get(name, 1)
    hours = hours_of(timelines)
    chosen = _choose(
        outcomes,
        most_cancels=goal.cancels_per_hour * hours,
        most_waiting=goal.waiting * 3600 * hours * len(names),
    )
    return {
        name: {**candidates[index], "release": goal.release}
        for name, index in zip(names, chosen, strict=True)
    }


def with_chances(timeline: Timeline, goal: ReadinessGoal, rules: Sequence[TriggerRule]) -> Timeline:
    """The timeline with the `chance` that each instrument's rule follows."""
    chances = [_chances(timeline, goal, index, rule.lead_time) for index, rule in enumerate(rules)]
    changes = {"chance": np.transpose(chances)}
    forecasts = {horizon: columns | changes for horizon, columns in timeline.forecasts.items()}
    return replace(timeline, forecasts=forecasts)
