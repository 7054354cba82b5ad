import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import ndtr, ndtri

from ata_speed.models.distribution import limits_of, risks_of
from ata_speed.models.times import ItemTimes
from ata_speed.models.total_time import FormTimes, Mixture, Speeds, total_time

RISKS = np.array([0.5, 0.2, 0.05, 0.01, 0.001])


def random_items(count, seed=0, phi=1.0):
    rng = np.random.default_rng(seed)
    return ItemTimes.from_parameters(rng.uniform(1.2, 2.6, count), rng.normal(4, 0.5, count), phi)


def with_essay(phi=1.0):
    return ItemTimes.from_parameters([2.0] * 20 + [1.5], [4.0] * 20 + [6.8], phi)


def simulated_times(times, speeds, rng):
    """Yields each item's seconds for people of these speeds."""
    for beta, variance, phi in zip(times.beta, times.log_variance, times.phi, strict=True):
        yield np.exp(beta - phi * speeds + variance**0.5 * rng.standard_normal(len(speeds)))


def assert_agrees(total, simulated):
    observed = (simulated[:, None] > total.limit(RISKS)).mean(axis=0)
    error = np.sqrt(RISKS * (1 - RISKS) / len(simulated))
    assert np.abs((observed - RISKS) / error).max() < 3.5


FORMS = {
    "1 item": random_items(1),
    "2 items": random_items(2),
    "10 items": random_items(10),
    "60 items": random_items(60),
    "300 items": random_items(300),
    "essay": with_essay(),
    "wild essay": ItemTimes.from_parameters([2.0] * 30 + [0.5], [4.0] * 30 + [5.0]),
    "large variances": ItemTimes.from_parameters([0.6] * 12, 3.0),
    "phi": with_essay([*np.linspace(0.6, 1.6, 20), 0.3]),
}


@pytest.mark.parametrize("speeds", [Speeds(-0.3), Speeds(0.1, 0.3)], ids=["one speed", "normal"])
@pytest.mark.parametrize("name", FORMS)
def test_exact_risks_agree_with_monte_carlo(name, speeds):
    times, rng = FORMS[name], np.random.default_rng(1)
    draws = min(1_000_000, 20_000_000 // len(times.q))
    simulated = sum(simulated_times(times, rng.normal(speeds.mean, speeds.sd, draws), rng))
    assert_agrees(total_time(times, speeds), simulated)


def test_items_left_are_the_same_among_forms_of_other_lengths_as_alone():
    rng, times, speeds = np.random.default_rng(4), random_items(90), Speeds(0, 0.3)
    forms = [rng.choice(90, length, replace=False) for length in range(1, 71)]
    stops = np.ones(90, bool)
    together = FormTimes(times, forms, stops).exact(speeds)
    for form in (0, 30, 69):
        (alone,) = FormTimes(times, [forms[form]], stops).exact(speeds)
        limit = times.q[forms[form]].sum()
        assert together[form].risk(limit) == pytest.approx(alone.risk(limit), abs=1e-6)


@pytest.mark.parametrize("name", ["60 items", "phi"])
def test_observed_speeds_agree_with_monte_carlo(name):
    rng = np.random.default_rng(2)
    sample = 0.3 - rng.gamma(2, 0.15, 500)  # a long slow tail
    simulated = sum(simulated_times(FORMS[name], rng.choice(sample, 300_000), rng))
    assert_agrees(total_time(FORMS[name], Speeds.observed(sample)), simulated)


def test_a_mixture_with_extra_time_agrees_with_monte_carlo():
    rng, times = np.random.default_rng(3), with_essay()
    slow = rng.random(400_000) < 0.2
    speeds = rng.normal(np.where(slow, -0.6, 0), np.where(slow, 0.3, 0.2))
    simulated = sum(simulated_times(times, speeds, rng)) / np.where(slow, 1.25, 1)
    groups = [total_time(times, Speeds(0, 0.2)), total_time(times, Speeds(-0.6, 0.3))]
    assert_agrees(Mixture(groups, [0.8, 0.2], [1, 1.25]), simulated)


@pytest.mark.parametrize("speed_sd", [0.0, 0.02, 0.3])
def test_limits_are_found_between_groups_far_apart(speed_sd):
    """The risk falls off a cliff at each group, and stays at 20% between them."""
    times = random_items(200)
    groups = [total_time(times, Speeds(mean, speed_sd)) for mean in (0, -3)]
    total = Mixture(groups, [0.8, 0.2], [1, 1])
    risks = np.array([1 - 1e-7, 0.9, 0.2001, 0.2, 0.1999, 0.01, 1e-7])
    assert total.risk(total.limit(risks)) == pytest.approx(risks, rel=1e-7)

    totals, risks = [*[total] * len(risks), *groups], np.append(risks, [np.nan, 0.05])
    found = risks_of(totals, limits_of(totals, risks))
    assert found == pytest.approx(risks, rel=1e-7, nan_ok=True)
    assert np.isnan(limits_of(groups, np.full(2, np.nan))).all()


@pytest.mark.parametrize("sigma", [0.005, 0.03, 0.12, 0.5, 1.0, 2.0])
@pytest.mark.parametrize("speed_sd", [0.0, 0.3])
def test_one_item_is_lognormal(sigma, speed_sd):
    risks = np.array([0.9999, 0.5, 0.01, 1e-4, 1e-6])
    limits = np.exp(4 - 0.2 - np.hypot(sigma, speed_sd) * ndtri(risks))
    total = total_time(ItemTimes.from_parameters([1 / sigma], 4.0), Speeds(0.2, speed_sd))
    assert total.risk(limits) == pytest.approx(risks, rel=2e-3)


@pytest.mark.parametrize("limit", [300, 1500, 6000, 20_000])
def test_two_items_agree_with_numerical_integration(limit):
    def second_overruns(z):
        left = limit - np.exp(3 + 0.4 * z)
        return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) * ndtr((6 - np.log(left)) / 0.8)

    last = (np.log(limit) - 3) / 0.4
    expected = quad(second_overruns, -9, last, epsabs=0)[0] + ndtr(-last)
    total = total_time(ItemTimes.from_parameters([2.5, 1.25], [3.0, 6.0]), Speeds())
    assert total.risk(limit) == pytest.approx(expected, rel=1e-4)


def test_a_tail_many_orders_beyond_the_other_items_is_the_wild_items_own():
    times = ItemTimes.from_parameters([2.0] * 5 + [0.2], 4.0)
    risks = np.array([1e-3, 1e-5])
    limits = np.exp(4 - 5 * ndtri(risks))
    assert total_time(times, Speeds()).risk(limits) == pytest.approx(risks, rel=1e-3)


def test_the_approximation_is_the_closed_form():
    """Two items with q = 60 and r = 900: sigma^2 = ln(1800 / 120^2 + 1) = ln 1.125."""
    times = ItemTimes(np.full(2, 60.0), np.full(2, np.log(1.25)), np.ones(2))
    variance = np.log(1.125)
    z = (np.log(200) - (np.log(120) - variance / 2) + 0.1) / np.sqrt(variance + 0.24**2)
    assert total_time(times, Speeds(0.1, 0.24), exact=False).risk(200) == pytest.approx(ndtr(-z))


def test_quadrature_meets_the_closed_form_as_phi_evens_out():
    even, uneven = random_items(200), random_items(200, phi=1 + 1e-7 * np.arange(200) / 200)
    limits = [total_time(t, Speeds(0, 0.3), exact=False).limit(RISKS) for t in (even, uneven)]
    assert limits[1] == pytest.approx(limits[0], rel=1e-5)


def test_interpolated_shapes_agree_with_a_convolution_at_every_speed():
    times, speeds = FORMS["phi"], np.linspace(-0.9, 0.9, 25)
    total = total_time(times, Speeds.observed(speeds))
    limits = total.limit(RISKS)
    direct = np.mean([total_time(times, Speeds(speed)).risk(limits) for speed in speeds], axis=0)
    assert direct == pytest.approx(RISKS, rel=1e-3)


def test_entries_without_time_change_nothing():
    times = random_items(5)
    padded = ItemTimes(
        *(np.append(x, y) for x, y in zip(vars(times).values(), [0, np.nan, 7], strict=True))
    )
    assert total_time(padded, Speeds(0, 0.2)).limit(0.05) == pytest.approx(
        total_time(times, Speeds(0, 0.2)).limit(0.05)
    )


def test_an_item_of_fixed_length_shifts_the_total():
    times = random_items(5)
    longer = ItemTimes(np.append(times.q, 300), np.append(times.log_variance, 0), np.ones(6))
    assert total_time(longer, Speeds()).limit(RISKS) == pytest.approx(
        total_time(times, Speeds()).limit(RISKS) + 300, rel=1e-4
    )


def test_unknown_times_are_not_taken_for_zero():
    with pytest.raises(ValueError, match="unknown"):
        total_time(ItemTimes(np.array([60.0]), np.array([np.nan]), np.ones(1)), Speeds())


def test_a_form_gets_the_same_answer_among_others_as_alone():
    rng, bank = np.random.default_rng(4), random_items(6000)
    forms = [rng.choice(6000, length, replace=False) for length in [3, 40, *[250] * 40]]
    together = FormTimes(bank, forms).exact(Speeds(0, 0.2))
    for form in (0, 1, 2, 41):
        alone = total_time(bank.take(forms[form]), Speeds(0, 0.2))
        assert together[form].limit(RISKS) == pytest.approx(alone.limit(RISKS), rel=1e-6)


@pytest.mark.parametrize("name", ["10 items", "essay", "phi"])
def test_the_density_has_the_models_moments(name):
    times, speeds = FORMS[name], Speeds(-0.1, 0.25)
    total = total_time(times, speeds)
    seconds = np.geomspace(*total.limit([1 - 1e-6, 1e-8]), 2000)
    mass, first, second = (
        np.trapezoid(total.density(seconds) * seconds**k, seconds) for k in range(3)
    )
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    at, weights = speeds.mean + speeds.sd * nodes, weights / weights.sum()
    means, variances = times.mean(at).sum(axis=1), times.variance(at).sum(axis=1)
    mean = means @ weights
    variance = (variances + (means - mean) ** 2) @ weights
    assert [mass, first, second - first**2] == pytest.approx([1, mean, variance], rel=2e-3)


@pytest.mark.parametrize("name", ["60 items", "phi"])
def test_items_left_agree_with_monte_carlo(name):
    times, rng = FORMS[name], np.random.default_rng(5)
    count, speeds = len(times.q), Speeds(0, 0.3)
    finished = np.cumsum(list(simulated_times(times, rng.normal(0, 0.3, 100_000), rng)), axis=0)
    progress = FormTimes(times, [np.arange(count)], np.ones(count, bool)).exact(speeds)[0]
    for limit in total_time(times, speeds).limit([0.999, 0.5, 0.05]):
        left = (finished > limit).sum(axis=0)
        error = left.std() / np.sqrt(len(left))
        assert count * progress.risk(limit) == pytest.approx(left.mean(), abs=3.5 * error)


@settings(max_examples=60)
@given(
    items=st.lists(
        st.tuples(st.floats(0.6, 30), st.floats(0, 8), st.sampled_from([1.0, 1.0, 0.0, 0.7, 1.5])),
        min_size=1,
        max_size=12,
    ),
    speeds=st.builds(Speeds, st.floats(-1, 1), st.sampled_from([0, 0.01, 0.25, 0.8])),
    exact=st.booleans(),
)
def test_limit_and_risk_invert_each_other(items, speeds, exact):
    total = total_time(ItemTimes.from_parameters(*zip(*items, strict=True)), speeds, exact=exact)
    risks = np.array([0.999, *RISKS, 1e-6])
    limits = total.limit(risks)
    assert (np.diff(limits) > 0).all()
    assert total.risk(limits) == pytest.approx(risks, rel=1e-5)
    assert total.risk([0, 1e15]) == pytest.approx([1, 0], abs=1e-12)


def test_published_understatement_of_the_lognormal(shared):
    """Exact over lognormal risk on a real exam's items, and on 20 of them with an essay."""
    table = np.genfromtxt(
        shared / "data/credential_form1/lnirt_estimates.csv", delimiter=",", names=True
    )
    alpha, beta = table["rt_alpha"], table["rt_beta"]
    for times, ratios in [
        (ItemTimes.from_parameters(alpha, beta), [1.01, 1.05, 1.16]),
        (ItemTimes.from_parameters(alpha[:10], beta[:10]), [1.02, 1.19, 1.83]),
        (ItemTimes.from_parameters([*alpha[:20], 1.5], [*beta[:20], 6.8]), [0.99, 1.62, 4.08]),
    ]:
        limits = total_time(times, Speeds(), exact=False).limit(RISKS[2:])
        found = total_time(times, Speeds()).risk(limits) / RISKS[2:]
        assert found == pytest.approx(ratios, rel=0.006)
