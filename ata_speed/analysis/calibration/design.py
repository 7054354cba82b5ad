"""Who met which items: the log as matrices, and whether its parts hang together."""

from typing import Any

import numpy as np
from scipy import sparse

from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Flags, Floats, Ints

# People by columns. Dense and sparse ones multiply alike, so the estimators serve both.
Matrix = Any

# Above this share of filled cells, BLAS on the full matrix beats a sparse product.
DENSE_FROM = 0.15
FEWEST_PER_COHORT = 50
MOST_COHORTS = 100


def as_matrix(
    log: Log,
    responses: Flags,
    values: Floats | float = 1.0,
    column: Ints | None = None,
    columns: int | None = None,
) -> Matrix:
    """One row per person with `values` at `responses`, by default in their items' columns."""
    shape = (log.shape[0], columns or log.shape[1])
    person, place = log.person[responses], (log.item if column is None else column)[responses]
    cells = values[responses] if isinstance(values, np.ndarray) else np.full(len(place), values)
    if len(place) < DENSE_FROM * shape[0] * shape[1]:
        starts = np.searchsorted(person, np.arange(shape[0] + 1, dtype=person.dtype))
        return sparse.csr_array((cells, place, starts.astype(place.dtype)), shape=shape)
    dense = np.zeros(shape, cells.dtype)
    dense[person, place] = cells
    return dense


def as_dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def cohorts(log: Log) -> Ints:
    """Per person, a number for their form; those on rare forms share the last number.

    Each cohort gets its own mean ability and speed. Under one common mean, a form given to
    slower people would partly pass for a form of longer items.
    """
    common = int((np.bincount(log.form_of) >= FEWEST_PER_COHORT).sum())
    return np.minimum(log.form_of, min(common, MOST_COHORTS))


def linked_parts(log: Log, responses: Flags, known: Flags) -> list[Ints]:
    """The items of each part that shares no person with another. Known items are one part."""
    met = as_matrix(log, responses)
    left = np.asarray(met.sum(axis=0)) > 0
    parts: list[Ints] = []
    while left.any():
        reached = left & known if (left & known).any() else np.arange(len(left)) == left.argmax()
        while (wider := (met @ reached.astype(float)) @ met > 0).sum() > reached.sum():
            reached = wider
        parts.append(np.flatnonzero(reached))
        left &= ~reached
    return parts
