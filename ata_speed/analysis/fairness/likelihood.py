"""The likelihood of Glas and Pimentel's model, with both traits integrated out.

A person who has got to position k goes on to attempt it with probability
logistic(completion - step_k), and is right with probability logistic(ability - difficulty).
The traits are bivariate normal around a regression on the covariates.

The integral is a trapezoid rule, whose error falls exponentially for such smooth integrands.
Two factorings make it cheap. A normal density with mean m is the one with mean 0 times
exp(traits . precision . m), which splits by trait, so all rows share one matrix of grid weights.
And the score enters only through exp(score * ability), a fixed sparse map from rows to patterns.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ata_speed.analysis.fairness.patterns import Patterns
from ata_speed.models.arrays import Floats

GRID_REACH = 6.5  # standard deviations beyond the outermost mean
MOST_NODES = 1500


@dataclass(frozen=True)
class Parameters:
    """Completion is its mean + ``slope`` * (ability - its mean) + N(0, ``residual_sd``^2)."""

    difficulty: Floats
    steps: Floats  # by position
    effects: Floats  # (ability, completion) by effect
    ability_sd: float
    slope: float
    residual_sd: float

    @property
    def completion_sd(self) -> float:
        return float(np.hypot(self.slope * self.ability_sd, self.residual_sd))

    @property
    def precision(self) -> Floats:
        cross = -self.slope / self.residual_sd**2
        ability = self.ability_sd**-2 - self.slope * cross
        return np.array([[ability, cross], [cross, self.residual_sd**-2]])


@dataclass(frozen=True)
class Integrand:
    """The factors of the integrand at one parameter value. Arrays are node by row, unless noted."""

    nodes: Floats  # of completion
    means: Floats  # trait by row
    p_correct: Floats  # ability node by item
    p_stop: Floats  # completion node by position
    ability: Floats
    completion: Floats
    kernel: Floats  # ability node by completion node
    over_ability: Floats  # what is left once completion is summed out
    total: Floats  # by pattern
    log_likelihood: float


def _grid(means: Floats, reach: float, spacing: float, fineness: float) -> Floats:
    low, high = (means.min() - reach) / spacing, (means.max() + reach) / spacing
    if not high - low < MOST_NODES * fineness**2:
        raise FloatingPointError("The traits are too spread out to integrate over.")
    return spacing * np.arange(np.floor(low), high + 1)


def _scaled_exp(logs: Floats) -> tuple[Floats, Floats]:
    """exp(logs) with each column scaled to a peak of 1, and the logs of the scales."""
    peak = logs.max(axis=0)
    logs -= peak
    return np.exp(logs, out=logs), peak


class Likelihood:
    """Accurate for parameters near ``near``. A ``fineness`` above 1 gives finer, wider grids."""

    def __init__(self, patterns: Patterns, near: Parameters, fineness: float = 1.0) -> None:
        self.patterns, self.fineness = patterns, fineness
        self.reach = GRID_REACH * fineness**0.5
        self.covariates = np.ascontiguousarray(patterns.row_covariates.T)
        self.row_weight = np.bincount(patterns.row, patterns.weight)
        self.num_people = self.row_weight.sum()
        self.rows_per_stretch = np.bincount(patterns.row_stretch)
        self.first_rows = np.cumsum(self.rows_per_stretch) - self.rows_per_stretch

        self.reached = patterns.stretches.astype(float)
        num_items = self.reached.shape[1]
        lengths = patterns.stretches.sum(axis=1)
        self.at_risk = (np.arange(num_items) <= lengths[:, None]).astype(float)
        row_length = lengths[patterns.row_stretch]
        self.stopped = (row_length < num_items).astype(float)
        self.num_stops = np.bincount(row_length, self.row_weight, num_items + 1)[:num_items]

        # About one node to each SD of the narrowest posterior that a person can have.
        curvature = lengths.max() / 4 + near.precision[0, 0] + 1
        self.spacing = 1.15 / np.sqrt(curvature) / fineness
        margin = 1 + 2 / np.sqrt(self.num_people)  # the SD itself is uncertain
        means = near.effects[0] @ self.covariates
        self.nodes = _grid(means, self.reach * margin * near.ability_sd, self.spacing, fineness)
        self._map_rows_to_patterns(near.difficulty)

    def _map_rows_to_patterns(self, difficulty: Floats) -> None:
        # exp(score * ability) alone overflows on a long test. So the map holds each pattern's
        # whole Rasch likelihood at these difficulties, and the rows hold the change from there.
        row, num_rows = self.patterns.row, len(self.row_weight)
        self.reference = np.logaddexp(0, self.nodes[:, None] - difficulty) @ self.reached.T
        logs = np.outer(self.nodes, self.patterns.score)
        values, peak = _scaled_exp(logs - self.reference[:, self.patterns.row_stretch[row]])
        self.constant = peak @ self.patterns.weight
        node, pattern = np.nonzero(values > 1e-40)
        self.to_patterns = csr_array(
            (values[node, pattern], (pattern, node * num_rows + row[pattern])),
            shape=(len(row), len(self.nodes) * num_rows),
        )
        self.to_rows = self.to_patterns.T

    def integrand(self, at: Parameters) -> Integrand:
        means, precision = at.effects @ self.covariates, at.precision
        tilt = precision @ means
        # The completion SD is often known only roughly, so its grid follows the parameters.
        spacing = (0.7**-2 + (1.1 * at.residual_sd) ** -2) ** -0.5 / self.fineness
        nodes = _grid(means[1], self.reach * at.completion_sd, spacing, self.fineness)

        odds_correct = np.exp(self.nodes[:, None] - at.difficulty)
        by_stretch = self.reference - np.log1p(odds_correct) @ self.reached.T
        ability, ability_peak = self._by_row(by_stretch, self.nodes, tilt[0])
        odds_stop = np.exp(at.steps - nodes[:, None])
        by_stretch = -np.log1p(odds_stop) @ self.at_risk.T
        completion, completion_peak = self._by_row(by_stretch, nodes, tilt[1] - self.stopped)

        residual = (nodes - at.slope * self.nodes[:, None]) / at.residual_sd
        kernel = np.exp(-0.5 * (residual**2 + (self.nodes[:, None] / at.ability_sd) ** 2))
        over_ability = ability * (kernel @ completion)
        total = self.to_patterns @ over_ability.ravel()
        cell = self.spacing * spacing / (2 * np.pi * at.ability_sd * at.residual_sd)
        log_likelihood = (
            np.log(total) @ self.patterns.weight
            + (ability_peak + completion_peak - 0.5 * (tilt * means).sum(axis=0)) @ self.row_weight
            + self.num_people * np.log(cell)
            + self.num_stops @ at.steps
            - self.patterns.num_correct @ at.difficulty
            + self.constant
        )
        p_correct, p_stop = odds_correct / (1 + odds_correct), odds_stop / (1 + odds_stop)
        return Integrand(
            nodes, means, p_correct, p_stop, ability, completion, kernel, over_ability, total,
            log_likelihood,
        )  # fmt: skip

    def _by_row(self, by_stretch: Floats, nodes: Floats, tilt: Floats) -> tuple[Floats, Floats]:
        logs = by_stretch.repeat(self.rows_per_stretch, axis=1)
        logs += nodes[:, None] * tilt
        return _scaled_exp(logs)

    def with_gradient(self, at: Parameters) -> tuple[float, Parameters]:
        """The log likelihood and its derivatives, those for the two SDs being by their logs.

        Each derivative is the complete-data one, averaged over people's posterior traits.
        """
        f = self.integrand(at)
        back = (self.to_rows @ (self.patterns.weight / f.total)).reshape(f.ability.shape)
        ability_mass = back * f.over_ability
        back *= f.ability
        completion_mass = (f.kernel.T @ back) * f.completion
        joint_mass = f.kernel * (back @ f.completion.T)

        took = np.add.reduceat(ability_mass, self.first_rows, axis=1) @ self.reached
        risked = np.add.reduceat(completion_mass, self.first_rows, axis=1) @ self.at_risk
        sums = np.array([self.nodes @ ability_mass, f.nodes @ completion_mass])
        deviations = sums - f.means * self.row_weight
        centring = f.means @ sums.T + deviations @ f.means.T
        ability_squares = self.nodes**2 @ joint_mass.sum(axis=1) - centring[0, 0]
        completion_squares = f.nodes**2 @ joint_mass.sum(axis=0) - centring[1, 1]
        products = self.nodes @ joint_mass @ f.nodes - centring[0, 1]
        unexplained = products - at.slope * ability_squares
        residual_squares = completion_squares - at.slope * (products + unexplained)
        return f.log_likelihood, Parameters(
            difficulty=(took * f.p_correct).sum(axis=0) - self.patterns.num_correct,
            steps=self.num_stops - (risked * f.p_stop).sum(axis=0),
            effects=at.precision @ deviations @ self.covariates.T,
            ability_sd=ability_squares / at.ability_sd**2 - self.num_people,
            slope=unexplained / at.residual_sd**2,
            residual_sd=residual_squares / at.residual_sd**2 - self.num_people,
        )

    def ability_mean(self, f: Integrand, values: Floats) -> Floats:
        """Each pattern's posterior mean of ``values`` (ability node by row, or by 1)."""
        return self.to_patterns @ (f.over_ability * values).ravel() / f.total

    def completion_mean(self, f: Integrand, values: Floats) -> Floats:
        """Each pattern's posterior mean of ``values`` (one for each completion node)."""
        return self.to_patterns @ (f.ability * (f.kernel * values @ f.completion)).ravel() / f.total
