"""Findings, and the checks that are not blueprint rules: repeats, enemies, use and overlap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ata_speed.errors import Origin
from ata_speed.problem.selection import Selection, stack
from ata_speed.problem.use import UseLimits, use_limits

MOST_NAMES_SHOWN = 6


@dataclass(frozen=True)
class Finding:
    """A broken requirement or a missed target. A bound that is open is None."""

    form: str | None  # None for an item's use, which concerns the forms together
    rule: str
    achieved: float
    min: float | None
    max: float | None
    detail: str = ""  # which items, sets or other forms
    origin: Origin = Origin()
    is_target: bool = False


def some_names(names: Sequence[str]) -> str:
    """
    >>> some_names("ABCDEFGH")
    'A, B, C, D, E, F and 2 more'
    """
    hidden = len(names) - MOST_NAMES_SHOWN
    return ", ".join(names[:MOST_NAMES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")


def within_forms(selection: Selection) -> Iterator[Finding]:
    """What no form may do, whatever the blueprint says."""
    for plan, items in zip(selection.spec.forms, selection.items, strict=True):
        if not len(items):
            yield Finding(plan.name, "empty form", 0, 1, None, origin=plan.origin)
    if selection.has_repeats:
        yield from _repeats(selection)
    if len(selection.spec.bank.enemies):
        yield from _enemies(selection)


def across_forms(selection: Selection) -> Iterator[Finding]:
    """Limits on the forms without parts, taken together."""
    limits = use_limits(selection.spec)
    yield from _use(selection, limits)
    yield from _identical(selection)
    if selection.spec.max_overlap is not None:
        yield from _overlap(selection, limits, selection.spec.max_overlap)


def _repeats(selection: Selection) -> Iterator[Finding]:
    bank, counts = selection.spec.bank, selection.counts.tocoo()
    for entry in np.flatnonzero(counts.data > 1):
        unit, plan = counts.row[entry], selection.spec.forms[counts.col[entry]]
        rule = "repeated item" if unit < len(bank.ids) else "repeated set"
        yield Finding(
            plan.name, rule, int(counts.data[entry]), None, 1, bank.unit_name(unit), plan.origin
        )


def _enemies(selection: Selection) -> Iterator[Finding]:
    bank = selection.spec.bank
    pairs = bank.enemies[selection.touched[bank.enemies].all(axis=1)]
    if not len(pairs):
        return
    present = (stack(list(pairs), None, bank.unit_count) @ selection.held).tocoo()
    for entry in np.flatnonzero(present.data > 1):
        detail = " and ".join(bank.ids[item] for item in pairs[present.row[entry]])
        form = selection.spec.forms[present.col[entry]].name
        yield Finding(form, "enemies", 2, None, 1, detail, bank.origin)


def _use(selection: Selection, limits: UseLimits) -> Iterator[Finding]:
    spec, uses, held = selection.spec, selection.uses, selection.held
    origin = spec.setting_origins.get("max item use", Origin())
    for item in np.flatnonzero(uses > limits.high):
        forms = held.indices[held.indptr[item] : held.indptr[item + 1]]
        names = [spec.forms[form].name for form in forms if form < spec.form_count]
        detail = f"{spec.bank.ids[item]} on {some_names(names)}"
        most = int(limits.high[item])
        yield Finding(None, "max item use", int(uses[item]), None, most, detail, origin)
    origin = spec.setting_origins.get("min item use", Origin())
    for item in np.flatnonzero(uses < limits.low):
        least, detail = spec.min_item_use, spec.bank.ids[item]
        yield Finding(None, "min item use", int(uses[item]), least, None, detail, origin)


def _identical(selection: Selection) -> Iterator[Finding]:
    first_with: dict[frozenset[int], str] = {}
    for plan, items in zip(selection.spec.forms, selection.items, strict=True):
        content = frozenset(items.tolist())
        if plan.parts or not content:
            continue
        if content in first_with:
            size, detail = len(content), f"same items as {first_with[content]}"
            yield Finding(plan.name, "identical forms", size, None, size - 1, detail)
        first_with.setdefault(content, plan.name)


def _overlap(selection: Selection, limits: UseLimits, most: int) -> Iterator[Finding]:
    """One finding per form rather than per pair: 500 forms make 124,750 pairs."""
    spec = selection.spec
    shared = np.triu(selection.overlap(np.flatnonzero(~limits.anchor)), 1)
    origin = spec.setting_origins.get("max overlap", Origin())
    for form in np.flatnonzero(shared.max(axis=1) > most):
        others = np.argsort(-shared[form], kind="stable")[: (shared[form] > most).sum()]
        detail = "with " + some_names([spec.forms[other].name for other in others])
        name, worst = spec.forms[form].name, int(shared[form].max())
        yield Finding(name, "max overlap", worst, None, most, detail, origin)
