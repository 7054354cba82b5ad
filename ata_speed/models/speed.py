"""What a person's response times say about their speed and, through it, their ability.

Equation numbers are those of van der Linden (2011), Modeling response times with latent
variables. Everything broadcasts over people.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ata_speed.models.arrays import Floats
from ata_speed.models.times import ItemTimes


class Normal(NamedTuple):
    mean: Floats
    variance: Floats


class TimeEvidence(NamedTuple):
    """All that times say about speed. Both terms add up over items, and start at 0.

    The maximum-likelihood speed (eq. 20) is ``pull / precision``.
    """

    precision: Floats  # sum of (alpha phi)^2
    pull: Floats  # sum of alpha^2 phi (beta - ln t)

    @classmethod
    def per_item(cls, times: ItemTimes, seconds: ArrayLike) -> "TimeEvidence":
        """The terms of single responses, one per entry of `times`."""
        weight = times.phi / times.log_variance
        return cls(weight * times.phi, weight * (times.beta - np.log(seconds)))


@dataclass(frozen=True)
class Population:
    """Bivariate normal ability and speed (eq. 11). The means may be given per person.

    >>> people = Population(speed_sd=0.5, correlation=0.6)
    >>> evidence = TimeEvidence(np.array([0.0, 4.0]), np.array([0.0, 2.0]))
    >>> mean, variance = people.ability_given_times(evidence)
    >>> mean.round(3), variance.round(3)
    (array([0. , 0.3]), array([1.  , 0.82]))
    """

    speed_sd: float
    correlation: float = 0.0
    ability_sd: float = 1.0
    speed_mean: float | Floats = 0.0
    ability_mean: float | Floats = 0.0

    def speed_given_times(self, evidence: TimeEvidence) -> Normal:
        return _updated(self.speed_mean, self.speed_sd**2, evidence)

    def ability_given_times(self, evidence: TimeEvidence) -> Normal:
        """Eqs. 17 and 18; the paper's eq. 18 lacks a factor 1 / sd^2 in its last term."""
        speed = self.speed_given_times(evidence)
        slope = self.correlation * self.ability_sd / self.speed_sd
        return Normal(
            self.ability_mean + slope * (speed.mean - self.speed_mean),
            self.ability_sd**2 * (1 - self.correlation**2) + slope**2 * speed.variance,
        )

    def predicted_log_time(self, times: ItemTimes, evidence: TimeEvidence) -> Normal:
        """Ln seconds on items that are not part of the evidence (section 3.4)."""
        speed = self.speed_given_times(evidence)
        variance = times.log_variance + times.phi**2 * speed.variance
        return Normal(times.beta - times.phi * speed.mean, variance)

    def speed_given_both(self, evidence: TimeEvidence, ability: Normal) -> tuple[Normal, Floats]:
        """Speed, and its covariance with ability, given times and scores.

        `ability` holds the posterior mean and variance of ability given both. It need not be
        normal: at any one ability, speed is normal with a mean that is linear in it.
        """
        slope = self.correlation * self.speed_sd / self.ability_sd
        spread = self.speed_sd**2 * (1 - self.correlation**2)
        expected = self.speed_mean + slope * (ability.mean - self.ability_mean)
        mean, variance = _updated(expected, spread, evidence)
        passed_on = slope * variance / spread
        covariance = passed_on * ability.variance
        return Normal(mean, variance + passed_on * covariance), covariance


def _updated(mean: float | Floats, variance: float, evidence: TimeEvidence) -> Normal:
    shrink = 1 / (1 + variance * evidence.precision)
    return Normal((mean + variance * evidence.pull) * shrink, variance * shrink)
