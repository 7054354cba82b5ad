"""Hamiltonian Monte Carlo for a posterior that is roughly normal.

The Hamiltonian is split into a normal approximation, whose motion is an exact rotation, and the
remainder, which is applied in kicks (split HMC). A quarter turn gives a nearly independent draw in
a few gradients. A Metropolis test makes it exact, however poor the approximation.
"""

import math

import numpy as np

from ata_speed.analysis.fairness.laplace import LogDensity
from ata_speed.models.arrays import Floats

NUM_CHAINS = 4
WARM_UP_WINDOWS = (15, 40, 70, 25)  # iterations of each chain
MOST_KICKS = 16
RETUNE_DIVERGENT = 0.005
DIVERGENCE = 1000.0  # an energy error this large means the trajectory broke down


def _matrix_power(matrix: Floats, power: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values**power @ vectors.T


class Chains:
    """Chains that start overdispersed around ``centre``, and are tuned before any draw is kept."""

    def __init__(
        self, density: LogDensity, centre: Floats, root: Floats, rng: np.random.Generator
    ) -> None:
        self.density, self.centre, self.root, self.rng = density, centre, root, rng
        self.kicks = 4.0
        self.divergences = 0
        self.states = [self._start() for _ in range(NUM_CHAINS)]
        for window, length in enumerate(WARM_UP_WINDOWS):
            points, gradients = self._run(length, tune=True)
            if 0 < window < len(WARM_UP_WINDOWS) - 1:
                self._refit(np.concatenate(points), np.concatenate(gradients))
        self.divergences = 0

    def draw(self, length: int) -> Floats:
        """The next draws, as chain by draw by coordinate."""
        return self._run(length, tune=False)[0]

    def first_draws(self, length: int) -> Floats:
        """Like `draw`, but begun again with shorter steps if many trajectories diverge."""
        points = self.draw(length)
        while self.divergences > RETUNE_DIVERGENT * NUM_CHAINS * length and self.kicks < MOST_KICKS:
            self.kicks, self.divergences = min(2 * self.kicks, MOST_KICKS), 0
            points = self.draw(length)
        return points

    def _start(self) -> tuple[Floats, float, Floats]:
        offset = self.root @ self.rng.normal(size=len(self.centre))
        for spread in (1.5, 1, 0.5, 0.1, 0):
            point = self.centre + spread * offset
            value, gradient = self.density(point)
            # Far out on a curved ridge, a chain would spend its whole warm-up coming back.
            if value > self.density(self.centre)[0] - 5 * len(point):
                break
        return point, value, gradient

    def _run(self, length: int, tune: bool) -> tuple[Floats, Floats]:
        points = np.empty((NUM_CHAINS, length, len(self.centre)))
        gradients = np.empty_like(points)
        self.whiten = np.linalg.inv(self.root)
        for draw in range(length):
            acceptance = sum(self._move(chain) for chain in range(NUM_CHAINS)) / NUM_CHAINS
            for chain, (point, _, gradient) in enumerate(self.states):
                points[chain, draw], gradients[chain, draw] = point, gradient
            if tune:
                change = math.exp((0.9 - acceptance) * 2 / math.sqrt(draw + 4))
                self.kicks = min(max(self.kicks * change, 1), MOST_KICKS)
        return points, gradients

    def _move(self, chain: int) -> float:
        """One transition. Returns its acceptance probability."""
        point, value, gradient = self.states[chain]
        turn, rounding, careful, threshold = self.rng.random(4)
        # An occasional careful trajectory frees a chain from a corner of high curvature.
        kicks = int(self.kicks * (3 if careful < 0.1 else 1) + rounding)
        angle = math.pi * (0.4 + 0.25 * turn) / kicks
        cos, sin = math.cos(angle), math.sin(angle)
        position = self.whiten @ (point - self.centre)
        momentum = self.rng.normal(size=len(point))
        energy = momentum @ momentum / 2 - value
        kick = angle / 2 * (gradient @ self.root + position)
        for _ in range(kicks):
            momentum = momentum + kick
            position, momentum = cos * position + sin * momentum, cos * momentum - sin * position
            point = self.centre + self.root @ position
            value, gradient = self.density(point)
            kick = angle / 2 * (gradient @ self.root + position)
            momentum = momentum + kick
            error = momentum @ momentum / 2 - value - energy
            if not error < DIVERGENCE:
                self.divergences += 1
                return 0.0
        acceptance = math.exp(min(0, -error))
        if threshold < acceptance:
            self.states[chain] = point, value, gradient
        return acceptance

    def _refit(self, points: Floats, gradients: Floats) -> None:
        """Move the normal approximation to where the chains have been.

        The covariance is the geometric mean of that of the draws and the inverse of that of the
        gradients. Their sampling errors cancel for a normal posterior, so few draws are needed.
        """
        prior = 0.25 * len(self.centre) * np.eye(len(self.centre))
        positions = (points - points.mean(axis=0)) @ self.whiten.T
        forces = (gradients - gradients.mean(axis=0)) @ self.root
        half = _matrix_power(positions.T @ positions + prior, 0.5)
        covariance = half @ _matrix_power(half @ (forces.T @ forces + prior) @ half, -0.5) @ half
        self.root = self.root @ np.linalg.cholesky(covariance)
        self.centre = points.mean(axis=0) + self.root @ (gradients.mean(axis=0) @ self.root)
