"""A first spec, drafted from what a bank holds."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags, Floats
from ata_speed.spec.bank_headers import SPELLINGS, STEPS
from ata_speed.spec.conditions import Columns
from ata_speed.spec.measures import has_responses, has_times, unit_values
from ata_speed.spec.model import Bank
from ata_speed.spec.sheets import split_list
from ata_speed.spec.simulated import simulated_bank, simulated_spec
from ata_speed.spec.template_sheets import Sheets, sheet_of
from ata_speed.spec.wishes import DEFAULT_TOLERANCES, SUM_OF
from ata_speed.tables.column import cell_text
from ata_speed.tables.names import listed

Cells = dict[str, object]

_USUAL_LENGTH = 40
_MOST_CATEGORIES = 12
_MOST_RULES = 24
_MOST_PAIRS = 1000
_IDS_PER_RULE = 200
_CONTENT_WORDS = re.compile(r"domain|content|strand|standard|subject|topic|skill|format|type|dok")
_NOT_CONTENT_WORDS = re.compile(
    r"enem|key|pivot|^stim|^nr ?cat|status|source|author|year|options|active|retired"
)
_OUT_OF_USE = {
    "status": r"retired|inactive|withdrawn|rejected|deleted|archived|compromised|do not use",
    "active": r"no?|false|0",
    "retired": r"y|yes|true|1|x",
}
_NO_CONSTANT = "Fill in the scaling constant, then set active to yes."


@dataclass(frozen=True, eq=False)
class Draft:
    sheets: Sheets
    notes: tuple[str, ...]  # what the user should look at
    bank_columns: tuple[str, ...]


def example_draft(forms: int | None, length: int | None) -> Draft:
    """A complete spec with a simulated bank of its own."""
    forms, length = forms or 3, length or _USUAL_LENGTH
    if forms * length > 10_000:
        raise InputError("an example holds up to 10,000 items on its forms. Ask for fewer.")
    bank = simulated_bank(max(600, 5 * forms * length))
    settings = {"time limit": f"{math.ceil(length * 1.75)}min", "speed sd": 0.24}
    sheets = simulated_spec(bank, forms=forms, length=length, settings=settings)
    return Draft(sheets, ("The bank in this workbook is simulated. No item is real.",), tuple(bank))


def draft_spec(bank: Bank, settings: Cells, *, scale_known: bool, slack: float = 1.0) -> Draft:
    """Forms that mirror the bank in content, difficulty and time.

    Parameters
    ----------
    bank
        Read with some scaling constant. Unless `scale_known`, nothing here depends on which.
    settings
        Those that the user gave.
    slack
        Widens every bound and tolerance.
    """
    drafter = _Drafter(bank, slack)
    rules = list(drafter.exclusions())
    forms = int(str(settings.get("forms", 2 if drafter.usable.sum() >= 4 else 1)))
    length = drafter.choose_length(forms, settings.get("length"))
    settings = settings | {"forms": forms, "length": length}
    rules += [*drafter.content_rules(), *drafter.set_rules(), *drafter.enemy_rules()]
    targets = [*drafter.response_targets(scale_known), *drafter.time_targets()]
    if (uses := math.ceil(forms * length / drafter.usable.sum())) > 1:
        settings["max item use"] = uses + 1
        drafter.notes.append(f"The bank is small for these forms: max item use is {uses + 1}.")
    sheets = {
        "settings": pd.DataFrame(settings.items(), columns=["setting", "value"], dtype=object),
        "blueprint": sheet_of("blueprint", rules),
        "targets": sheet_of("targets", targets),
    }
    return Draft(sheets, tuple(drafter.notes), tuple(bank.attributes))


class _Drafter:
    def __init__(self, bank: Bank, slack: float) -> None:
        self.bank, self.columns, self.slack = bank, Columns(bank), slack
        self.notes: list[str] = []
        self.usable = np.ones(len(bank.ids), bool)
        self.length = 0

    def exclusions(self) -> Iterator[Cells]:
        """Leave out items that are out of use, and a minority that lack what the targets need."""
        yield from self._out_of_use()
        bank, count = self.bank, len(self.usable)
        uncalibrated = untimed = np.ones(count, bool)
        if bank.responses is not None:
            uncalibrated = np.isnan(bank.responses.information(0.0)) & bank.scored
        if bank.times is not None:
            untimed = np.isnan(bank.times.q[:count])
        for lack, lacking, most in (("IRT parameters", uncalibrated, 0.5), ("times", untimed, 0.2)):
            ids = [self.bank.ids[item] for item in np.flatnonzero(lacking & self.usable)]
            if not ids or lacking.all():
                continue
            if lacking.mean() > most:
                self.notes.append(f"{lacking.sum():,} items lack {lack}, so no target uses them.")
                continue
            self.usable &= ~lacking
            self.notes.append(f"{len(ids):,} items lack {lack} and are excluded: {listed(ids, 3)}.")
            for start in range(0, len(ids), _IDS_PER_RULE):
                where = _among("item", ids[start : start + _IDS_PER_RULE])
                name = f"no {lack}" + (f" {start // _IDS_PER_RULE + 1}" if start else "")
                yield {"rule": name, "type": "exclude", "where": where}

    def _out_of_use(self) -> Iterator[Cells]:
        for name in self.bank.attributes:
            if (pattern := _OUT_OF_USE.get(name.removeprefix("item ").removeprefix("is "))) is None:
                continue
            codes, labels = self.columns.levels(name)
            for code, label in enumerate(labels):
                if re.fullmatch(pattern, label.lower()) and (self.usable & (codes != code)).any():
                    self.usable &= codes != code
                    where = f"{_in_quotes(name)} = {_in_quotes(label)}"
                    self.notes.append(f"Excluded: {(codes == code).sum():,} items with {where}.")
                    yield {"rule": f"{name}: {label}", "type": "exclude", "where": where}

    def choose_length(self, forms: int, given: object) -> int:
        """By default half the bank is left over, so that there is something to choose from."""
        available = int(self.usable.sum())
        room = max(available // (2 * forms), 1)
        self.length = int(str(given or min(room - room % 5 * (room > 10), _USUAL_LENGTH)))
        if self.length > available:
            raise InputError(f"the bank has {available:,} usable items. Ask for a shorter length.")
        return self.length

    def content_rules(self) -> Iterator[Cells]:
        """Each category's share of the bank, give or take, for the likeliest columns."""
        room = _MOST_RULES
        names = sorted(self.bank.attributes, key=lambda name: not _CONTENT_WORDS.search(name))
        seen: list[np.ndarray] = []
        for name in names:
            categories = self._categories(name)
            pattern = pd.factorize(self.columns.levels(name)[0])[0] if categories else None
            if pattern is None or any(np.array_equal(pattern, other) for other in seen):
                continue
            if len(categories) <= room:
                room -= len(categories)
                seen.append(pattern)
                yield from (self._share_rule(*category) for category in categories)
        if not seen:
            self.notes.append("No column holds content categories, so the blueprint has none.")

    def _categories(self, name: str) -> list[tuple[str, str, Flags]]:
        """A rule name, condition and items for each category, if the column has categories."""
        cells = self.bank.attributes[name][self.usable]
        numeric, filled = cells.dtype == float, cells.dropna()
        if name in SPELLINGS or _NOT_CONTENT_WORDS.search(name) or not len(filled):
            return []
        if filled.nunique() > _MOST_CATEGORIES or (numeric and (filled % 1).any()):
            return []
        codes, labels = self.columns.levels(name)
        column = name if re.fullmatch(r"\w+( \w+)*", name) else _in_quotes(name)
        if len(filled) < 0.7 * len(cells) and len(labels) <= 3:  # a tick in some rows
            categories = [(name, f"{column} is not empty", codes >= 0)]
        elif 2 <= len(labels) <= len(filled) / 3:
            categories = [
                (f"{name}: {label}", f"{column} = {label if numeric else _in_quotes(label)}", same)
                for code, label in enumerate(labels)
                if (same := codes == code)[self.usable].any()
            ]
            categories = categories if numeric else sorted(categories, key=lambda c: c[0])
        else:
            return []
        return [c for c in categories if self._selects(c[1], c[2])]

    def _selects(self, where: str, items: Flags) -> bool:
        try:
            return np.array_equal(self.columns.matching(where), items)
        except InputError:  # a name that no quotes can hold
            return False

    def _share_rule(self, name: str, where: str, items: Flags) -> Cells:
        share = items[self.usable].mean()
        expected = share * self.length
        leeway = self.slack * max(1.0, 0.1 * expected) * (2 if self.bank.set_names else 1)
        return {
            "rule": name,
            "type": "items",
            "where": where,
            "min": max(math.ceil(expected - leeway), 0),
            "max": min(math.floor(expected + leeway), self.length),
            "notes": f"{items[self.usable].sum():,} items, {share:.0%} of the bank",
        }

    def set_rules(self) -> Iterator[Cells]:
        if not self.bank.set_names:
            return
        in_set = self.bank.set_of >= 0
        sizes = np.bincount(self.bank.set_of[in_set])
        if np.median(sizes) > self.length / 4 or self.slack > 2 or not self.usable[in_set].all():
            note = "Delete this rule to take sets whole."
            yield {"rule": "part of a set", "type": "items per set", "min": 1, "notes": note}
            self.notes.append("Forms may take part of a set. See the blueprint.")

    def enemy_rules(self) -> Iterator[Cells]:
        """Further columns about enemies hold shared labels, or list items or sets."""
        for name in self.bank.attributes:
            if "enem" not in name or name == "enemies":
                continue
            labels = self.columns.levels(name)[1]
            entries = {entry for label in labels for entry in split_list(label)}
            names_ids = not entries.isdisjoint([*self.bank.ids, *self.bank.set_names])
            if labels and (not names_ids or ("group" in name and all(map(str.isdigit, entries)))):
                self.notes.append(f"Items that share a label in '{name}' are taken for enemies.")
                yield from self._enemy_groups(name)
            elif labels:
                yield from self._enemy_pairs(name, entries)

    def _enemy_groups(self, name: str) -> Iterator[Cells]:
        codes, labels = self.columns.levels(name)
        if all(len(split_list(label)) == 1 for label in labels):
            yield {"rule": name, "type": "enemies", "for each": name}
            return
        members = defaultdict(list)
        for item in np.flatnonzero(codes >= 0):
            for group in dict.fromkeys(split_list(labels[codes[item]].upper())):
                members[group].append(self.bank.ids[item])
        for group, ids in members.items():
            if len(ids) > 1:
                yield {"rule": f"{name} {group}", "type": "enemies", "where": _among("item", ids)}

    def _enemy_pairs(self, name: str, entries: set[str]) -> Iterator[Cells]:
        of_sets = not entries <= self.bank.position_of.keys()
        kind = "set" if of_sets else "item"
        cells = self.bank.attributes[[kind, name]].dropna() if kind in self.bank.attributes else []
        pairs = {
            tuple(sorted({own, enemy}))
            for own, text in np.asarray(cells)
            for enemy in split_list(cell_text(text))
            if enemy != own
        }
        if (of_sets and not entries <= set(self.bank.set_names)) or len(pairs) > _MOST_PAIRS:
            self.notes.append(
                f"The column '{name}' is NOT used, as it lists unknown ids or very many. If it "
                "holds enemies, move them to the column 'enemies'."
            )
            return
        self.notes.append(f"The {kind}s that '{name}' lists are kept apart, with a rule per pair.")
        for number, pair in enumerate(sorted(pairs), 1):
            rule: Cells = {"type": "sets", "max": 1} if of_sets else {"type": "enemies"}
            yield rule | {"rule": f"{name} {number}", "where": _among(kind, pair)}

    def response_targets(self, scale_known: bool) -> Iterator[Cells]:
        items = np.flatnonzero(self.usable)
        if not has_responses(self.bank, items):
            if self.bank.responses is None:
                self.notes.append(f"No target is about difficulty: {self.bank.why_no_responses}")
            return
        for measure, at in (*(("information", at) for at in (-1, 0, 1)), ("score", 0)):
            if scale_known:
                yield self._target(measure, unit_values(self.bank, measure, at, items), at=at)
            else:
                row = {"measure": measure, "at": at, "goal": "bank average"}
                yield row | {"active": "no", "notes": _NO_CONSTANT}
        if not scale_known:
            yield from self._parameter_targets()

    def _parameter_targets(self) -> Iterator[Cells]:
        """Slopes and difficulties can be matched whatever the scaling constant."""
        self.notes.append(
            "The scaling constant is blank, since the wrong one changes information 2.9 times. "
            "So the forms match in their a and b values, and the targets for information and "
            "score are switched off. Fill in the setting and switch them on, or run init again "
            "with --scaling-constant 1 or 1.7."
        )
        for name in ("a", "b", *STEPS):
            if name in self.bank.attributes:
                values = self.columns.numbers(name)
                if (filled := ~np.isnan(values))[self.usable].mean() >= 0.5:
                    row = self._target(f"{SUM_OF} {name}", np.nan_to_num(values))
                    where = "" if filled[self.usable].all() else f"{name} is not empty"
                    note = "Stands in for information and score. Delete it once they are on."
                    yield row | {"where": where, "notes": note}

    def time_targets(self) -> Iterator[Cells]:
        items = np.flatnonzero(self.usable)
        if not has_times(self.bank, items, variances=False):
            if self.bank.times is None:
                remedy = self.bank.why_no_times.split(": ", 1)[-1]
                self.notes.append(f"No target is about time. For that, {remedy}")
            return
        seconds = unit_values(self.bank, "mean time", 0, items)
        if (usual := np.median(seconds[items])) > 1800:
            self.notes.append(
                f"As read, a usual item takes {usual:,.3g} seconds. If the bank's times are in "
                "another unit, set 'time unit'."
            )
        yield self._target("mean time", seconds)
        if has_times(self.bank, items):
            yield self._target("time variance", unit_values(self.bank, "time variance", 0, items))

    def _target(self, measure: str, values: Floats, at: float | None = None) -> Cells:
        """The default tolerance, or a fraction of how much random forms differ if that is more."""
        own = values[: len(self.usable)][self.usable]
        fraction = max(0.2, 1.5 / self.length) * (2 if self.bank.set_names else 1)
        spread = own.std() * math.sqrt(self.length) * fraction
        default = DEFAULT_TOLERANCES.get(measure, DEFAULT_TOLERANCES[SUM_OF])
        row: Cells = {"measure": measure, "at": at, "goal": "bank average"}
        if default.relative and own.min() >= 0 and own.any():
            share = self.slack * max(default.amount, spread / (own.mean() * self.length))
            return row | {"tolerance": f"{math.ceil(share * 200 - 1e-9) / 2:g}%"}
        amount = self.slack * max(spread, 0.1 if default.relative else default.amount)
        return row | {"tolerance": math.ceil(amount * 10 - 1e-9) / 10}


def _among(column: str, ids: Iterable[str]) -> str:
    return f"{column} in ({', '.join(map(_in_quotes, ids))})"


def _in_quotes(text: str) -> str:
    return f"`{text}`" if re.search('["“”„«»]', text) else f'"{text}"'
