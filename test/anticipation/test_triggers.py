from itertools import count
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from surg_assist.anticipation.triggers import TriggerMachine
from surg_assist.results.types import Event, Reason
from surg_assist.settings import AnticipationSettings

PRESENT, LOST = 1.0, None


def play(chances):
    """The triggers of one chance a second, as (second, id, event, reason)."""
    machine = TriggerMachine(AnticipationSettings(trigger_expiry=4, trigger_release=2), count(1))
    triggers = []
    for second, chance in enumerate(chances):
        forecast = SimpleNamespace(
            instrument="scissors",
            p_present=float(chance == PRESENT),
            time_to_use=0.0,
            class_epistemic_variance=0.0,
            class_aleatoric_variance=0.0,
        )
        lost = chance is LOST
        if (
            one := machine.close(Reason.INPUT_LOST)
            if lost
            else machine.update(forecast, chance, second)
        ):
            triggers.append((second, one.trigger_id, one.event, one.reason))
    return triggers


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


@given(st.lists(st.sampled_from([0, 0.15, 0.3, 0.3, PRESENT, LOST]), max_size=60))
def test_every_trigger_is_closed(chances):
    lives = {}
    for _, trigger_id, event, _ in play([*chances, LOST]):
        lives.setdefault(trigger_id, []).append(event.name)
    allowed = (["PREPARE", "CANCEL"], ["PREPARE", "IN_USE", "RELEASED"], ["IN_USE", "RELEASED"])
    assert all(life in allowed for life in lives.values())
