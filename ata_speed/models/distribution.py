"""The distribution of the time that a form takes: risks, limits and densities."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ata_speed.models.arrays import Floats, Ints
from ata_speed.models.convolution import SCORES, extended
from ata_speed.models.speeds import NORMAL_REACH

MOST_SEARCH_STEPS = 100  # every other one halves the bracket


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
        scores = -ndtri(np.ravel(risk).astype(float))
        found = _search(lambda at, _: self._beyond(at), scores, *self._bracket(scores))
        return found.reshape(np.shape(risk))[()]

    def density(self, seconds: ArrayLike) -> Any:
        """Probability per second."""
        at, step = np.maximum(seconds, 1e-9), 1e-3
        fall = self.risk(at * (1 - step)) - self.risk(at * (1 + step))
        return np.maximum(fall, 0) / (2 * step * at)


def risks_of(totals: Sequence[TotalTime], limit_seconds: Floats) -> Floats:
    """Each total's risk at its own limit; NaN where that is NaN."""
    pairs = zip(totals, limit_seconds, strict=True)
    return np.array([np.nan if np.isnan(limit) else total.risk(limit) for total, limit in pairs])


def limits_of(totals: Sequence[TotalTime], risks: Floats) -> Floats:
    """Each total's limit for its own risk; NaN where that is NaN."""
    known = np.flatnonzero(~np.isnan(risks))
    scores, limits = -ndtri(risks[known]), np.full(len(totals), np.nan)
    ends = [totals[form]._bracket(scores[row : row + 1]) for row, form in enumerate(known.tolist())]

    def beyond(log_seconds: Floats, rows: Ints) -> Floats:
        pairs = zip(known[rows].tolist(), log_seconds, strict=True)
        return np.array([totals[form]._beyond(at) for form, at in pairs])

    limits[known] = _search(beyond, scores, *np.reshape(ends, (-1, 2)).T)
    return limits


def _search(
    beyond: Callable[[Floats, Ints], Floats], scores: Floats, low: Floats, high: Floats
) -> Floats:
    """The seconds, with logs from `low` to `high`, at which `beyond` has these normal scores.

    Normal score is nearly linear in log time, so secants arrive in five steps or so. Where they
    do not, as on a mixture's flat stretches, bisection takes over. SciPy's root finders take
    longer to import than this takes for hundreds of forms.
    """
    low, high = low - 1e-9, high + 1e-9
    at, rows = (low + high) / 2, np.arange(len(scores))
    before, gap = high, np.zeros(len(scores))
    for step in range(MOST_SEARCH_STEPS):
        gap_before = gap.copy()
        gap[rows] = -ndtri(np.clip(beyond(at[rows], rows), 1e-300, 1 - 1e-16)) - scores[rows]
        low, high = np.where(gap < 0, at, low), np.where(gap < 0, high, at)
        searching = (np.abs(gap) > 1e-9) & (high - low > 1e-12)
        if not len(rows := np.flatnonzero(searching)):
            break
        # At first, the slope is guessed from how far a normal population's bracket reaches.
        rise = gap - gap_before if step else -NORMAL_REACH
        with np.errstate(all="ignore"):
            secant = at - gap * (at - before) / rise
        trusted = (low < secant) & (secant < high) & (step < 6 or step % 2 == 1)
        before, at = at, np.where(searching, np.where(trusted, secant, (low + high) / 2), at)
    return np.exp(at)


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
        place = np.minimum(np.interp(w, known.w, np.arange(len(known.w))), len(known.w) - 1.001)
        cell = place.astype(int)
        left, right = (
            np.einsum("...sa,sa->...s", known.scores.T[at], self.blend) for at in (cell, cell + 1)
        )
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
        triples = zip(self.groups, self.shares, np.log(self.limit_multipliers), strict=True)
        each = (share * group._beyond(log_seconds + shift) for group, share, shift in triples)
        return sum(each, np.zeros(())) / sum(self.shares)

    def _bracket(self, scores: Floats) -> tuple[Floats, Floats]:
        ends = np.array([group._bracket(scores) for group in self.groups])
        ends -= np.log(self.limit_multipliers)[:, None, None]
        return ends.min(axis=(0, 1)), ends.max(axis=(0, 1))
