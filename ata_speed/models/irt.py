"""Item response theory: category probabilities, expected score and Fisher information."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit as logistic

from ata_speed.models.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class ItemResponses:
    """The response models of a bank's items. An uncalibrated item is NaN in every result.

    Attributes
    ----------
    slope
        The discrimination a times the scaling constant D.
    steps
        Items by thresholds, packed to the left and padded with NaN. A 1PL to 3PL item has one,
        its difficulty b. GPCM steps are absolute step difficulties, not offsets.
    guessing
        The lower asymptote c; 0 for polytomous items.
    graded
        True for the graded response model, False for the (generalized) partial credit model,
        of which the 2PL is the one-step case.

    >>> item = ItemResponses.dichotomous([1.2], [-0.3], [0.2])
    >>> item.score(0.5).round(6), item.information(0.5).round(6)
    (array([0.778497]), array([0.214243]))
    """

    slope: Floats
    steps: Floats
    guessing: Floats
    graded: Flags

    @classmethod
    def dichotomous(cls, slope: ArrayLike, b: ArrayLike, c: ArrayLike = 0.0) -> "ItemResponses":
        slopes, steps, guessing = (np.array(x, float) for x in np.broadcast_arrays(slope, b, c))
        return cls(slopes, steps[:, None], guessing, np.zeros(len(slopes), bool))

    def take(self, items: Ints) -> "ItemResponses":
        return ItemResponses(
            self.slope[items], self.steps[items], self.guessing[items], self.graded[items]
        )

    @property
    def top_score(self) -> Ints:
        return np.isfinite(self.steps).sum(axis=1)

    def probabilities(self, ability: ArrayLike) -> Floats:
        """The chance of each score 0, 1, ...; shape: ability's, then items, then scores."""
        return self._curves(ability)[0]

    def score(self, ability: ArrayLike) -> Floats:
        """Expected score; shape: ability's, then items."""
        return self.probabilities(ability) @ np.arange(self.steps.shape[1] + 1.0)

    def information(self, ability: ArrayLike) -> Floats:
        """Fisher information, the sum over scores of P'^2 / P; shape: ability's, then items."""
        chance, change = self._curves(ability)
        return (change**2 / np.maximum(chance, 1e-300)).sum(axis=-1)

    def _curves(self, ability: ArrayLike) -> tuple[Floats, Floats]:
        """Score probabilities and their derivatives in ability."""
        slope = self.slope[:, None]
        logits = slope * (np.asarray(ability, float)[..., None, None] - self.steps)
        logits = np.where(np.isnan(logits), -np.inf, logits)
        zero = np.zeros((*logits.shape[:-1], 1))
        points = np.arange(logits.shape[-1] + 1.0)

        exponents = np.concatenate([zero, logits.cumsum(axis=-1)], axis=-1)
        chance = np.exp(exponents - exponents.max(axis=-1, keepdims=True))
        chance /= chance.sum(axis=-1, keepdims=True)
        change = slope * chance * (points - (chance @ points)[..., None])

        if self.graded.any():
            at_least = np.concatenate([zero + 1, logistic(logits), zero], axis=-1)
            graded = self.graded[:, None]
            chance = np.where(graded, -np.diff(at_least), chance)
            change = np.where(graded, -np.diff(slope * at_least * (1 - at_least)), change)

        unknown = np.isnan(self.slope + self.steps[:, 0])
        thinking = np.where(unknown, np.nan, 1 - self.guessing)[:, None]
        chance = thinking * chance
        chance[..., 1] += self.guessing
        return chance, thinking * change
