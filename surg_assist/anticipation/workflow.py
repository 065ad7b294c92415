"""From each second's forecast to the phase, and to the one instrument to hold next."""

from collections.abc import Sequence

from pydantic import Field, PositiveFloat

from surg_assist.common import Floats, Validated
from surg_assist.results.types import Workflow


class NextRule(Validated):
    """When one instrument takes another's place as the next."""

    lead_time: PositiveFloat = 60.0
    """Instruments are ranked by their chance of use within these seconds."""
    ratio: float = Field(default=2.5, ge=1)
    """A challenger must be this many times as likely as the one that is held."""
    margin: float = Field(default=0.0, ge=0, le=1)
    """And likelier again by this much, so that remote chances change nothing."""

    def choose(self, held: str, chances: dict[str, float]) -> str:
        """`chances` are those of the instruments that are free to be held."""
        likeliest = max(chances, key=chances.__getitem__, default="")
        if held in chances and chances[likeliest] <= self.ratio * chances[held] + self.margin:
            return held
        return likeliest


class Choice(Validated):
    """A name, and the operation's time at which it was chosen."""

    name: str = ""
    since: float = 0.0

    def changed_to(self, name: str, time: float) -> "Choice":
        return self if name == self.name else Choice(name=name, since=time)


class WorkflowTracker:
    """Remembers the phase and the next instrument through one operation."""

    def __init__(self, instruments: list[str], phases: list[str], rule: NextRule) -> None:
        self._instruments = instruments
        self._phases = phases
        self._rule = rule
        self.reset()

    def reset(self) -> None:
        self.phase = Choice()
        self.next = Choice()

    def update(
        self,
        time: float,
        *,
        phase_samples: Floats,
        chances: Sequence[float],
        present: Sequence[bool],
        in_use: Sequence[bool],
    ) -> Workflow:
        """`phase_samples` is samples x phases. The others have an entry for each instrument.

        An instrument that is `in_use` but not `present` has been out of sight too briefly to have
        been released. It is ranked, but it is with the surgeon, so it can't be the next.
        """
        absent = {}
        free = {}
        for index, name in enumerate(self._instruments):
            if not present[index]:
                absent[name] = chances[index]
                if not in_use[index]:
                    free[name] = chances[index]
        self.next = self.next.changed_to(self._rule.choose(self.next.name, free), time)
        ranking = sorted(absent, key=absent.__getitem__, reverse=True)

        probabilities = phase_samples.mean(axis=0)
        doubt = 0.0
        if self._phases:
            self.phase = self.phase.changed_to(self._phases[probabilities.argmax()], time)
            doubt = float(phase_samples.var(axis=0).mean())
        return Workflow(
            phase=self.phase.name,
            phase_probability=float(probabilities.max(initial=0)),
            phase_names=self._phases,
            phase_probabilities=probabilities.tolist(),
            phase_epistemic_variance=doubt,
            time_in_phase=time - self.phase.since if self._phases else 0.0,
            next_instrument=self.next.name,
            next_probability=free.get(self.next.name, 0.0),
            time_as_next=time - self.next.since,
            lead_time=self._rule.lead_time,
            ranking=ranking,
            ranking_probabilities=[absent[name] for name in ranking],
        )
