"""What each rule and target achieves on each form, worked out from the spec and not from rows."""

from dataclasses import dataclass

import numpy as np

from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.problem.selection import Selection, scope_flags, stack
from ata_speed.spec.model import Aim, Rule, Shape

# Rounding error that is forgiven, in a rule's own units or in tolerances.
SLACK = 1e-6


@dataclass(frozen=True, eq=False)
class RuleChecks:
    """Forms by the spec's rules, except for the bounds, which are per rule.

    Attributes
    ----------
    achieved
        The total or mean; for `together`, how many are on the form; for `items per set`, the
        count that is furthest outside the bounds or closest to them; for whole sets, how many
        items are missing. NaN where there is nothing to take a mean or count of.
    excess
        How far the rule is missed, 0 where it is met or does not apply: for a mean, the distance
        times the number of values; for `together`, the pairs that are split; for sets, the items
        too many or too few in all.
    """

    applies: Flags
    achieved: Floats
    excess: Floats
    low: Floats
    high: Floats
    preferred: Flags
    weight: Floats  # 0 for a requirement

    @property
    def broken(self) -> Flags:
        """Where a requirement is not met."""
        return (self.excess != 0) & ~self.preferred


@dataclass(frozen=True, eq=False)
class TargetChecks:
    """Forms by the spec's targets, except for `goal` and `tolerance`, which are per target.

    The goal of `equal` is the best common value. What is optimized has NaN for both, and a
    deviation of 0, as has a form that the target does not apply to.
    """

    applies: Flags
    achieved: Floats
    deviation: Floats
    goal: Floats
    tolerance: Floats


def check_rules(selection: Selection) -> RuleChecks:
    rules, unit_count = selection.spec.rules, selection.spec.bank.unit_count
    values = stack([rule.units for rule in rules], [rule.values for rule in rules], unit_count)
    achieved = (values @ selection.counts).toarray().T
    low, high = np.array([_bounds(rule) for rule in rules], float).reshape(-1, 2).T
    excess = outside(achieved, low, high)

    means = [column for column, rule in enumerate(rules) if rule.shape is Shape.MEAN]
    if means:
        members = stack([rules[column].units for column in means], None, unit_count)
        sizes = (members @ selection.counts).toarray().T
        achieved[:, means] /= np.where(sizes, sizes, np.nan)
        distance = outside(achieved[:, means], low[means], high[means])
        excess[:, means] = np.where(sizes, sizes * distance, 0.0)
    for column, rule in enumerate(rules):
        if check := _SPECIAL_CHECKS.get(rule.shape):
            achieved[:, column], excess[:, column] = check(rule, selection)

    applies = scope_flags([rule.forms for rule in rules], len(selection.items))
    for column, rule in enumerate(rules):
        if rule.other_form is not None:
            applies[rule.other_form, column] = False
    excess[~applies | (excess <= SLACK)] = 0.0
    preferred = np.array([rule.weight is not None for rule in rules], bool)
    weight = np.array([rule.weight or 0.0 for rule in rules])
    return RuleChecks(applies, achieved, excess, low, high, preferred, weight)


def check_targets(selection: Selection, out_of_time: Floats) -> TargetChecks:
    """`out_of_time` is each form's exact proportion, wherever a target needs it."""
    targets = selection.spec.targets
    applies = scope_flags([target.forms for target in targets], len(selection.items))
    achieved = np.empty(applies.shape)
    goal, tolerance = np.full((2, len(targets)), np.nan)
    by_form = selection.counts.T
    for column, target in enumerate(targets):
        achieved[:, column] = out_of_time if target.values is None else by_form @ target.values
        if target.aim is Aim.MATCH:
            goal[column], tolerance[column] = target.goal, target.tolerance
        elif target.aim is Aim.EQUAL and target.forms:
            own = achieved[target.forms, column]
            goal[column] = common = (own.max() + own.min()) / 2
            tolerance[column] = (target.tolerance or 0.0) * (abs(common) if target.relative else 1)

    matched = np.array([target.aim in (Aim.MATCH, Aim.EQUAL) for target in targets], bool)
    error = np.abs(achieved - goal)
    with np.errstate(divide="ignore", invalid="ignore"):
        deviation = np.where(applies & matched & (error != 0), error / tolerance, 0.0)
    deviation[np.isnan(deviation)] = np.inf  # an unknown value matches nothing
    return TargetChecks(applies, achieved, deviation, goal, tolerance)


def _bounds(rule: Rule) -> tuple[float, float]:
    if rule.shape is Shape.TOGETHER:
        return len(rule.units), len(rule.units)
    return (0, 0) if rule.shape is Shape.WHOLE_SETS else (rule.low, rule.high)


def outside(value: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """How far a value lies beyond its bounds."""
    return np.maximum(low - value, 0.0) + np.maximum(value - high, 0.0)


def _together(rule: Rule, selection: Selection) -> tuple[Floats, Floats]:
    present = selection.held[rule.units].sum(axis=0)
    return present, present * (len(rule.units) - present)


def _shared(rule: Rule, selection: Selection) -> tuple[Floats, Floats]:
    assert rule.other_form is not None
    common = np.intersect1d(rule.units, selection.items[rule.other_form])
    shared = selection.held[common].sum(axis=0)
    return shared, outside(shared, rule.low, rule.high)


def _per_set(rule: Rule, selection: Selection) -> tuple[Floats, Floats]:
    items = rule.units[rule.units < len(selection.spec.bank.ids)]
    _, forms, given = _given_by_used_sets(rule, selection, items)
    achieved = np.full(len(selection.items), np.nan)
    worst_last = np.argsort(np.maximum(rule.low - given, given - rule.high), kind="stable")
    achieved[forms[worst_last]] = given[worst_last]
    excess = np.bincount(forms, outside(given, rule.low, rule.high), len(achieved))
    return achieved, excess.astype(float)


def _whole_sets(rule: Rule, selection: Selection) -> tuple[Floats, Floats]:
    set_of = selection.spec.bank.set_of
    sets, forms, given = _given_by_used_sets(rule, selection, np.arange(len(set_of)))
    sizes = np.bincount(set_of[set_of >= 0])
    missing = np.bincount(forms, sizes[sets] - given, len(selection.items)).astype(float)
    return missing, missing


def _given_by_used_sets(rule: Rule, selection: Selection, items: Ints) -> tuple[Ints, Ints, Floats]:
    """Each use of one of the rule's sets: the set, the form, and how many of `items` it gives."""
    bank, form_count = selection.spec.bank, len(selection.items)
    units, forms = selection.held.nonzero()
    in_rule, counted = np.zeros((2, bank.unit_count), bool)
    in_rule[rule.units[rule.units >= len(bank.ids)]] = True
    counted[items[bank.set_of[items] >= 0]] = True
    used, members = in_rule[units], counted[units]
    sets = units[used].astype(np.int64) - len(bank.ids)
    wanted = sets * form_count + forms[used]
    found = np.sort(bank.set_of[units[members]].astype(np.int64) * form_count + forms[members])
    given = np.searchsorted(found, wanted, "right") - np.searchsorted(found, wanted)
    return sets, forms[used], given.astype(float)


_SPECIAL_CHECKS = {
    Shape.TOGETHER: _together,
    Shape.SHARED: _shared,
    Shape.PER_SET: _per_set,
    Shape.WHOLE_SETS: _whole_sets,
}
