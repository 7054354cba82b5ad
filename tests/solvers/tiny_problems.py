"""Problems small enough to solve by listing every choice, and the listing itself."""

from itertools import combinations, product
from math import inf

import numpy as np
from scipy.sparse import csr_array

from ata_speed.errors import Origin
from ata_speed.problem.model import Link, Problem, Role, Source

SETTINGS = ("enemies", "min item use", "max item use", "max overlap")


def row(values, low=-inf, high=inf, role=Role.REQUIRED, weight=0, forms=None, approximate=False):
    return values, low, high, role, weight, forms, approximate


def make_problem(rows, *, items, forms=1, wholes=(), set_of=None, max_use=1, min_use=0, **others):
    set_of = np.full(items, -1) if set_of is None else np.array(set_of)
    units = items + set_of.max() + 1
    parts = (*((form,) for form in range(forms)), *wholes)
    values, low, high, role, weight, scopes, approximate = zip(*rows, strict=True)
    names = [f"rule {number}" for number in range(len(rows))]
    fields = {
        "maximize": True,
        "enemies": np.empty((0, 2), int),
        "max_overlap": None,
        "counts_as_overlap": np.ones(items, bool),
        "links": (),
    }
    return Problem(
        unit_names=tuple(f"U{unit}" for unit in range(units)),
        set_of=set_of,
        form_names=tuple(f"F{form}" for form in range(len(parts))),
        form_count=forms,
        parts=parts,
        matrix=csr_array(np.array([np.pad(own, (0, units - len(own))) for own in values], float)),
        row_names=tuple(names),
        role=np.array(role),
        low=np.array(low, float),
        high=np.array(high, float),
        weight=np.array(weight, float),
        applies=np.array(
            [[f < forms if own is None else f in own for own in scopes] for f in range(len(parts))]
        ),
        approximate=np.array(approximate),
        source=np.arange(len(rows)) + len(SETTINGS),
        sources=tuple(Source(name, Origin()) for name in (*SETTINGS, *names)),
        min_use=np.full(items, min_use),
        max_use=np.full(items, min(max_use, forms)),
        enemies_source=0,
        min_use_source=1,
        max_use_source=2,
        max_overlap_source=3,
        **fields | others,
    )


def random_problem(seed):
    rng = np.random.default_rng(seed)
    forms = int(rng.choice([1, 2, 2, 3]))
    items = 5 if forms == 3 else 6
    set_of = [0, 0, 1, 1, 1, -1][:items] if rng.random() < 0.3 else None
    wholes = ((0, 1), (0, 2))[: forms - 1] if rng.random() < 0.3 else ()
    units = items + (2 if set_of else 0)

    def some_forms():
        if rng.random() < 0.5:
            return None
        return {*np.flatnonzero(rng.random(forms + len(wholes)) < 0.6).tolist()} or {0}

    def values(least=0.1):
        return rng.uniform(least, 2, units).round(2) * rng.choice([1, 1, 1e4, 1e-2])

    def marks():
        return rng.integers(0, 2, units)

    rows = [row(np.ones(items), rng.integers(0, 3), 2)]
    if rng.random() < 0.5:
        rows.append(row(marks(), rng.integers(0, 2), 2, forms=some_forms()))
    optimizes = rng.random() < 0.3
    for _ in range(rng.integers(1, 3) * optimizes):
        rows.append(row(values(-0.5), role=Role.OBJECTIVE, forms=some_forms()))
    for _ in range(rng.integers(0, 3)):
        own, kind = values(rng.choice([0.1, 0.1, -2])), rng.integers(4)
        size, scope = np.abs(own).mean(), some_forms()
        width = rng.uniform(0.03, 0.3) * (3 if optimizes else 1)
        if kind < 2:
            rows.append(row(own, (2 - width) * size, (2 + width) * size, Role.TARGET, forms=scope))
        elif kind == 2:
            rows.append(row(own, -width * size, width * size, Role.EQUAL, forms=scope))
        else:
            rows.append(row(own, -width / 4, width / 4, Role.EQUAL_RELATIVE, forms=scope))
    for _ in range(rng.choice([0, 0, 1, 2])):
        rows.append(row(marks(), 2, 2, Role.PREFERRED, rng.integers(1, 4), some_forms()))
    links = ()
    if forms > 1 and rng.random() < 0.3:
        shared, weight = int(rng.integers(2)), [None, 2.0][rng.integers(2)]
        links = (Link(0, 1, np.arange(items - 1), shared, shared, len(SETTINGS), weight),)
    return make_problem(
        rows,
        items=items,
        forms=forms,
        wholes=wholes,
        set_of=set_of,
        max_use=rng.integers(1, 4),
        min_use=int(forms == 3 and rng.random() < 0.3),
        maximize=bool(rng.integers(2)),
        enemies=rng.permutation(items)[: 2 * rng.integers(3)].reshape(-1, 2),
        max_overlap=[None, 0, 1][rng.integers(3)],
        counts_as_overlap=rng.random(items) < 0.8,
        links=links,
    )


def rank(problem, forms):
    """(deviation, loss, cost) of the forms, or None if they break a requirement."""
    forms = [frozenset(map(int, items)) for items in forms]
    uses = np.bincount([item for items in forms for item in items], minlength=problem.item_count)
    if (uses > problem.max_use).any() or (uses < problem.min_use).any():
        return None
    if len(set(forms)) < len(forms) or not all(forms):
        return None
    if problem.max_overlap is not None:
        for one, other in combinations(forms, 2):
            if problem.counts_as_overlap[list(one & other)].sum() > problem.max_overlap:
                return None
    counts = np.zeros((len(problem.parts), problem.unit_count))
    for form, parts in enumerate(problem.parts):
        for part in parts:
            sets = {
                problem.item_count + problem.set_of[i]
                for i in forms[part]
                if problem.set_of[i] >= 0
            }
            counts[form, [*forms[part], *sets]] += 1
    if counts.max() > 1 or counts[:, problem.enemies].all(axis=2).any():
        return None
    return _rank_by_rows(problem, forms, (problem.matrix @ counts.T))


def _rank_by_rows(problem, forms, all_totals):
    deviation, loss, cost = 0.0, -inf, 0.0
    for number, role in enumerate(problem.role.tolist()):
        totals = all_totals[number, problem.applies[:, number]].tolist()
        low, high, top, bottom = problem.low[number], problem.high[number], max(totals), min(totals)
        if role == Role.REQUIRED and (bottom < low - 1e-9 or top > high + 1e-9):
            return None
        if role == Role.PREFERRED:
            cost += problem.weight[number] * sum(max(low - t, t - high, 0) for t in totals)
        elif role == Role.TARGET:
            deviation = max(deviation, *(abs(2 * t - low - high) / (high - low) for t in totals))
        elif role == Role.EQUAL:
            deviation = max(deviation, (top - bottom) / (2 * high))
        elif role == Role.EQUAL_RELATIVE and top > bottom:
            deviation = max(deviation, (top - bottom) / (high * abs(top + bottom) + 1e-300))
        elif role == Role.OBJECTIVE:
            loss = max(loss, -bottom if problem.maximize else top)
    for link in problem.links:
        shared = len(forms[link.first] & forms[link.second] & set(link.items.tolist()))
        if miss := max(link.low - shared, shared - link.high, 0):
            if link.weight is None:
                return None
            cost += link.weight * miss
    return None if loss > -inf and deviation > 1 + 1e-9 else (deviation, loss, cost)


def every_rank(problem):
    """Of every choice of forms of one or two items that meets the requirements."""
    choices = [c for size in (1, 2) for c in combinations(range(problem.item_count), size)]
    ranks = (rank(problem, forms) for forms in product(choices, repeat=problem.form_count))
    return [found for found in ranks if found is not None]


def hard_problem(items=200):
    """Forms are easy to find, but none can be found that match, nor can that be proved."""
    values = np.random.default_rng(0).random((10, items))
    targets = [row(own, 10 - 1e-6, 10 + 1e-6, Role.TARGET) for own in values]
    return make_problem([row(np.ones(items), 20, 20), *targets], items=items)
