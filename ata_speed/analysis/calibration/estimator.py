"""Marginal maximum likelihood for the hierarchical model (van der Linden, 2011, eqs. 9 to 15).

Given ability, speed is normal and integrates out in closed form. That leaves one dimension of
quadrature, so that the joint model costs little more than the response model alone.
"""

from dataclasses import dataclass, replace

import numpy as np

from ata_speed.analysis.calibration.fixed_point import solve
from ata_speed.analysis.calibration.parameters import TYPICAL_SPEED_SD, Parameters, Setup
from ata_speed.analysis.calibration.score_model import AbilityGrid, ScoreModel
from ata_speed.analysis.calibration.time_model import TimeModel
from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Floats
from ata_speed.models.speed import Normal, Population, TimeEvidence


@dataclass(frozen=True, eq=False)
class Posteriors:
    """What is known about each person."""

    evidence: TimeEvidence
    speed: Normal
    ability: Normal
    covariance: Floats
    grid: AbilityGrid | None


class Estimator:
    def __init__(self, log: Log, setup: Setup) -> None:
        self.log, self.setup = log, setup
        self.times = TimeModel(log, setup)
        self.scores = ScoreModel(log, setup) if setup.width else None
        self.timed_items = (self.times.free | self.times.known).astype(float)

    def fit(self) -> tuple[Parameters, int, bool]:
        """The estimates, the number of EM steps, and whether they converged."""
        start = self._start()
        flat, steps, converged = solve(lambda x: self._step(start.filled(x)).flat(), start.flat())
        return start.filled(flat), steps, converged

    def posteriors(self, parameters: Parameters, population: Population) -> Posteriors:
        evidence = self.times.evidence(parameters.times)
        ability, grid = population.ability_given_times(evidence), None
        if self.scores:
            grid = self.scores.posterior(parameters.responses(self.setup), ability)
            ability = grid.moments()
        speed, covariance = population.speed_given_both(evidence, ability)
        return Posteriors(evidence, speed, ability, covariance, grid)

    def _start(self) -> Parameters:
        people = self.setup.held_population or Population(TYPICAL_SPEED_SD)
        no_curves = np.zeros((self.log.shape[1], 0)), np.zeros((0, 0))
        cohorts = len(self.setup.cohort_sizes)
        beta, log_alpha, phi = self.times.start()
        curves, root = self.scores.start() if self.scores else no_curves
        return Parameters(
            beta,
            log_alpha,
            phi,
            curves,
            root,
            np.tile(np.array([people.ability_mean, people.speed_mean], float), (cohorts, 1)),
            np.log([people.ability_sd, people.speed_sd]),
            np.arctanh([people.correlation]),
        )

    def _step(self, old: Parameters) -> Parameters:
        people = self.posteriors(old, old.population_of(self.setup.cohort))
        new = self.times.update(old, people.speed)
        if self.scores and people.grid:
            new = self.scores.update(new, people.grid, self.timed_items)
        if self.setup.held_population:
            return new
        new = self._identified(self._with_population(new, people))
        # Rescaling would push an item without data along for ever.
        timed = self.times.free
        scored = self.scores.free[:, None] if self.scores else False
        return replace(
            new,
            beta=np.where(timed, new.beta, old.beta),
            phi=np.where(timed, new.phi, old.phi),
            curves=np.where(scored, new.curves, old.curves),
        )

    def _with_population(self, old: Parameters, people: Posteriors) -> Parameters:
        cohort, sizes = self.setup.cohort, self.setup.cohort_sizes
        centres = np.array([people.ability.mean, people.speed.mean])
        means = np.column_stack([np.bincount(cohort, trait) / sizes for trait in centres])
        gaps = centres - means[cohort].T
        spread = gaps @ gaps.T
        # One imaginary, typical person keeps a tiny sample's covariance away from singular.
        variances = spread.diagonal() + [1, TYPICAL_SPEED_SD**2]
        variances += [people.ability.variance.sum(), people.speed.variance.sum()]
        correlation = (spread[0, 1] + people.covariance.sum()) / np.sqrt(variances.prod())
        linked = self.scores and not self.setup.separate
        return replace(
            old,
            means=means,
            log_sds=np.log(variances / (len(cohort) + 1)) / 2,
            fisher_z=np.arctanh([correlation if linked else 0.0]),
        )

    def _identified(self, free: Parameters) -> Parameters:
        """Fix the origins and units that no known item fixes.

        Estimating the population freely and then rescaling is parameter expansion (Liu, Rubin and
        Wu, 1998): it moves all items at once, which plain EM does very slowly on a long test.
        """
        whole = free.whole_population(self.setup.cohort_sizes)
        if not self.times.known.any():
            unit = 1 / free.phi[self.times.free].mean()
            free = free.with_speed_scale(float(whole.speed_mean), unit)
        if self.scores and not self.scores.known.any():
            unit = whole.ability_sd if self.setup.width > 1 else 1.0
            free = free.with_ability_scale(float(whole.ability_mean), unit)
        return free
