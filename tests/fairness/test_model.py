"""The likelihood, priors and predictions, against direct calculation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, log_expit, logsumexp

from ata_speed.analysis.fairness.design import Covariate, build_design
from ata_speed.analysis.fairness.likelihood import Likelihood, Parameters
from ata_speed.analysis.fairness.patterns import collapse
from ata_speed.analysis.fairness.posterior import Posterior
from ata_speed.analysis.fairness.predictions import expected_reach, person_traits, unlimited_scores
from ata_speed.analysis.fairness.responses import CORRECT, UNANSWERED, Responses
from ata_speed.errors import Origin


def random_case(seed, num_people, num_items, shuffled=False):
    rng = np.random.default_rng(seed)
    cells = rng.choice(4, (num_people, num_items), p=[0.35, 0.5, 0.05, 0.1])
    cells[np.arange(num_items) >= rng.integers(0, num_items + 2, (num_people, 1))] = UNANSWERED
    order = rng.random(cells.shape).argsort(axis=1) if shuffled else None
    names = tuple(map(str, range(max(cells.shape))))
    responses = Responses(names[:num_people], names[:num_items], cells, order)
    age = rng.normal(size=num_people)
    covariates = {
        "g": Covariate("g", ("a", "b"), np.arange(num_people) % 2),
        "age": Covariate("age", ("low", "high"), 1 * (age > np.median(age)), age),
    }
    design = build_design([("g",), ("age",), ("g", "age")], covariates, num_people, Origin())
    at = Parameters(
        difficulty=rng.normal(size=num_items),
        steps=np.linspace(-2 - np.log(num_items), -1, num_items),
        effects=rng.normal(0, 0.3, (2, 3)),
        ability_sd=rng.uniform(0.5, 1.5),
        slope=rng.uniform(-1, 1),
        residual_sd=rng.uniform(0.2, 2),
    )
    return responses, design, at


def brute_force(responses, design, at, person):
    """The paper's equations for one person, on a dense grid of independent normal scores."""
    z = np.linspace(-8, 8, 241)
    means = at.effects @ design.matrix[person]
    ability = means[0] + at.ability_sd * z[:, None]
    completion = means[1] + at.slope * at.ability_sd * z[:, None] + at.residual_sd * z
    logs = -(z[:, None] ** 2 + z**2) / 2 + np.log((z[1] - z[0]) ** 2 / (2 * np.pi))
    cells, difficulty = responses.cells[person], at.difficulty
    if responses.position_of is not None:
        difficulty = difficulty[np.argsort(responses.position_of[person])]
    length = max((k + 1 for k, cell in enumerate(cells) if cell != UNANSWERED), default=0)
    for k in range(length):
        logs += log_expit((1 if cells[k] == CORRECT else -1) * (ability - difficulty[k]))
        logs += log_expit(completion - at.steps[k])
    if length < len(cells):
        logs += log_expit(at.steps[length] - completion)
    unreached = expit(ability - difficulty[length:])
    return logsumexp(logs), np.exp(logs - logsumexp(logs)), ability, completion, unreached


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(2, 12), st.booleans())
def test_the_likelihood_is_the_double_integral(seed, num_items, shuffled):
    responses, design, at = random_case(seed, 8, num_items, shuffled)
    found = Likelihood(collapse(responses, design, 4), at).integrand(at).log_likelihood
    expected = sum(brute_force(responses, design, at, person)[0] for person in range(8))
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_long_test_neither_overflows_nor_outruns_the_grid():
    responses, design, at = random_case(3, 6, 250)
    responses.cells[0] = CORRECT
    found = Likelihood(collapse(responses, design, 4), at).integrand(at).log_likelihood
    expected = sum(brute_force(responses, design, at, person)[0] for person in range(6))
    assert found == pytest.approx(expected, abs=1e-3)


def test_interpolating_numeric_covariates_saves_rows_and_keeps_the_likelihood():
    responses, design, at = random_case(1, 3000, 6)
    few, all_ = collapse(responses, design, 7), collapse(responses, design, 500)
    num_outliers = (abs(design.numbers[:, 1]) > 3.5).sum()
    assert num_outliers and len(few.row_stretch) == 7 * 2 * 8 + num_outliers
    assert len(all_.row_stretch) == 3000
    rough, exact = Likelihood(few, at), Likelihood(all_, at)
    assert rough.integrand(at).log_likelihood == pytest.approx(
        exact.integrand(at).log_likelihood, abs=0.01
    )
    np.testing.assert_allclose(person_traits(rough, [at]), person_traits(exact, [at]), atol=1e-3)


@pytest.mark.parametrize("fixed_tau0", [None, 1.0])
@pytest.mark.parametrize("shuffled", [False, True])
def test_the_gradient_matches_differences(fixed_tau0, shuffled):
    responses, design, _ = random_case(2, 40, 5, shuffled)
    posterior = Posterior(collapse(responses, design, 4), fixed_tau0, fineness=1.5)
    point = posterior.rough_point()
    point += np.random.default_rng(0).normal(0, 0.3, len(point))
    steps = 1e-5 * np.eye(len(point))
    differences = [(posterior(point + s)[0] - posterior(point - s)[0]) / 2e-5 for s in steps]
    np.testing.assert_allclose(posterior(point)[1], differences, atol=1e-4)


def test_the_covariance_prior_is_the_papers_wishart_with_a_taper():
    from scipy.stats import invwishart

    responses, design, _ = random_case(2, 10, 5)
    posterior = Posterior(collapse(responses, design, 4), None)
    varied = [-5, -2, -1]  # the slope and the two SDs

    def covariance(point):
        return np.linalg.inv(posterior.parameters(point).precision)

    def leftover(values):
        point = posterior.rough_point()
        point[varied] = values
        steps, at = 1e-6 * np.eye(len(point))[varied], posterior.parameters(point)
        jacobian = [(covariance(point + s) - covariance(point))[np.triu_indices(2)] for s in steps]
        prior = posterior(point)[0] - posterior.likelihood.integrand(at).log_likelihood
        expected = invwishart(3, np.eye(2)).logpdf(covariance(point)) - at.residual_sd**2 / 200
        return prior - expected - np.linalg.slogdet(jacobian)[1]

    assert leftover([0.5, 0.3, -0.7]) == pytest.approx(leftover([-0.2, -0.4, 1.0]), abs=1e-4)


def test_person_estimates_and_unlimited_scores_match_direct_integration():
    responses, design, at = random_case(5, 12, 8, shuffled=True)
    likelihood = Likelihood(collapse(responses, design, 4), at)
    traits, gains, variances = [], [], []
    for person in range(12):
        _, mass, ability, completion, p = brute_force(responses, design, at, person)
        moments = [((mass * t).sum(), (mass * t**2).sum()) for t in (ability, completion)]
        traits.append([v for mean, square in moments for v in (mean, (square - mean**2) ** 0.5)])
        weight, gain = mass.sum(axis=1), p.sum(axis=1)
        gains.append(weight @ gain)
        variances.append(weight @ (gain**2 + (p * (1 - p)).sum(axis=1)) - gains[-1] ** 2)
    np.testing.assert_allclose(person_traits(likelihood, [at]), traits, atol=1e-3)

    rng, totals = np.random.default_rng(0), responses.score + gains
    mean, variance = unlimited_scores(likelihood, [at] * 1500, design.groups[:1], rng)
    assert mean.mean() == pytest.approx(totals.mean(), abs=0.03)
    assert mean.std() == pytest.approx(np.sqrt(sum(variances)) / 12, rel=0.06)
    assert variance[0, 0] == pytest.approx(totals.var() + np.mean(variances), abs=1e-3)


def test_expected_reach_matches_simulated_stopping():
    responses, design, at = random_case(7, 20, 6)
    rng = np.random.default_rng(0)
    completion = design.matrix @ at.effects[1] + rng.normal(0, at.completion_sd, (4000, 20))
    goes_on = rng.random((4000, 20, 6)) < expit(completion[..., None] - at.steps)
    found = expected_reach(Likelihood(collapse(responses, design, 4), at), [at])
    np.testing.assert_allclose(found, goes_on.cumprod(axis=2).mean(axis=(0, 1)), atol=0.006)
