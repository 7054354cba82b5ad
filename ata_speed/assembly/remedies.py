"""The least change to one member of a conflict that would let forms be assembled.

A change is made to the spec itself, as the user would make it. The pooled model finds how far it
must go at least, and it is then confirmed by finding forms.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ata_speed.assembly.reasons import LIMITS, figure, on_forms, rules_of
from ata_speed.problem.build import build_problem
from ata_speed.problem.model import Problem, Role, Source
from ata_speed.problem.verdict import judge
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.feasibility import Feasibility, Rigour
from ata_speed.solvers.relaxing import with_rows
from ata_speed.spec.model import Aim, Rule, Shape, Spec

MOST_REMEDIES = 6
SEARCH_SECONDS = 0.4
_WITHOUT_BOUNDS = ("include", "keep", "exclude", "enemies", "together", "whole sets")


@dataclass(frozen=True)
class Change:
    """A relaxation in steps from 1 to `steps`, each of which allows all that the last did."""

    steps: int
    apply: Callable[[int], Spec]
    wording: Callable[[int], str]


def remedies(
    spec: Spec,
    entries: Sequence[Source],
    rigour: Rigour,
    deadline: Deadline,
    solver: str | None,
    searching: bool,
) -> list[str]:
    """Alternative changes, with how far each was checked. It takes `rigour` to see the conflict."""
    changes = [change for source in entries for change in _changes(spec, source)]
    search = _Search(deadline.within(0.7 * deadline.remaining), solver)
    if least := search.least_of_each(changes, Rigour.FRACTIONS):
        checked = []
        for done, (change, step) in enumerate(least):
            turn = deadline.within(deadline.remaining / min(2, len(least) - done))
            checked.append(_Search(turn, solver, searching=searching).confirm(change, step))
        if sentences := [text for text in checked if text]:
            return sentences
    alone = _Search(deadline, solver, entries).least_of_each(changes, rigour)
    note = "more has to change as well" if search.complete else "other rules were not checked"
    return [
        f"{change.wording(step)}: this conflict needs at least that, and {note}."
        for change, step in alone
    ]


@dataclass
class _Search:
    deadline: Deadline
    solver: str | None
    only: Sequence[Source] | None = None  # the sources in force, if not all
    searching: bool = False
    complete: bool = True
    refuted: int = 0  # the last step found to be too little

    def least_of_each(self, changes: Sequence[Change], rigour: Rigour) -> list[tuple[Change, int]]:
        found = []
        for change in changes:
            if (step := self._least(change, 0, rigour)) is not None:
                found.append((change, step))
            if len(found) == MOST_REMEDIES:
                break
        return found

    def confirm(self, change: Change, least: int) -> str:
        """Empty if no step of the change is enough."""
        if (step := self._least(change, least - 1, Rigour.FORMS)) is not None:
            limited = any(group.max_out_of_time is not None for group in change.apply(step).groups)
            aside = ", 'max out of time' aside" if limited else ""
            return f"{change.wording(step)}: forms that meet every rule were then found{aside}."
        if self.complete:
            return ""
        return (
            f"{change.wording(max(least, self.refuted + 1))}: no smaller change will do, "
            "but there was no time to confirm with actual forms that this is enough."
        )

    def _least(self, change: Change, too_little: int, rigour: Rigour) -> int | None:
        """The first step after `too_little` that works; None if none does, or time runs out."""
        enough: int | None = None
        # The last step rules a change out at once; forms mostly confirm the first one tried.
        stride = change.steps if rigour is Rigour.FRACTIONS else 1
        reach = 1
        while too_little < change.steps and (enough is None or enough - too_little > 1):
            if enough is None:
                step, stride = min(too_little + stride, change.steps), 2 * stride
            else:
                step, reach = min(too_little + reach, (too_little + enough) // 2), 4 * reach
            works = self._works(change.apply(step), rigour)
            if works is None:
                self.complete, self.refuted = False, too_little
                return None
            too_little, enough = (too_little, step) if works else (step, enough)
        return enough

    def _works(self, spec: Spec, rigour: Rigour) -> bool | None:
        if self.deadline.expired:
            return None
        problem = build_problem(spec)
        test = Feasibility(problem, self.solver)
        if rigour is Rigour.FORMS and self.only is None:
            brief = self.deadline.within(min(SEARCH_SECONDS, self.deadline.remaining / 2))
            found = self.searching and _search_finds_forms(spec, test.problem, brief)
            return found or test.surely_possible(self.deadline)
        kept = [n for n, own in enumerate(problem.sources) if self.only is None or own in self.only]
        return test.possible(rigour, self.deadline, kept)


def _search_finds_forms(spec: Spec, problem: Problem, deadline: Deadline) -> bool:
    from ata_speed.solvers.search.course import Search

    search = Search(with_rows(problem, problem.role != Role.OBJECTIVE), seed=0)
    search.run(deadline, math.inf)
    if search.best_forms is None:
        return False
    groups = tuple(replace(group, max_out_of_time=None) for group in spec.groups)
    verdict = judge(replace(spec, groups=groups), search.best_forms)
    return verdict.passed if problem.has(Role.OBJECTIVE) else verdict.rules_met


def _changes(spec: Spec, source: Source) -> Iterator[Change]:
    if rules := rules_of(spec, source):
        yield from _rule_changes(spec, source, rules)
    elif source.name in LIMITS:
        yield _limit_change(spec, source.name)
    elif any(target.name == source.name for target in spec.targets):
        yield from _tolerance_change(spec, source)
    else:
        friendly = replace(spec, bank=replace(spec.bank, enemies=spec.bank.enemies[:0]))
        yield Change(1, lambda _: friendly, lambda _: "Clear the bank's enemies")


def _limit_change(spec: Spec, name: str) -> Change:
    field = LIMITS[name]
    now = getattr(spec, field)
    ends = {"min item use": 0, "max item use": spec.form_count, "max overlap": len(spec.bank.ids)}
    sign, verb = (1, "Raise") if ends[name] > now else (-1, "Lower")
    return Change(
        abs(ends[name] - now),
        lambda step: replace(spec, **{field: now + sign * step}),
        lambda step: f"{verb} '{name}' from {now} to {now + sign * step}",
    )


def _tolerance_change(spec: Spec, source: Source) -> Iterator[Change]:
    own = [target for target in spec.targets if Source(target.name, target.origin) == source]
    if own[0].aim not in (Aim.MATCH, Aim.EQUAL):
        return

    def times(step: int) -> float:
        """1.1, 1.2, ... 9.9, 10, 11, ..."""
        return float((10 + step % 90) * 10 ** (step // 90) / 10)

    def apply(step: int) -> Spec:
        wider = {t: replace(t, tolerance=(t.tolerance or 0) * times(step)) for t in own}
        return replace(spec, targets=tuple(wider.get(target, target) for target in spec.targets))

    yield Change(
        540,
        apply,
        lambda step: f"Make the tolerance of '{source.name}' {figure(times(step))} times as wide",
    )


def _rule_changes(spec: Spec, source: Source, rules: list[Rule]) -> Iterator[Change]:
    rule = rules[0]
    if rule.type in _WITHOUT_BOUNDS:
        rest = replace(spec, rules=tuple(other for other in spec.rules if other not in rules))
        wording = {
            "whole sets": "Add an 'items per set' rule",
            "keep": "Keep fewer of the existing items, if need be none",
        }.get(rule.type, f"Remove '{source.name}'")
        yield Change(1, lambda _: rest, lambda _: wording)
        return
    least, most = _extremes(rules)
    if rule.low > least:
        yield _bound_change(spec, rules, "low", least)
    if rule.high < most:
        yield _bound_change(spec, rules, "high", most)


def _extremes(rules: list[Rule]) -> tuple[float, float]:
    """The values past which a bound of these rules no longer binds."""
    if rules[0].shape is Shape.MEAN:
        values = np.concatenate([rule.values for rule in rules])
        return float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
    return (
        min(float(np.minimum(rule.values, 0).sum()) for rule in rules),
        max(float(np.maximum(rule.values, 0).sum()) for rule in rules),
    )


def _bound_change(spec: Spec, rules: list[Rule], side: str, end: float) -> Change:
    """Counts and whole-numbered sums move by ones; other bounds in their third digit."""
    rule = rules[0]
    now, sign = getattr(rule, side), 1 if side == "high" else -1
    stride = 1.0
    if "sum" in rule.type or "mean" in rule.type:
        size = max(abs(now), float(np.abs(rule.values).max(initial=0))) or 1.0
        stride = 10.0 ** (math.floor(math.log10(size)) - 2)
        if rule.shape is Shape.TOTAL and (rule.values % 1 == 0).all():
            stride = max(stride / 100, 1.0)
    first = math.floor(sign * now / stride + 1e-9)

    def bound(step: int) -> float:
        return round(sign * (first + step) * stride, 12)

    def apply(step: int) -> Spec:
        moved = {own: replace(own, **cast(Any, {side: bound(step)})) for own in rules}
        return replace(spec, rules=tuple(moved.get(own, own) for own in spec.rules))

    def wording(step: int) -> str:
        verb, name = ("Raise", "max") if sign > 0 else ("Lower", "min")
        if rule.type == "length":
            way = "up" if sign > 0 else "down"
            return f"Let 'length' go {way} to {figure(bound(step))}{on_forms(spec, rules)}"
        subject = "" if rule.type == "max reference overlap" else f"{name} of "
        return f"{verb} {subject}'{rule.row_name}' from {figure(now)} to {figure(bound(step))}"

    return Change(max(1, math.ceil(sign * end / stride) - first), apply, wording)
