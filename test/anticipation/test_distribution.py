import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from surg_assist.anticipation.distribution import TimeBins, with_known_presence

EDGES = [10, 30]
CHANCES = np.array([0.1, 0.2, 0.4, 0.3])  # Present, 0 to 10 s, 10 to 30 s, later.
distributions = arrays(float, 4, elements=st.floats(0.01, 1)).map(lambda x: x / x.sum())


def test_a_horizon_inside_a_bin():
    bins = TimeBins(EDGES, horizon=20)
    assert bins.classes(CHANCES) == pytest.approx([0.1, 0.4, 0.5])
    assert [bins.within(CHANCES, time) for time in (5, 10, 25)] == pytest.approx([0.2, 0.3, 0.6])
    # 0.2 * 5 + 0.2 * 15 + 0.5 * 20, and 0.2 * 100/3 + 0.2 * 700/3 + 0.5 * 400 - 14 * 14.
    assert bins.moments(CHANCES) == pytest.approx((14, 172 / 3))
    levels = (0.05, 0.2, 0.4, 0.9)
    assert [bins.quantile(CHANCES, level) for level in levels] == pytest.approx([0, 5, 15, 20])


def test_the_balanced_time():
    # The prior is 0.2 inside and 0.8 outside, so the masses become 1, 1 and 0.625. Half of their
    # sum is reached 0.3125 of the way from 10 to 20 s.
    bins, prior = TimeBins(EDGES, horizon=20), np.array([0, 0.1, 0.2, 0.7])
    assert bins.balanced(CHANCES, prior) == pytest.approx(13.125)
    assert bins.balanced(np.array([0.6, 0, 0, 0.4]), prior) == 0


def capped_times(chances, horizon):
    """Evenly spaced quantiles of the time."""
    levels = (np.arange(20_000) + 0.5) / 20_000
    return np.minimum(np.interp(levels, chances.cumsum(), [0, *EDGES, 1e6]), horizon)


@given(distributions, st.floats(1, 30))
def test_moments_and_quantiles_agree_with_brute_force(chances, horizon):
    bins, times = TimeBins(EDGES, horizon), capped_times(chances, horizon)
    assert bins.moments(chances) == pytest.approx((times.mean(), times.var()), abs=0.05)
    assert bins.quantile(chances, 0.1) == pytest.approx(np.quantile(times, 0.1), abs=0.2)
    assert bins.classes(chances).sum() == pytest.approx(1)


@given(distributions.filter(lambda x: x[0] < 0.5), distributions, st.floats(5, 30))
def test_no_estimate_has_a_lower_wmae_than_the_balanced_one(chances, prior, horizon):
    bins, times = TimeBins(EDGES, horizon), capped_times(chances, horizon)
    _, inside, outside = bins.classes(prior)
    weights = np.where(times == horizon, 1 / outside, (times > 0) / inside)

    def error(estimate):
        return np.average(np.abs(times - estimate), weights=weights)

    best = min(map(error, np.linspace(0, horizon, 30)))
    assert error(bins.balanced(chances, prior)) <= best + 0.02


def test_known_presence_keeps_the_proportions_of_the_other_outcomes():
    chances = np.array([[[0.5, 0.1, 0.4], [0.0, 0.5, 0.5], [1.0, 0.0, 0.0]]])
    known = with_known_presence(chances, np.array([0, 1, 0.5]))
    assert known == pytest.approx(np.array([[[0, 0.2, 0.8], [1, 0, 0], [0.5, 0.25, 0.25]]]))
