"""One tool's state over time."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from surg_assist.common import Floats
from surg_assist.results.types import Instrument, Tip

# Seconds, over which each is averaged.
_POSITION_SMOOTHING = 0.04
_VELOCITY_SMOOTHING = 0.15
_SHAFT_SMOOTHING = 0.15
_IDENTITY_SMOOTHING = 1.5
_CONFIDENCE_RECOVERY = 3.0

_TYPICAL_SPEED = 0.1
"""In diagonals a second."""
_LEAST_TO_NAME = 0.35


@dataclass(frozen=True)
class Appearance:
    """What tells one tool from another. Positions are in the source's pixels."""

    shaft: Floats
    """A unit vector from the tip towards `entry`."""
    entry: Floats
    has_shaft: bool
    tools: Floats
    """The chance of each class."""
    looks: Floats
    """A unit vector."""


@dataclass(frozen=True)
class Detection:
    """A tip in one frame, in the source's pixels."""

    position: Floats
    covariance: Floats
    saliency: float
    uncertainty: float
    flow_weight: float
    strong: bool
    """A weak detection can continue a track, but not start one."""
    appearance: Appearance | None = None
    doubtful: bool = False
    """A track that it starts in mid-stream is published only if it lasts."""


def _gain(elapsed: float, smoothing: float) -> float:
    return float(-np.expm1(-elapsed / smoothing))


def _unit(vector: Floats) -> Floats:
    unit: Floats = vector / (np.linalg.norm(vector) + 1e-9)
    return unit


def _blended(old: Appearance, new: Appearance, elapsed: float, observed: float) -> Appearance:
    """A young track averages all that it has seen, so that its first frame doesn't weigh most."""
    quick = _gain(elapsed, _SHAFT_SMOOTHING)
    counted = min(elapsed, _SHAFT_SMOOTHING)
    slow = max(_gain(counted, _IDENTITY_SMOOTHING), counted / (observed + counted))
    return Appearance(
        shaft=_unit(old.shaft + quick * (new.shaft - old.shaft)),
        entry=old.entry + quick * (new.entry - old.entry),
        has_shaft=new.has_shaft,
        tools=old.tools + slow * (new.tools - old.tools),
        looks=_unit(old.looks + slow * (new.looks - old.looks)),
    )


@dataclass
class Track:
    """A tool that is being followed. Times are seconds of stream time."""

    detection: Detection
    position: Floats
    appearance: Appearance | None
    seen: float
    id: int = 0
    """0 until it is first published."""
    born: float = 0.0
    observed: float = 0.04
    """For how long in all it has been seen."""
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    hits: int = 1
    id_confidence: float = 1.0

    def predicted(self, time: float) -> Floats:
        return self.position + self.velocity * min(time - self.seen, _VELOCITY_SMOOTHING)

    def correct(self, detection: Detection, time: float, confidence: float) -> None:
        """`confidence` is how sure it is that `detection` is this tool's."""
        elapsed = time - self.seen
        predicted = self.predicted(time)
        position = predicted + _gain(elapsed, _POSITION_SMOOTHING) * (
            detection.position - predicted
        )
        velocity = (position - self.position) / elapsed
        self.velocity += _gain(elapsed, _VELOCITY_SMOOTHING) * (velocity - self.velocity)
        if self.appearance and detection.appearance:
            self.appearance = _blended(
                self.appearance, detection.appearance, elapsed, self.observed
            )
        counted = min(elapsed, _SHAFT_SMOOTHING)
        recovery = _gain(counted, _CONFIDENCE_RECOVERY) * (1 - self.id_confidence)
        self.id_confidence = min(self.id_confidence + recovery, confidence)
        self.detection = detection
        self.position = position
        self.seen = time
        self.observed += counted
        self.hits += 1

    def tip(self, time: float, size: tuple[int, int], diagonal: float) -> Tip:
        unseen = time - self.seen
        x, y = np.clip(self.predicted(time), 0, np.subtract(size, 1)).tolist()
        # The networks' errors persist from frame to frame, so smoothing doesn't shrink them.
        drift = (_TYPICAL_SPEED * diagonal * unseen) ** 2 * np.eye(2)
        return Tip(
            id=self.id,
            x=x,
            y=y,
            covariance=(self.detection.covariance + drift).ravel().tolist(),
            vx=float(self.velocity[0]),
            vy=float(self.velocity[1]),
            saliency=self.detection.saliency,
            uncertainty=self.detection.uncertainty,
            flow_weight=self.detection.flow_weight,
            measured=unseen == 0,
            time_since_measured=unseen,
        )

    def _name(self, names: Sequence[str]) -> tuple[str, float]:
        if self.appearance:
            likeliest = int(self.appearance.tools.argmax())
            chance = float(self.appearance.tools[likeliest])
            if likeliest < len(names) and chance >= _LEAST_TO_NAME:
                return names[likeliest], min(chance, 1.0)
        return "", 0.0

    def instrument(
        self, tip: Tip, time: float, size: tuple[int, int], names: Sequence[str]
    ) -> Instrument:
        """`names` are those of the classes; one beyond them has none."""
        tool, chance = self._name(names)
        shaft: Floats = np.zeros(2)
        entry: Floats = np.zeros(2)
        seen = self.detection.appearance
        has_shaft = seen is not None and seen.has_shaft
        if seen and has_shaft:
            entry = np.clip(seen.entry, 0, np.subtract(size, 1))
            towards = entry - (tip.x, tip.y)
            shaft = _unit(towards) if np.hypot(*towards) > 1 else seen.shaft
        return Instrument(
            id=self.id,
            tool=tool,
            tool_probability=chance,
            x=tip.x,
            y=tip.y,
            has_shaft=has_shaft,
            shaft_x=float(shaft[0]),
            shaft_y=float(shaft[1]),
            entry_x=float(entry[0]),
            entry_y=float(entry[1]),
            age=time - self.born,
            id_confidence=self.id_confidence,
            measured=tip.measured,
        )
