"""Filling the search's arrays from a layout."""

import numpy as np
from scipy.sparse import csr_array

from ata_speed.models.arrays import Floats, Ints
from ata_speed.problem.model import Role
from ata_speed.solvers.search import state
from ata_speed.solvers.search.layout import Layout, Rows
from ata_speed.solvers.search.state import AIM, LIMIT, NONE, RULE, WISH, Array, Panel, State

RULE_WEIGHT = 20  # what one item too many costs at first, in squared tolerances
FIRST_HEAT = 2.0
MOST_SLOTS = 512
LONGEST_FORM = 2048


def new_state(layout: Layout, rng: np.random.Generator) -> tuple[State, Panel]:
    rows, choices = layout.rows, layout.choice_count
    unit_count = rows.matrix.shape[1]
    records, slot_rows, counts = _row_records(rows, choices)
    cells = np.zeros(rows.applies.shape, state.CELL)
    cells["weight"] = rows.applies

    by_unit = rows.matrix.tocsc()
    entries = np.zeros(by_unit.nnz, state.ENTRY)
    entries["row"], entries["value"] = by_unit.indices, by_unit.data
    both_ways = np.concatenate([layout.enemies, layout.enemies[:, ::-1]])
    both_ways = both_ways[np.argsort(both_ways[:, 0], kind="stable")]
    enemy_starts = np.searchsorted(both_ways[:, 0], np.arange(unit_count + 1))

    units = np.zeros(unit_count, state.UNIT)
    units["entries_from"], units["entries_to"] = by_unit.indptr[:-1], by_unit.indptr[1:]
    units["enemies_from"], units["enemies_to"] = enemy_starts[:-1], enemy_starts[1:]
    units["set"], units["need"] = NONE, RULE_WEIGHT
    own = units[:choices]
    own["set"], own["size"] = layout.set_of, layout.overlap_size
    own["min_use"], own["max_use"] = layout.min_use, layout.max_use
    own["holders_from"] = np.cumsum(layout.max_use) - layout.max_use

    shared = np.zeros(1, state.SHARED)
    shared["random"] = rng.integers(1 << 62)
    shared["max_overlap"] = NONE if layout.max_overlap is None else layout.max_overlap
    forms, related = _form_records(layout)
    places = int(min(layout.lengths[:, 1].max() + 1, choices, LONGEST_FORM))
    places = max(places, int(min(layout.lengths[:, 0].max(), choices)))
    s = State(
        shared,
        records,
        cells,
        entries,
        units,
        both_ways[:, 1].astype(np.int32),
        np.zeros(layout.max_use.sum(), np.int32),
        forms,
        related,
        np.zeros((layout.form_count, places), np.int32),
        np.zeros(layout.marks.shape, np.int16),
        layout.marks.copy(),
        np.zeros((layout.form_count,) * 2, np.int32),
    )
    width = max(state.PANEL_WIDTH, 2 * places)
    return s, state.new_panel(rng.permutation(choices), slot_rows, counts, unit_count, width)


def set_bounds(records: Array, which: Ints, low: Floats, high: Floats) -> None:
    """Give steered rows their bounds, and a penalty that starts a little inside them."""
    unit = np.minimum((high - low) / 2, records["spread"][which] / 2)
    unit = np.maximum(unit, records["spread"][which] * 1e-3 + 1e-12)
    inset = np.minimum(unit, (high - low) / 2)
    records["low"][which], records["high"][which] = low - unit * 1e-7, high + unit * 1e-7
    records["pull_low"][which], records["pull_high"][which] = low + inset, high - inset
    records["square"][which] = unit**-2.0


def swap_spread(matrix: csr_array, choices: int) -> Floats:
    """Per row, the standard deviation of what a random swap does to its total."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    values = matrix.data * (matrix.indices < choices)
    mean, square = (np.bincount(rows, x, matrix.shape[0]) / choices for x in (values, values**2))
    return np.sqrt(2 * np.maximum(square - mean**2, (0.01 * mean) ** 2))


def _row_records(rows: Rows, choices: int) -> tuple[Array, Ints, int]:
    """The rows' records, the rows that get a slot in the panel, and how many of those count."""
    values, on_choice = rows.matrix.data, rows.matrix.indices < choices
    sizes = rows.per_row(on_choice)
    spread = swap_spread(rows.matrix, choices)
    whole = rows.per_row(values != np.round(values)) == 0
    bounded = rows.role <= Role.PREFERRED
    counting = bounded & (rows.per_row((values != 1) & on_choice) == 0)
    # Leaving a row out of the panel is safe while taking none of its few units satisfies it.
    of_one_set = (sizes < np.diff(rows.matrix.indptr)) & (rows.per_row(values < 0) > 0) & whole
    local = (
        bounded & (rows.low <= 0) & (rows.high >= 0) & ((sizes <= 4 + choices / 200) | of_one_set)
    )
    screened = ~local & (sizes > 0)
    coarse = bounded & (~screened | counting | (whole & (spread < 3)))

    records = np.zeros(len(sizes), state.ROW)
    records["spread"], records["pair"] = spread, rows.pair
    records["kind"] = np.where(bounded, np.where(coarse, RULE, LIMIT), AIM)
    records["pull_low"], records["pull_high"] = rows.low, rows.high
    records["low"], records["high"] = rows.low - 1e-9, rows.high + 1e-9
    typical = rows.per_row(np.abs(values)) / np.maximum(np.diff(rows.matrix.indptr), 1)
    step = np.where(whole & (spread < 3), 1.0, np.maximum(typical, 1e-9))
    records["linear"] = np.where(coarse, RULE_WEIGHT / step, 0.0)
    wishes = rows.role == Role.PREFERRED
    if wishes.any():
        records["kind"][wishes] = WISH
        records["linear"][wishes] = (
            RULE_WEIGHT * rows.weight[wishes] / (rows.weight * step)[wishes].mean()
        )
    steered = np.flatnonzero(records["kind"] >= LIMIT)
    set_bounds(records, steered, rows.low[steered], rows.high[steered])

    counts = np.flatnonzero(screened & counting)
    counts = counts[np.argsort(-sizes[counts], kind="stable")][:MOST_SLOTS]
    sums = _tightest_first(
        rows, records, np.flatnonzero(screened & ~counting)[:MOST_SLOTS], choices
    )
    slot_rows = np.concatenate([counts, sums])
    records["slot"] = NONE
    records["slot"][slot_rows] = np.arange(len(slot_rows))
    return records, slot_rows, len(counts)


def _tightest_first(rows: Rows, records: Array, sums: Ints, choices: int) -> Ints:
    """Order rows so that each is the hardest to hit given those before it (pivoted Cholesky)."""
    if len(sums) < 2:
        return sums
    width = np.minimum((rows.high - rows.low)[sums], 4 * records["spread"][sums])
    width = np.where(rows.role[sums] == Role.EQUAL_RELATIVE, records["spread"][sums], width)
    scale = np.where(records["kind"][sums] >= LIMIT, 1 / np.maximum(width, 1e-9), 0.0)
    sample = rows.matrix[sums][:, : choices : 1 + choices // 2000].toarray() * scale[:, None]
    sample -= sample.mean(axis=1, keepdims=True)
    covariance = np.einsum("ik,jk->ij", sample, sample)
    order: list[int] = []
    for _ in range(min(len(sums), state.MOST_DIMENSIONS)):
        left = covariance.diagonal().copy()
        left[order] = -np.inf
        order.append(pivot := int(left.argmax()))
        if left[pivot] > 1e-9:
            covariance = covariance - np.outer(covariance[pivot], covariance[pivot]) / left[pivot]
    return sums[order + [row for row in range(len(sums)) if row not in order]]


def _form_records(layout: Layout) -> tuple[Array, Array]:
    within: list[list[int]] = [[] for _ in range(layout.form_count)]
    for whole, parts in enumerate(layout.parts):
        for part in parts:
            within[part].append(whole)
    mates = [sorted({part for whole in own for part in layout.parts[whole]}) for own in within]
    ends = np.cumsum([0] + [len(group) for group in within + mates])
    forms = np.zeros(layout.form_count, state.FORM)
    forms["heat"] = FIRST_HEAT
    forms["clash_weight"] = RULE_WEIGHT / 2
    forms["within_from"], forms["mates_from"] = ends[:-1].reshape(2, -1)
    forms["within_to"], forms["mates_to"] = ends[1:].reshape(2, -1)
    return forms, np.concatenate(within + mates).astype(np.int32)
