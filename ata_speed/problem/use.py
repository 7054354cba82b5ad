"""How often each item may be used, once anchors and barred items are allowed for."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ata_speed.models.arrays import Flags, Ints
from ata_speed.spec.model import Rule, Shape, Spec


class UseLimits(NamedTuple):
    """Per item: on how many forms without parts it may stand, and whether it is an anchor."""

    low: Ints
    high: Ints
    anchor: Flags


def use_limits(spec: Spec) -> UseLimits:
    """The spec's use limits, item by item."""
    anchored = _anchor_appearances(spec)
    allowed = spec.form_count if spec.max_item_use is None else spec.max_item_use
    low = np.where(anchored > 0, 0, spec.min_item_use)
    if spec.min_item_use:
        low[_barred_everywhere(spec)] = 0
    return UseLimits(low, np.minimum(allowed + anchored, spec.form_count), anchored > 0)


def _anchor_appearances(spec: Spec) -> Ints:
    """Per item, how many forms include it. A form does not count if one of its parts does."""
    counts = np.zeros(len(spec.bank.ids), np.int64)
    forms_of: dict[int, set[int]] = defaultdict(set)
    for rule in spec.rules:
        # A mere preference on some forms would otherwise buy the item extra uses on the others.
        binding = rule.weight is None or set(rule.forms) >= set(range(spec.form_count))
        if rule.type == "include" and binding:
            for item in rule.units[rule.units < len(counts)].tolist():
                forms_of[item].update(rule.forms)
    for item, forms in forms_of.items():
        counts[item] = sum(forms.isdisjoint(spec.forms[form].parts) for form in forms)
    return counts


def _barred_everywhere(spec: Spec) -> Flags:
    """The items that every form is forbidden to hold."""
    rules_of: list[list[Rule]] = [[] for _ in range(spec.form_count)]
    for rule in spec.rules:
        if _bars(rule) or (rule.shape is Shape.WHOLE_SETS and rule.weight is None):
            for form in rule.forms:
                for part in spec.forms[form].parts or (form,):
                    rules_of[part].append(rule)
    barred = np.ones(len(spec.bank.ids), bool)
    for rules in set(map(tuple, rules_of)):
        barred &= _barred_by(rules, spec)
    return barred


def _bars(rule: Rule) -> bool:
    required_total = rule.shape is Shape.TOTAL and rule.weight is None
    return required_total and rule.high <= 0 and bool((rule.values >= 0).all())


def _barred_by(rules: tuple[Rule, ...], spec: Spec) -> Flags:
    """A barred set bars its items, and a barred item bars a set that must be taken whole."""
    bank = spec.bank
    barred, whole = np.zeros((2, bank.unit_count), bool)
    for rule in rules:
        if rule.shape is Shape.WHOLE_SETS:
            whole[rule.units] = True
        else:
            barred[rule.units[rule.values > 0]] = True
    members = np.flatnonzero(bank.set_of >= 0)
    sets = len(bank.ids) + bank.set_of[members]
    barred[sets[barred[members] & whole[sets]]] = True
    barred[members] |= barred[sets]
    return barred[: len(bank.ids)]
