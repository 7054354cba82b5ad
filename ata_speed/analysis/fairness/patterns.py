"""People collapsed into the few patterns that the Rasch model can tell apart."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy.sparse import csr_array

from ata_speed.analysis.fairness.design import Design
from ata_speed.analysis.fairness.responses import Responses
from ata_speed.models.arrays import Flags, Floats, Ints

MOST_MONOMIALS = 130


@dataclass(frozen=True, eq=False)
class Patterns:
    """A *stretch* is a set of reached items, a *row* is a stretch with covariate values, and
    a *pattern* is a row with a score. Rows are sorted by stretch."""

    stretches: Flags  # stretch by item
    row_stretch: Ints
    row_covariates: Floats  # row by effect
    row: Ints  # of each pattern, like the next two
    score: Ints
    weight: Floats  # how many people the pattern stands for
    shares: csr_array  # person by pattern: turns values for patterns into values for people
    num_correct: Floats  # on each item


def collapse(responses: Responses, design: Design, degree: int) -> Patterns:
    """The patterns of these people.

    Numeric covariates would give everyone a pattern of their own. But a person's log likelihood
    is nearly quadratic in them, so where that saves work it is interpolated, by a polynomial of
    this `degree`, between a few anchor values.
    """
    reached, correct = responses.by_item(responses.reached), responses.by_item(responses.correct)
    stretch_example, stretch = _distinct_rows(np.packbits(reached, axis=1))
    keys = np.column_stack([stretch, np.packbits(design.indicators, axis=1)])
    example, row = _distinct_rows(np.column_stack([keys, design.numbers]))
    numbers = design.numbers[example, None]
    shares: Floats = np.ones((len(row), 1))

    num_monomials = comb(design.numbers.shape[1] - 1 + degree, degree)
    if 1 < num_monomials <= MOST_MONOMIALS:
        pooled = _distinct_rows(keys)
        if 2 * num_monomials * len(pooled[0]) < len(example):
            (example, row), (numbers, shares) = pooled, _anchors(design.numbers, degree)

    first, pattern = _distinct_rows(np.column_stack([row, responses.score]))
    copies = shares.shape[1]  # of each row and pattern: one for each anchor

    def copied(places: Ints) -> Ints:
        return (places[:, None] * copies + np.arange(copies)).ravel()

    covariates = design.indicators[example, None] * numbers[..., design.number_of]
    return Patterns(
        stretches=reached[stretch_example],
        row_stretch=stretch[example].repeat(copies),
        row_covariates=np.concatenate(covariates),
        row=copied(row[first]),
        score=responses.score[first].repeat(copies),
        weight=np.bincount(copied(pattern), shares.ravel()).astype(float),
        shares=csr_array((shares.ravel(), copied(pattern), copies * np.arange(len(row) + 1))),
        num_correct=correct.sum(axis=0).astype(float),
    )


def _distinct_rows(values: Floats | Ints) -> tuple[Ints, Ints]:
    """One index for each distinct row, in sorted order, and each row's place among them."""
    order = np.lexsort(values.T[::-1])  # many times faster than np.unique(axis=0)
    ordered = values[order]
    is_new = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])
    place = np.empty(len(values), dtype=int)
    place[order] = np.cumsum(is_new) - 1
    return order[is_new], place


def _anchors(numbers: Floats, degree: int) -> tuple[Floats, Floats]:
    """Well-spread rows of `numbers`, picked by pivoted QR, and each row's interpolation weights."""
    from scipy.linalg import qr, solve_triangular

    scaled = (numbers / np.abs(numbers).max(axis=0)).T  # its first row, of ones, lowers the degree
    powers = combinations_with_replacement(range(len(scaled)), degree)
    monomials = np.array([scaled[list(factors)].prod(axis=0) for factors in powers])
    triangle, order = qr(monomials, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(np.diag(triangle)) > 1e-11)
    weights = np.empty((len(numbers), rank))
    weights[order] = solve_triangular(triangle[:rank, :rank], triangle[:rank]).T
    return numbers[order[:rank]], weights
