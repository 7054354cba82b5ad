"""The distribution of the time that a form takes: risks, limits and densities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ata_speed.models.arrays import Floats
from ata_speed.models.convolution import SCORES, extended


class TotalTime(ABC):
    """Total seconds on one form. Methods take a number or an array and answer in kind."""

    @abstractmethod
    def _beyond(self, log_seconds: Floats) -> Floats:
        """The proportion who take longer."""

    @abstractmethod
    def _bracket(self, scores: Floats) -> tuple[Floats, Floats]:
        """Log seconds below and above the quantiles at these normal scores."""

    def risk(self, limit_seconds: ArrayLike) -> Any:
        """The proportion who run out of time."""
        log_limit = np.log(np.maximum(limit_seconds, 1e-300))
        return np.clip(self._beyond(log_limit), 0, 1)[()]

    def limit(self, risk: ArrayLike) -> Any:
        """The limit in seconds at which this proportion, between 0 and 1, runs out of time."""
        risks = np.ravel(risk).astype(float)
        low, high = self._bracket(-ndtri(risks))
        low, high = low - 1e-9, high + 1e-9
        rows = np.arange(len(risks))
        # Search on a shrinking grid: a mixture's flat stretches would derail Newton's method.
        for _ in range(5):
            grid = low[:, None] + (high - low)[:, None] * np.linspace(0, 1, 11)
            excess = self._beyond(grid) - risks[:, None]
            cell = (excess[:, 1:-1] > 0).sum(axis=1)
            low, high = grid[rows, cell], grid[rows, cell + 1]
        over, under = excess[rows, cell], excess[rows, cell + 1]
        fraction = np.clip(over / np.maximum(over - under, 1e-300), 0, 1)
        return np.exp(low + fraction * (high - low)).reshape(np.shape(risk))[()]

    def density(self, seconds: ArrayLike) -> Any:
        """Probability per second."""
        at, step = np.maximum(seconds, 1e-9), 1e-3
        fall = self.risk(at * (1 - step)) - self.risk(at * (1 + step))
        return np.maximum(fall, 0) / (2 * step * at)


@dataclass(frozen=True, eq=False)
class OverSpeeds(TotalTime):
    """Total time averaged over speeds: at each, ln T = mu + sigma * w.

    In the lognormal approximation w is standard normal. Exactly, it has the quantiles `shapes`
    at `SCORES`: one row, or, if the shape changes with speed, several rows between which
    `blend` (speeds by rows) interpolates.
    """

    weights: Floats
    mu: Floats
    sigma: Floats
    shapes: Floats | None = None
    blend: Floats | None = None

    def _beyond(self, log_seconds: Floats) -> Floats:
        scores = (log_seconds[..., None] - self.mu) / self.sigma
        if self.shapes is not None:
            each = [extended(scores, shape, SCORES) for shape in self.shapes]
            scores = (
                each[0] if self.blend is None else np.einsum("r...s,sr->...s", each, self.blend)
            )
        return ndtr(-scores) @ self.weights

    def _bracket(self, scores: Floats) -> tuple[Floats, Floats]:
        shapes = [SCORES] if self.shapes is None else self.shapes
        w = np.array([extended(scores, SCORES, shape) for shape in shapes])
        low = self.mu + self.sigma * w.min(axis=0)[:, None]
        high = self.mu + self.sigma * w.max(axis=0)[:, None]
        return low.min(axis=1), high.max(axis=1)


@dataclass(frozen=True, eq=False)
class Mixture(TotalTime):
    """Groups taken together. Each group's limit is its multiplier times the one asked about."""

    groups: Sequence[TotalTime]
    shares: Sequence[float]
    limit_multipliers: Sequence[float]

    def _beyond(self, log_seconds: Floats) -> Floats:
        shifts = np.log(self.limit_multipliers)
        each = [g._beyond(log_seconds + s) for g, s in zip(self.groups, shifts, strict=True)]
        return np.average(each, axis=0, weights=self.shares)

    def _bracket(self, scores: Floats) -> tuple[Floats, Floats]:
        ends = np.array([group._bracket(scores) for group in self.groups])
        ends -= np.log(self.limit_multipliers)[:, None, None]
        return ends.min(axis=(0, 1)), ends.max(axis=(0, 1))
