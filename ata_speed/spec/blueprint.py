"""The blueprint sheet: each row becomes one rule, or one for each value of a column."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from ata_speed.errors import Caution, InputError, Mistakes
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.spec.grammar import parse_condition
from ata_speed.spec.model import Bank, Rule, Shape
from ata_speed.spec.scope import FormNumbers, Scope
from ata_speed.spec.sheets import Row, form_key, keyword, placed, rows_of, split_list
from ata_speed.tables.names import did_you_mean, normalise, quoted
from ata_speed.tables.table import Table

MOST_RULES = 50_000
MOST_MATCHES = 30_000_000  # pairs of a rule and an item, which bound the memory taken

_SHAPES = {
    "items": Shape.TOTAL,
    "sum": Shape.TOTAL,
    "mean": Shape.MEAN,
    "sets": Shape.TOTAL,
    "set sum": Shape.TOTAL,
    "set mean": Shape.MEAN,
    "items per set": Shape.PER_SET,
    "enemies": Shape.TOTAL,
    "together": Shape.TOGETHER,
    "include": Shape.TOTAL,
    "exclude": Shape.TOTAL,
    "overlap": Shape.TOTAL,
}
RULE_TYPES = tuple(_SHAPES)
_OF_COLUMN = ("sum", "mean", "set sum", "set mean")
_OVER_SETS = ("sets", "set sum", "set mean")
_UNBOUNDED = ("enemies", "together", "include", "exclude")
_FIXED_HIGH = {"enemies": 1.0, "exclude": 0.0}


def read_blueprint(table: Table | None, scope: Scope, mistakes: Mistakes) -> list[Rule]:
    """The rules in the sheet's order. Fills `scope.exclusions`."""
    rows = rows_of(table, scope.notes)
    rules, entries = list[Rule](), 0
    # Exclusions first, since an excluded item may have blank cells.
    for row in sorted(rows, key=lambda row: normalise(row["type"]) != "exclude"):
        with mistakes.collect(), placed(row.at, _subject(row)):
            own = list(_rules(row, scope, MOST_RULES - len(rules)))
            scope.exclusions += [r for r in own if r.type == "exclude" and r.weight is None]
            rules += own
            entries += sum(len(rule.units) for rule in own)
        if entries > MOST_MATCHES:
            raise InputError(f"the rules match more than {MOST_MATCHES:,} items in all.", at=row.at)
    return sorted((rule for rule in rules if rule.forms), key=lambda rule: rule.origin.row or 0)


def check_wording(table: Table | None, mistakes: Mistakes) -> None:
    """Collect the mistakes that show without a bank, for when that cannot be read."""
    for row in rows_of(table, []):
        with mistakes.collect(), placed(row.at, _subject(row)):
            _kind(row)
        for bound in ("min", "max"):
            with mistakes.collect(), placed(row.at, _subject(row)):
                row.number(bound, percent=True)
        if row["where"]:
            with mistakes.collect(), placed(row.at, _subject(row)):
                parse_condition(row["where"])


def _subject(row: Row) -> str:
    return f"rule {quoted(row['rule'])}: " if row["rule"] else ""


def _rules(row: Row, scope: Scope, room: int) -> Iterator[Rule]:
    mistakes = Mistakes()
    with mistakes.collect():
        matched = scope.columns.matching(row["where"])
    with mistakes.collect():
        level_of, labels = _levels(row, scope, room)
    with mistakes.collect():
        blank = _blank_rule(row, scope)
    mistakes.raise_any()

    kind, bank = blank.type, scope.bank
    level_of = np.where(matched, level_of, -1)
    values = _values(row, blank, scope, level_of >= 0)
    if not matched.any():
        scope.notes.append(Caution(f"{row.at}: no item meets the condition of '{blank.name}'."))
    names_sets = kind == "items per set" and not _varies_within_sets(bank, level_of).size
    order = np.argsort(level_of, kind="stable")
    edges = np.searchsorted(level_of[order], np.arange(len(labels) + 1))
    for level, (label, condition) in enumerate(labels):
        items: Ints = order[edges[level] : edges[level + 1]]
        units = items
        if kind in _OVER_SETS:
            units = bank.units(items)[len(items) :]
        elif kind == "items per set":
            sets = np.arange(len(bank.ids), bank.unit_count)
            items = items[bank.set_of[items] >= 0]
            units = bank.units(items) if names_sets else np.r_[items, sets]
        rule = replace(
            blank,
            name=f"{blank.name} [{label}]" if label else blank.name,
            units=units,
            values=values[units],
            where=_both(row["where"], condition),
        )
        if kind == "include":
            rule = replace(rule, low=float(len(units)), high=float(len(units)))
        yield from _overlaps(rule, row["of"], scope) if kind == "overlap" else [rule]


def _kind(row: Row) -> str:
    """The row's type, if it has the cells that this type needs."""
    kind = keyword(row["type"], RULE_TYPES, "type")
    if bool(row["of"]) != (kind in (*_OF_COLUMN, "overlap")):
        if row["of"]:
            raise InputError(f"a rule of type {kind} takes no 'of'. Clear it, or use sum or mean.")
        raise InputError(f"'of' is blank. Name the {'form' if kind == 'overlap' else 'column'}.")
    if kind in _UNBOUNDED and not (row["where"] or row["for each"]):
        raise InputError(f"'where' is blank, so {kind} would concern every item. Name the items.")
    return kind


def _blank_rule(row: Row, scope: Scope) -> Rule:
    """The row's rule, still without units."""
    kind = _kind(row)
    if kind in (*_OVER_SETS, "items per set") and not scope.bank.set_names:
        raise InputError(
            "no item of the bank has a 'set'. Call the column of passages 'set', or name it on "
            "the columns sheet."
        )
    weight = row.number("weight")
    if weight is not None and weight <= 0:
        raise InputError("a weight must be above 0. Leave it blank for a requirement.")
    forms = scope.named(row["forms"], scope.every if kind in _FIXED_HIGH else scope.plain)
    low, high = _bounds(row, kind, forms, scope)
    name = row["rule"] or f"{kind}, row {row.at.row}"
    units, values = np.empty(0, int), np.empty(0)
    rule = Rule(
        name, kind, _SHAPES[kind], units, values, low, high, forms, row.at, name, "", weight
    )
    return replace(rule, column=row["of"]) if kind in _OF_COLUMN else rule


def _bounds(row: Row, kind: str, forms: FormNumbers, scope: Scope) -> tuple[float, float]:
    percent = kind in (*_OF_COLUMN, "items", "overlap")
    low, high = row.number("min", percent=percent), row.number("max", percent=percent)
    if kind in _UNBOUNDED:
        if low or high not in (None, _FIXED_HIGH.get(kind)):
            raise InputError(
                f"a rule of type {kind} takes no min or max. Clear them, or use items."
            )
        return -math.inf, _FIXED_HIGH.get(kind, math.inf)
    if low is None and high is None:
        raise InputError("min and max are both blank. Give one, or set 'active' to no.")
    if kind not in _OF_COLUMN:
        if min(low or 0, high or 0) < 0:
            raise InputError("a count cannot be negative.")
        for bound, value in (("min", low), ("max", high)):
            if value and value < 1 and not row[bound].endswith("%"):
                share = f", or {100 * value:g}% for a share of the length" if percent else ""
                raise InputError(f"{bound} {row[bound]} is no count. Write a whole number{share}.")
        if low is not None and row["min"].endswith("%"):
            low = math.ceil(low * _common_length(forms, scope) - 1e-9)
        if high is not None and row["max"].endswith("%"):
            high = math.floor(high * _common_length(forms, scope) + 1e-9)
    if low is not None and high is not None and low > high:
        if row["min"].endswith("%") and kind not in _OF_COLUMN:
            raise InputError(f"no whole number of items lies from {row['min']} to {row['max']}.")
        raise InputError(f"min {row['min']} is above max {row['max']}. Are they swapped?")
    return -math.inf if low is None else float(low), math.inf if high is None else float(high)


def _common_length(forms: FormNumbers, scope: Scope) -> int:
    plans = [scope.plans[form] for form in forms]
    lengths = {length for plan in plans for length in (plan.min_length, plan.max_length)}
    if len(lengths) > 1:
        raise InputError("a percentage needs one fixed length for its forms. Give counts instead.")
    return plans[0].min_length if plans else 0


def _levels(row: Row, scope: Scope, room: int) -> tuple[Ints, list[tuple[str, str]]]:
    """Each item's combination of `for each` values, and each combination's label and condition."""
    level_of, labels = np.zeros(len(scope.bank.ids), int), []
    typed = row["for each"]
    names = [typed] if normalise(typed) in scope.bank.attributes else split_list(typed)
    for name in map(scope.columns.name, names):
        codes, values = scope.columns.levels(name)
        if not values:
            raise InputError(f"the column '{name}' under 'for each' is blank throughout.")
        labels.append([(value, f'{name} = "{value}"') for value in values])
        level_of = np.where((codes < 0) | (level_of < 0), -1, level_of * len(values) + codes)
    per_set = len(scope.bank.set_names) if normalise(row["type"]) == "items per set" else 0
    if (count := math.prod(map(len, labels))) > room or count * per_set > MOST_MATCHES:
        raise InputError(f"this makes too many rules: {MOST_RULES:,} at most. Check 'for each'.")
    return level_of, [
        (", ".join(value for value, _ in pairs), " and ".join(test for _, test in pairs))
        for pairs in product(*labels)
    ]


def _both(where: str, condition: str) -> str:
    return f"({where}) and {condition}" if where and condition else where or condition


def _values(row: Row, rule: Rule, scope: Scope, matched: Flags) -> Floats:
    """What each unit adds."""
    bank, columns = scope.bank, scope.columns
    if rule.type not in _OF_COLUMN:
        return np.ones(bank.unit_count)
    candidates = scope.candidates(rule.forms)
    needed = candidates[matched[candidates]]
    if rule.type == "sum":
        columns.refuse_set_attribute(row["of"])
    if rule.type not in _OVER_SETS:
        return np.pad(columns.complete_numbers(row["of"], needed), (0, len(bank.set_names)))
    numbers = columns.numbers(row["of"])
    if (varying := _varies_within_sets(bank, numbers)).size:
        raise InputError(
            f"{quoted(row['of'])} differs between the items of set {bank.set_names[varying[0]]}, "
            "so it is no attribute of sets. Use sum or mean, or mend the cells."
        )
    per_set = pd.Series(numbers).groupby(bank.set_of).first().drop(-1, errors="ignore").to_numpy()
    in_sets = needed[bank.set_of[needed] >= 0]
    columns.complete_numbers(row["of"], in_sets[np.isnan(per_set[bank.set_of[in_sets]])])
    return np.r_[np.zeros(len(bank.ids)), np.nan_to_num(per_set)]


def _varies_within_sets(bank: Bank, values: Ints | Floats) -> Ints:
    """The sets whose items differ, blanks aside."""
    counts = pd.Series(values).groupby(bank.set_of).nunique()
    return counts.index[(counts > 1) & (counts.index >= 0)].to_numpy()


def _overlaps(rule: Rule, of: str, scope: Scope) -> Iterator[Rule]:
    """One rule for each form named: a count if that form's items are known, else a link."""
    known = {form_key(name): items for name, items in scope.past.items()}
    if scope.reference is not None:
        known.setdefault("reference", scope.reference)
    names = [of] if form_key(of) in known or form_key(of) in scope.position_of else split_list(of)
    for typed in names or [of]:
        name = form_key(typed)
        own = replace(rule, name=f"{rule.name} [{typed}]") if len(names) > 1 else rule
        if name in known and name in scope.position_of and scope.finished is None:
            raise InputError(f"{quoted(typed)} is both a past form and a new one. Rename the past.")
        if name in known:
            units = np.intersect1d(rule.units, known[name])
            # A past form under audit is not compared with itself.
            itself = scope.position_of.get(name) if scope.holds(name, known[name]) else None
            forms = tuple(form for form in rule.forms if form != itself)
            yield replace(own, units=units, values=np.ones(len(units)), forms=forms, of=name)
        elif name in scope.position_of:
            other = scope.position_of[name]
            if scope.leaves([other, *rule.forms]) != {other, *rule.forms}:
                raise InputError("overlap between new forms must name forms without parts.")
            forms = tuple(form for form in rule.forms if form != other)
            if not forms and len(names) == 1 and scope.finished is None:
                raise InputError(f"{quoted(typed)} is compared only with itself. Name another.")
            yield replace(own, shape=Shape.SHARED, forms=forms, other_form=other, of=name)
        elif name not in scope.absent:
            hint = did_you_mean(name, [*known, *scope.position_of])
            raise InputError(f"'of' names no form, past form or reference: {quoted(typed)}. {hint}")
