"""Standard errors: each item's own, plus the error of the scale that it stands on.

The second part is what a sample's mean speed or a few anchors leave open. It moves many items
together, and intervals that ignore it are too short.
"""

import numpy as np
from scipy import sparse

from ata_speed.analysis.calibration.design import Matrix, as_dense, as_matrix
from ata_speed.analysis.calibration.estimator import Estimator, Posteriors
from ata_speed.analysis.calibration.parameters import Parameters
from ata_speed.analysis.calibration.residuals import ScorePredictions
from ata_speed.analysis.calibration.score_model import prior_precision
from ata_speed.analysis.calibration.time_model import PRIOR_RESPONSES_FOR_ALPHA, PRIOR_SD_OF_PHI
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.irt import ItemResponses
from ata_speed.models.speed import Population

# The scale's error takes the inverse of a matrix of items by items.
MOST_ITEMS_LINKED = 4000
MOST_PEOPLE_LINKING = 20_000


def time_errors(fit: Estimator, estimates: Parameters, people: Posteriors) -> dict[str, Floats]:
    """By column name; NaN for items that were not estimated."""
    model, alpha, phi = fit.times, np.exp(estimates.log_alpha), estimates.phi
    weight, speed = (alpha * phi) ** 2, people.speed
    # A time also informs on its person's speed; that share of it says nothing about the item.
    share = 1 - weight * (speed.variance @ model.met) / np.maximum(model.count, 1)
    useful = np.maximum(model.count * share, 1e-9)
    prior = np.exp(-2 * estimates.log_sds[1])
    origin = _scale_variance(model.met, weight, prior, fit.setup.cohort, model.free, model.known)
    errors = {
        "rt_alpha_se": alpha / np.sqrt(2 * (useful * share + PRIOR_RESPONSES_FOR_ALPHA - 1)),
        "rt_beta_se": np.sqrt(1 / (useful * alpha**2) + phi**2 * origin),
    }
    if fit.setup.sensitivity:
        spread = (speed.mean - speed.mean.mean()) ** 2 @ model.met
        errors["rt_phi_se"] = (alpha**2 * spread * share**2 + PRIOR_SD_OF_PHI**-2) ** -0.5
    return {name: np.where(model.free, error, np.nan) for name, error in errors.items()}


def curve_errors(
    fit: Estimator,
    estimates: Parameters,
    responses: ItemResponses,
    predictions: ScorePredictions,
    centre: float,
) -> dict[str, Floats]:
    assert fit.scores
    free, known, cohort = fit.scores.free, fit.scores.known, fit.setup.cohort
    own = np.zeros((fit.setup.width, len(free)))
    covariance = np.linalg.inv(predictions.information[free] + prior_precision(estimates))
    own[:, free] = covariance.diagonal(axis1=1, axis2=2).T

    met = as_matrix(fit.log, fit.log.scored)
    count = np.maximum(fit.scores.counts.sum(axis=1), 1)
    prior = np.exp(-2 * estimates.log_sds[0])
    origin = _scale_variance(met, predictions.about_origin / count, prior, cohort, free, known)
    errors = {"b_se": np.sqrt(own[0] + origin)}
    if fit.setup.width > 1:
        # A normal sample holds information 2 per person about the logarithm of its SD.
        unit = _scale_variance(met, predictions.about_unit / count, 2.0, 0 * cohort, free, known)
        errors["b_se"] = np.sqrt(own[0] + origin + unit * (responses.steps[:, 0] - centre) ** 2)
        errors["a_se"] = responses.slope * np.sqrt(own[1] + unit)
    if fit.setup.width > 2:
        errors["c_se"] = responses.guessing * (1 - responses.guessing) * np.sqrt(own[2])
    return {name: np.where(free, error, np.nan) for name, error in errors.items()}


def population_errors(
    population: Population, people: Posteriors, ability_variance: Floats | None
) -> tuple[float, float]:
    """Of the speed SD and the correlation. `ability_variance` is what the scores alone leave."""
    sd, rho = population.speed_sd, population.correlation
    speed_reliability = 1 - population.speed_given_times(people.evidence).variance / sd**2
    sd_error = sd / np.sqrt(2 * (speed_reliability**2).sum())
    if ability_variance is None:
        return sd_error, np.nan
    both = np.maximum(speed_reliability * (1 - ability_variance / population.ability_sd**2), 0)
    return sd_error, (1 - rho**2 * both.mean()) / np.sqrt(both.sum() + 1)


def _scale_variance(
    met: Matrix, weight: Floats, prior: float, cohort: Ints, free: Flags, known: Flags
) -> Floats:
    """The variance that an item owes to the other items' errors and to the cohorts' means.

    With people integrated out, the information about all these locations is the Laplacian of a
    graph: a person ties together their items, each by its `weight`, and their cohort by `prior`.
    """
    variance = np.zeros(len(free))
    if not 0 < free.sum() <= MOST_ITEMS_LINKED:
        return variance
    share = min(1.0, MOST_PEOPLE_LINKING / len(cohort))
    if share < 1:
        # The variance falls in proportion to the number of people, so a sample tells enough.
        sample = np.flatnonzero(np.random.default_rng(0).random(len(cohort)) < share)
        met, cohort = met[sample], cohort[sample]
    members = sparse.csr_array((np.ones(len(cohort)), (np.arange(len(cohort)), cohort)))
    root = 1 / np.sqrt(met @ weight + prior)[:, None]
    items, cohorts = met[:, np.flatnonzero(free)] * root, members * root
    across = as_dense(cohorts.T @ items)
    shared = np.block(
        [[as_dense(items.T @ items), across.T], [across, as_dense(cohorts.T @ cohorts)]]
    )
    sizes = members.sum(axis=0)
    weights = np.concatenate([weight[free], np.full(len(sizes), prior)])
    counts = np.concatenate([np.asarray(met.sum(axis=0))[free], sizes])
    information = np.diag(weights * counts + 1e-6) - shared * weights * weights[:, None]
    if not known.any():
        # The cohorts' overall mean is fixed at 0.
        information[-len(sizes) :, -len(sizes) :] += 1e4 * np.outer(sizes, sizes) / sizes.sum()
    excess = np.linalg.inv(information).diagonal() - 1 / information.diagonal()
    variance[free] = share * np.maximum(excess[: free.sum()], 0)
    return variance
