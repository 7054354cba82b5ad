"""A problem restated in the search's terms.

Items that can only be taken together become one *choice*, rows that force or bar items become
marks, and links between forms become rows.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack

from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.search.state import BARRED, FORCED, NONE


@dataclass(frozen=True, eq=False)
class Rows:
    matrix: csr_array  # over the choices, then the sets that can be taken in part
    role: Ints
    low: Floats
    high: Floats
    weight: Floats
    applies: Flags
    pair: Ints

    def take(self, rows: Ints) -> "Rows":
        return Rows(
            self.matrix[rows],
            self.role[rows],
            self.low[rows],
            self.high[rows],
            self.weight[rows],
            self.applies[:, rows],
            self.pair[rows],
        )

    def per_row(self, values: Floats | Flags) -> Floats:
        """Sum, by row, of something given for each entry of the matrix."""
        rows = np.repeat(np.arange(len(self.role)), np.diff(self.matrix.indptr))
        return np.asarray(np.bincount(rows, values, len(self.role)), float)

    def entries(self, row: int) -> tuple[Ints, Floats]:
        span = slice(*self.matrix.indptr[row : row + 2])
        return self.matrix.indices[span], self.matrix.data[span]


@dataclass(frozen=True, eq=False)
class Layout:
    rows: Rows
    parts: tuple[tuple[int, ...], ...]
    set_of: Ints  # per choice: the unit of its set, or NONE
    size: Floats  # per choice: how many items it brings
    overlap_size: Ints
    min_use: Ints
    max_use: Ints
    marks: Ints  # forms without parts by units
    enemies: Ints
    max_overlap: int | None
    lengths: Floats  # per form without parts: the least and most items
    maximize: bool

    @property
    def choice_count(self) -> int:
        return len(self.set_of)

    @property
    def form_count(self) -> int:
        return len(self.marks)


def lay_out(problem: Problem) -> tuple[Layout, Ints]:
    """The layout, and the choice that each item belongs to."""
    rows = _with_links(problem)
    lengths = _lengths(problem, rows)
    choice_of = _inseparable_items(problem, rows)
    choice_count = int(choice_of.max()) + 1
    set_of = np.full(choice_count, NONE)
    set_of[choice_of] = problem.set_of

    # A set with a single choice is no different from that choice.
    in_sets = np.flatnonzero(set_of >= 0)
    divisible = np.bincount(set_of[in_sets], minlength=problem.unit_count - problem.item_count) > 1
    unit_of_set = np.zeros(len(divisible), int)
    unit_of_set[set_of[in_sets]] = in_sets
    unit_of_set[divisible] = choice_count + np.arange(divisible.sum())
    set_of[in_sets] = np.where(divisible[set_of[in_sets]], unit_of_set[set_of[in_sets]], NONE)

    unit_count = choice_count + int(divisible.sum())
    if unit_count < problem.unit_count:
        rows = _merge_columns(rows, np.concatenate([choice_of, unit_of_set]), unit_count)
    min_use, max_use = np.zeros(choice_count, int), np.full(choice_count, problem.form_count)
    np.maximum.at(min_use, choice_of, problem.min_use)
    np.minimum.at(max_use, choice_of, problem.max_use)

    marks, rows = _marks(problem, rows, set_of)
    enemies = choice_of[problem.enemies].reshape(-1, 2)
    inner = enemies[:, 0] == enemies[:, 1]
    marks[:, enemies[inner, 0]] = BARRED
    layout = Layout(
        rows=rows,
        parts=problem.parts,
        set_of=set_of,
        size=np.bincount(choice_of).astype(float),
        overlap_size=np.bincount(choice_of, problem.counts_as_overlap).astype(int),
        min_use=min_use,
        max_use=max_use,
        marks=marks,
        enemies=enemies[~inner],
        max_overlap=problem.max_overlap,
        lengths=lengths,
        maximize=problem.maximize,
    )
    return layout, choice_of


def needs_planning(layout: Layout) -> bool:
    """Whether any requirement counts sets, or asks a used set for more than one item."""
    rows = layout.rows
    on_sets = rows.matrix.indices >= layout.choice_count
    only_sets = (rows.per_row(~on_sets) == 0) & (rows.per_row(on_sets) > 2)
    bulky = (rows.per_row(on_sets & (rows.matrix.data < -1)) > 0) & (rows.low == 0)
    return bool(((only_sets | bulky) & (rows.role == Role.REQUIRED)).any())


def _with_links(problem: Problem) -> Rows:
    links, matrix = problem.links, problem.matrix
    applies = np.zeros((len(problem.parts), len(links)), bool)
    for number, link in enumerate(links):
        applies[[link.first, link.second], number] = True
    if links:
        items = np.concatenate([link.items for link in links])
        starts = np.cumsum([0] + [len(link.items) for link in links])
        shape = (len(links), problem.unit_count)
        matrix = vstack([matrix, csr_array((np.ones(len(items)), items, starts), shape)], "csr")
    roles = [Role.REQUIRED if link.weight is None else Role.PREFERRED for link in links]
    return Rows(
        matrix,
        np.append(problem.role, roles).astype(int),
        np.append(problem.low, [link.low for link in links]),
        np.append(problem.high, [link.high for link in links]),
        # A link's cost is met on both of its forms.
        np.append(problem.weight, [(link.weight or 0) / 2 for link in links]),
        np.hstack([problem.applies, applies]),
        np.array([NONE] * len(problem.role) + [link.first + link.second for link in links], int),
    )


def _plain_requirements(rows: Rows) -> Flags:
    return (rows.role == Role.REQUIRED) & (rows.pair == NONE)


def _lengths(problem: Problem, rows: Rows) -> Floats:
    ones = rows.per_row((rows.matrix.data == 1) & (rows.matrix.indices < problem.item_count))
    counting = (ones == problem.item_count) & (np.diff(rows.matrix.indptr) == ones)
    applies = (rows.applies & counting & _plain_requirements(rows))[: problem.form_count]
    least = np.where(applies, rows.low, 1).max(axis=1, initial=1)
    most = np.where(applies, rows.high, np.inf).min(axis=1, initial=problem.item_count)
    return np.column_stack([least, most])


def _inseparable_items(problem: Problem, rows: Rows) -> Ints:
    """Number the groups of items that every form takes all or none of."""
    everywhere = rows.applies[: problem.form_count].all(axis=0)
    balanced = (rows.low == 0) & (rows.high == 0) & (rows.per_row(rows.matrix.data) == 0)
    ties = []
    for row in np.flatnonzero(_plain_requirements(rows) & everywhere & balanced).tolist():
        units, values = rows.entries(row)
        items = units[units < problem.item_count]
        if len(items) < 2 or np.ptp(problem.set_of[items]):
            continue
        own_set = problem.item_count + problem.set_of[items[0]]
        whole_set = list(units[len(items) :]) == [own_set] and (values[:-1] == 1).all()
        if whole_set or len(units) == 2:
            ties.append(np.column_stack([items[:-1], items[1:]]))
    if not ties:
        return np.arange(problem.item_count)

    from scipy.sparse.csgraph import connected_components

    pairs = np.concatenate(ties)
    graph = csr_array((np.ones(len(pairs)), tuple(pairs.T)), (problem.item_count,) * 2)
    return connected_components(graph, directed=False)[1].astype(int)


def _merge_columns(rows: Rows, unit_of: Ints, unit_count: int) -> Rows:
    old = np.arange(len(unit_of))
    merging = csr_array((np.ones(len(old)), (old, unit_of)), (len(old), unit_count))
    matrix = rows.matrix @ merging
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return replace(rows, matrix=matrix)


def _marks(problem: Problem, rows: Rows, set_of: Ints) -> tuple[Ints, Rows]:
    """Turn rows that allow nothing, or need everything, into marks; drop what is then settled."""
    marks = np.zeros((problem.form_count, rows.matrix.shape[1]), np.int8)
    positive = _plain_requirements(rows) & (rows.per_row(rows.matrix.data < 0) == 0)
    total = rows.per_row(rows.matrix.data)
    barring = positive & (rows.high == 0) & (rows.low <= 0)
    forcing = (
        positive
        & (rows.low == total)
        & (rows.high >= total)
        & (rows.per_row(rows.matrix.indices >= len(set_of)) == 0)
        & ~rows.applies[problem.form_count :].any(axis=0)
    )
    for chosen, mark in ((forcing, FORCED), (barring, BARRED)):
        for row in np.flatnonzero(chosen & (total > 0)).tolist():
            forms = [
                part
                for form in np.flatnonzero(rows.applies[:, row])
                for part in problem.parts[form]
            ]
            marks[np.ix_(np.array(forms, int), rows.entries(row)[0])] = mark
    if marks[:, len(set_of) :].any():
        in_sets = np.flatnonzero(set_of != NONE)
        marks[:, in_sets] = np.where(marks[:, set_of[in_sets]] == BARRED, BARRED, marks[:, in_sets])
    empty = (np.diff(rows.matrix.indptr) == 0) & (rows.low <= 0) & (rows.high >= 0)
    settled = barring | forcing | (empty & _plain_requirements(rows))
    return marks, rows.take(np.flatnonzero(~settled)) if settled.any() else rows
