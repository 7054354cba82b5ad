"""Rows about two forms at once: overlap, links, and that no two forms are identical.

A pair of free forms needs a column for every item they could share, so where there are many
pairs, only those that a solution has broken are written.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ata_speed.models.arrays import Forms, Ints
from ata_speed.problem.model import Link, Problem
from ata_speed.solvers.formulation import Formulation
from ata_speed.solvers.layout import Layout
from ata_speed.solvers.linear import Terms

# Up to this many columns for shared items, every pair is written from the start.
MOST_EAGER_COLUMNS = 20_000


class Pair(NamedTuple):
    first: int
    second: int
    distinct: bool  # the forms must differ, as against keep to the overlap limit


def all_pairs(problem: Problem, layout: Layout) -> list[Pair]:
    """Every pair that a solution could break, the most likely first."""
    if not (problem.max_use > 1).any():
        return []
    free = [form for (form,) in layout.blocks]
    pairs = [*((form, other) for form in free for other in layout.fixed), *combinations(free, 2)]
    kinds = [True] if problem.max_overlap is None else [False, True]
    return [Pair(first, second, distinct) for distinct in kinds for first, second in pairs]


def first_pairs(problem: Problem, layout: Layout) -> tuple[list[Pair], bool]:
    """The pairs worth writing before any is broken, and whether that is all the likely ones."""
    capped = problem.max_overlap is not None
    likely = [pair for pair in all_pairs(problem, layout) if pair.distinct != capped]
    with_fixed = [pair for pair in likely if capped and pair.second in layout.fixed]
    if (len(likely) - len(with_fixed)) * problem.item_count <= MOST_EAGER_COLUMNS:
        return likely, True
    return with_fixed, False


def broken_pairs(problem: Problem, layout: Layout, forms: Forms) -> list[Pair]:
    lengths = np.array([len(items) for items in forms])
    items, starts = np.concatenate(forms), np.append(0, np.cumsum(lengths))
    shape = len(forms), problem.item_count
    held = csr_array((np.ones(len(items)), items, starts), shape=shape)
    counted = csr_array((problem.counts_as_overlap[items] * 1.0, items, starts), shape=shape)
    free = [form for (form,) in layout.blocks]
    shared = (held[free] @ held.T).toarray()
    identical = (shared == lengths) & (shared == lengths[free, None])
    most = np.inf if problem.max_overlap is None else problem.max_overlap
    too_alike = (counted[free] @ held.T).toarray() > most
    return [
        Pair(free[block], int(other), distinct)
        for distinct, broken in ((False, too_alike), (True, identical & ~too_alike))
        for block, other in np.argwhere(broken)
        if other > free[block] or other in layout.fixed
    ]


class PairRows:
    """Writes pairs and links into a model in which each block is one form."""

    def __init__(self, model: Formulation) -> None:
        self._model, self._fixed = model, model.layout.fixed
        self._columns = {
            form: columns[: model.problem.item_count]
            for (form,), columns in zip(model.layout.blocks, model.columns, strict=True)
        }

    def add(self, pairs: list[Pair]) -> None:
        for pair in pairs:
            if pair.distinct:
                self._differ(pair.first, pair.second)
            else:
                self._limit_overlap(pair.first, pair.second)
        for link in self._model.problem.links:
            self._link(link)

    def _limit_overlap(self, form: int, other: int) -> None:
        problem, name = self._model.problem, self._name("max overlap", form, other)
        assert problem.max_overlap is not None
        shared = self._shared(name, form, other, np.flatnonzero(problem.counts_as_overlap))
        self._model.builder.add_row(name, [(0, shared, 1.0)], high=problem.max_overlap)

    def _differ(self, form: int, other: int) -> None:
        """The two lengths, less twice the items in common, come to 1 or more."""
        name = self._name("not identical", form, other)
        shared = self._shared(name, form, other, np.arange(self._model.problem.item_count))
        terms: list[Terms] = [(0, self._columns[form], 1.0), (0, shared, -2.0)]
        if other in self._columns:
            terms.append((0, self._columns[other], 1.0))
        self._model.builder.add_row(name, terms, low=1 - len(self._fixed.get(other, ())))

    def _link(self, link: Link) -> None:
        model = self._model
        form, other = link.first, link.second
        if form not in self._columns:
            form, other = other, form
        present = form in self._columns and (other in self._columns or other in self._fixed)
        if not present or (link.weight is not None and not model.prefers):
            return
        name = self._name(model.problem.sources[link.source].name, form, other)
        terms: list[Terms] = [(0, self._shared(name, form, other, link.items, link.low > 0), 1.0)]
        if link.weight is not None:
            misses = [model.builder.add_column(f"{side} {name}") for side in ("under", "over")]
            model.penalize(misses, link.weight)
            terms.append((0, misses, [1.0, -1.0]))
        model.builder.add_row(name, terms, link.low, link.high)

    def _name(self, rule: str, form: int, other: int) -> str:
        return f"{rule} {self._model.label(form)} {self._model.label(other)}"

    def _shared(self, name: str, form: int, other: int, items: Ints, exact: bool = False) -> Ints:
        """Columns that sum to at least, or exactly, the number of `items` on both forms."""
        if other in self._fixed:
            return self._columns[form][np.intersect1d(items, self._fixed[other])]
        builder, ids = self._model.builder, self._model.problem.unit_names
        items = items[self._model.uses_left[items] > 1]
        count, each = len(items), np.arange(len(items))
        both = builder.add_columns(lambda: (f"shared {ids[i]} {name}" for i in items), count, 0, 1)
        sides: list[Terms] = [(each, self._columns[own][items], -1.0) for own in (form, other)]
        terms = [(each, both, 1.0), *sides]
        builder.add_rows(lambda: (f"on both {ids[i]} {name}" for i in items), count, terms, low=-1)
        for side in sides if exact else ():
            terms = [(each, both, 1.0), side]
            builder.add_rows(
                lambda: (f"on each {ids[i]} {name}" for i in items), count, terms, high=0
            )
        return both
