"""Which forms a model chooses, and which of them share columns.

The full model gives each form its own 0-1 columns. The pooled model lets forms that obey the
same rows share columns, which then count uses. Both are written by the same code.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ata_speed.models.arrays import Forms, Ints
from ata_speed.problem.model import Problem, Role


@dataclass(frozen=True, eq=False)
class Scope:
    """Forms, with or without parts, whose rows are added up into one."""

    form: int  # the first of them
    count: int
    blocks: Mapping[int, int]  # how often each block's columns count
    held: Ints  # the units of parts that are fixed
    complete: bool = True  # false while a part is not there yet


@dataclass(frozen=True, eq=False)
class Layout:
    blocks: list[tuple[int, ...]]  # forms without parts that share columns
    scopes: list[Scope]
    fixed: Mapping[int, Ints] = field(default_factory=dict)  # items, per form that stays as it is


def separate(problem: Problem, start: Forms | None, free: Iterable[int] | None) -> Layout:
    """A block for each free form. The others are fixed as in `start`, or absent if empty there."""
    chosen = range(problem.form_count) if free is None else sorted(set(map(int, free)))
    block_of = {form: block for block, form in enumerate(chosen)}
    fixed = {
        form: items for form, items in enumerate(start or ()) if form not in block_of and len(items)
    }
    scopes = []
    for form, parts in enumerate(problem.parts):
        held = [units_of(problem, fixed[part]) for part in parts if part in fixed]
        blocks = {block_of[part]: 1 for part in parts if part in block_of}
        complete = len(held) + len(blocks) == len(parts)
        if blocks or complete:
            scopes.append(Scope(form, 1, blocks, np.concatenate([*held, _NONE]), complete))
    return Layout([(form,) for form in chosen], scopes, fixed)


def pooled(problem: Problem) -> Layout:
    """A block for each kind of form: those that obey the same rows and are parts alike."""
    wholes = _alike(
        {
            form: (problem.applies[form].tobytes(), len(problem.parts[form]))
            for form in range(problem.form_count, len(problem.parts))
        }
    )
    appearances = [Counter(p for form in kind for p in problem.parts[form]) for kind in wholes]
    blocks = _alike(
        {
            form: (problem.applies[form].tobytes(), *(times[form] for times in appearances))
            for form in range(problem.form_count)
        }
    )
    scopes = [Scope(forms[0], len(forms), {block: 1}, _NONE) for block, forms in enumerate(blocks)]
    for kind, times in zip(wholes, appearances, strict=True):
        counted = {block: times[forms[0]] for block, forms in enumerate(blocks) if times[forms[0]]}
        scopes.append(Scope(kind[0], len(kind), counted, _NONE))
    return Layout(blocks, scopes)


def units_of(problem: Problem, items: Ints) -> Ints:
    """The items followed by the sets they bring with them."""
    sets = np.unique(problem.set_of[items])
    return np.concatenate([items, problem.item_count + sets[sets >= 0]])


def length_rows(problem: Problem) -> Ints:
    """The required rows that count every item and nothing else."""
    matrix, items = problem.matrix, problem.item_count
    rows = np.flatnonzero((np.diff(matrix.indptr) == items) & (problem.role == Role.REQUIRED))
    spans = matrix.indptr[rows, None] + np.arange(items)
    return rows[((matrix.data[spans] == 1) & (matrix.indices[spans] < items)).all(axis=1)]


def longest(problem: Problem) -> Ints:
    """Per form, the most items that its length allows."""
    rows = length_rows(problem)
    limits = np.where(problem.applies[:, rows], problem.high[rows], np.inf)
    return limits.min(axis=1, initial=problem.item_count).clip(0).astype(int)


_NONE = np.empty(0, int)


def _alike(signatures: Mapping[int, tuple[object, ...]]) -> list[tuple[int, ...]]:
    kinds = defaultdict(list)
    for form, signature in signatures.items():
        kinds[signature].append(form)
    return [tuple(forms) for forms in kinds.values()]
