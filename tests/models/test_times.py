import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ata_speed.models.times import ItemTimes, lognormal_total


@given(st.floats(0.8, 4), st.floats(1, 7), st.floats(0.3, 2), st.floats(-1, 1))
def test_moments_agree_with_numerical_integration(alpha, beta, phi, speed):
    scores, weights = np.polynomial.hermite_e.hermegauss(60)
    seconds, weights = np.exp(beta - phi * speed + scores / alpha), weights / weights.sum()
    times = ItemTimes.from_parameters([alpha], beta, phi)
    assert times.mean(speed) == pytest.approx([weights @ seconds])
    assert times.variance(speed) == pytest.approx([weights @ (seconds - weights @ seconds) ** 2])
    assert times.beta == pytest.approx([beta])


@given(st.floats(10, 10_000), st.floats(0.01, 2))
def test_the_lognormal_total_has_the_moments_it_was_given(mean, relative_sd):
    variance = (mean * relative_sd) ** 2
    mu, sigma_squared = lognormal_total(mean, variance)
    assert np.exp(mu + sigma_squared / 2) == pytest.approx(mean)
    assert np.expm1(sigma_squared) * np.exp(2 * mu + sigma_squared) == pytest.approx(variance)


def test_the_total_of_one_item_is_that_item():
    times = ItemTimes.from_parameters([2.0], 3.5)
    assert lognormal_total(times.mean().sum(), times.variance().sum()) == pytest.approx((3.5, 0.25))
