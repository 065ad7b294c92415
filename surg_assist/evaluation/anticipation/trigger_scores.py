"""How many uses the triggers announce, how early, and at how many false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from surg_assist.anticipation.triggers import Reading, TriggerMachine
from surg_assist.common import Floats
from surg_assist.evaluation.anticipation.timelines import TimedTrigger, Timeline
from surg_assist.results.types import Event, Reason
from surg_assist.settings import TriggerRule

_SOONEST, _LATEST = 5, 120
"""A use is announced if a `PREPARE` has then been open for this many seconds."""
_CURVE = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8)


@dataclass
class TriggerTally:
    uses: int = 0
    false_alarms: int = 0
    leads: list[float] = field(default_factory=list)
    """Of each announced use."""

    def add(self, triggers: list[TimedTrigger], uses: Floats) -> None:
        """One instrument's, through one operation."""
        opened = {one.trigger_id: time for time, one in triggers if one.event == Event.PREPARE}
        ended = {one.trigger_id: t for t, one in reversed(triggers) if one.event != Event.PREPARE}
        self.uses += len(uses)
        self.false_alarms += sum(one.event == Event.CANCEL for _, one in triggers)
        self.false_alarms += len(opened.keys() - ended.keys())
        self.leads += [
            use - start
            for use in uses.tolist()
            for key, start in opened.items()
            if _SOONEST <= use - start <= _LATEST and use <= ended.get(key, np.inf) + 0.5
        ]

    def scores(self, hours: float) -> dict[str, float | None]:
        return {
            "uses": self.uses,
            "announced": len(self.leads) / self.uses if self.uses else None,
            "median_lead_s": float(np.median(self.leads)) if self.leads else None,
            "false_alarms_per_hour": self.false_alarms / hours,
        }


def tally_rules(
    timelines: Sequence[Timeline], column: int, rules: Sequence[TriggerRule]
) -> list[TriggerTally]:
    """One instrument under each of `rules`, which share the lead time of the forecasts."""
    tallies = [TriggerTally() for _ in rules]
    for timeline in timelines:
        columns, seconds = next(iter(timeline.forecasts.values())), timeline.seconds.tolist()
        values = np.transpose([columns[name][:, column] for name in Reading._fields])
        steps = list(zip(map(Reading._make, values.tolist()), seconds, strict=True))
        for rule, tally in zip(rules, tallies, strict=True):
            machine = TriggerMachine("", rule, count(1).__next__)
            fired = [(time, one) for now, time in steps if (one := machine.update(now, time))]
            fired += [(seconds[-1], last)] if (last := machine.close(Reason.INPUT_LOST)) else []
            tally.add(fired, timeline.uses(column))
    return tallies


def _tally_published(timelines: Sequence[Timeline], column: int) -> TriggerTally:
    tally = TriggerTally()
    for timeline in timelines:
        name = timeline.truth.tools[column]
        own = [entry for entry in timeline.published or [] if entry[1].instrument == name]
        tally.add(own, timeline.uses(column))
    return tally


def _together(tallies: Sequence[TriggerTally]) -> TriggerTally:
    return TriggerTally(
        sum(one.uses for one in tallies),
        sum(one.false_alarms for one in tallies),
        [lead for one in tallies for lead in one.leads],
    )


def _opening_at(level: float, rule: TriggerRule) -> TriggerRule:
    return rule.model_copy(update={"open": level, "close": level * rule.close / rule.open})


def hours_of(timelines: Sequence[Timeline]) -> float:
    return sum(len(timeline.seconds) for timeline in timelines) / 3600


def trigger_scores(
    timelines: Sequence[Timeline], rules: Sequence[TriggerRule]
) -> dict[str, object]:
    """With the curve that one threshold for all would give."""
    names, hours = timelines[0].truth.tools, hours_of(timelines)
    if timelines[0].published is not None:
        tallies = [[_tally_published(timelines, column)] for column in range(len(names))]
    else:
        tallies = [
            tally_rules(timelines, column, [rule, *(_opening_at(p, rule) for p in _CURVE)])
            for column, rule in enumerate(rules)
        ]
    used, *others = zip(*tallies, strict=True)
    scores = {name: tally.scores(hours) for name, tally in zip(names, used, strict=True)}
    return {
        "instruments": scores | {"all": _together(used).scores(hours)},
        "curve": {
            f"{p:g}": _together(t).scores(hours) for p, t in zip(_CURVE, others, strict=False)
        },
    }
