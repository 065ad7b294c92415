"""Choose how readily `next_instrument` changes, on held-out operations."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from pydantic import Field, PositiveFloat

from surg_assist.anticipation.workflow import NextRule
from surg_assist.common import Validated
from surg_assist.evaluation.anticipation.timelines import Timeline
from surg_assist.evaluation.anticipation.workflow_scores import next_scores
from surg_assist_training.anticipation.readiness import absent_for


class NextGoal(Validated):
    """How often `next_instrument` may change, and the settings of `NextRule` to choose among."""

    changes_per_hour: PositiveFloat
    ratios: list[float] = Field(default=[1.2, 1.5, 2.0, 2.5, 3.5], min_length=1)
    margins: list[float] = Field(default=[0.0, 0.02, 0.05], min_length=1)


def _free_chances(timeline: Timeline, release: float) -> list[dict[str, float]]:
    """For each second, the chances of the instruments that are not in use."""
    names = timeline.truth.tools
    chances = timeline.columns["next_chance"].tolist()
    free = (absent_for(timeline) >= release).tolist()
    return [
        {name: row[column] for column, name in enumerate(names) if is_free[column]}
        for row, is_free in zip(chances, free, strict=True)
    ]


def _follow(rule: NextRule, seconds: list[dict[str, float]]) -> list[str]:
    held = ""
    chosen = []
    for chances in seconds:
        held = rule.choose(held, chances)
        chosen.append(held)
    return chosen


def with_next(timeline: Timeline, rule: NextRule, release: float) -> Timeline:
    return replace(timeline, next_instruments=_follow(rule, _free_chances(timeline, release)))


def tune_next(timelines: Sequence[Timeline], goal: NextGoal, release: float) -> NextRule:
    """The rule that holds the most uses within the goal, or else the steadiest."""
    chances = [_free_chances(timeline, release) for timeline in timelines]

    def shortfall(rule: NextRule) -> tuple[float, float]:
        followed = [
            replace(timeline, next_instruments=_follow(rule, seconds))
            for timeline, seconds in zip(timelines, chances, strict=True)
        ]
        scores = next_scores(followed)["all"]
        changes = max(scores["changes_per_hour"] or 0, goal.changes_per_hour)
        return changes, -(scores["held"] or 0)

    settings = product(goal.ratios, goal.margins)
    return min((NextRule(ratio=ratio, margin=margin) for ratio, margin in settings), key=shortfall)
