"""Which items meet a condition, and the bank's columns as categories or numbers."""

import operator
import re
from contextlib import suppress
from datetime import datetime
from functools import partial, reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.spec.grammar import Comparison, Condition, parse_condition
from ata_speed.spec.model import Bank
from ata_speed.tables.column import merge_spellings
from ata_speed.tables.ids import id_hint
from ata_speed.tables.names import closest, did_you_mean, listed, normalise, quoted, squash, tidy
from ata_speed.tables.numbers import NO_NUMBER, is_date, number_text, parse_number

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ID_COLUMNS = ("item", "set")
_YES_OR_NO = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}


class Columns:
    """A bank's columns by the names that users type, each worked out once."""

    def __init__(self, bank: Bank) -> None:
        self.bank = bank
        self._levels: dict[str, tuple[Ints, list[str]]] = {}
        self._codes: dict[str, dict[str, int]] = {}

    def name(self, typed: str) -> str:
        """The column of `Bank.attributes` that is meant."""
        name, columns = normalise(typed), list(self.bank.attributes)
        if name not in columns:
            name = self.bank.aliases.get(name, name)
        if name in columns:
            return name
        if len(alike := [column for column in columns if squash(column) == squash(name)]) == 1:
            return alike[0]
        raise InputError(f"the bank has no column {quoted(typed)}. {did_you_mean(name, columns)}")

    def levels(self, typed: str) -> tuple[Ints, list[str]]:
        """Each item's category, -1 if blank, and the categories: text as met, numbers ascending.

        Categories that differ in case alone are one, as in a spreadsheet's filter. Ids are exact.
        """
        name = self.name(typed)
        if name not in self._levels:
            column = self.bank.attributes[name]
            numeric = self._is_numeric(name)
            codes, distinct = pd.factorize(column, sort=numeric)
            labels = [number_text(float(v)) if numeric else str(v) for v in distinct.tolist()]
            codes, labels = self._levels[name] = merge_spellings(codes, labels, partial(_key, name))
            self._codes[name] = {_key(name, label): code for code, label in enumerate(labels)}
        return self._levels[name]

    def numbers(self, typed: str) -> Floats:
        """Each item's number, NaN if blank."""
        name = self.name(typed)
        if self._is_numeric(name):
            return self.bank.attributes[name].to_numpy(float)
        codes, labels = self.levels(name)
        values = np.full(len(labels) + 1, np.nan)
        for code, label in enumerate(labels):
            try:
                if label.lower() not in NO_NUMBER:
                    values[code] = parse_number(label, percent=True)
            except InputError:
                raise InputError(
                    f"the column '{name}' must hold numbers here, but has {quoted(label)} for "
                    f"{self.describe(np.flatnonzero(codes == code))}. Mend those cells, or list "
                    f"categories, as in {name} in (x, y). Dates are compared as 2024-12-31."
                ) from None
        return values[codes]

    def complete_numbers(self, typed: str, items: Ints) -> Floats:
        """Each item's number, for adding up. Only items other than `items` may be blank."""
        values = self.numbers(typed)
        if (blank := items[np.isnan(values[items])]).size:
            raise InputError(
                f"the column '{self.name(typed)}' is blank for {self.describe(blank)}. Fill it in, "
                "narrow the condition, or give the column a 'blank means' on the columns sheet."
            )
        return np.nan_to_num(values)

    def refuse_set_attribute(self, typed: str) -> None:
        """Added up over items, a passage's words would count once for each of its items."""
        if (name := self.name(typed)) in self.bank.set_attributes:
            raise InputError(
                f"'{name}' belongs to sets, and would be counted again for each item. Use a "
                "blueprint rule of type set sum."
            )

    def describe(self, items: Ints, most: int = 5) -> str:
        """Items with their rows, for a message."""
        bank = self.bank
        shown = ", ".join(f"{bank.ids[item]} ({bank.origin_of(item)})" for item in items[:most])
        more = f" and {len(items) - most:,} more" if len(items) > most else ""
        return f"item {shown}{more}"

    def matching(self, where: str) -> Flags:
        """The items that meet a condition; all of them if it is blank."""
        if not where:
            return np.ones(len(self.bank.ids), bool)
        return self._meets(parse_condition(where))

    def _meets(self, condition: Condition) -> Flags:
        if isinstance(condition, Comparison):
            return self._compare(self.name(condition.column), condition.sign, condition.values)
        if condition.word == "not":
            return ~self._meets(condition.terms[0])
        if condition.word == "and":
            self._refuse_contradiction(condition.terms)
        join = operator.and_ if condition.word == "and" else operator.or_
        return reduce(join, map(self._meets, condition.terms))

    def _refuse_contradiction(self, terms: tuple[Condition, ...]) -> None:
        """In everyday speech, "Ethics and Safety" lists two categories."""
        equalities = [term for term in terms if isinstance(term, Comparison) and term.sign == "="]
        for one, other in pairwise(sorted(equalities, key=lambda term: self.name(term.column))):
            name = self.name(one.column)
            if (
                name == self.name(other.column)
                and not (self._meets(one) & self._meets(other)).any()
            ):
                raise InputError(
                    f"no item can have both {listed(one.values)} and {listed(other.values)} as "
                    f"its {name}. For either, write 'or' in place of 'and'."
                )

    def _days(self, name: str) -> Floats:
        """Each item's date as a number, NaN if blank."""
        codes, labels = self.levels(name)
        days = np.array([*map(_day, labels), 0.0])
        if np.isnan(days).any():
            code = np.isnan(days).argmax()
            raise InputError(
                f"the column '{name}' must hold dates here, but has {quoted(labels[code])} for "
                f"{self.describe(np.flatnonzero(codes == code))}. Write dates as 2024-12-31."
            )
        return np.where(codes < 0, np.nan, days[codes])

    def _compare(self, name: str, sign: str, values: tuple[str, ...]) -> Flags:
        if sign in _ORDERINGS and not np.isnan(day := _day(values[0])):
            return _ORDERINGS[sign](self._days(name), day)
        if sign in _ORDERINGS:
            return _ORDERINGS[sign](self.numbers(name), parse_number(values[0], percent=True))
        codes, labels = self.levels(name)
        if sign in ("=", "!=") and name not in _ID_COLUMNS and _are_dates([*values, *labels]):
            equal = np.isin(self._days(name), [*map(_day, values)])
            return equal if sign == "=" else ~equal & (codes >= 0)
        if sign == "empty":
            return codes < 0
        if sign == "contains":
            return np.isin(codes, _containing(name, labels, values[0]))
        equal = np.isin(codes, self._categories(name, values))
        return equal if sign == "=" else ~equal & (codes >= 0)

    def _categories(self, name: str, values: tuple[str, ...]) -> list[int]:
        code_of, labels = self._codes[name], self._levels[name][1]
        found, unknown = [], []
        for value in values:
            key = _key(name, tidy(value))
            if self._is_numeric(name):
                with suppress(InputError):
                    key = number_text(parse_number(value, percent=True))
            if name == "scored":
                key = _YES_OR_NO.get(key, key)
            if key in code_of:
                found.append(code_of[key])
            else:
                unknown.append(value)
        if "" in unknown:
            raise InputError(f"to find blank cells, write {name} is empty.")
        if unknown and name == "item":
            raise InputError(
                f"the bank has no item {listed(unknown)}. {id_hint(unknown[0], labels)}"
            )
        if unknown:
            hint = did_you_mean(unknown[0], labels) or "That column is blank throughout."
            raise InputError(f"no item has {name} {listed(unknown)}. {hint}")
        return found

    def _is_numeric(self, name: str) -> bool:
        return pd.api.types.is_numeric_dtype(self.bank.attributes[name])


def _key(column: str, text: str) -> str:
    return text if column in _ID_COLUMNS else " ".join(text.casefold().split())


def _day(text: str) -> float:
    """The day's number, or NaN for anything but a date written year first."""
    with suppress(ValueError):
        if is_date(text):
            return datetime.fromisoformat(text).toordinal()
    return np.nan


def _are_dates(texts: list[str]) -> bool:
    return not any(np.isnan(_day(text)) for text in texts)


def _containing(name: str, labels: list[str], value: str) -> list[int]:
    """Whole words only, so that 1.1 is not found in 1.10, nor linear in non-linear."""
    pattern = re.compile(rf"(?<![\w.-]){re.escape(tidy(value))}(?!\w)", re.IGNORECASE)
    found = [code for code, label in enumerate(labels) if pattern.search(label)]
    if not found or not value:
        near = closest(value, {word for label in labels for word in re.findall(r"[\w.-]+", label)})
        hint = f"Did you mean '{near}'?" if near else "Only whole words are found."
        raise InputError(f"no item's {name} contains {quoted(value)}. {hint}")
    return found
