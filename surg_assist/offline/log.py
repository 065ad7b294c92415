"""What the report needs to know of a run, in memory that doesn't grow with its length."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from surg_assist.common import Image
from surg_assist.frames.frame import Frame, resize
from surg_assist.results.types import AnticipationResult, TipResult, Trigger
from surg_assist.tips.overlay import draw_tips

Item = TypeVar("Item")
MOST_EVENTS = 2000
FORECAST_FIELDS = ("time_to_use", "time_lower", "time_upper", "time_epistemic_std")
_PICTURE_WIDTH = 640


class Thinned(Generic[Item]):
    """At most `most` items, evenly spread over all that were offered."""

    def __init__(self, most: int) -> None:
        self.items: list[Item] = []
        self._most, self._offered, self._stride = most, 0, 1

    def offer(self, make: Callable[[], Item]) -> None:
        if self._offered % self._stride == 0:
            self.items.append(make())
            if len(self.items) > self._most:
                self.items, self._stride = self.items[::2], 2 * self._stride
        self._offered += 1


@dataclass
class Fault:
    what: str
    start: float
    end: float


def _picture(frame: Frame, result: TipResult) -> Image:
    width, height = frame.size
    scale = _PICTURE_WIDTH / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return resize(draw_tips(frame.image, result.tips), *size)


class RunLog:
    """Times are seconds of playing, which go on where the stamps jump back."""

    def __init__(self, instruments: list[str], tools: list[str]) -> None:
        self.instruments, self.tools = instruments, tools
        self.horizon = self.duration = 0.0
        self.outcomes: Counter[str] = Counter()
        self.tips: Thinned[list[tuple[float, ...]]] = Thinned(4000)
        """Per frame and tip: the time, the id, and x and y as shares of the image."""
        self.forecasts: Thinned[tuple[float, list[Any], list[float]]] = Thinned(3000)
        """The time, `FORECAST_FIELDS` per instrument, and the tools' presence."""
        self.pictures: Thinned[tuple[float, Image]] = Thinned(11)
        self.milliseconds: dict[str, Thinned[float]] = defaultdict(partial(Thinned, 4000))
        self.triggers: list[tuple[float, Trigger]] = []
        self.faults: list[Fault] = []

    @property
    def counts(self) -> str:
        return ", ".join(f"{count} {state}" for state, count in self.outcomes.most_common())

    def fault(self, what: str, start: float, end: float) -> None:
        """One that follows closely on another of its kind lengthens that."""
        last = next((one for one in reversed(self.faults[-4:]) if one.what == what), None)
        if last and start - last.end <= 1:
            last.end = end
        elif len(self.faults) < MOST_EVENTS:
            self.faults.append(Fault(what, start, end))

    def timing(self, laps: dict[str, float]) -> None:
        for stage, milliseconds in laps.items():
            self.milliseconds[stage].offer(partial(float, milliseconds))

    def add_tips(self, time: float, frame: Frame, result: TipResult | None) -> None:
        self.duration = time
        self.outcomes[result.status.state.name if result else "dropped for their stamps"] += 1
        if frame.substituted:
            self.fault("A zero stamp was replaced", time, time)
        if result is None:
            self.fault("Dropped: a repeated or early stamp", time, time)
        elif not result.status.ok:
            self.fault(f"{result.status.state.name}: {result.status.detail}", time, time)
        else:
            width, height = frame.size
            self.tips.offer(lambda: [(time, t.id, t.x / width, t.y / height) for t in result.tips])
            self.pictures.offer(lambda: (time, _picture(frame, result)))

    def add_anticipation(self, time: float, result: AnticipationResult) -> None:
        self.horizon, self.duration = result.horizon, time
        if result.status.ok:
            rows = [[getattr(one, name) for name in FORECAST_FIELDS] for one in result.instruments]
            self.forecasts.offer(lambda: (time, rows, result.tool_presence))

    def add_triggers(self, time: float, triggers: list[Trigger]) -> None:
        self.triggers += [(time, one) for one in triggers[: MOST_EVENTS - len(self.triggers)]]
