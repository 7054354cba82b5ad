"""A mixed-integer linear model in sparse arrays, which belongs to no solver."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.solvers.outcome import Proof

# CBC needs about 1 GB for a model of this size.
MOST_COEFFICIENTS = 5_000_000
POINT_TOLERANCE = 1e-5

# Only an export needs names, so they are made on demand.
Names = Callable[[], Iterable[str]]
# Coefficients of some rows: (row, column, value), broadcast against each other.
Terms = tuple[ArrayLike, ArrayLike, ArrayLike]


class ModelTooLarge(InputError):
    def __init__(self) -> None:
        super().__init__(
            f"The 0-1 model of this spec needs more than {MOST_COEFFICIENTS:,} coefficients, "
            "which is too large to build. Use the default method, or fewer forms or items."
        )


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Minimize cost @ x, with row_low <= matrix @ x <= row_high and low <= x <= high."""

    matrix: csr_array
    row_low: Floats
    row_high: Floats
    low: Floats
    high: Floats
    integer: Flags
    cost: Floats

    def plainly_infeasible(self) -> bool:
        """Whether bounds cross, which model files cannot express, or an empty row excludes 0."""
        empty = np.diff(self.matrix.indptr) == 0
        return bool(
            (self.row_low > self.row_high + 1e-9).any()
            or (self.low > self.high).any()
            or (empty & ((self.row_low > 1e-9) | (self.row_high < -1e-9))).any()
        )

    def accepts(self, point: Floats) -> bool:
        """Whether a solver's point really is a solution."""
        totals = self.matrix @ point
        slack = POINT_TOLERANCE * (1 + abs(self.matrix) @ np.abs(point))
        return bool(
            np.all((totals >= self.row_low - slack) & (totals <= self.row_high + slack))
            and np.all(
                (point >= self.low - POINT_TOLERANCE) & (point <= self.high + POINT_TOLERANCE)
            )
            and np.all(np.abs(point - np.rint(point))[self.integer] <= 10 * POINT_TOLERANCE)
        )


@dataclass(frozen=True, eq=False)
class Settings:
    """How a solver should go about one model."""

    solver: str | None = None  # None for CBC
    seed: int = 0
    node_limit: int | None = None
    gap: float = 0.0  # stop this close to the bound, as a fraction
    hint: Floats | None = None  # a point to start from, NaN where unknown


@dataclass(frozen=True, eq=False)
class Solution:
    point: Floats | None = None
    proof: Proof = Proof.NONE
    bound: float = -np.inf
    failure: str = ""


class ModelBuilder:
    """Gathers columns and rows in blocks."""

    def __init__(self) -> None:
        self.column_count = 0
        self._row_count = 0
        self._size = 0
        self._columns: list[list[np.ndarray]] = []
        self._bounds = [[np.empty(0), np.empty(0)]]
        self._terms = [[np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)]]
        self._column_names: list[Names] = []
        self._row_names: list[Names] = []

    def add_columns(
        self,
        names: Names,
        count: int,
        low: ArrayLike = 0.0,
        high: ArrayLike = np.inf,
        *,
        integer: bool = False,
    ) -> Ints:
        self._columns.append([np.full(count, part) for part in (low, high, integer)])
        self._column_names.append(names)
        self.column_count += count
        return np.arange(self.column_count - count, self.column_count)

    def add_column(
        self, name: str, low: float = 0.0, high: float = np.inf, *, integer: bool = False
    ) -> int:
        return int(self.add_columns(lambda: [name], 1, low, high, integer=integer)[0])

    def add_rows(
        self,
        names: Names,
        count: int,
        terms: Iterable[Terms],
        low: ArrayLike = -np.inf,
        high: ArrayLike = np.inf,
    ) -> None:
        """Add `count` rows, which `terms` numbers from 0."""
        if not count:
            return
        for term in terms:
            rows, columns, values = (part.ravel() for part in np.broadcast_arrays(*term))
            self._size += len(rows)
            if self._size > MOST_COEFFICIENTS:
                raise ModelTooLarge
            rows = (rows + self._row_count).astype(np.int32)
            self._terms.append([rows, columns.astype(np.int32), values])
        self._bounds.append([np.full(count, low, float), np.full(count, high, float)])
        self._row_names.append(names)
        self._row_count += count

    def add_row(
        self, name: str, terms: Iterable[Terms], low: float = -np.inf, high: float = np.inf
    ) -> None:
        self.add_rows(lambda: [name], 1, terms, low, high)

    def names(self) -> tuple[list[str], list[str]]:
        """Of the columns and of the rows."""
        return (
            [name for block in self._column_names for name in block()],
            [name for block in self._row_names for name in block()],
        )

    def build(self, minimize: int) -> LinearModel:
        """The model that minimizes one column, with its rows scaled."""
        low, high, integer = map(np.concatenate, zip(*self._columns, strict=True))
        row_low, row_high = map(np.concatenate, zip(*self._bounds, strict=True))
        rows, columns, values = map(np.concatenate, zip(*self._terms, strict=True))
        values[((low == 0) & (high == 0))[columns]] = 0
        matrix = csr_array((values, (rows, columns)), shape=(self._row_count, self.column_count))
        matrix.eliminate_zeros()
        scale = _row_scales(matrix)
        matrix.data /= np.repeat(scale, np.diff(matrix.indptr))
        cost = np.zeros(self.column_count)
        cost[minimize] = 1
        return LinearModel(
            matrix, row_low / scale, row_high / scale, low * 1.0, high * 1.0, integer, cost
        )


def _row_scales(matrix: csr_array) -> Floats:
    """Divisors that bring each row's largest coefficient between 1 and 256.

    Solvers' tolerances are absolute, so rows in seconds squared cause false infeasibility.
    Powers of two change no digits.
    """
    largest = np.ones(matrix.shape[0])
    filled = np.diff(matrix.indptr) > 0
    largest[filled] = np.maximum.reduceat(np.abs(matrix.data), matrix.indptr[:-1][filled])
    exponent = np.floor(np.log2(largest))
    return 2.0 ** (exponent - np.clip(exponent, 0, 7))
