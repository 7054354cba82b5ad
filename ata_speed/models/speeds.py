"""Who sits the test: one speed, a normal population or an observed sample of speeds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ata_speed.models.arrays import Floats

NORMAL_REACH = 7.5  # standard deviations; 3e-14 of a population lies beyond
MOST_NODES = 4001


@dataclass(frozen=True, eq=False)
class Speeds:
    """A distribution of speed, tau. Higher is faster.

    ``Speeds(0.0, 0.24)`` is a normal population, ``Speeds(-0.3)`` one slow test taker and
    ``Speeds.observed(values)`` a sample.
    """

    mean: float = 0.0
    sd: float = 0.0
    sample: Floats | None = None

    @classmethod
    def observed(cls, speeds: ArrayLike) -> "Speeds":
        sample = np.sort(np.asarray(speeds, float))
        return cls(float(sample.mean()), float(sample.std()), sample)

    @property
    def span(self) -> tuple[float, float]:
        """The slowest and fastest speed of any consequence."""
        if self.sample is not None:
            return float(self.sample[0]), float(self.sample[-1])
        return self.mean - 5 * self.sd, self.mean + 5 * self.sd

    def quantile(self, proportion: float) -> float:
        """The speed that this proportion of the test takers falls short of."""
        if self.sample is not None:
            return float(np.quantile(self.sample, proportion))
        return self.mean + self.sd * float(ndtri(proportion))

    def nodes(self, detail: float) -> tuple[Floats, Floats]:
        """Speeds and weights that average a function which turns over a width of `detail`.

        A long form's risk goes from 0 to 1 over a small part of the range of speeds, which
        Gauss-Hermite nodes step over. Evenly spaced ones converge geometrically.
        """
        if self.sd == 0:
            return np.array([self.mean]), np.ones(1)
        if self.sample is not None:
            return _thinned(self.sample, min(detail, self.sd) / 24)
        step = min(0.5, 0.6 * detail / self.sd)
        half = min(int(np.ceil(NORMAL_REACH / step)), MOST_NODES // 2)
        scores = np.linspace(-NORMAL_REACH, NORMAL_REACH, 2 * half + 1)
        weights = np.exp(-(scores**2) / 2)
        return self.mean + self.sd * scores, weights / weights.sum()


def _thinned(sample: Floats, step: float) -> tuple[Floats, Floats]:
    """A sorted sample with the values in each narrow bin replaced by their mean."""
    step = max(step, float(np.ptp(sample)) / MOST_NODES)
    bins = ((sample - sample[0]) / step).astype(int)
    counts, sums = np.bincount(bins), np.bincount(bins, sample)
    filled = counts > 0
    return sums[filled] / counts[filled], counts[filled] / len(sample)
