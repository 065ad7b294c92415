"""Read times and probabilities off a distribution over the time to use.

The last axis of `chances` holds the outcomes: present now, first used within each bin, and later
than every bin. Within a bin the time is uniform.
"""

from collections.abc import Sequence

import numpy as np

from surg_assist.common import Floats


class TimeBins:
    def __init__(self, edges: Sequence[float], horizon: float) -> None:
        """`horizon` is at most the last edge, and may fall inside a bin."""
        self._upper = np.array(edges, float)
        self._lower = np.array([0, *edges[:-1]], float)
        self._horizon = horizon
        self._inside = self._share_before(horizon)
        self._start, self._end = np.minimum([self._lower, self._upper], horizon)
        start, end = self._start, self._end
        # What each outcome adds to the classes, and to the capped time and its square.
        self._classes = np.zeros((len(edges) + 2, 3))
        self._classes[0, 0], self._classes[1:-1, 1] = 1, self._inside
        self._classes[:, 2] = 1 - self._classes.sum(axis=1)
        self._powers = np.outer(self._classes[:, 2], [horizon, horizon**2])
        within_bin = [(start + end) / 2, (start**2 + start * end + end**2) / 3]
        self._powers[1:-1] += (self._inside * within_bin).T

    def _share_before(self, time: float | Sequence[float]) -> Floats:
        passed = np.asarray(time)[..., None] - self._lower
        share: Floats = np.clip(passed / (self._upper - self._lower), 0, 1)
        return share

    def within(self, chances: Floats, time: float | Sequence[float]) -> Floats:
        """The chance of use, now or later, within `time`. Several times give a last axis."""
        now = chances[..., :1] if np.ndim(time) else chances[..., 0]
        total: Floats = now + chances[..., 1:-1] @ self._share_before(time).T
        return np.clip(total, 0, 1)

    def classes(self, chances: Floats) -> Floats:
        """The paper's classes, along the last axis: present, anticipating and background."""
        classes: Floats = np.minimum(chances @ self._classes, 1)
        return classes

    def moments(self, chances: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of the time, capped at the horizon."""
        powers = chances @ self._powers
        mean, square = powers[..., 0], powers[..., 1]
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
        _, inside, outside = np.moveaxis(np.maximum(self.classes(prior), 1e-9), -1, 0)
        mass = chances[..., 1:-1] * self._inside / inside[..., None]
        half = (mass.sum(axis=-1) + self.classes(chances)[..., 2] / outside) / 2
        return np.where(chances[..., 0] > 0.5, 0.0, self._time_at(mass, half))
