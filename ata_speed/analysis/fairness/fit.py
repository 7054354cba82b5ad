"""Fit the model: sample until every reported quantity has converged, and check the integration."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ata_speed.analysis.fairness.design import Design
from ata_speed.analysis.fairness.diagnostics import summarise
from ata_speed.analysis.fairness.integration import MOST_INTEGRATION_ERROR, Integration
from ata_speed.analysis.fairness.laplace import Straightened
from ata_speed.analysis.fairness.predictions import expected_reach, person_traits
from ata_speed.analysis.fairness.quantities import Quantity, reported_draws
from ata_speed.analysis.fairness.responses import Responses
from ata_speed.analysis.fairness.sampler import NUM_CHAINS, Chains
from ata_speed.models.arrays import Floats

MOST_RHAT = 1.01
FEWEST_EFFECTIVE = 400  # to have converged, in the bulk and in the tails
WANTED_EFFECTIVE = 1000  # to stop sampling
MOST_DIVERGENT = 0.01
FIRST_DRAWS, FURTHER_DRAWS = 500, 250  # of each chain
FEW_ROWS = 150  # draws are then so cheap that more are taken, to steady the ends of intervals
DRAWS_FOR_PEOPLE = 300
USUAL_KICKS = 4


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
    rng, longest = np.random.default_rng(seed), most_draws // NUM_CHAINS
    integration = Integration(responses, design, fixed_tau0)
    while True:
        progress("Warming up the chains")
        posterior, mode, root = integration.settle(rng)
        straightened = Straightened(posterior, mode, root)
        chains = Chains(straightened, mode, root, rng)
        progress("Sampling")
        first = FIRST_DRAWS + FURTHER_DRAWS * (len(posterior.patterns.row_stretch) <= FEW_ROWS)
        points = straightened.original(chains.first_draws(min(first, longest)))
        if not integration.refine(posterior, mode, np.concatenate(points)):
            break

    # Chains that need many short steps rarely converge, so they are given up sooner.
    longest = int(longest * min(1, USUAL_KICKS / chains.kicks))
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
    return Fit(summary, draws, persons, reach, chains.divergences, integration.error)
