"""The sampler and its diagnostics, on distributions whose answers are known."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import digamma, polygamma

from ata_speed.analysis.fairness.diagnostics import hpd_interval, summarise
from ata_speed.analysis.fairness.laplace import Straightened, laplace
from ata_speed.analysis.fairness.sampler import Chains


def banana(point):
    """exp(u) is gamma(3), and x is normal around exp(u) with SD 0.1."""
    x, u = point
    miss = (x - np.exp(u)) / 0.1
    gradient = [-miss / 0.1, 3 - np.exp(u) + miss / 0.1 * np.exp(u)]
    return 3 * u - np.exp(u) - miss**2 / 2, np.array(gradient)


def test_a_curved_skewed_density_is_sampled_exactly():
    mode, root = laplace(banana, np.zeros(2))
    straightened = Straightened(banana, mode, root)
    points = Chains(straightened, mode, root, np.random.default_rng(1)).first_draws(1500)
    found = summarise(straightened.original(points).transpose(2, 0, 1))
    assert (abs(found["mean"] - [3, digamma(3)]) < 4 * found["mcse"]).all()
    np.testing.assert_allclose(found["sd"], np.sqrt([3.01, polygamma(1, 3)]), rtol=0.06)
    assert found["ess"].min() > 1500


def test_effective_size_and_error_of_autocorrelated_draws():
    """With lag-one correlation 0.6, a draw is worth (1 - 0.6) / (1 + 0.6) = 1/4; the SD is 1.25."""
    draws = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=(20, 4, 2000)))
    found = summarise(draws).mean()
    assert found["ess"] == pytest.approx(2000, rel=0.05)
    assert found["mcse"] == pytest.approx(1.25 / np.sqrt(2000), rel=0.05)
    assert found["rhat"] < 1.005


def test_rhat_sees_a_shifted_chain_a_wider_chain_and_a_common_drift():
    draws = np.random.default_rng(0).normal(size=(3, 4, 1000))
    draws[0, 0] += 0.6
    draws[1, 0] *= 2
    draws[2] += np.linspace(0, 1.2, 1000)
    assert (summarise(draws)["rhat"] > 1.02).all()


def test_stuck_chains_are_not_taken_for_a_fixed_quantity():
    draws = np.ones((2, 4, 100))
    draws[1] *= np.arange(4)[:, None]
    found = summarise(draws)
    assert found["fixed"].tolist() == [True, False]
    assert not found["rhat"][1] <= 1.01


def test_the_hpd_interval_of_an_exponential_starts_at_zero():
    low, high = hpd_interval(np.random.default_rng(0).exponential(size=(1, 4, 10_000)))
    assert (low[0], high[0]) == pytest.approx((0, np.log(20)), abs=0.05)
