"""From one instrument's probabilities to events that a robot can act on."""

from collections.abc import Iterator

from surg_assist.results.types import Anticipation, Assistance, Event, Reason, Trigger
from surg_assist.settings import AnticipationSettings

_STATE_AFTER = {Event.PREPARE: Assistance.PREPARING, Event.IN_USE: Assistance.IN_USE}


class TriggerMachine:
    def __init__(self, settings: AnticipationSettings, ids: Iterator[int]) -> None:
        self._settings, self._ids = settings, ids
        self.state = Assistance.IDLE
        self.trigger_id = 0
        self._since = 0.0
        """When the `PREPARE` opened, or the instrument was last seen."""
        self._armed = True
        self._latest: tuple[Anticipation, float] | None = None

    def _emit(self, event: Event, reason: Reason = Reason.NONE) -> Trigger:
        assert self._latest is not None
        forecast, chance = self._latest
        trigger_id = self.trigger_id or next(self._ids)
        self.state = _STATE_AFTER.get(event, Assistance.IDLE)
        self.trigger_id = 0 if self.state == Assistance.IDLE else trigger_id
        return Trigger(
            trigger_id,
            forecast.instrument,
            event,
            reason,
            self._settings.trigger_lead_time,
            chance,
            forecast.time_to_use,
            forecast.class_epistemic_variance,
            forecast.class_aleatoric_variance,
        )

    def update(self, forecast: Anticipation, chance: float, time: float) -> Trigger | None:
        """`chance` is that of use within the lead time."""
        settings, self._latest = self._settings, (forecast, chance)
        self._armed |= chance < settings.trigger_close
        if forecast.p_present > 0.5:
            self._since, self._armed = time, True
            return None if self.state == Assistance.IN_USE else self._emit(Event.IN_USE)
        if self.state == Assistance.IN_USE:
            if time - self._since >= settings.trigger_release:
                return self._emit(Event.RELEASED)
        elif self.state == Assistance.PREPARING:
            if chance < settings.trigger_close:
                return self._emit(Event.CANCEL, Reason.FADED)
            if time - self._since >= settings.trigger_expiry:
                self._armed = False  # Or the same doubt would open it again at once.
                return self._emit(Event.CANCEL, Reason.EXPIRED)
        elif self._armed and chance >= settings.trigger_open:
            self._since = time
            return self._emit(Event.PREPARE)
        return None

    def close(self, reason: Reason) -> Trigger | None:
        self._armed = True
        if self.state == Assistance.IDLE:
            return None
        preparing = self.state == Assistance.PREPARING
        return self._emit(Event.CANCEL if preparing else Event.RELEASED, reason)
