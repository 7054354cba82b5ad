"""Choose how finely to integrate and to interpolate, by checking each against a finer setting."""

import numpy as np

from ata_speed.analysis.fairness.design import Design
from ata_speed.analysis.fairness.laplace import laplace
from ata_speed.analysis.fairness.patterns import collapse
from ata_speed.analysis.fairness.posterior import Posterior
from ata_speed.analysis.fairness.responses import Responses
from ata_speed.errors import InputError
from ata_speed.models.arrays import Floats

MOST_INTEGRATION_ERROR = 0.05  # SD of the error in the log density, over the posterior
MOST_ROWS = 30_000
NUM_TRIED = 12

# The last of each serves only as a check. A degree of 200 is too high to be used: it means exact.
FINENESSES = (1.0, 1.4, 2.0, 2.8)
DEGREES = (4, 7, 11, 200, 200)


class Integration:
    def __init__(self, responses: Responses, design: Design, fixed_tau0: float | None) -> None:
        self.responses, self.design, self.fixed_tau0 = responses, design, fixed_tau0
        self.finenesses, self.degrees = list(FINENESSES), list(DEGREES)
        self.error = np.inf  # at the last check

    def settle(self, rng: np.random.Generator) -> tuple[Posterior, Floats, Floats]:
        """A posterior that is accurate near its mode, that mode, and its covariance's root."""
        while True:
            patterns = collapse(self.responses, self.design, self.degrees[0])
            if (rows := len(patterns.row_stretch)) > MOST_ROWS:
                raise InputError(
                    f"the people fall into {rows:,} combinations of covariates and items reached; "
                    f"the limit is {MOST_ROWS:,}. Use fewer covariates, band the numeric ones, or "
                    "take a random sample of the people.",
                    at=self.responses.at,
                )
            posterior = Posterior(patterns, self.fixed_tau0, self.finenesses[0])
            mode, root = _find_mode(posterior)
            self._refuse_underflow(posterior, mode)
            nearby = mode + rng.normal(size=(NUM_TRIED, len(mode))) @ root.T
            if not self.refine(posterior, mode, nearby):
                return posterior, mode, root

    def _refuse_underflow(self, posterior: Posterior, mode: Floats) -> None:
        """This takes a predicted trait some 25 residual SDs from the baseline."""
        at = posterior.parameters(mode)
        if np.isinf(posterior(mode)[0]) or posterior.likelihood.integrand(at).total.min() < 1e-250:
            raise InputError(
                "the covariates put some people too far from the rest to compute with. Look for "
                "outliers and codes such as 999 in the numeric ones, take their logarithms, or "
                "band them.",
                at=self.responses.at,
            )

    def refine(self, posterior: Posterior, mode: Floats, points: Floats) -> bool:
        """Measure the error at these points. True if that led to a finer setting."""
        extremes = [*points[:, -2:].argmin(axis=0), *points[:, -2:].argmax(axis=0)]  # in variance
        tried = points[sorted({*extremes, *range(0, len(points), len(points) // NUM_TRIED)})]
        values = np.array([posterior(point)[0] for point in tried])
        tried, values = tried[np.isfinite(values)], values[np.isfinite(values)]

        def error(finer: Posterior) -> float:
            finer.focus(mode)
            changes = np.array([finer(point)[0] for point in tried]) - values
            return changes.std() if len(changes) and np.isfinite(changes).all() else np.inf

        grid_error = error(Posterior(posterior.patterns, self.fixed_tau0, self.finenesses[1]))
        degree_error = 0.0
        if posterior.patterns.interpolated:
            patterns = collapse(self.responses, self.design, self.degrees[1])
            degree_error = error(Posterior(patterns, self.fixed_tau0, self.finenesses[0]))
        self.error = float(grid_error + degree_error)
        coarser = self.degrees if degree_error >= grid_error else self.finenesses
        if self.error <= MOST_INTEGRATION_ERROR or len(coarser) == 2:
            return False
        del coarser[0]
        return True


def _find_mode(posterior: Posterior) -> tuple[Floats, Floats]:
    mode = posterior.rough_point()
    for _ in range(5):  # the grid is laid around a point, and the mode depends a little on the grid
        start, (mode, root) = mode, laplace(posterior, mode)
        posterior.focus(mode)
        if np.abs(mode - start).max() < 0.1 or np.isinf(posterior(mode)[0]):
            break
    return mode, root
