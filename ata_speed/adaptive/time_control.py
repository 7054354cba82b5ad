"""How much time the rest of a test needs, for someone whose speed is partly known."""

import numpy as np
from scipy.special import ndtri

from ata_speed.models.arrays import Flags, Floats
from ata_speed.models.speed import Normal
from ata_speed.models.times import ItemTimes, lognormal_total


class Forecast:
    """The seconds that each person will overrun with no more than their `risk`.

    At a known speed the total is taken as lognormal, from the sums of q and r (eqs. 22 and 23).
    What is unknown about the speed adds to the variance of its log.
    """

    def __init__(self, times: ItemTimes, speed: Normal, risk: Floats, pending: Flags) -> None:
        """`pending` is people by units: those whose time has not been spent."""
        self._q = times.mean(speed.mean) * pending
        self._r = times.variance(speed.mean) * pending
        self._phi, self._speed_variance, self._z = times.phi, speed.variance, -ndtri(risk)

    def needed(self, units: Flags) -> Floats:
        """Per person, the seconds needed for these units."""
        return self._at(units)[0]

    def tangent(self, units: Flags) -> tuple[Floats, Floats]:
        """Seconds per person and unit, and per person, that add up to `needed` near `units`."""
        # Where nothing is left to take, the tangent is that of the whole bank, through zero.
        empty = (self._q * units).sum(axis=1) == 0
        needed, q, r, elasticity = self._at(units | empty[:, None])
        # Stretching all times by s multiplies the need and q by s, and r by s squared.
        per_q, per_r = needed * (1 - 2 * elasticity) / q, needed * elasticity / r
        loads = per_q[:, None] * self._q + per_r[:, None] * self._r
        return loads, np.where(empty, 0.0, needed * elasticity)

    def _at(self, units: Flags) -> tuple[Floats, Floats, Floats, Floats]:
        """The seconds needed, the sums of q and r, and the need's elasticity in the sum of r."""
        own = self._q * units
        q = np.maximum(own.sum(axis=1), 1e-12)
        r = np.maximum((self._r * units).sum(axis=1), 1e-36)
        mu, sigma_squared = lognormal_total(q, r)
        phi = (own * self._phi).sum(axis=1) / q
        spread = np.sqrt(sigma_squared + phi**2 * self._speed_variance)
        elasticity = (self._z / spread - 1) / 2 * -np.expm1(-sigma_squared)
        return np.exp(mu + self._z * spread), q, r, elasticity.clip(0, 0.5)
