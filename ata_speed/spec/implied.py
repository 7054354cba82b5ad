"""The rules that settings and other sheets imply: length, kept items, whole sets, the reference."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ata_speed.errors import Origin
from ata_speed.models.arrays import Ints
from ata_speed.spec.model import FormPlan, KeptItem, Rule, Shape
from ata_speed.spec.scope import FormNumbers, Scope
from ata_speed.spec.settings import Settings


def count_rule(
    name: str,
    units: Ints,
    bounds: tuple[float, float],
    forms: FormNumbers,
    at: Origin,
    *,
    kind: str = "",
    shape: Shape = Shape.TOTAL,
) -> Rule:
    low, high = map(float, bounds)
    # A view, since a thousand forms may each have a rule over the whole bank.
    ones = np.broadcast_to(1.0, len(units))
    return Rule(name, kind or name, shape, units, ones, low, high, forms, at, name)


def length_rules(plans: Sequence[FormPlan], item_count: int) -> Iterator[Rule]:
    """One rule for each cell that gives a length; in a large job, one for each length."""
    small, forms_of = len(plans) * item_count < 1_000_000, defaultdict(list)
    for form, plan in enumerate(plans):
        if plan.max_length is not None:
            forms_of[plan.min_length, plan.max_length, small and plan.origin].append(form)
    items = np.arange(item_count)
    for (low, high, _), forms in forms_of.items():
        yield count_rule("length", items, (low, high), tuple(forms), plans[forms[0]].origin)


def keep_rules(kept: Sequence[KeptItem], at: Origin) -> Iterator[Rule]:
    items_of = defaultdict(list)
    for entry in kept:
        items_of[entry.form].append(entry.item)
    for form, items in items_of.items():
        yield count_rule("keep", np.sort(items), (len(items), len(items)), (form,), at)


def whole_set_rules(rules: Sequence[Rule], scope: Scope) -> Iterator[Rule]:
    """Sets that no required `items per set` rule covers on a form are taken whole."""
    bank = scope.bank
    partial = [rule for rule in rules if rule.shape is Shape.PER_SET and rule.weight is None]
    for own, forms in scope.by_rules(partial, scope.plain).items():
        sets = _without(np.arange(len(bank.ids), bank.unit_count), own)
        if sets.size:
            scope.notes.append("Sets under no 'items per set' rule are taken whole (default).")
            at, bounds = bank.origin, (-math.inf, math.inf)
            yield count_rule("whole sets", sets, bounds, forms, at, shape=Shape.WHOLE_SETS)


def reference_rules(
    rules: Sequence[Rule], scope: Scope, settings: Settings, at: Origin
) -> Iterator[Rule]:
    """The limit on overlap with the reference, which never counts anchors.

    The default of 0 also gives way to whatever else asks for reference items by name: kept items
    and `overlap` rules.
    """
    name, most = "max reference overlap", settings.max_reference_overlap
    exempting = [rule for rule in rules if rule.type == "include"]
    if scope.reference is None:
        if most is not None:
            scope.notes.append(f"{name} has no effect, since the spec has no reference.")
        return
    if name not in settings.origins and scope.finished is None:
        scope.notes.append(f"{name}: 0 (default).")
        exempting += [rule for rule in rules if rule.type == "keep" or rule.of == "reference"]
        most = 0
    if most is None:
        return
    at = settings.origins.get(name, at)
    # A route of several parts could otherwise hold the whole reference.
    forms = scope.delivered if most else scope.plain
    for own, alike in scope.by_rules(exempting, forms).items():
        if (items := _without(np.sort(scope.reference), own)).size:
            yield count_rule(name, items, (-math.inf, most), alike, at)


def _without(units: Ints, rules: Sequence[Rule]) -> Ints:
    return units[~np.isin(units, np.concatenate([units[:0], *(rule.units for rule in rules)]))]
