"""The assembly problem as solvers see it: labelled linear rows over units.

Units are items followed by sets, and a set is on a form exactly when one of its items is.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.sparse import csr_array

from ata_speed.errors import Origin
from ata_speed.models.arrays import Flags, Floats, Ints


class Role(IntEnum):
    """What a row asks of its total on each form that it applies to."""

    REQUIRED = 0  # low <= total <= high
    PREFERRED = 1  # the same, at a cost of `weight` per unit outside
    TARGET = 2  # low and high are goal -/+ tolerance; deviation = |total - goal| / tolerance
    EQUAL = 3  # within `high` of one free value common to its forms; low is -high
    EQUAL_RELATIVE = 4  # the same, with `high` a fraction of the common value
    OBJECTIVE = 5  # the worst total over all such rows and their forms is optimized


@dataclass(frozen=True)
class Source:
    """Something the user can change: a spreadsheet row, a setting or the enemies column."""

    name: str
    origin: Origin


@dataclass(frozen=True, eq=False)
class Link:
    """Bounds on how many of `items` two forms without parts have in common."""

    first: int
    second: int
    items: Ints
    low: float
    high: float
    source: int
    weight: float | None = None  # set for a preference


@dataclass(frozen=True, eq=False)
class Problem:
    """Choose units for the first `form_count` forms; the later forms are unions of those.

    Beside the rows, these always hold: no form holds an enemy pair; no item or set appears
    twice among a form's parts; no two of the first `form_count` forms are identical or empty.
    Requirements rank first, the largest deviation (down to 1) or the objective second, and the
    cost of preferences third. With an objective, targets are requirements.
    """

    unit_names: tuple[str, ...]
    set_of: Ints  # per item; -1 for one that stands alone
    form_names: tuple[str, ...]
    form_count: int
    parts: tuple[tuple[int, ...], ...]  # per form; (f,) for each of the first `form_count`

    matrix: csr_array  # rows by units
    row_names: tuple[str, ...]
    role: Ints
    low: Floats
    high: Floats
    weight: Floats
    applies: Flags  # forms by rows
    approximate: Flags  # stands in for a nonlinear requirement, so proves nothing
    source: Ints  # per row, into `sources`
    sources: tuple[Source, ...]
    maximize: bool  # the direction of OBJECTIVE rows

    enemies: Ints  # pairs of items
    min_use: Ints  # per item
    max_use: Ints  # per item, at most `form_count`
    max_overlap: int | None
    counts_as_overlap: Flags  # per item
    links: tuple[Link, ...]
    # Into `sources`, for the limits that are not rows.
    enemies_source: int
    min_use_source: int
    max_use_source: int
    max_overlap_source: int

    @property
    def item_count(self) -> int:
        return len(self.set_of)

    @property
    def unit_count(self) -> int:
        return len(self.unit_names)

    def has(self, *roles: Role) -> bool:
        return bool(np.isin(self.role, roles).any())
