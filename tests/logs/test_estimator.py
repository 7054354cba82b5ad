"""The estimator against brute force, closed forms and the truth behind simulated logs."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ata_speed.analysis.calibration import design
from ata_speed.analysis.calibration.estimator import Estimator
from ata_speed.analysis.calibration.fit import fit_model
from ata_speed.analysis.calibration.residuals import time_residuals
from ata_speed.analysis.calibration.setup import Choices, set_up
from ata_speed.analysis.logs.simulate import simulate_items, simulate_log
from ata_speed.models.speed import Population, TimeEvidence
from ata_speed.models.times import ItemTimes


def fitted(log, model=None, **choices):
    return fit_model(log, set_up(log, None, Choices(model, **choices)))


def test_times_say_nothing_before_the_first_item():
    nothing = TimeEvidence(np.zeros(1), np.zeros(1))
    mean, variance = Population(0.24, 0.7).ability_given_times(nothing)
    assert (mean[0], variance[0]) == pytest.approx((0, 1))


def test_posteriors_equal_integration_over_both_traits():
    bank = simulate_items(6, np.random.default_rng(0), "3pl", phi_sd=0.3)
    log = simulate_log(200, bank, seed=1, correlation=0.7).log
    setup = set_up(log, None, Choices("3pl", sensitivity=True))
    estimator = Estimator(log, setup)
    estimates = estimator.fit()[0]
    people = estimates.whole_population(setup.cohort_sizes)
    found = estimator.posteriors(estimates, people)

    ability, speed = np.meshgrid(np.linspace(-7, 7, 141), np.linspace(-2, 2, 201))
    shared, times = people.correlation * people.speed_sd, estimates.times
    prior = stats.multivariate_normal([0, 0], [[1, shared], [shared, people.speed_sd**2]])
    right = estimates.responses(setup).score(ability)
    expected = times.beta - times.phi * speed[..., None]
    weight = prior.pdf(np.dstack([ability, speed]))
    weight *= np.where(log.score[:6], right, 1 - right).prod(axis=-1)
    weight *= stats.norm.pdf(log.log_seconds[:6], expected, times.log_variance**0.5).prod(axis=-1)
    points = np.array([ability.ravel(), speed.ravel()])
    covariance = np.cov(points, aweights=weight.ravel(), ddof=0)
    means = np.average(points, axis=1, weights=weight.ravel())
    assert [found.ability.mean[0], found.speed.mean[0]] == pytest.approx(means, abs=1e-5)
    assert [
        found.ability.variance[0],
        found.covariance[0],
        found.speed.variance[0],
    ] == pytest.approx(covariance[np.triu_indices(2)], abs=1e-5)


def test_with_complete_data_beta_and_its_error_are_those_of_a_mean(simulated):
    items, logs = fitted(simulated.log, "times").items, simulated.log.log_seconds.reshape(600, 20)
    assert items["rt_beta"].to_numpy() == pytest.approx(logs.mean(axis=0), abs=1e-4)
    assert items["rt_beta_se"].to_numpy() == pytest.approx(stats.sem(logs), rel=0.06)


def test_residuals_are_those_of_the_multivariate_normal():
    times = ItemTimes.from_parameters([1.5, 2, 2.5], [3, 4, 5], [0.7, 1, 1.3])
    log = simulate_log(1, 3, seed=0).log
    precision = np.linalg.inv(np.diag(times.log_variance) + 0.3**2 * np.outer(times.phi, times.phi))
    expected = precision @ (log.log_seconds - times.beta) / np.sqrt(precision.diagonal())
    assert time_residuals(log, times, Population(0.3)).standardized == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "phi_sd", "length"), [("1pl", 0, None), ("2pl", 0.25, 12), ("3pl", 0, None)]
)
def test_parameters_are_recovered_and_intervals_cover(model, phi_sd, length):
    z = {}
    for seed in range(12):
        bank = simulate_items(30, np.random.default_rng([seed, 1]), model, phi_sd=phi_sd)
        truth = simulate_log(1000, bank, seed=seed, length=length)
        fit = fitted(truth.log, model, sensitivity=bool(phi_sd))
        assert fit.converged
        assert np.corrcoef(fit.items["b"], bank["b"])[0, 1] > 0.94
        assert fit.population.speed_sd == pytest.approx(0.25, abs=4 * fit.speed_sd_se)
        assert fit.population.correlation == pytest.approx(0.4, abs=4 * fit.correlation_se)
        for table, true in ((fit.items, bank), (fit.persons, vars(truth))):
            for name in (name for name in true if f"{name}_se" in table):
                z.setdefault(name, []).extend((table[name] - true[name]) / table[f"{name}_se"])
    assert {"b", "rt_alpha", "rt_beta", "ability", "speed"} <= set(z)
    for name, values in z.items():
        assert 0.9 < np.mean(np.abs(values) < 1.96) < 0.99, name


def test_a_form_given_to_slow_people_does_not_pass_for_a_long_one():
    forms, slow = [np.arange(22), np.arange(18, 40)], np.arange(2000) % 2
    truth = simulate_log(2000, 40, seed=3, forms=forms, speed_mean=0.25 - 0.5 * slow)

    def gap(**choices):
        error = fitted(truth.log, "times", **choices).items["rt_beta"] - truth.bank["rt_beta"]
        return error[22:].mean() - error[:18].mean()

    assert abs(gap()) < 0.03 < 0.1 < gap(equivalent_groups=True)


def test_times_lower_the_error_of_difficulty_and_ability():
    squares = np.zeros((2, 2))
    for seed in range(30):
        bank = simulate_items(30, np.random.default_rng([seed, 2]), "2pl", 0.9)
        truth = simulate_log(300, bank, seed=seed, correlation=0.75)
        for way, separate in enumerate((False, True)):
            fit = fitted(truth.log, separate=separate)
            errors = fit.items["b"] - bank["b"], fit.persons["ability"] - truth.ability
            squares[way] += [np.mean(error**2) for error in errors]
            assert fit.population.correlation == pytest.approx(0.75, abs=0.15)
    assert (squares[0] < 0.97 * squares[1]).all()


def test_sparse_and_dense_matrices_agree(monkeypatch):
    log, tables = simulate_log(300, 20, length=8, seed=4).log, []
    for share in (0, 2):
        monkeypatch.setattr(design, "DENSE_FROM", share)
        tables.append(fitted(log).items.drop(columns="item").to_numpy())
    assert tables[0] == pytest.approx(tables[1], abs=1e-4)


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.integers(8, 60),
    st.integers(2, 8),
    st.sampled_from(["1pl", "2pl", "3pl"]),
)
def test_tiny_logs_converge_and_a_change_of_unit_only_shifts_beta(seed, people, items, model):
    log = simulate_log(people, items, seed=seed).log
    fit, slower = fitted(log, model), fitted(replace(log, seconds=60 * log.seconds), model)
    assert fit.converged
    assert np.isfinite(fit.items.drop(columns="item").to_numpy()).all()
    slower.items["rt_beta"] -= np.log(60)
    for column in ("a", "b", "rt_alpha", "rt_beta"):
        assert slower.items[column].to_numpy() == pytest.approx(fit.items[column], abs=2e-3)
