"""What the members of a conflict ask for, and why that cannot be, in the user's terms."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from ata_speed.models.arrays import Ints
from ata_speed.problem.findings import some_names
from ata_speed.problem.model import Problem, Source
from ata_speed.solvers.arithmetic import supply
from ata_speed.spec.model import Rule, Shape, Spec

# The settings that are no rules, by the field of Spec that holds each.
LIMITS = {
    "min item use": "min_item_use",
    "max item use": "max_item_use",
    "max overlap": "max_overlap",
}
MOST_REASONS = 3
MOST_RULES_COMPARED = 60
_COUNTS = ("items", "sets", "length", "include", "keep", "exclude", "enemies", "overlap")


def figure(value: float) -> str:
    """
    >>> figure(1200.0), figure(0.125), figure(1234567.8)
    ('1,200', '0.125', '1,234,568')
    """
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:z,.6g}"


def rules_of(spec: Spec, source: Source) -> list[Rule]:
    return [rule for rule in spec.rules if Source(rule.row_name, rule.origin) == source]


def demand(spec: Spec, source: Source) -> str:
    """What a row or setting asks for."""
    if rules := rules_of(spec, source):
        return _rule_demand(spec, rules)
    if source.name in LIMITS:
        value = getattr(spec, LIMITS[source.name])
        return f"{value}" + ("" if source.name in spec.setting_origins else ", the default")
    if any(target.name == source.name for target in spec.targets):
        return "this target, which is a requirement because another is maximized or minimized"
    return "no form holds two items that the bank lists as enemies"


def _rule_demand(spec: Spec, rules: Sequence[Rule]) -> str:
    rule = rules[0]
    bounds = _bounds(rule.low, rule.high)
    units = some_names([spec.bank.unit_name(unit) for unit in rule.units[:1000]])
    if any(other.where != rule.where for other in rules):
        scope = f", in each of {len(rules)} categories"
        units = "the items"
    else:
        scope = f" where {rule.where}" if rule.where else ""
    text = {
        "include": f"{units} must be included",
        "keep": f"{units} stay" if len(rules) == 1 else "the kept items stay on their forms",
        "exclude": f"no item{scope}",
        "enemies": f"at most one item{scope}",
        "together": f"all or none of the items{scope}",
        "whole sets": "a set is taken with all its items, since no 'items per set' rule covers it",
        "length": f"{bounds} items",
        "max reference overlap": f"{bounds} of the reference's items",
        "overlap": f"{bounds} items in common with {rule.of}{scope}",
    }.get(rule.type)
    counted = rule.type in ("items", "sets", "items per set")
    text = text or (
        f"{bounds} {rule.type}{scope}"
        if counted
        else f"a {rule.type} of {bounds} for {rule.column}{scope}"
    )
    return text + on_forms(spec, rules)


def on_forms(spec: Spec, rules: Sequence[Rule]) -> str:
    """A clause that names the rules' forms, unless they concern all."""
    forms = sorted({form for rule in rules for form in rule.forms})
    if set(forms) >= set(range(spec.form_count)):
        return ""
    return f", on {some_names([spec.forms[form].name for form in forms])}"


def _bounds(low: float, high: float) -> str:
    if low == high:
        return f"exactly {figure(low)}"
    if high == math.inf:
        return f"at least {figure(low)}"
    return f"at most {figure(high)}" if low == -math.inf else f"{figure(low)} to {figure(high)}"


def reasons(spec: Spec, problem: Problem, entries: Sequence[Source]) -> list[str]:
    """The arithmetic behind a conflict, where it is simple enough to state."""
    rules = [rule for source in entries for rule in rules_of(spec, source) if rule.weight is None]
    counts = [rule for rule in rules if rule.type in _COUNTS and rule.shape is Shape.TOTAL]
    found = (
        list(_required_but_barred(spec, counts))
        or list(_shortages(spec, problem, rules, counts))
        or list(_clashes(counts))
    )
    if problem.sources[problem.enemies_source] in entries:
        found += _enemies_required(spec, counts)
    return found[:MOST_REASONS]


def _required_but_barred(spec: Spec, counts: Sequence[Rule]) -> Iterator[str]:
    required = [rule for rule in counts if rule.type in ("include", "keep")]
    bans = [rule for rule in counts if rule.high == 0]
    for rule, ban in product(required[:MOST_RULES_COMPARED], bans[:MOST_RULES_COMPARED]):
        if _meet(rule, [ban]) and len(both := np.intersect1d(rule.units, ban.units)):
            names = some_names([spec.bank.unit_name(unit) for unit in both])
            yield f"Required by '{rule.name}' but barred by '{ban.name}': {names}."


def _shortages(
    spec: Spec, problem: Problem, rules: Sequence[Rule], counts: Sequence[Rule]
) -> Iterator[str]:
    bans = [rule for rule in rules if rule.high == 0 and rule.shape is Shape.TOTAL]
    for rule in counts:
        forms = {form for form in rule.forms if form < spec.form_count}
        if rule.low <= 0 or not forms or rule.type in ("include", "keep"):
            continue
        barring = [ban for ban in bans if forms <= set(ban.forms)]
        units = np.setdiff1d(rule.units, _all_units(barring))
        needed, stock = rule.low * len(forms), supply(problem, len(forms))[units].sum()
        if needed <= stock:
            continue
        noun = "sets" if rule.type == "sets" else "items"
        has = f"the bank has {len(rule.units):,}"
        if barred := len(rule.units) - len(units):
            names = ", ".join(dict.fromkeys(f"'{ban.row_name}'" for ban in barring))
            has += f", of which {barred:,} are barred by {names}"
        where = f" where {rule.where}" if rule.where else ""
        text = f"'{rule.name}' needs {figure(needed)} {noun}{where}"
        if len(forms) > 1:
            text += f" ({figure(rule.low)} on each of {len(forms):,} forms)"
        if stock > len(units):
            has += f", which may fill {figure(stock)} places"
        reuse = min(spec.max_item_use or len(forms), len(forms)) if noun == "items" else len(forms)
        fewer = int(stock // rule.low) if reuse == 1 else 0
        yield (
            f"{text}, but {has}. To keep the rule, add at least "
            f"{math.ceil((needed - stock) / reuse):,} such {noun}"
            + (f", or put it on at most {fewer:,} of the forms." if fewer else ".")
        )


def _clashes(counts: Sequence[Rule]) -> Iterator[str]:
    """Minimums within a maximum that they exceed, and maximums that cannot fill a minimum."""
    for whole in counts[:MOST_RULES_COMPARED]:
        others = [r for r in counts if r is not whole and not set(r.forms).isdisjoint(whole.forms)]
        inside = [r for r in others if r.low > 0 and np.isin(r.units, whole.units).all()]
        units, least = _all_units(inside), sum(rule.low for rule in inside)
        if least > whole.high and len(np.unique(units)) == len(units) and _meet(whole, inside):
            need = "needs" if len(inside) == 1 else "have minimums that add up to"
            yield (
                f"{_named(inside)} {need} {figure(least)}, but '{whole.name}', which counts "
                f"those too, allows {figure(whole.high)}."
            )
            return
        around = [r for r in others if r.high < math.inf and np.isin(r.units, whole.units).any()]
        most, covered = sum(r.high for r in around), np.isin(whole.units, _all_units(around)).all()
        if len(around) > 1 and most < whole.low and covered and _meet(whole, around):
            yield (
                f"'{whole.name}' needs {figure(whole.low)}, but all that it counts falls under "
                f"{_named(around)}, whose maximums add up to {figure(most)}."
            )
            return


def _enemies_required(spec: Spec, counts: Sequence[Rule]) -> Iterator[str]:
    forced = [rule for rule in counts if rule.low >= len(rule.units)][:MOST_RULES_COMPARED]
    together = [*((rule,) for rule in forced), *combinations(forced, 2)]
    pairs = {
        (spec.bank.ids[one], spec.bank.ids[other]): None
        for rules in together
        if _meet(rules[0], rules[1:])
        for one, other in spec.bank.enemies[np.isin(spec.bank.enemies, _all_units(rules)).all(1)]
    }
    return (f"{one} and {other} are enemies, but both are required." for one, other in pairs)


def _meet(rule: Rule, others: Sequence[Rule]) -> bool:
    """Whether some form is under all of the rules."""
    return bool(set(rule.forms).intersection(*(other.forms for other in others)))


def _all_units(rules: Sequence[Rule]) -> Ints:
    return np.concatenate([np.empty(0, int), *(rule.units for rule in rules)])


def _named(rules: Sequence[Rule]) -> str:
    return some_names([f"'{rule.name}'" for rule in rules])
