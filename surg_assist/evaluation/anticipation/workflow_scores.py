"""How often the phase is right, and how well `next_instrument` serves a robot that holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from surg_assist.common import Array
from surg_assist.evaluation.anticipation.timelines import Timeline
from surg_assist.evaluation.anticipation.trigger_scores import SOONEST, hours_of
from surg_assist.evaluation.statistics import mean


@dataclass
class NextTally:
    """Counts for `next_instrument`, over any number of operations."""

    uses: int = 0
    held: int = 0
    """Uses whose instrument had been the next for five seconds or more."""
    changes: int = 0
    """Away from an instrument that had not just come into use."""

    def add(self, timeline: Timeline, next_instruments: Array, column: int) -> None:
        """One instrument's, given the name that was next at each of the timeline's seconds."""
        seconds = timeline.seconds
        is_next = next_instruments == timeline.truth.tools[column]
        for use in timeline.uses(column):
            # The rows that were in force from five seconds before the use until it.
            first = np.searchsorted(seconds, use - SOONEST + 0.5) - 1
            end = np.searchsorted(seconds, use - 0.5)
            self.uses += 1
            self.held += bool(first >= 0 and is_next[first:end].all())
        given_up = is_next[:-1] & ~is_next[1:]
        absent = timeline.remaining[1:, column] > 0
        self.changes += int((given_up & absent).sum())

    def scores(self, hours: float) -> dict[str, float | None]:
        return {
            "uses": self.uses,
            "held": self.held / self.uses if self.uses else None,
            "changes_per_hour": self.changes / hours,
        }


def next_scores(timelines: Sequence[Timeline]) -> dict[str, dict[str, float | None]]:
    """Per instrument, and for `all`."""
    names = timelines[0].truth.tools
    tallies = {name: NextTally() for name in names}
    for timeline in timelines:
        next_instruments = np.array(timeline.next_instruments)
        for column, name in enumerate(names):
            tallies[name].add(timeline, next_instruments, column)
    together = NextTally(
        uses=sum(one.uses for one in tallies.values()),
        held=sum(one.held for one in tallies.values()),
        changes=sum(one.changes for one in tallies.values()),
    )
    hours = hours_of(timelines)
    return {name: one.scores(hours) for name, one in (tallies | {"all": together}).items()}


def phase_scores(timelines: Sequence[Timeline]) -> dict[str, Any] | None:
    """Over the operations that have phase labels. None if none has, or the model has no phases."""
    labelled = [one for one in timelines if one.true_phases and any(one.phases)]
    if not labelled:
        return None
    said = np.concatenate([one.phases for one in labelled])
    true = np.concatenate([one.true_phases for one in labelled])
    right = said == true
    changes = sum(old != new for one in labelled for old, new in pairwise(one.phases))
    return {
        "operations": len(labelled),
        "seconds": len(right),
        "accuracy": float(right.mean()),
        "changes_per_hour": float(changes / hours_of(labelled)),
        "phases": {
            name: {
                "seconds": int((true == name).sum()),
                "recall": mean(right[true == name]),
                "precision": mean(right[said == name]),
            }
            for name in dict.fromkeys(true.tolist())
        },
    }


def workflow_scores(timelines: Sequence[Timeline]) -> dict[str, Any]:
    """Both are None for a bag that was recorded without `surgical_workflow`."""
    has_next = any(any(one.next_instruments) for one in timelines)
    return {
        "phase": phase_scores(timelines),
        "next_instrument": next_scores(timelines) if has_next else None,
    }
