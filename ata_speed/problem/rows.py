"""The linear rows that stand for one rule or target."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ata_speed.models.arrays import Floats, Ints
from ata_speed.problem.model import Role
from ata_speed.spec.model import Aim, Bank, Rule, Shape, Target


class Row(NamedTuple):
    """Bounds on the sum of `values` over those of `units` that are on a form."""

    name: str
    units: Ints  # ascending
    values: Floats
    low: float
    high: float
    forms: tuple[int, ...]
    role: Role = Role.REQUIRED
    weight: float = 0.0
    approximate: bool = False


def rule_rows(rule: Rule, bank: Bank) -> Iterator[Row]:
    """The rows of any rule about a single form."""
    role = Role.REQUIRED if rule.weight is None else Role.PREFERRED
    for suffix, units, values, low, high in _SUMS[rule.shape](rule, bank):
        yield Row(rule.name + suffix, units, values, low, high, rule.forms, role, rule.weight or 0)


def target_row(target: Target, values: Floats) -> Row:
    """The row of a target whose measure is a sum of `values`, one per unit."""
    goal, tolerance = target.goal or 0.0, target.tolerance or 0.0
    if target.aim is Aim.MATCH:
        role = Role.TARGET
    elif target.aim is Aim.EQUAL:
        role, goal = Role.EQUAL_RELATIVE if target.relative else Role.EQUAL, 0.0
    else:
        role, tolerance = Role.OBJECTIVE, np.inf
    units = np.arange(len(values))
    return Row(target.name, units, values, goal - tolerance, goal + tolerance, target.forms, role)


_Sums = Iterator[tuple[str, Ints, Floats, float, float]]


def _total(rule: Rule, bank: Bank) -> _Sums:
    yield "", rule.units, rule.values, rule.low, rule.high


def _mean(rule: Rule, bank: Bank) -> _Sums:
    """A mean is above a bound exactly when the differences from that bound sum to 0 or more."""
    if rule.low == rule.high:
        yield "", rule.units, rule.values - rule.low, 0.0, 0.0
        return
    if rule.low > -np.inf:
        yield " (min)", rule.units, rule.values - rule.low, 0.0, np.inf
    if rule.high < np.inf:
        yield " (max)", rule.units, rule.values - rule.high, -np.inf, 0.0


def _together(rule: Rule, bank: Bank) -> _Sums:
    size = len(rule.units)
    if rule.weight is None:
        for other in range(1, size):
            yield f" ({other})", rule.units[[0, other]], np.array([1.0, -1.0]), 0.0, 0.0
        return
    # Differences from the first unit would make its absence cost more than another's. Here each
    # unit on the form costs as much as there are units missing: one per pair that is split.
    for member in range(size):
        values = size * (np.arange(size) == member) - 1.0
        yield f" ({member + 1})", rule.units, values, -np.inf, 0.0


def _per_set(rule: Rule, bank: Bank) -> _Sums:
    for name, units in _sets(rule, bank, rule.units[rule.units < len(bank.ids)]):
        if rule.low == rule.high:
            yield f" [{name}]", units, _items_less_set(units, rule.low), 0.0, 0.0
            continue
        if rule.low > 0:
            yield f" [{name}] (min)", units, _items_less_set(units, rule.low), 0.0, np.inf
        if rule.high < len(units) - 1:
            yield f" [{name}] (max)", units, _items_less_set(units, rule.high), -np.inf, 0.0


def _whole_sets(rule: Rule, bank: Bank) -> _Sums:
    for name, units in _sets(rule, bank, np.arange(len(bank.ids))):
        yield f" [{name}]", units, _items_less_set(units, len(units) - 1), 0.0, 0.0


def _sets(rule: Rule, bank: Bank, items: Ints) -> Iterator[tuple[str, Ints]]:
    """Each of the rule's sets by name, with its members among `items` and then its own unit."""
    items = items[np.argsort(bank.set_of[items], kind="stable")]
    starts = np.searchsorted(bank.set_of[items], np.arange(len(bank.set_names) + 1))
    for unit in rule.units[rule.units >= len(bank.ids)].tolist():
        own = unit - len(bank.ids)
        yield bank.set_names[own], np.append(items[starts[own] : starts[own + 1]], unit)


def _items_less_set(units: Ints, size: float) -> Floats:
    values = np.ones(len(units))
    values[-1] = -size
    return values


_SUMS = {
    Shape.TOTAL: _total,
    Shape.MEAN: _mean,
    Shape.TOGETHER: _together,
    Shape.PER_SET: _per_set,
    Shape.WHOLE_SETS: _whole_sets,
}
