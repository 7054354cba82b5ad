"""The verdict on a set of forms, recomputed from the spec and the chosen items.

It shares nothing with the rows that solvers see, so a mistake in those cannot pass unnoticed.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ata_speed.models.arrays import Flags, Floats, Forms, Ints
from ata_speed.problem import tables
from ata_speed.problem.checks import SLACK, check_rules, check_targets
from ata_speed.problem.findings import Finding, across_forms, some_names, within_forms
from ata_speed.problem.risk import required_risks, risk_rule_name
from ata_speed.problem.selection import Selection
from ata_speed.spec.model import Aim, Rule, Shape, Spec


class Verdict:
    """How forms fare against a spec. Anything per form covers those with parts too.

    Attributes
    ----------
    forms
        The items of the forms without parts, as given.
    items, units
        Per form: its items, and those together with their sets.
    rule_checks, target_checks
        Every achieved value, as arrays of forms by rules and forms by targets.
    risks
        Forms by groups: the exact proportion out of time, NaN where the spec asks nothing of it.
    """

    def __init__(self, spec: Spec, forms: Forms, *, across: bool = True) -> None:
        self.spec = spec
        self._selection = selection = Selection(spec, forms)
        self.items, self.units = selection.items, selection.units
        self.forms = self.items[: spec.form_count]
        self.risks = required_risks(spec, self.units)
        self.rule_checks = check_rules(selection)
        shares = np.array([group.share for group in spec.groups])
        self.target_checks = check_targets(selection, self.risks @ shares)
        self._other_findings = [*within_forms(selection), *self._risk_findings()]
        if across:
            self._other_findings += across_forms(selection)

    @cached_property
    def rules_met(self) -> bool:
        """Whether every requirement holds. Targets and preferences are apart from this."""
        return not self._other_findings and not self.rule_checks.broken.any()

    @cached_property
    def form_rules_met(self) -> Flags:
        """Per form, whether no broken requirement names it."""
        named = {finding.form for finding in self._other_findings}
        clean = np.array([plan.name not in named for plan in self.spec.forms])
        return clean & ~self.rule_checks.broken.any(axis=1)

    @cached_property
    def form_deviations(self) -> Floats:
        """Per form, its largest |achieved - goal| / tolerance."""
        return self.target_checks.deviation.max(axis=1, initial=0.0)

    @property
    def deviation(self) -> float:
        """The largest deviation of any form; 0 when there is nothing to match."""
        return float(self.form_deviations.max())

    @property
    def matched(self) -> bool:
        return self.deviation <= 1 + SLACK

    @property
    def passed(self) -> bool:
        return self.rules_met and self.matched

    @cached_property
    def objective(self) -> float | None:
        """The smallest maximized value or the largest minimized one; None without such targets."""
        checks = self.target_checks
        for aim, worst in ((Aim.MAXIMIZE, np.min), (Aim.MINIMIZE, np.max)):
            aimed = checks.applies & np.array([t.aim is aim for t in self.spec.targets], bool)
            if aimed.any():
                return float(worst(checks.achieved[aimed]))
        return None

    @cached_property
    def shortfall(self) -> float:
        """The weighted sum of what the preferences are missed by."""
        return float(self.rule_checks.excess.sum(axis=0) @ self.rule_checks.weight)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Every broken requirement, then every missed target."""
        return (*self._rule_findings(), *self._other_findings, *self._target_findings())

    @property
    def uses(self) -> Ints:
        """Per bank item, how many forms without parts hold it."""
        return self._selection.uses

    @cached_property
    def overlap(self) -> Ints:
        """Items in common between forms without parts, anchors included."""
        return self._selection.overlap(np.flatnonzero(self.uses))

    @cached_property
    def rule_table(self) -> pd.DataFrame:
        """Columns: form, rule, type, where, matches, achieved, min, max, met, weight, shortfall."""
        return tables.rule_table(self.spec, self.rule_checks, self.risks)

    @cached_property
    def target_table(self) -> pd.DataFrame:
        """Form, target, measure, at, where, aim, achieved, goal, tolerance, deviation, met."""
        return tables.target_table(self.spec, self.target_checks)

    @cached_property
    def finding_table(self) -> pd.DataFrame:
        """Columns: form, rule, achieved, min, max, detail, source."""
        return tables.finding_table(self.findings)

    @cached_property
    def overlap_table(self) -> pd.DataFrame:
        names = [plan.name for plan in self.spec.forms[: len(self.forms)]]
        return pd.DataFrame(self.overlap, names, names)

    def _rule_findings(self) -> Iterator[Finding]:
        checks = self.rule_checks
        for form, column in np.argwhere(checks.broken):
            rule, achieved = self.spec.rules[column], float(checks.achieved[form, column])
            bounds = _closed(checks.low[column]), _closed(checks.high[column])
            name, detail = self.spec.forms[form].name, self._culprits(rule, form)
            yield Finding(name, rule.name, achieved, *bounds, detail, rule.origin)

    def _culprits(self, rule: Rule, form: int) -> str:
        """The items to look at, for the kinds of rule that have any."""
        bank, units = self.spec.bank, self.units[form]
        if rule.shape is Shape.WHOLE_SETS:
            members = np.flatnonzero(np.isin(bank.set_of + len(bank.ids), rule.units))
            used = np.isin(bank.set_of[members] + len(bank.ids), units[units >= len(bank.ids)])
            verb, culprits = (
                "lacks",
                np.setdiff1d(members[used & (bank.set_of[members] >= 0)], units),
            )
        elif rule.type in ("include", "keep", "together"):
            verb, culprits = "lacks", np.setdiff1d(rule.units, units)
        elif rule.type in ("exclude", "enemies", "max reference overlap"):
            verb, culprits = "holds", np.intersect1d(rule.units, units)
        else:
            return ""
        return f"{verb} {some_names([bank.unit_name(unit) for unit in culprits])}"

    def _risk_findings(self) -> Iterator[Finding]:
        for column, group in enumerate(self.spec.groups):
            if (most := group.max_out_of_time) is not None:
                for form in np.flatnonzero(self.risks[:, column] > most):
                    name, risk = self.spec.forms[form].name, float(self.risks[form, column])
                    yield Finding(name, risk_rule_name(group), risk, None, most, "", group.origin)

    def _target_findings(self) -> Iterator[Finding]:
        checks = self.target_checks
        for form, column in np.argwhere(checks.deviation > 1 + SLACK):
            target, goal = self.spec.targets[column], float(checks.goal[column])
            tolerance, achieved = float(checks.tolerance[column]), checks.achieved[form, column]
            yield Finding(
                self.spec.forms[form].name,
                target.name,
                float(achieved),
                goal - tolerance,
                goal + tolerance,
                f"{checks.deviation[form, column]:.3g} tolerances from its goal",
                target.origin,
                is_target=True,
            )


def judge(spec: Spec, forms: Forms, *, across: bool = True) -> Verdict:
    """Judge the items of each of the spec's forms without parts.

    With `across=False`, item use, `max overlap` and identical forms are not looked at.
    """
    return Verdict(spec, forms, across=across)


def judge_each(spec: Spec, tests: Forms, form: int = 0) -> Verdict:
    """Judge any number of tests, each on its own, by the rules of one form without parts.

    Targets and risk limits are left out. See the verdict's `form_rules_met` for the answer.
    """
    everyone = tuple(range(len(tests)))
    rules = (rule for rule in spec.rules if form in rule.forms and rule.shape is not Shape.SHARED)
    repeated = replace(
        spec,
        forms=tuple(replace(spec.forms[form], name=str(test + 1)) for test in everyone),
        rules=tuple(replace(rule, forms=everyone) for rule in rules),
        targets=(),
        groups=(),
    )
    return Verdict(repeated, tests, across=False)


def _closed(bound: float) -> float | None:
    return float(bound) if np.isfinite(bound) else None
