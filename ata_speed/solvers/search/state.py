"""The arrays that the compiled search works on.

Fields are grouped into record arrays because numba passes every array of a tuple separately,
and the cost of a call grows with their number.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NONE = -1  # no unit, no form, no slot

# What a unit may do on a form.
OPEN, BARRED, FORCED = 0, 1, 2

# What a row is to the search. A LIMIT is a requirement on a fine-grained sum: it must hold like
# a RULE, but it is steered like an AIM, since single swaps step over it.
RULE, WISH, LIMIT, AIM = 0, 1, 2, 3

PANEL_WIDTH = 1024
MOST_LISTED_SWAPS = 1 << 14
MOST_SWAPS = 1 << 10
MOST_PAIRS = 1 << 16
MOST_DIMENSIONS = 16
GRID_COLUMNS, GRID_STEPS = 48, 128
PADDING = 64  # vector loops may run this far past the end of their data


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


ROW = _record(
    low="f8",  # the row holds between `low` and `high`,
    high="f8",
    pull_low="f8",  # but is penalized outside these, so that totals land well inside
    pull_high="f8",
    linear="f8",  # penalty = weight * excess * (linear + square * excess)
    square="f8",
    spread="f8",  # how far a typical swap moves the total
    kind="i4",
    slot="i4",  # its line in the panel
    pair="i4",  # for a row counting shared units, the sum of the two forms' numbers
)
CELL = _record(  # a row on a form
    total="f8",
    weight="f4",  # 0 where the row does not apply
    bias="f4",  # added to the total in the penalty, to counter a steady drift
)
ENTRY = _record(value="f8", row="i4")
UNIT = _record(
    need="f8",  # the penalty for each use short of `min_use`
    set="i4",  # the unit of its set
    use="i4",
    min_use="i4",
    max_use="i4",
    size="i4",  # what it adds to an overlap
    entries_from="i4",
    entries_to="i4",
    enemies_from="i4",
    enemies_to="i4",
    holders_from="i4",
)
FORM = _record(
    clash_weight="f8",
    heat="f8",
    signature="i8",  # a hash of its units, to find identical forms
    size="i4",
    clashes="i4",  # enemies, repeats among parts and overlap beyond the limit
    finished="i4",
    failures="i4",  # visits since it was last finished
    within_from="i4",  # into `related`: itself and the forms it is a part of
    within_to="i4",
    mates_from="i4",  # into `related`: itself and the other parts of those
    mates_to="i4",
)
SHARED = _record(random="i8", work="i8", max_overlap="i8")
SWAP = _record(out="i4", into="i4", partner="i4", out_column="i4", into_column="i4")
PANEL = _record(width="i8", free="i8", counts="i8", slots="i8")


class State(NamedTuple):
    """The forms, and everything that a change to them updates."""

    shared: Array  # one SHARED
    rows: Array
    cells: Array  # forms, those with parts included, by rows
    entries: Array  # the matrix, by unit
    units: Array
    enemies: Array
    holders: Array  # the forms that each unit is on
    forms: Array
    related: Array
    members: Array  # forms by places
    held: Array  # forms by units: 1 for an item, the number of its items for a set
    marks: Array  # forms by units: OPEN, BARRED or FORCED
    overlap: Array


class Panel(NamedTuple):
    """The candidates for one form, laid out so that all can be scored in one vector loop."""

    shape: Array  # one PANEL; its first `counts` slots are rows of zeros and ones
    order: Array  # all choices, shuffled
    slot_rows: Array
    column_of: Array  # per unit
    units: Array  # per column; the first `free` have uses left
    values: Array  # slots by columns
    prices: Array  # per slot: the cost of one more, as it stands in `costs`
    costs: Array  # per column: what adding it does to the counts
    scores: Array  # per column: what adding it does to everything
    best: Array  # the most promising columns


class Sieve(NamedTuple):
    """Room for combining swaps."""

    slots: Array  # per dimension
    scale: Array
    centre: Array
    swaps: Array
    lengths: Array
    vectors: Array  # dimensions by swaps
    pairs: Array  # two swaps and a grid cell each
    sorted_pairs: Array
    points: Array  # dimensions by sorted pairs
    cell_starts: Array
    chosen: Array  # the swaps on trial


def new_panel(order: Array, slot_rows: Array, counts: int, unit_count: int, width: int) -> Panel:
    shape = np.zeros(1, PANEL)
    shape["counts"], shape["slots"] = counts, len(slot_rows)
    # An odd number of cache lines per slot keeps the slots from sharing a cache set.
    stride = (width + PADDING) // 32 * 32 + 16
    return Panel(
        shape,
        order.astype(np.int32),
        slot_rows.astype(np.int32),
        np.zeros(unit_count, np.int32),
        np.zeros(width, np.int32),
        np.zeros((len(slot_rows), stride), np.float32),
        np.zeros(len(slot_rows)),
        np.zeros(stride, np.float32),
        np.zeros(stride, np.float32),
        np.zeros(8, np.int32),
    )


def new_sieve() -> Sieve:
    return Sieve(
        np.zeros(MOST_DIMENSIONS, np.int32),
        np.zeros(MOST_DIMENSIONS, np.float32),
        np.zeros(MOST_DIMENSIONS, np.float32),
        np.zeros(MOST_LISTED_SWAPS, SWAP),
        np.zeros(MOST_LISTED_SWAPS, np.float32),
        np.zeros((MOST_DIMENSIONS, MOST_SWAPS + PADDING + 16), np.float32),
        np.zeros((MOST_PAIRS, 3), np.int32),
        np.zeros(MOST_PAIRS, np.int32),
        np.zeros((MOST_DIMENSIONS, MOST_PAIRS + PADDING + 16), np.float32),
        np.zeros(GRID_COLUMNS * GRID_STEPS + 2, np.int32),
        np.zeros(4, np.int32),
    )


def blank_state() -> State:
    """A state with no forms, which serves to name the types of the compiled functions."""
    numbers, table = np.zeros(0, np.int32), np.zeros((0, 0), np.int32)
    return State(
        np.zeros(1, SHARED),
        np.zeros(0, ROW),
        np.zeros((0, 0), CELL),
        np.zeros(0, ENTRY),
        np.zeros(0, UNIT),
        numbers,
        numbers,
        np.zeros(0, FORM),
        numbers,
        table,
        table.astype(np.int16),
        table.astype(np.int8),
        table,
    )
