"""The response model's side of an EM step (Bock and Aitkin, 1981), with an estimated prior."""

from dataclasses import dataclass, replace

import numpy as np

from ata_speed.analysis.calibration.design import as_matrix
from ata_speed.analysis.calibration.parameters import Parameters, Setup
from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Floats
from ata_speed.models.irt import ItemResponses
from ata_speed.models.speed import Normal

# The prior of (b, ln a, logit c) is estimated from the items. These imaginary items steady it in
# a small bank, and always for c, about which scores say little.
USUAL_LOGIT_GUESSING = -1.4
USUAL_SDS = np.array([1.2, 0.4, 0.5])
IMAGINARY_ITEMS_FOR_MEANS = np.array([0.1, 0.5, 10.0])
IMAGINARY_ITEMS_FOR_SPREAD = 4.0

LONGEST_STEP = 0.5
MOST_NODES = 400


@dataclass(frozen=True, eq=False)
class AbilityGrid:
    """Everyone's posterior of ability."""

    nodes: Floats
    weights: Floats  # people by nodes; each row sums to 1

    def moments(self) -> Normal:
        mean, square = (self.weights @ np.column_stack([self.nodes, self.nodes**2])).T
        return Normal(mean, np.maximum(square - mean**2, 1e-12))


class ScoreModel:
    def __init__(self, log: Log, setup: Setup) -> None:
        assert log.score is not None
        self.setup = setup
        self.levels = setup.known_responses.steps.shape[1] + 1
        items = log.shape[1]
        column = log.item * self.levels + np.nan_to_num(log.score).astype(log.item.dtype)
        # One column per item and score, so that one product gives everyone's likelihood.
        self.chosen = as_matrix(log, log.scored, 1.0, column, items * self.levels)
        self.counts = (np.ones(log.shape[0]) @ self.chosen).reshape(items, self.levels)
        self.known = setup.curve_known
        self.free = ~self.known & self.counts.any(axis=1)

    def start(self) -> tuple[Floats, Floats]:
        """Curves, and the root of their covariance."""
        width = self.setup.width
        difficulty = np.log((self.counts[:, 0] + 1) / (self.counts[:, 1] + 1))
        curves = np.column_stack(np.broadcast_arrays(difficulty, 0.0, USUAL_LOGIT_GUESSING))
        return curves[:, :width], np.diag(USUAL_SDS[:width])

    def posterior(self, responses: ItemResponses, prior: Normal) -> AbilityGrid:
        nodes = self._nodes(responses, prior)
        chance = np.maximum(responses.probabilities(nodes), 1e-200).reshape(len(nodes), -1)
        weights = self.chosen @ np.log(chance.T)
        natural = np.column_stack([prior.mean, np.full(len(prior.mean), -0.5)])
        weights += natural / prior.variance[:, None] @ np.array([nodes, nodes**2])
        weights -= weights.max(axis=1, keepdims=True)
        # The floor keeps clear of subnormal numbers, which are many times slower.
        np.exp(np.maximum(weights, -200, out=weights), out=weights)
        weights /= weights.sum(axis=1, keepdims=True)
        return AbilityGrid(nodes, weights)

    def _nodes(self, responses: ItemResponses, prior: Normal) -> Floats:
        """An even grid. At 1.2 posterior SDs a step, its error is of order exp(-2 pi^2 / 1.2^2)."""
        peak = (responses.slope * responses.top_score) ** 2 / 4
        information = (self.chosen @ np.repeat(peak, self.levels) + 1 / prior.variance).max()
        reach = 6 * np.sqrt(prior.variance.max())
        low, high = prior.mean.min() - reach, prior.mean.max() + reach
        spacing = max(1.2 / np.sqrt(information), (high - low) / MOST_NODES)
        spacing = min(spacing, reach / 12)
        return spacing * np.arange(np.floor(low / spacing), np.ceil(high / spacing) + 1)

    def update(self, old: Parameters, grid: AbilityGrid, timed: Floats) -> Parameters:
        """One Fisher-scoring step for every free item, and a new prior."""
        if not self.free.any():
            return old
        free, width = np.flatnonzero(self.free), self.setup.width
        expected = (self.chosen.T @ grid.weights).reshape(len(self.free), self.levels, -1)
        right, people = expected[free, 1], expected[free].sum(axis=1)
        gaps = old.curves[free] - self._prior_means(old, timed)
        precision = prior_precision(old)

        def moved(move: Floats) -> Parameters:
            curves = old.curves.copy()
            curves[free] += move
            return replace(old, curves=curves)

        def slope_and_information(move: Floats) -> tuple[Floats, Floats]:
            items = moved(move).responses(self.setup).take(free)
            chance, change = curve_derivatives(items, grid.nodes, width)
            scaled = change / (chance * (1 - chance))[:, None]
            slope = np.einsum("ikq,iq->ik", scaled, right - people * chance)
            information = (scaled * people[:, None]) @ change.transpose(0, 2, 1)
            return slope - (gaps + move) @ precision, information + precision

        slope, information = slope_and_information(np.zeros_like(gaps))
        covariance = np.linalg.inv(information)
        move = np.einsum("ikl,il->ik", covariance, slope)
        move /= np.maximum(1, np.abs(move).max(axis=1, keepdims=True) / LONGEST_STEP)
        # Scoring overshoots on an item that misfits: stop where the slope along the move is 0.
        rise, fall = ((move * s).sum(axis=1) for s in (slope, -slope_and_information(move)[0]))
        move *= (rise / (rise + np.maximum(fall, 0) + 1e-300))[:, None]
        root = self._prior_root(old, gaps + move, covariance)
        return replace(moved(move), curve_root=root)

    def _prior_root(self, old: Parameters, gaps: Floats, covariances: Floats) -> Floats:
        usual = np.diag((USUAL_SDS * [np.exp(old.log_sds[0]), 1, 1])[: self.setup.width] ** 2)
        spread = gaps.T @ gaps + covariances.sum(axis=0) + IMAGINARY_ITEMS_FOR_SPREAD * usual
        spread /= len(gaps) + IMAGINARY_ITEMS_FOR_SPREAD - 1
        # Left free, the spread of c grows along the ridge on which it trades off against b.
        spread[2:], spread[:, 2:] = usual[2:], usual[:, 2:]
        return np.linalg.cholesky(spread)

    def _prior_means(self, old: Parameters, timed: Floats) -> Floats:
        """What the other items, and each item's time parameters, lead one to expect (eq. 15)."""
        width, curves = self.setup.width, old.curves[self.free]
        usual = np.array([old.means[:, 0].mean(), -old.log_sds[0], USUAL_LOGIT_GUESSING])[:width]
        weight = IMAGINARY_ITEMS_FOR_MEANS[:width]
        centre = (curves.sum(axis=0) + weight * usual) / (len(curves) + weight)
        timed = timed[self.free]
        if self.setup.separate or timed.sum() < 3:
            return np.broadcast_to(centre, curves.shape)
        clues = np.column_stack([old.beta, old.log_alpha])[self.free]
        clues = (clues - timed @ clues / timed.sum()) * timed[:, None]
        cross = clues.T @ clues
        ridge = IMAGINARY_ITEMS_FOR_SPREAD * cross.diagonal() / timed.sum() + 1e-6
        effects = np.linalg.solve(cross + np.diag(ridge), clues.T @ (curves - centre))
        effects[:, 2:] = 0
        return centre + clues @ effects


def prior_precision(parameters: Parameters) -> Floats:
    root = parameters.curve_root
    return np.linalg.inv(root @ root.T + 1e-8 * np.eye(len(root)))


def curve_derivatives(items: ItemResponses, nodes: Floats, width: int) -> tuple[Floats, Floats]:
    """The chance of a right answer (items by nodes), and its derivatives in b, ln a and logit c."""
    slope, guessing = items.slope[:, None], items.guessing[:, None]
    chance = np.clip(items.probabilities(nodes)[..., 1].T, 1e-12, 1 - 1e-12)
    rise = slope * (chance - guessing) * (1 - chance) / (1 - guessing)
    changes = [-rise, rise * (nodes - items.steps[:, :1]), guessing * (1 - chance)]
    return chance, np.stack(changes[:width], axis=1)
