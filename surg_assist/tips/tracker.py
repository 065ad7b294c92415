"""Follow tips from frame to frame."""

from dataclasses import dataclass, field
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from surg_assist.common import Floats
from surg_assist.results.types import Tip

# Distances are shares of the image's diagonal, and times are seconds.
_GATE = 0.07
_TOP_SPEED = 0.4
_TYPICAL_SPEED = 0.1
_POSITION_SMOOTHING = 0.04
_VELOCITY_SMOOTHING = 0.15
_MEMORY = 0.5
"""An unseen tip keeps its id at least this long, even when it is no longer published."""
_HITS_TO_COAST = 4


@dataclass(frozen=True)
class Detection:
    position: Floats
    covariance: Floats
    saliency: float
    uncertainty: float
    flow_weight: float
    strong: bool
    """A weak detection can continue a track, but not start one."""


@dataclass
class _Track:
    id: int
    detection: Detection
    position: Floats
    seen: float
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    hits: int = 1

    def predicted(self, time: float) -> Floats:
        return self.position + self.velocity * min(time - self.seen, _VELOCITY_SMOOTHING)

    def correct(self, detection: Detection, time: float) -> None:
        elapsed, predicted = time - self.seen, self.predicted(time)
        gain, velocity_gain = -np.expm1(
            -elapsed / np.array([_POSITION_SMOOTHING, _VELOCITY_SMOOTHING])
        )
        position = predicted + gain * (detection.position - predicted)
        self.velocity += velocity_gain * ((position - self.position) / elapsed - self.velocity)
        self.detection, self.position, self.seen = detection, position, time
        self.hits += 1

    def tip(self, time: float, size: tuple[int, int]) -> Tip:
        unseen, detection = time - self.seen, self.detection
        x, y = np.clip(self.predicted(time), 0, np.subtract(size, 1)).tolist()
        # The networks' errors persist from frame to frame, so smoothing doesn't shrink them.
        drift = (_TYPICAL_SPEED * np.hypot(*size) * unseen) ** 2 * np.eye(2)
        return Tip(
            id=self.id,
            x=x,
            y=y,
            covariance=(detection.covariance + drift).ravel().tolist(),
            vx=float(self.velocity[0]),
            vy=float(self.velocity[1]),
            saliency=detection.saliency,
            uncertainty=detection.uncertainty,
            flow_weight=detection.flow_weight,
            measured=unseen == 0,
            time_since_measured=unseen,
        )


class Tracker:
    def __init__(self, coast_time: float, most: int) -> None:
        self._coast_time, self._most = coast_time, most
        self._tracks: list[_Track] = []
        self._ids = count(1)
        self._time = 0.0

    def forget(self) -> None:
        """Drop every track. Their ids are not used again."""
        self._tracks.clear()

    def _pairs(
        self, detections: list[Detection], time: float, diagonal: float
    ) -> dict[int, _Track]:
        expected = np.reshape([track.predicted(time) for track in self._tracks], (-1, 1, 2))
        found = np.reshape([detection.position for detection in detections], (1, -1, 2))
        unseen = np.array([time - track.seen for track in self._tracks])[:, None]
        distances = np.linalg.norm(expected - found, axis=2) / diagonal
        near = distances <= _GATE + _TOP_SPEED * np.minimum(unseen, _MEMORY)
        # Charging for staleness keeps a forgotten track from stealing a live one's detection.
        rows, columns = linear_sum_assignment(np.where(near, distances + 0.2 * unseen, 1e3))
        return {int(c): self._tracks[r] for r, c in zip(rows, columns, strict=True) if near[r, c]}

    def update(self, detections: list[Detection], time: float, size: tuple[int, int]) -> list[Tip]:
        """`time` must rise from call to call."""
        memory = max(_MEMORY, self._coast_time)
        # At a frame a second or so, the last frame's tips are still worth matching.
        self._tracks = [
            track
            for track in self._tracks
            if time - track.seen <= (4 * memory if track.seen == self._time else memory)
        ]
        self._time = time
        pairs = self._pairs(detections, time, float(np.hypot(*size)))
        for index, detection in enumerate(detections):
            if index in pairs:
                pairs[index].correct(detection, time)
            elif detection.strong:
                self._tracks.append(_Track(next(self._ids), detection, detection.position, time))
        shown = [
            track
            for track in self._tracks
            if time - track.seen <= (self._coast_time if track.hits >= _HITS_TO_COAST else 0)
        ]
        freshest = sorted(shown, key=lambda track: -track.seen)[: self._most]
        return [track.tip(time, size) for track in sorted(freshest, key=lambda track: track.id)]
