"""Shadow tests, estimates and forecasts against enumeration, quadrature and simulation."""

from itertools import combinations

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import multivariate_normal, norm

from ata_speed import AdaptiveTest
from ata_speed.adaptive.time_control import Forecast
from ata_speed.models.speed import Normal
from ata_speed.models.times import ItemTimes
from ata_speed.problem.verdict import judge_each
from ata_speed.spec.simulated import simulated_bank
from tests.adaptive.specs import discrete, sheets


def tiny(seed, in_sets, limit="1h"):
    """A pool of 14 items, and every test of 5 that the verdict passes."""
    bank = simulated_bank(14, seed=seed, enemies=0.3)
    rules = [("choice", "items", "format = choice", "", "", 2, 4)]
    if in_sets:
        bank["set"] = [*"AAAABBBCCC", None, None, None, None]
        rules.append(("per set", "items per set", "", "", "", 2, 3))
    pool = AdaptiveTest.prepare(sheets(bank, *rules, length=5, limit=limit))
    tests = np.array(list(combinations(range(14), 5)))
    return pool, tests[judge_each(pool.spec, tuple(tests)).form_rules_met]


@pytest.mark.parametrize("in_sets", [False, True])
def test_the_search_is_close_to_enumeration_and_never_breaks_a_bound(in_sets):
    pool, valid = tiny(1, in_sets)
    rng, people = np.random.default_rng(0), 200
    held = (valid[:, :, None] == np.arange(14)).any(axis=1)
    gains, loads = np.zeros((2, people, pool.bank.unit_count))
    gains[:, :14], loads[:, :14] = rng.uniform(0.2, 1, (2, people, 14))
    start = held[rng.integers(len(held), size=people)]
    forced, barred = (flags & (rng.random(start.shape) < 0.2) for flags in (start, ~start))
    caps = (loads[:, :14] * start).sum(axis=1) * 1.05

    found = pool.search.improve(start, gains, forced=forced, barred=barred, loads=loads, caps=caps)

    allowed = (loads[:, :14] @ held.T <= caps[:, None]) & ~(forced @ ~held.T) & ~(barred @ held.T)
    assert ((found[:, None] == held).all(axis=2) & allowed).any(axis=1).all()
    best = np.where(allowed, gains[:, :14] @ held.T, 0).max(axis=1)
    assert np.mean((gains[:, :14] * found).sum(axis=1) / best) > 0.99


def test_the_next_item_is_the_most_informative_of_the_most_informative_test():
    pool, valid = tiny(2, in_sets=False)
    test, given = AdaptiveTest(pool, design="plain"), []
    for score in (1, 1, 0, 1, 0):
        information = pool.responses.information(test.estimate.ability)
        holding = valid[np.isin(valid, given).sum(axis=1) == len(given)]
        best = holding[information[holding].sum(axis=1).argmax()]
        assert test.shadow_test == [pool.bank.ids[item] for item in best]
        given.append(max(set(best) - set(given), key=information.__getitem__))
        test.record(pool.bank.ids[given[-1]], score)
    assert test.finished and test.next_item() is None


def test_when_nothing_fits_the_quickest_test_is_taken():
    pool, valid = tiny(3, in_sets=False, limit="1min")
    test = AdaptiveTest(pool, design="time-control", risk="50%")
    times = pool.bank.times
    q, r = times.q[valid].sum(axis=1), times.variance()[valid].sum(axis=1)
    quickest = valid[np.argmin(q / np.sqrt(1 + r / q**2))]  # the lognormal's median
    assert test.cannot_fit
    assert test.shadow_test == [pool.bank.ids[item] for item in quickest]


def test_the_estimate_is_that_of_the_joint_model():
    """Log times are jointly normal given ability, so speed can be integrated out directly."""
    spec = discrete()
    test, bank = AdaptiveTest(spec, design="time-prior"), spec["bank"].set_index("item")
    scores, seconds = np.array([1, 0, 1, 1]), np.array([20.0, 35.0, 28.0, 41.0])
    for score, time in zip(scores, seconds, strict=True):
        test.record(test.next_item(), score, time)
    own = bank.loc[[answer.item for answer in test.answers]]
    a, b, c, alpha, beta = own[["a", "b", "c", "rt_alpha", "rt_beta"]].to_numpy().T
    covariance = np.diag(alpha**-2) + 0.24**2 * (1 - 0.5**2)

    def moment(power, with_times):
        def density(ability):
            right = c + (1 - c) / (1 + np.exp(-a * (ability - b)))
            times = multivariate_normal.pdf(np.log(seconds), beta - 0.12 * ability, covariance)
            chance = np.where(scores, right, 1 - right).prod() * times**with_times
            return ability**power * chance * norm.pdf(ability)

        return quad(density, -8, 8, epsabs=0, epsrel=1e-7)[0]

    total, first, second = (moment(power, True) for power in range(3))
    estimate = test.estimate
    assert estimate.ability == pytest.approx(first / total, abs=1e-5)
    assert estimate.standard_error**2 == pytest.approx(second / total - (first / total) ** 2, 1e-4)
    assert estimate.ability_from_scores == pytest.approx(moment(1, False) / moment(0, False), 1e-4)
    assert estimate.ability > estimate.ability_from_scores


@pytest.mark.parametrize(("items", "phi_sd"), [(1, 0), (5, 0), (25, 0), (25, 0.3)])
def test_the_forecast_is_overrun_at_the_stated_risk(items, phi_sd):
    rng = np.random.default_rng(items)
    alpha, beta = rng.uniform(1.5, 2.2, items), rng.normal(4, 0.4, items)
    phi = rng.lognormal(0, phi_sd, items)
    everything, speed = np.ones((1, items), bool), Normal(np.array([-0.2]), np.array([0.15**2]))
    times = ItemTimes.from_parameters(alpha, beta, phi)
    forecast = Forecast(times, speed, np.array([0.05]), everything)
    speeds = rng.normal(-0.2, 0.15, (60_000, 1))
    totals = np.exp(rng.normal(beta - phi * speeds, 1 / alpha)).sum(axis=1)
    assert np.mean(totals > forecast.needed(everything)) == pytest.approx(0.05, abs=0.004)


def test_the_tangent_follows_the_forecast_through_a_swap():
    bank = simulated_bank(60)
    times = ItemTimes.from_parameters(bank["rt_alpha"], bank["rt_beta"])
    speed = Normal(np.zeros(1), np.array([0.01]))
    forecast = Forecast(times, speed, np.array([0.05]), np.ones((1, 60), bool))
    loads, constant = forecast.tangent(np.arange(60)[None] < 20)
    for first, tolerance in ((0, 1e-9), (1, 1e-3)):
        test = np.isin(np.arange(60), range(first, first + 20))[None]
        assert loads[test].sum() + constant == pytest.approx(forecast.needed(test), tolerance)
