"""Priors, and the coordinates in which the posterior is close to normal.

Where people stop says much about the completion parameters *relative to* the spread of stopping
points, and little about that spread. So they are sampled, and given their priors, in units of
``scale`` = sqrt(1 + residual variance / (pi^2 / 6)), which straightens the ridge between tau_0 and
the completion variance. (pi^2 / 6 is the Gumbel variance that the steps themselves contribute.)

A point is: difficulties, ability effects, then completion effects, slope, tau_1 and (unless it is
fixed) tau_0 in those units, then the logs of the ability SD and the residual SD.
"""

import math

import numpy as np

from ata_speed.analysis.fairness.likelihood import Likelihood, Parameters
from ata_speed.analysis.fairness.patterns import Patterns
from ata_speed.models.arrays import Floats

GUMBEL_VARIANCE = math.pi**2 / 6
EFFECT_VARIANCE = 10.0  # of the priors on effects and tau_1, as in the paper
TAU0_VARIANCE = 100.0
# A small sample may not bound the residual SD from above. Its prior is tapered by a normal curve
# of this variance, or the posterior mean of the completion variance would rest on a few draws.
TAPER_VARIANCE = 100.0


class Posterior:
    """The log posterior density. Call ``focus`` to move the quadrature to another point."""

    def __init__(self, patterns: Patterns, fixed_tau0: float | None, fineness: float = 1.0) -> None:
        self.patterns, self.fixed_tau0, self.fineness = patterns, fixed_tau0, fineness
        self.num_items = patterns.stretches.shape[1]
        self.num_effects = patterns.row_covariates.shape[1]
        self.from_end = np.arange(1.0 - self.num_items, 1)
        self.scaled = slice(self.num_items + self.num_effects, -2)
        tau0 = [1 / TAU0_VARIANCE] if fixed_tau0 is None else []
        effects = [1 / EFFECT_VARIANCE] * 2 * self.num_effects
        self.normal_precision = np.array(
            [0] * self.num_items + effects + [0, 1 / EFFECT_VARIANCE, *tau0, 0, 0]
        )
        self.focus(self.rough_point())

    def focus(self, point: Floats) -> None:
        self.likelihood = Likelihood(self.patterns, self.parameters(point), self.fineness)

    def rough_point(self) -> Floats:
        """Difficulties from proportions correct, and a constant chance of stopping."""
        patterns = self.patterns
        people = np.bincount(patterns.row_stretch[patterns.row], patterns.weight)
        took = people @ patterns.stretches
        point = np.zeros(len(self.normal_precision))
        right = patterns.num_correct
        point[: self.num_items] = np.log((took - right + 1) / (right + 1))
        log_odds_stop = np.log(people @ ~patterns.stretches.all(axis=1) / took.sum())
        if self.fixed_tau0 is None:
            point[-3] = log_odds_stop
        else:
            point[-3] = (self.fixed_tau0 - log_odds_stop) / self.num_items
        return point

    def parameters(self, point: Floats) -> Parameters:
        ability_sd, residual_sd = math.exp(point[-2]), math.exp(point[-1])
        completion = point[self.scaled] * _scale(residual_sd)
        slope, tau1 = completion[self.num_effects : self.num_effects + 2]
        tau0 = completion[-1] if self.fixed_tau0 is None else self.fixed_tau0
        effects = [point[self.num_items : self.scaled.start], completion[: self.num_effects]]
        steps = tau0 + self.from_end * tau1
        difficulty = point[: self.num_items]
        return Parameters(difficulty, steps, np.array(effects), ability_sd, slope, residual_sd)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """The log density and its gradient; minus infinity where floats give out."""
        try:
            with np.errstate(all="raise", under="ignore"):
                return self._log_density(point)
        except ArithmeticError:
            return -math.inf, np.zeros_like(point)

    def _log_density(self, point: Floats) -> tuple[float, Floats]:
        at = self.parameters(point)
        value, by = self.likelihood.with_gradient(at)

        # Difficulties are normal, with a flat mean and an inverse gamma (1, 1/2) variance.
        centred = at.difficulty - at.difficulty.sum() / self.num_items
        spread = 1 + centred @ centred
        value -= (self.num_items + 1) / 2 * math.log(spread)
        by_difficulty = by.difficulty - (self.num_items + 1) / spread * centred

        # The paper's inverse Wishart (identity, 3) prior, with the Jacobian of these coordinates.
        scale = _scale(at.residual_sd)
        ability_term, residual_term = at.ability_sd**-2, (1 + at.slope**2) / at.residual_sd**2
        value += math.log(scale) - 2 * point[-2] - 4 * point[-1]
        taper = at.residual_sd**2 / TAPER_VARIANCE
        value -= (ability_term + residual_term + taper) / 2
        by_slope = by.slope - at.slope / at.residual_sd**2

        by_tau0 = [by.steps.sum()] if self.fixed_tau0 is None else []
        by_scaled = scale * np.array([*by.effects[1], by_slope, by.steps @ self.from_end, *by_tau0])
        through_scale = (1 + by_scaled @ point[self.scaled]) * (1 - scale**-2)
        by_sds = [
            by.ability_sd + ability_term - 2,
            by.residual_sd + residual_term - taper - 4 + through_scale,
        ]
        gradient = np.concatenate([by_difficulty, by.effects[0], by_scaled, by_sds])
        pull = self.normal_precision * point
        return value - pull @ point / 2, gradient - pull


def _scale(residual_sd: float) -> float:
    return math.sqrt(1 + residual_sd**2 / GUMBEL_VARIANCE)
