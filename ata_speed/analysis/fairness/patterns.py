"""People collapsed into the few patterns that the Rasch model can tell apart."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy.sparse import coo_array, csr_array, hstack

from ata_speed.analysis.fairness.design import Design
from ata_speed.analysis.fairness.responses import Responses
from ata_speed.models.arrays import Flags, Floats, Ints

MOST_MONOMIALS = 130
OUTLYING = 3.5  # standard deviations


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
    interpolated: bool


def collapse(responses: Responses, design: Design, degree: int) -> Patterns:
    """The patterns of these people.

    Numeric covariates would give everyone a pattern of their own. But a person's log likelihood
    is nearly quadratic in them, so where that saves work it is interpolated, by a polynomial of
    this `degree`, between a few anchor values.
    """
    reached, correct = responses.by_item(responses.reached), responses.by_item(responses.correct)
    stretch_example, stretch = _distinct_rows(np.packbits(reached, axis=1))
    cell_example, cell = _distinct_rows(
        np.column_stack([stretch, np.packbits(design.indicators, axis=1)])
    )
    numbers, shares = _numbers_and_shares(design.numbers, cell, degree)

    person, number = shares.coords
    rows, row = np.unique(cell[person] * len(numbers) + number, return_inverse=True)
    num_scores = reached.shape[1] + 1
    patterns, pattern = np.unique(row * num_scores + responses.score[person], return_inverse=True)
    example, row_numbers = cell_example[rows // len(numbers)], numbers[rows % len(numbers)]
    return Patterns(
        stretches=reached[stretch_example],
        row_stretch=stretch[example],
        row_covariates=design.indicators[example] * row_numbers[:, design.number_of],
        row=patterns // num_scores,
        score=patterns % num_scores,
        weight=np.bincount(pattern, shares.data).astype(float),
        shares=csr_array((shares.data, (person, pattern))),
        num_correct=correct.sum(axis=0).astype(float),
        interpolated=len(person) > len(cell),
    )


def _numbers_and_shares(numbers: Floats, cell: Ints, degree: int) -> tuple[Floats, coo_array]:
    """The values of the numeric covariates to work at, and each person's share in each."""
    example, value = _distinct_rows(numbers)
    exact = csr_array((np.ones(len(value)), (np.arange(len(value)), value)))
    num_monomials = comb(numbers.shape[1] - 1 + degree, degree)
    num_exact_rows = len(np.unique(cell * len(example) + value))
    if num_monomials > min(MOST_MONOMIALS, num_exact_rows / (2 * (cell.max() + 1))):
        return numbers[example], exact.tocoo()
    # A polynomial stretched to a few outliers would fit everyone else badly, so they stay exact.
    outlying = (np.abs(numbers) > OUTLYING * np.sqrt((numbers**2).mean(axis=0))).any(axis=1)
    weights = np.zeros((len(numbers), num_monomials))
    anchors, inner_weights = _anchors(numbers[~outlying], degree)
    weights[~outlying, : len(anchors)] = inner_weights
    shares = hstack([coo_array(weights[:, : len(anchors)]), exact * outlying[:, None]], "coo")
    shares.eliminate_zeros()
    return np.concatenate([anchors, numbers[example]]), shares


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

    # The first row, of ones, brings in the lower degrees.
    scaled = (numbers / np.abs(numbers).max(axis=0).clip(1e-9)).T
    powers = combinations_with_replacement(range(len(scaled)), degree)
    monomials = np.array([scaled[list(factors)].prod(axis=0) for factors in powers])
    triangle, order = qr(monomials, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(np.diag(triangle)) > 1e-11)
    weights = np.empty((len(numbers), rank))
    weights[order] = solve_triangular(triangle[:rank, :rank], triangle[:rank]).T
    return numbers[order[:rank]], weights
