"""From one instrument's probabilities to events that a robot can act on."""

from collections.abc import Callable
from typing import NamedTuple

from surg_assist.results.types import Assistance, Event, Reason, Trigger
from surg_assist.settings import TriggerRule

_STATE_AFTER = {Event.PREPARE: Assistance.PREPARING, Event.IN_USE: Assistance.IN_USE}


class Reading(NamedTuple):
    """What a trigger rests on. All but the first are fields of `Anticipation`."""

    chance: float
    """Of use within the rule's lead time."""
    p_present: float
    time_to_use: float
    class_epistemic_variance: float
    class_aleatoric_variance: float


class TriggerMachine:
    def __init__(self, instrument: str, rule: TriggerRule, new_id: Callable[[], int]) -> None:
        self._instrument, self._rule, self._new_id = instrument, rule, new_id
        self.state = Assistance.IDLE
        self.trigger_id = 0
        self._since = 0.0
        """When the `PREPARE` opened, or the instrument was last seen."""
        self._armed = True
        self._latest = Reading(0, 0, 0, 0, 0)

    def _trigger(self, event: Event, reason: Reason = Reason.NONE) -> Trigger:
        chance, _, *rest = self._latest
        trigger_id = self.trigger_id or self._new_id()
        return Trigger(
            trigger_id, self._instrument, event, reason, self._rule.lead_time, chance, *rest
        )

    def _emit(self, trigger: Trigger | None) -> Trigger | None:
        if trigger:
            self.state = _STATE_AFTER.get(trigger.event, Assistance.IDLE)
            self.trigger_id = 0 if self.state == Assistance.IDLE else trigger.trigger_id
        return trigger

    def _due(self, reading: Reading, time: float) -> Trigger | None:
        rule = self._rule
        self._armed |= reading.chance < rule.close
        if reading.p_present > 0.5:
            self._since, self._armed = time, True
            return None if self.state == Assistance.IN_USE else self._trigger(Event.IN_USE)
        if self.state == Assistance.IN_USE:
            if time - self._since >= rule.release:
                return self._trigger(Event.RELEASED)
        elif self.state == Assistance.PREPARING:
            if reading.chance < rule.close:
                return self._trigger(Event.CANCEL, Reason.FADED)
            if time - self._since >= rule.expiry:
                self._armed = rule.renew
                return self._trigger(Event.CANCEL, Reason.EXPIRED)
        elif self._armed and reading.chance >= rule.open:
            if reading.class_epistemic_variance > rule.max_uncertainty:
                return None
            self._since = time
            return self._trigger(Event.PREPARE)
        return None

    def update(self, reading: Reading, time: float) -> Trigger | None:
        self._latest = reading
        return self._emit(self._due(reading, time))

    def closing(self, reason: Reason) -> Trigger | None:
        """What `close` would give."""
        if self.state == Assistance.IDLE:
            return None
        preparing = self.state == Assistance.PREPARING
        return self._trigger(Event.CANCEL if preparing else Event.RELEASED, reason)

    def close(self, reason: Reason) -> Trigger | None:
        self._armed = True
        return self._emit(self.closing(reason))
