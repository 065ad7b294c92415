"""Read times and probabilities off a distribution over the time to use.

The last axis of `chances` holds the outcomes: present now, first used within each bin, and later
than every bin. Within a bin the time is uniform.
"""

from collections.abc import Sequence

import numpy as np

from surg_assist.common import Floats

_PRESENT = 0
_ANTICIPATING = 1
_BACKGROUND = 2


def with_known_presence(chances: Floats, presence: Floats) -> Floats:
    """`chances`, of ... x instruments x outcomes, given the chance that each instrument is present.

    The other outcomes keep their proportions.
    """
    later = chances[..., 1:].astype(float) + 1e-300
    absent = 1 - presence[..., None].astype(float)
    later *= absent / later.sum(axis=-1, keepdims=True)
    return np.concatenate([np.broadcast_to(1 - absent, later[..., :1].shape), later], axis=-1)


class TimeBins:
    """The bins of the time to use, as seen up to one horizon."""

    def __init__(self, edges: Sequence[float], horizon: float) -> None:
        """`horizon` is at most the last edge, and may fall inside a bin."""
        self._upper = np.array(edges, float)
        self._lower = np.array([0, *edges[:-1]], float)
        self._horizon = horizon
        self._inside = self._share_before(horizon)
        self._start = np.minimum(self._lower, horizon)
        self._end = np.minimum(self._upper, horizon)
        self._classes = self._classes_of_outcomes()
        self._powers = self._powers_of_outcomes()

    def _classes_of_outcomes(self) -> Floats:
        """Outcomes x 3: the share of each outcome that lies in each of the paper's classes."""
        classes = np.zeros((len(self._upper) + 2, 3))
        classes[0, _PRESENT] = 1
        classes[1:-1, _ANTICIPATING] = self._inside
        classes[:, _BACKGROUND] = 1 - classes.sum(axis=1)
        return classes

    def _powers_of_outcomes(self) -> Floats:
        """Outcomes x 2: given each outcome, the expected capped time and its expected square."""
        powers = np.outer(self._classes[:, _BACKGROUND], [self._horizon, self._horizon**2])
        mean = (self._start + self._end) / 2
        square = (self._start**2 + self._start * self._end + self._end**2) / 3
        powers[1:-1] += (self._inside * [mean, square]).T
        return powers

    def _share_before(self, time: float | Sequence[float]) -> Floats:
        passed = np.asarray(time)[..., None] - self._lower
        share: Floats = np.clip(passed / (self._upper - self._lower), 0, 1)
        return share

    def within(self, chances: Floats, time: float | Sequence[float]) -> Floats:
        """The chance of use, now or later, within `time`. Several times give a last axis."""
        now = chances[..., :1] if np.ndim(time) else chances[..., 0]
        total: Floats = now + chances[..., 1:-1] @ self._share_before(time).T
        return np.clip(total, 0, 1)

    def within_own(self, chances: Floats, times: Sequence[float]) -> Floats:
        """As `within`, for ... x instruments x outcomes and one time for each instrument."""
        later = (chances[..., 1:-1] * self._share_before(times)).sum(axis=-1)
        total: Floats = np.clip(chances[..., 0] + later, 0, 1)
        return total

    def classes(self, chances: Floats) -> Floats:
        """The paper's classes, along the last axis: present, anticipating and background."""
        classes: Floats = np.minimum(chances @ self._classes, 1)
        return classes

    def moments(self, chances: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of the time, capped at the horizon."""
        powers = chances @ self._powers
        mean = powers[..., 0]
        square = powers[..., 1]
        return np.minimum(mean, self._horizon), np.maximum(square - mean**2, 0)

    def _time_at(self, mass: Floats, level: Floats) -> Floats:
        """When the running total of `mass`, per bin up to the horizon, reaches `level`."""
        before = mass.cumsum(axis=-1) - mass
        passed = np.clip((level[..., None] - before) / np.maximum(mass, 1e-30), 0, 1)
        time: Floats = passed @ (self._end - self._start)
        return np.minimum(time, self._horizon)

    def quantile(self, chances: Floats, level: float) -> Floats:
        """Of the time, capped at the horizon."""
        return self._time_at(chances[..., 1:-1] * self._inside, level - chances[..., 0])

    def balanced(self, chances: Floats, prior: Floats) -> Floats:
        """The estimate that minimises wMAE, or zero if the instrument is likelier present than not.

        wMAE weights the seconds inside the horizon, and those outside, by the inverse of how
        common they are, which `prior` says. The median under those weights minimises it.
        """
        shares = np.maximum(self.classes(prior), 1e-9)
        inside = shares[..., _ANTICIPATING]
        outside = shares[..., _BACKGROUND]
        mass = chances[..., 1:-1] * self._inside / inside[..., None]
        half = (mass.sum(axis=-1) + self.classes(chances)[..., _BACKGROUND] / outside) / 2
        return np.where(chances[..., 0] > 0.5, 0.0, self._time_at(mass, half))
