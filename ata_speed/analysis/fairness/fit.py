"""Fit the model: sample until every reported quantity has converged, and check the integration."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ata_speed.analysis.fairness.design import Design
from ata_speed.analysis.fairness.diagnostics import summarise
from ata_speed.analysis.fairness.laplace import Straightened, laplace
from ata_speed.analysis.fairness.patterns import collapse
from ata_speed.analysis.fairness.posterior import Posterior
from ata_speed.analysis.fairness.predictions import expected_reach, person_traits
from ata_speed.analysis.fairness.quantities import Quantity, reported_draws
from ata_speed.analysis.fairness.responses import Responses
from ata_speed.analysis.fairness.sampler import NUM_CHAINS, Chains
from ata_speed.errors import InputError
from ata_speed.models.arrays import Floats

MOST_RHAT = 1.01
FEWEST_EFFECTIVE = 400  # to have converged, in the bulk and in the tails
WANTED_EFFECTIVE = 1000  # to stop sampling
MOST_DIVERGENT = 0.01
MOST_INTEGRATION_ERROR = 0.05  # SD of the error in the log density, over the posterior
MOST_ROWS = 30_000
FIRST_DRAWS, FURTHER_DRAWS = 500, 250  # of each chain
FEW_ROWS = 150  # draws are then so cheap that more are taken, to steady the ends of intervals
DRAWS_FOR_PEOPLE = 300

# The fineness of the grids and the degree of interpolation. Each is checked against the next.
ACCURACIES = ((1.0, 4), (1.4, 7), (2.0, 10), (2.8, 200))


@dataclass(frozen=True, eq=False)
class Fit:
    summary: pd.DataFrame  # a row for each Quantity: its fields, estimates and diagnostics
    draws: Floats  # row of the summary by chain by draw
    persons: pd.DataFrame
    expected_reach: Floats
    divergences: int
    integration_error: float

    @property
    def num_draws(self) -> int:
        return self.draws[0].size

    @property
    def diagnostics(self) -> dict[str, float]:
        """The worst of each figure over everything that is reported."""
        return dict(zip(("rhat", "ess", "tail_ess"), _worst(self.summary), strict=True)) | {
            "chains": NUM_CHAINS,
            "draws": self.num_draws,
            "divergences": self.divergences,
            "integration_error": self.integration_error,
        }

    @property
    def problems(self) -> list[str]:
        """Why the run has not converged; empty if it has."""
        problems, worst = [], _worst(self.summary)
        if not worst[0] <= MOST_RHAT:
            problems.append(f"the largest R-hat is {worst[0]:.3f} (at most {MOST_RHAT} is needed)")
        if not (fewest := min(worst[1:])) >= FEWEST_EFFECTIVE:
            problems.append(
                f"the smallest effective sample size is {fewest:.0f} ({FEWEST_EFFECTIVE} is needed)"
            )
        if self.divergences > MOST_DIVERGENT * self.num_draws:
            problems.append(f"{self.divergences:,} of {self.num_draws:,} trajectories diverged")
        if not self.integration_error <= MOST_INTEGRATION_ERROR:
            problems.append("the traits could not be integrated out accurately")
        return problems

    def of_kind(self, kind: str) -> pd.DataFrame:
        return self.summary[self.summary["kind"] == kind]


def _worst(summary: pd.DataFrame) -> tuple[float, float, float]:
    """The largest R-hat and the smallest bulk and tail effective sample sizes."""
    rhat, bulk, tail = summary.loc[~summary["fixed"], ["rhat", "ess", "tail_ess"]].to_numpy().T
    return rhat.max(), np.nan_to_num(bulk).min(), np.nan_to_num(tail).min()


def fit_model(
    responses: Responses,
    design: Design,
    fixed_tau0: float | None,
    most_draws: int,
    seed: int,
    progress: Callable[[str], None],
) -> Fit:
    def posterior_at(fineness: float, degree: int) -> Posterior:
        return Posterior(collapse(responses, design, degree), fixed_tau0, fineness)

    rng, longest = np.random.default_rng(seed), most_draws // NUM_CHAINS
    finer = posterior_at(*ACCURACIES[0])
    for accuracy in ACCURACIES[1:]:
        posterior = finer
        _refuse_too_many_rows(posterior, responses)
        progress("Warming up the chains")
        mode, straightened, chains = _warm_up(posterior, rng)
        first = FIRST_DRAWS + FURTHER_DRAWS * (len(posterior.patterns.row_stretch) <= FEW_ROWS)
        points = straightened.original(chains.draw(min(first, longest)))
        finer = posterior_at(*accuracy)
        finer.focus(mode)
        if (error := _integration_error(posterior, finer, points)) <= MOST_INTEGRATION_ERROR:
            break

    batches, parameters = [], []
    while True:
        batch = [posterior.parameters(point) for point in np.concatenate(points)]
        found = reported_draws(posterior.likelihood, batch, responses, design, rng)
        batches.append(np.reshape(list(found.values()), (len(found), NUM_CHAINS, -1)))
        parameters += batch
        draws = np.concatenate(batches, axis=2)
        summary = pd.DataFrame(list(found), columns=list(Quantity._fields)).join(summarise(draws))
        (rhat, bulk, tail), length = _worst(summary), draws.shape[2]
        enough = rhat <= MOST_RHAT and bulk >= WANTED_EFFECTIVE and tail >= FEWEST_EFFECTIVE
        if enough or length >= longest:
            break
        progress(f"Sampling: {len(parameters):,} draws, {bulk:,.0f} effective")
        more = min(max(FURTHER_DRAWS, length // 3), longest - length)
        points = straightened.original(chains.draw(more))

    thinned = parameters[:: max(1, len(parameters) // DRAWS_FOR_PEOPLE)]
    persons = person_traits(posterior.likelihood, thinned)
    reach = expected_reach(posterior.likelihood, thinned[::5])
    return Fit(summary, draws, persons, reach, chains.divergences, error)


def _warm_up(posterior: Posterior, rng: np.random.Generator) -> tuple[Floats, Straightened, Chains]:
    mode = posterior.rough_point()
    for _ in range(5):  # the grid is laid around a point, and the mode depends a little on the grid
        start, (mode, root) = mode, laplace(posterior, mode)
        posterior.focus(mode)
        if np.abs(mode - start).max() < 0.1:
            break
    straightened = Straightened(posterior, mode, root)
    return mode, straightened, Chains(straightened, mode, root, rng)


def _integration_error(posterior: Posterior, finer: Posterior, points: Floats) -> float:
    """How far a finer integration would reweight the draws, tried on those of extreme variance."""
    flat = np.concatenate(points)
    extremes = [*flat[:, -2:].argmin(axis=0), *flat[:, -2:].argmax(axis=0)]
    tried = flat[[*extremes, *range(0, len(flat), len(flat) // 12)]]
    errors = np.array([posterior(point)[0] - finer(point)[0] for point in tried])
    return float(errors.std()) if np.isfinite(errors).all() else np.inf


def _refuse_too_many_rows(posterior: Posterior, responses: Responses) -> None:
    if (rows := len(posterior.patterns.row_stretch)) > MOST_ROWS:
        raise InputError(
            f"the people fall into {rows:,} combinations of covariates and items reached; the "
            f"limit is {MOST_ROWS:,}. Use fewer covariates, band the numeric ones, or take a "
            "random sample of the people.",
            at=responses.at,
        )
