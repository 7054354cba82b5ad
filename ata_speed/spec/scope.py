"""What rules and targets are resolved against: the forms, and the items each may hold."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags, Forms, Ints
from ata_speed.spec.conditions import Columns
from ata_speed.spec.model import Bank, FormPlan, Group, Rule
from ata_speed.spec.sheets import form_key, split_list
from ata_speed.tables.names import did_you_mean, quoted

FormNumbers = tuple[int, ...]


@dataclass(eq=False)
class Scope:
    bank: Bank
    plans: tuple[FormPlan, ...]
    notes: list[str]
    groups: tuple[Group, ...] = ()
    reference: Ints | None = None
    past: Mapping[str, Ints] = field(default_factory=dict)
    finished: Forms | None = None  # the forms under audit; None when assembling
    absent: Collection[str] = ()  # normalised names of planned forms that are not under audit
    exclusions: list[Rule] = field(default_factory=list)  # the required `exclude` rules

    @property
    def reference_is_unreadable(self) -> bool:
        return self.reference is not None and not self.reference.size

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.bank)

    @cached_property
    def every(self) -> FormNumbers:
        return tuple(range(len(self.plans)))

    @cached_property
    def plain(self) -> FormNumbers:
        """The forms without parts."""
        return tuple(form for form in self.every if not self.plans[form].parts)

    @cached_property
    def delivered(self) -> FormNumbers:
        """The forms that are nobody's part."""
        inner = {part for plan in self.plans for part in plan.parts}
        return tuple(form for form in self.every if form not in inner)

    @cached_property
    def timed(self) -> FormNumbers:
        return tuple(form for form in self.every if self.plans[form].time_limit_seconds)

    @cached_property
    def position_of(self) -> Mapping[str, int]:
        return {form_key(plan.name): form for form, plan in enumerate(self.plans)}

    def named(self, text: str, default: FormNumbers) -> FormNumbers:
        """The forms in a `forms` cell: names, or ranges such as 1 to 4."""
        if not text:
            return default
        whole = form_key(text) in self.position_of
        names = [text] if whole else [n for e in split_list(text) for n in self._spelled_out(e)]
        for name in names or [text]:
            if form_key(name) not in self.position_of and form_key(name) not in self.absent:
                hint = did_you_mean(name, [plan.name for plan in self.plans])
                raise InputError(f"there is no form {quoted(name)}. {hint}")
        present = set(map(form_key, names)) & self.position_of.keys()
        return tuple(sorted(self.position_of[name] for name in present))

    def _spelled_out(self, entry: str) -> list[str]:
        ends = re.fullmatch(r"(\d{1,5}) *(?:[-–]|to) *(\d{1,5})", entry)
        if ends is None or form_key(entry) in self.position_of or int(ends[1]) > int(ends[2]):
            return [entry]
        return [str(number) for number in range(int(ends[1]), int(ends[2]) + 1)]

    def holds(self, name: str, items: Ints) -> bool:
        """Whether the finished form of this name has just these items."""
        form, finished = self.position_of.get(name, len(self.plans)), self.finished or ()
        return form < len(finished) and set(finished[form]) == set(items)

    def leaves(self, forms: Iterable[int]) -> set[int]:
        """The forms without parts that these forms consist of."""
        return {part for form in forms for part in self.plans[form].parts or (form,)}

    def by_rules(
        self, rules: Iterable[Rule], forms: Iterable[int]
    ) -> dict[tuple[Rule, ...], FormNumbers]:
        """The forms, grouped by those of `rules` that touch them."""
        touching: dict[int, list[Rule]] = defaultdict(list)
        for rule in rules:
            for leaf in self.leaves(rule.forms):
                touching[leaf].append(rule)
        groups = defaultdict(list)
        for form in forms:
            own = (rule for leaf in sorted(self.leaves([form])) for rule in touching[leaf])
            groups[tuple(dict.fromkeys(own))].append(form)
        return {own: tuple(members) for own, members in groups.items()}

    def eligible(self, forms: Iterable[int]) -> Flags:
        """The items that at least one of the forms does not exclude."""
        eligible = np.zeros(len(self.bank.ids), bool)
        for rules in self.by_rules(self.exclusions, self.leaves(forms)):
            allowed = np.ones(len(eligible), bool)
            for rule in rules:
                allowed[rule.units] = False
            eligible |= allowed
        return eligible

    def candidates(self, forms: Iterable[int]) -> Ints:
        """The items that can be on these forms, and so must have what their rules use."""
        if self.finished is None:
            return np.flatnonzero(self.eligible(forms))
        held = [self.finished[form] for form in self.leaves(forms)]
        return np.unique(np.concatenate([np.empty(0, int), *held]))
