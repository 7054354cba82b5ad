"""The unknowns of the hierarchical model, on scales where any value is a legal one."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.irt import ItemResponses, logistic
from ata_speed.models.speed import Population
from ata_speed.models.times import ItemTimes

# How many of (b, ln a, logit c) each model estimates.
FREE_CURVE_PARAMETERS = {"times": 0, "1pl": 1, "2pl": 2, "3pl": 3}
TYPICAL_SPEED_SD = 0.3


@dataclass(frozen=True, eq=False)
class Setup:
    """What to estimate and what to hold. Known items are per log item, NaN where unknown."""

    model: str
    known_times: ItemTimes
    known_responses: ItemResponses
    cohort: Ints  # per person
    sensitivity: bool = False
    separate: bool = False
    held_population: Population | None = None
    notes: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return FREE_CURVE_PARAMETERS[self.model]

    @property
    def time_known(self) -> Flags:
        return np.isfinite(self.known_times.q * self.known_times.log_variance)

    @property
    def curve_known(self) -> Flags:
        return np.isfinite(self.known_responses.slope + self.known_responses.steps[:, 0])

    @property
    def cohort_sizes(self) -> Floats:
        return np.bincount(self.cohort).astype(float)


@dataclass(frozen=True, eq=False)
class Parameters:
    beta: Floats
    log_alpha: Floats
    phi: Floats
    curves: Floats  # items by (b, ln a, logit c), as many as the model frees
    curve_root: Floats  # Cholesky factor of their covariance, given the time parameters
    means: Floats  # cohorts by (ability, speed)
    log_sds: Floats  # ability and speed, within a cohort
    fisher_z: Floats  # their correlation

    def flat(self) -> Floats:
        return np.concatenate([getattr(self, field.name).ravel() for field in fields(self)])

    def filled(self, flat: Floats) -> "Parameters":
        """Parameters of the same shapes, from the output of `flat`."""
        old = [getattr(self, field.name) for field in fields(self)]
        parts = np.split(flat, np.cumsum([array.size for array in old])[:-1])
        return Parameters(*(new.reshape(like.shape) for new, like in zip(parts, old, strict=True)))

    @property
    def times(self) -> ItemTimes:
        return ItemTimes.from_parameters(np.exp(self.log_alpha), self.beta, self.phi)

    def responses(self, setup: Setup) -> ItemResponses:
        """Known items as they were given, the others as estimated."""
        given, known, width = setup.known_responses, setup.curve_known, setup.width
        common_slope = np.median(given.slope[known]) if known.any() else 1.0
        slope = np.exp(self.curves[:, 1]) if width > 1 else common_slope
        guessing = logistic(self.curves[:, 2]) if width > 2 else 0.0
        steps = np.where(known[:, None], given.steps, np.nan)
        steps[~known, 0] = self.curves[~known, 0]
        return ItemResponses(
            np.where(known, given.slope, slope),
            steps,
            np.where(known, given.guessing, guessing),
            given.graded & known,
        )

    def population_of(self, cohort: Ints) -> Population:
        """The population that each person comes from."""
        ability_sd, speed_sd = np.exp(self.log_sds)
        correlation = float(np.tanh(self.fisher_z[0]))
        ability_mean, speed_mean = self.means[cohort].T
        return Population(speed_sd, correlation, ability_sd, speed_mean, ability_mean)

    def whole_population(self, cohort_sizes: Floats) -> Population:
        """All cohorts taken together."""
        shares = cohort_sizes / cohort_sizes.sum()
        centre = shares @ self.means
        between = (self.means - centre).T * shares @ (self.means - centre)
        ability_sd, speed_sd = np.sqrt(np.exp(2 * self.log_sds) + between.diagonal())
        covariance = np.tanh(self.fisher_z[0]) * np.exp(self.log_sds.sum()) + between[0, 1]
        correlation = covariance / (ability_sd * speed_sd)
        return Population(*map(float, (speed_sd, correlation, ability_sd, centre[1], centre[0])))

    def with_speed_scale(self, origin: float, unit: float) -> "Parameters":
        """The same model, with speed measured from `origin` in steps of `unit`."""
        return replace(
            self,
            beta=self.beta - self.phi * origin,
            phi=self.phi * unit,
            means=(self.means - [0, origin]) / [1, unit],
            log_sds=self.log_sds - [0, np.log(unit)],
        )

    def with_ability_scale(self, origin: float, unit: float) -> "Parameters":
        curves, root = self.curves.copy(), self.curve_root.copy()
        curves[:, 0] = (curves[:, 0] - origin) / unit
        curves[:, 1:2] += np.log(unit)
        root[0] /= unit
        return replace(
            self,
            curves=curves,
            curve_root=root,
            means=(self.means - [origin, 0]) / [unit, 1],
            log_sds=self.log_sds - [np.log(unit), 0],
        )
