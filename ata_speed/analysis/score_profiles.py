"""How well forms measure. Unscored items add nothing."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from ata_speed.models.arrays import Floats, Forms
from ata_speed.spec.measures import require_responses
from ata_speed.spec.model import Bank

ABILITIES = np.linspace(-4, 4, 81)
_WEIGHTS = np.exp(-(ABILITIES**2) / 2) / np.exp(-(ABILITIES**2) / 2).sum()


class ScoreProfiles:
    """Curves have the shape forms by abilities; `abilities` is the grid of the ready-made ones."""

    abilities = ABILITIES

    def __init__(self, bank: Bank, items: Forms) -> None:
        scored = [form[bank.scored[form]] for form in items]
        used, columns = np.unique(np.concatenate(scored), return_inverse=True)
        starts = np.cumsum([0, *map(len, scored)])
        self._responses = require_responses(bank, used).take(used)
        self._holds = csr_array((np.ones(len(columns)), columns, starts), (len(items), len(used)))

    def information_at(self, abilities: ArrayLike) -> Floats:
        return self._summed(self._responses.information, abilities)

    def score_at(self, abilities: ArrayLike) -> Floats:
        return self._summed(self._responses.score, abilities)

    def _summed(self, per_item: Callable[[float], Floats], abilities: ArrayLike) -> Floats:
        return np.column_stack([self._holds @ per_item(at) for at in np.atleast_1d(abilities)])

    @cached_property
    def information(self) -> Floats:
        return self.information_at(ABILITIES)

    @cached_property
    def score(self) -> Floats:
        return self.score_at(ABILITIES)

    @cached_property
    def standard_error(self) -> Floats:
        """Of the ability estimate; infinite on a form with nothing scored."""
        with np.errstate(divide="ignore"):
            return self.information**-0.5

    @property
    def top_score(self) -> Floats:
        return self._holds @ self._responses.top_score

    @property
    def mean_score(self) -> Floats:
        """Among standard normal abilities."""
        return self.score @ _WEIGHTS

    @property
    def reliability(self) -> Floats:
        """Marginal reliability among standard normal abilities: the mean of I / (I + 1).

        That is 1 minus the mean posterior variance. Unlike 1 minus the mean of 1 / I, it stays
        between 0 and 1 on short forms, whose information vanishes at the extremes.
        """
        return (self.information / (self.information + 1)) @ _WEIGHTS
