"""A verdict's checks as tables, one row per form and rule, target or finding."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ata_speed.models.arrays import Floats
from ata_speed.problem.checks import SLACK, RuleChecks, TargetChecks
from ata_speed.problem.findings import Finding
from ata_speed.problem.risk import risk_rule_name
from ata_speed.spec.model import Rule, Spec


def rule_table(spec: Spec, checks: RuleChecks, risks: Floats) -> pd.DataFrame:
    """The spec's rules, then the groups' risk limits. Open bounds are NaN."""
    forms, rules = np.nonzero(checks.applies)
    described = [(r.name, r.type, r.where, _matches(r, spec)) for r in spec.rules]
    table = _rows(spec, forms, described, rules, ["rule", "type", "where", "matches"]).assign(
        achieved=checks.achieved[forms, rules],
        min=np.where(np.isinf(checks.low), np.nan, checks.low)[rules],
        max=np.where(np.isinf(checks.high), np.nan, checks.high)[rules],
        met=checks.excess[forms, rules] == 0,
        weight=np.where(checks.preferred, checks.weight, np.nan)[rules],
        shortfall=checks.excess[forms, rules] * checks.weight[rules],
    )
    most = np.array([group.max_out_of_time for group in spec.groups], float)
    forms, groups = np.nonzero(np.isfinite(risks + most))
    if not len(forms):
        return table
    described = [
        (risk_rule_name(g), "max out of time", "", len(spec.bank.ids)) for g in spec.groups
    ]
    limits = _rows(spec, forms, described, groups, ["rule", "type", "where", "matches"]).assign(
        achieved=risks[forms, groups],
        max=most[groups],
        met=(risks <= most)[forms, groups],
        shortfall=0.0,
    )
    return pd.concat([table, limits], ignore_index=True)


def target_table(spec: Spec, checks: TargetChecks) -> pd.DataFrame:
    forms, targets = np.nonzero(checks.applies)
    described = [
        (t.name, t.measure, np.nan if t.at is None else t.at, t.where, str(t.aim))
        for t in spec.targets
    ]
    return _rows(
        spec, forms, described, targets, ["target", "measure", "at", "where", "aim"]
    ).assign(
        achieved=checks.achieved[forms, targets],
        goal=checks.goal[targets],
        tolerance=checks.tolerance[targets],
        deviation=np.where(np.isnan(checks.goal), np.nan, checks.deviation)[forms, targets],
        met=checks.deviation[forms, targets] <= 1 + SLACK,
    )


def finding_table(findings: Sequence[Finding]) -> pd.DataFrame:
    rows = [(f.form, f.rule, f.achieved, f.min, f.max, f.detail, str(f.origin)) for f in findings]
    table = pd.DataFrame(
        rows, columns=["form", "rule", "achieved", "min", "max", "detail", "source"]
    )
    return table.astype(dict.fromkeys(["achieved", "min", "max"], float))


def _rows(
    spec: Spec, forms: np.ndarray, described: Sequence[tuple], which: np.ndarray, columns: list[str]
) -> pd.DataFrame:
    table = pd.DataFrame(described, columns=columns).take(which).reset_index(drop=True)
    table.insert(0, "form", pd.Index([plan.name for plan in spec.forms]).take(forms))
    return table


def _matches(rule: Rule, spec: Spec) -> int:
    """How many of the bank's items a rule concerns, or how many sets if it names only those."""
    return int((rule.units < len(spec.bank.ids)).sum()) or len(rule.units)
