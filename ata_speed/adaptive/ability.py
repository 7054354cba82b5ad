"""Information and likelihood on a grid of abilities, so that a step costs only look-ups."""

import numpy as np

from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.irt import ItemResponses
from ata_speed.models.speed import Normal

STEP = 0.05
GRID = np.arange(-120, 121) * STEP
STANDARD = Normal(np.zeros(1), np.ones(1))


class AbilityTables:
    """An item that is not scored has no information, and a likelihood of 1 at every score."""

    def __init__(self, responses: ItemResponses, scored: Flags, unit_count: int) -> None:
        items, scores = len(scored), responses.steps.shape[1] + 1
        self._information = np.zeros((len(GRID), unit_count), np.float32)
        self._log_chances = np.zeros((items, scores, len(GRID)), np.float32)
        known = np.flatnonzero(scored & np.isfinite(responses.score(0.0)))
        for block in np.array_split(known, 1 + len(known) // 200):
            own = responses.take(block)
            self._information[:, block] = own.information(GRID)
            chances = own.probabilities(GRID).transpose(1, 2, 0)
            self._log_chances[block] = np.log(np.maximum(chances, 1e-300))

    def information(self, abilities: Floats) -> Floats:
        """People by units, interpolated."""
        place = (abilities - GRID[0]) / STEP
        below = place.astype(int).clip(0, len(GRID) - 2)
        lower = self._information[below]
        return lower + (place - below)[:, None] * (self._information[below + 1] - lower)

    def log_likelihood(self, items: Ints, scores: Ints) -> Floats:
        """Responses by the grid."""
        return self._log_chances[items, scores]


def posterior(log_likelihood: Floats, prior: Normal = STANDARD) -> Normal:
    """Per person, the mean (EAP) and variance of ability (eq. 16).

    >>> mean, variance = posterior(-((GRID[None] - 2) ** 2) / 2)
    >>> mean.round(6), variance.round(6)
    (array([1.]), array([0.5]))
    """
    density = log_likelihood - (GRID - prior.mean[:, None]) ** 2 / (2 * prior.variance[:, None])
    density = np.exp(density - density.max(axis=1, keepdims=True))
    density /= density.sum(axis=1, keepdims=True)
    mean = (density * GRID).sum(axis=1)
    return Normal(mean, (density * (GRID - mean[:, None]) ** 2).sum(axis=1))
