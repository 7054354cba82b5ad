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
class Shape:
    """The distribution of w = (ln T - mu) / sigma at one or more speeds.

    Attributes
    ----------
    scores
        Speeds by `w`: the normal score of each value. In the lognormal approximation it is w.
    steepest
        The narrowest stretch of w that holds one unit of score, where the density is highest.
    """

    w: Floats
    scores: Floats
    steepest: float = 1.0

    @classmethod
    def of(cls, quantiles: Floats) -> "Shape":
        """From the values of w at `SCORES`, one row per speed."""
        ordered = np.sort(quantiles.ravel())
        w = np.unique([-_FAR, *ordered[:: len(quantiles)].tolist(), ordered[-1], _FAR])
        steepest = np.diff(quantiles[:, SCORES > -3]).min() / (SCORES[1] - SCORES[0])
        scores = np.array([extended(w, row, SCORES) for row in quantiles])
        return cls(w, scores, float(np.clip(steepest, 1e-3, 1)))


_FAR = 1e4  # a value of w that no one reaches
NORMAL = Shape(np.array([-_FAR, 0, _FAR]), np.array([[-_FAR, 0, _FAR]]))


@dataclass(frozen=True, eq=False)
class OverSpeeds(TotalTime):
    """Total time averaged over speeds, each with its weight, mu and sigma.

    If the shape changes with speed, `blend` (these speeds by the shape's) interpolates it.
    """

    weights: Floats
    mu: Floats
    sigma: Floats
    shape: Shape = NORMAL
    blend: Floats | None = None

    def _beyond(self, log_seconds: Floats) -> Floats:
        w, known = (log_seconds[..., None] - self.mu) / self.sigma, self.shape
        if self.blend is None:
            return ndtr(-np.interp(w, known.w, known.scores[0])) @ self.weights
        # Each speed reads its own row of the blended table.
        place = np.interp(w, known.w, np.arange(len(known.w))).clip(max=len(known.w) - 1.001)
        cell, rows = place.astype(int), np.arange(len(self.mu))
        table = self.blend @ known.scores
        left, right = table[rows, cell], table[rows, cell + 1]
        return ndtr(-(left + (place - cell) * (right - left))) @ self.weights

    def _bracket(self, scores: Floats) -> tuple[Floats, Floats]:
        w = np.array([np.interp(scores, row, self.shape.w) for row in self.shape.scores])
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
