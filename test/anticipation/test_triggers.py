from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surg_assist.anticipation.triggers import Reading, TriggerMachine
from surg_assist.errors import InputError
from surg_assist.results.types import Event, Reason
from surg_assist.settings import AnticipationSettings, TriggerRule

PRESENT, LOST, DOUBTFUL = 1.0, None, 0.9


def play(chances, renew=False):
    """The triggers of one chance a second, as (second, id, event, reason)."""
    rule = TriggerRule(expiry=4, release=2, max_uncertainty=0.01, renew=renew)
    machine, triggers = TriggerMachine("scissors", rule, count(1).__next__), []
    for second, chance in enumerate(chances):
        reading = Reading(chance, float(chance == PRESENT), 0, 0.02 * (chance == DOUBTFUL), 0)
        one = (
            machine.close(Reason.INPUT_LOST) if chance is LOST else machine.update(reading, second)
        )
        if one:
            triggers.append((second, one.trigger_id, one.event, one.reason))
    return triggers


def test_with_renew_an_expired_trigger_is_followed_by_a_new_one():
    assert [(second, event) for second, _, event, _ in play([0.3] * 6, renew=True)] == [
        (0, Event.PREPARE),
        (4, Event.CANCEL),
        (5, Event.PREPARE),
    ]


def test_doubt_holds_a_prepare_back_but_cancels_none():
    assert play([DOUBTFUL, 0.3, DOUBTFUL]) == [(1, 1, Event.PREPARE, Reason.NONE)]


def test_an_instruments_settings_beat_those_for_all_which_beat_the_bundles():
    given = {"triggers.a.open": 0.05, "trigger_open": 0.4, "triggers.b.lead_time": 30}
    tuned = {"b": {"open": 0.3, "close": 0.15}}
    a, b = AnticipationSettings(**given).trigger_rules(["a", "b"], tuned)
    assert (a.open, a.close, a.lead_time, b.open, b.close, b.lead_time) == (
        0.05,
        0.05,
        60,
        0.4,
        0.1,
        30,
    )
    assert AnticipationSettings().trigger_rules(["b"], tuned)[0].open == 0.3
    with pytest.raises(InputError, match=r"triggers\.a: the model's instruments are b"):
        AnticipationSettings(**given).trigger_rules(["b"], tuned)


def test_an_announced_use_and_an_unannounced_one():
    assert play([0.15, 0.3, 0.15, PRESENT, 0, PRESENT, 0, 0, PRESENT, LOST]) == [
        (1, 1, Event.PREPARE, Reason.NONE),
        (3, 1, Event.IN_USE, Reason.NONE),
        (7, 1, Event.RELEASED, Reason.NONE),
        (8, 2, Event.IN_USE, Reason.NONE),
        (9, 2, Event.RELEASED, Reason.INPUT_LOST),
    ]


def test_an_expired_trigger_opens_again_only_after_the_chance_has_fallen():
    assert play([0.3] * 7 + [0.05, 0.3, 0.05]) == [
        (0, 1, Event.PREPARE, Reason.NONE),
        (4, 1, Event.CANCEL, Reason.EXPIRED),
        (8, 2, Event.PREPARE, Reason.NONE),
        (9, 2, Event.CANCEL, Reason.FADED),
    ]


@given(
    st.lists(st.sampled_from([0, 0.15, 0.3, 0.3, DOUBTFUL, PRESENT, LOST]), max_size=60),
    st.booleans(),
)
def test_every_trigger_is_closed(chances, renew):
    lives = {}
    for _, trigger_id, event, _ in play([*chances, LOST], renew):
        lives.setdefault(trigger_id, []).append(event.name)
    allowed = (["PREPARE", "CANCEL"], ["PREPARE", "IN_USE", "RELEASED"], ["IN_USE", "RELEASED"])
    assert all(life in allowed for life in lives.values())
