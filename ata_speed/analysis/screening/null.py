"""How unusual a statistic is among the people in the log, and which to flag.

Real response times are less tidy than the lognormal model, so its cut-offs flag many honest
people. The null distribution is therefore read from the bulk of the data (Efron, 2004).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ata_speed.models.arrays import Flags, Floats

FEWEST_FOR_A_NULL = 30


class Null(NamedTuple):
    """The centre and spread of statistics that the model calls standard normal."""

    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, statistics: Floats, upper: float = 0.9) -> "Null":
        """From the median and an `upper` quantile, which the few real cases barely move."""
        statistics = statistics[np.isfinite(statistics)]
        if not len(statistics):
            return cls()
        centre, high = np.quantile(statistics, [0.5, upper])
        return cls(float(centre), max(1.0, float((high - centre) / ndtri(upper))))

    def standardized(self, statistics: Floats) -> Floats:
        """Never more extreme than the model alone would have it."""
        return np.minimum((statistics - self.centre) / self.spread, np.maximum(statistics, 0))


def discoveries(p: Floats, rate: float, tests: int | None = None) -> Flags:
    """Benjamini and Hochberg's rule. Give `tests` if `p` holds only the smallest of them.

    >>> discoveries(np.array([0.01, 0.5, 0.02, np.nan]), rate=0.05)
    array([ True, False,  True, False])
    """
    ordered = np.sort(p[np.isfinite(p)])
    passing = ordered[ordered * (tests or len(ordered)) <= rate * np.arange(1, len(ordered) + 1)]
    return p <= passing.max(initial=-1.0)
