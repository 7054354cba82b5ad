"""The lognormal model's side of an EM step. All of it is closed-form."""

from dataclasses import replace

import numpy as np

from ata_speed.analysis.calibration.design import as_matrix
from ata_speed.analysis.calibration.parameters import Parameters, Setup
from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Floats
from ata_speed.models.speed import Normal, TimeEvidence
from ata_speed.models.times import ItemTimes

# Weak priors that keep an item with a handful of responses finite. Beta has none: pulling an
# essay towards the short items would understate every total that holds it.
PRIOR_RESPONSES_FOR_ALPHA = 3
PRIOR_SD_OF_PHI = 0.5


class TimeModel:
    def __init__(self, log: Log, setup: Setup) -> None:
        self.setup = setup
        self.met = as_matrix(log, log.timed)
        self.log_seconds = as_matrix(log, log.timed, log.log_seconds)
        everyone = np.ones(log.shape[0])
        self.count = everyone @ self.met
        self.total = everyone @ self.log_seconds
        self.squares = everyone @ (self.log_seconds * self.log_seconds)
        self.known = setup.time_known
        self.free = ~self.known & (self.count > 0)

    def start(self) -> tuple[Floats, Floats, Floats]:
        """Beta, ln alpha and phi."""
        given = self.setup.known_times
        return (
            np.where(self.known, given.beta, self.total / np.maximum(self.count, 1)),
            np.where(self.known, -np.log(given.log_variance) / 2, 0.5),
            np.where(self.known, given.phi, 1.0),
        )

    def evidence(self, times: ItemTimes) -> TimeEvidence:
        at_one_second = TimeEvidence.per_item(times, 1.0)
        precision, pull = (self.met @ np.column_stack(at_one_second)).T
        return TimeEvidence(precision, pull - self.log_seconds @ (times.phi / times.log_variance))

    def update(self, old: Parameters, speed: Normal) -> Parameters:
        """Regress each free item's log times on speed."""
        if not self.free.any():
            return old
        count = np.maximum(self.count, 1)
        speeds, speed_squares = np.array([speed.mean, speed.mean**2 + speed.variance]) @ self.met
        speed_spread = speed_squares - speeds**2 / count
        time_spread = self.squares - self.total**2 / count
        shared = speeds * self.total / count - speed.mean @ self.log_seconds

        phi = old.phi
        if self.setup.sensitivity:
            prior = np.exp(-2 * old.log_alpha) / PRIOR_SD_OF_PHI**2
            phi = (shared + prior) / (speed_spread + prior)
        unexplained = time_spread - 2 * phi * shared + phi**2 * speed_spread
        freedom = count - 1
        pooled = (unexplained[self.free].sum() + 0.25) / (freedom[self.free].sum() + 1)
        variance = unexplained + PRIOR_RESPONSES_FOR_ALPHA * pooled
        variance /= freedom + PRIOR_RESPONSES_FOR_ALPHA
        return replace(
            old,
            beta=np.where(self.free, (self.total + phi * speeds) / count, old.beta),
            log_alpha=np.where(self.free, -np.log(variance) / 2, old.log_alpha),
            phi=np.where(self.free, phi, old.phi),
        )
