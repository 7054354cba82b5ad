"""The lognormal response-time model: ln T = beta - phi * speed + N(0, 1 / alpha^2).

Equation numbers are those of van der Linden (2011), Modeling response times with latent
variables. Times are in seconds.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ata_speed.models.arrays import Floats, Ints


@dataclass(frozen=True)
class ItemTimes:
    """How long items take.

    Attributes
    ----------
    q
        Mean seconds at speed 0, exp(beta + 1 / (2 alpha^2)). 0 for something that takes no time,
        such as a set without reading time; NaN where unknown.
    log_variance
        1 / alpha^2. NaN where only the mean is known.
    phi
        Speed sensitivity; 1 in the plain model.

    >>> item = ItemTimes.from_parameters(alpha=[2.0], beta=[3.5])
    >>> item.mean().round(1), item.variance().round(1)
    (array([37.5]), array([399.9]))
    """

    q: Floats
    log_variance: Floats
    phi: Floats

    @classmethod
    def from_parameters(
        cls, alpha: ArrayLike, beta: ArrayLike, phi: ArrayLike = 1.0
    ) -> "ItemTimes":
        alphas, betas, phis = (np.array(x, float) for x in np.broadcast_arrays(alpha, beta, phi))
        log_variance = alphas**-2.0
        return cls(np.exp(betas + log_variance / 2), log_variance, phis)

    def take(self, items: Ints) -> "ItemTimes":
        return ItemTimes(self.q[items], self.log_variance[items], self.phi[items])

    @property
    def beta(self) -> Floats:
        return np.log(self.q) - self.log_variance / 2

    def mean(self, speed: ArrayLike = 0.0) -> Floats:
        """Mean seconds, q at speed 0; shape: speed's, then items."""
        return self.q * np.exp(-self.phi * np.asarray(speed, float)[..., None])

    def variance(self, speed: ArrayLike = 0.0) -> Floats:
        """Variance in seconds squared, r at speed 0; shape: speed's, then items."""
        return self.mean(speed) ** 2 * np.expm1(self.log_variance)


def lognormal_total(mean: ArrayLike, variance: ArrayLike) -> tuple[Floats, Floats]:
    """Mu and sigma squared of the lognormal with these sums of q and r (eqs. 22 and 23)."""
    sigma_squared = np.log1p(np.divide(variance, np.square(mean)))
    return np.log(mean) - sigma_squared / 2, sigma_squared
