"""Choose each instrument's trigger thresholds on held-out operations."""

from collections.abc import Sequence

from pydantic import Field, PositiveFloat

from surg_assist.common import Validated
from surg_assist.evaluation.anticipation.timelines import Timeline
from surg_assist.evaluation.anticipation.trigger_scores import hours_of, tally_rules
from surg_assist.settings import TriggerChanges, TriggerRule

_LEVELS = [round(0.1 + 0.05 * step, 2) for step in range(14)]


class TriggerGoal(Validated):
    """How many false alarms the triggers may give on held-out operations."""

    false_alarms_per_hour: PositiveFloat
    """Over all instruments."""
    rule: TriggerRule = TriggerRule()
    """What is the same for all; only `open` and `close` are searched."""
    close_share: float = Field(default=0.5, ge=0, le=1)
    """Of `open`."""
    worth: dict[str, PositiveFloat] = Field(default={})
    """Of announcing a use of an instrument, if not 1."""


def tune(timelines: Sequence[Timeline], goal: TriggerGoal) -> dict[str, TriggerChanges]:
    """The thresholds that announce the most within the budget, or else the quietest."""
    names = timelines[0].truth.tools
    fixed = goal.rule.model_dump(exclude_defaults=True)
    candidates = [fixed | {"open": p, "close": round(goal.close_share * p, 3)} for p in _LEVELS]
    rules = [TriggerRule.model_validate(candidate) for candidate in candidates]
    # A knapsack: for each count of false alarms, the best gain and the choices that give it.
    best: dict[int, tuple[float, list[int]]] = {0: (0.0, [])}
    for column, name in enumerate(names):
        before = best
        best = {}
        for index, tally in enumerate(tally_rules(timelines, column, rules)):
            for alarms, (gain, chosen) in before.items():
                option = gain + goal.worth.get(name, 1) * len(tally.leads), [*chosen, index]
                total = alarms + tally.false_alarms
                best[total] = max(option, best.get(total, option))
    budget = max(goal.false_alarms_per_hour * hours_of(timelines), min(best))
    _, chosen = max(option for alarms, option in best.items() if alarms <= budget)
    return {name: candidates[index] for name, index in zip(names, chosen, strict=True)}
