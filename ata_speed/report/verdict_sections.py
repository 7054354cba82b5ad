"""The parts of a report that set forms against their spec: findings, targets and the blueprint.

The page has one row per rule or target however many forms there are; the workbook has the rest.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ata_speed.problem.checks import SLACK
from ata_speed.problem.findings import Finding
from ata_speed.problem.risk import risk_rule_name
from ata_speed.problem.verdict import Verdict
from ata_speed.report import charts
from ata_speed.report.document import Block, Chart, KeyFigure, Section, Table
from ata_speed.report.wording import bounds, cell, count, form_name, listing, number, percent, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_RULES = 120
MOST_TARGETS_DRAWN = 24
MOST_DOTS = 40

# How the page shows a measure: its unit, and how many of the spec's units make one.
_UNITS = {
    "mean time": (" (min)", 60),
    "time variance": (" (min²)", 3600),
    "out of time": (" (%)", 0.01),
}


def findings_section(verdict: Verdict) -> Section:
    return Section("What is not met", [findings_table(verdict)] if verdict.findings else [])


def findings_table(verdict: Verdict) -> Table:
    """One row for all the cases of a rule or target."""
    measure_of = {target.name: target.measure for target in verdict.spec.targets}
    measure_of |= {risk_rule_name(group): "out of time" for group in verdict.spec.groups}
    cases: dict[tuple[str, float | None, float | None], list[Finding]] = {}
    for finding in verdict.findings:
        cases.setdefault((finding.rule, finding.min, finding.max), []).append(finding)
    rows = []
    for (name, *ends), own in cases.items():
        unit, size = _UNITS.get(measure_of.get(name, ""), ("", 1))
        rows.append(
            {
                "rule or target": name + unit,
                "on form": _scope([case.form for case in own if case.form], verdict, "all"),
                "achieved": span([case.achieved / size for case in own]),
                "allowed": bounds(*np.array(ends, float) / size),
                "detail": _detail(own),
            }
        )
    caption = "The workbook's sheet “findings” lists every case, with its row in the spec."
    return Table(_telling(rows), caption=caption, failed=True)


def _detail(cases: list[Finding]) -> str:
    first = cases[0]
    if len(cases) == 1 or not first.detail:
        return first.detail
    if first.is_target:
        goal = ((first.min or 0) + (first.max or 0)) / 2
        return "up to " + max(cases, key=lambda case: abs(case.achieved - goal)).detail
    place = f"{form_name(first.form)}: " if first.form else ""
    return f"{place}{first.detail}; {count(len(cases) - 1, 'more case')}"


def verdict_figures(verdict: Verdict) -> list[KeyFigure]:
    lengths = [len(items) for items in verdict.forms]
    note = f"of {span(lengths)} items"
    if combined := len(verdict.items) - len(lengths):
        note += f"; {combined:,} made of them"
    figures = [KeyFigure("Forms", f"{len(lengths):,}", note)]
    broken = {finding.rule for finding in verdict.findings if not finding.is_target}
    if broken or verdict.spec.rules:
        note = "by at least one form" if broken else "on every form"
        value = f"{len(broken):,} broken" if broken else "All met"
        figures.append(KeyFigure("Rules", value, note))
    if verdict.target_table["goal"].notna().any():
        deviation = deviation_text(verdict.deviation)
        figures.append(KeyFigure("Largest deviation", deviation, "1 or less is a match"))
    return figures


def deviation_text(deviation: float) -> str:
    """Never rounded down into a match.

    >>> deviation_text(0.934), deviation_text(1.002)
    ('0.93', '1.01')
    """
    return f"{1.01 if 1 + SLACK < deviation < 1.01 else deviation:,.2f}"


def targets_section(verdict: Verdict) -> Section:
    targets = verdict.target_table
    if targets.empty:
        return Section("Targets", [])
    rows, failed = [], []
    by_target = targets.groupby(["target", "where", "goal"], sort=False, dropna=False)
    for (name, where, goal), own in by_target:
        first = own.iloc[0]
        unit, size = _UNITS.get(first["measure"], ("", 1))
        is_matched = not np.isnan(goal)
        rows.append(
            {
                "target": name + unit + (f", where {where}" if where not in name else ""),
                "on form": _scope(own["form"].tolist(), verdict),
                "goal": number(goal / size) if is_matched else first["aim"],
                "tolerance": f"± {number(first['tolerance'] / size)}" if is_matched else "",
                "achieved": span(own["achieved"] / size),
                "largest deviation": deviation_text(own["deviation"].max()) if is_matched else "",
                "forms within": _tally(own["met"]) if is_matched else "",
            }
        )
        failed.append(not own["met"].all())
    blocks: list[Block] = [Table(_telling(rows), failed=failed, most_rows=60)]
    if (matched := targets[targets["goal"].notna()]).size:
        blocks.insert(0, _deviation_chart(matched))
    return Section("Targets", blocks)


def blueprint_section(verdict: Verdict) -> Section:
    rules = verdict.rule_table
    if rules.empty:
        return Section("Blueprint", [])
    keys = ["rule", "where", "matches", "min", "max", "weight"]
    summary = rules.groupby(keys, sort=False, dropna=False, as_index=False).agg(
        type=("type", "first"),
        low=("achieved", "min"),
        high=("achieved", "max"),
        met=("met", "sum"),
        forms=("met", "size"),
        scope=("form", lambda forms: _scope(forms.tolist(), verdict)),
    )
    column_of = {rule.name: rule.column for rule in verdict.spec.rules if rule.column}
    frame = _telling([_rule_row(rule, column_of) for rule in summary.to_dict("records")])
    caption = "“In bank” is how many items, or sets, the rule's condition matches."
    if (summary["type"] == "items per set").any():
        caption += " For items per set, a form is judged by its set nearest to or beyond a bound."
    if verdict.shortfall:
        caption += f" Preferences fall short by a weighted total of {number(verdict.shortfall)}."
    if len(frame) > MOST_RULES:
        caption += " The workbook's sheet “rules” has every rule."
    failed = (summary["met"] < summary["forms"]) & summary["weight"].isna()
    return Section("Blueprint", [Table(frame, "", caption, failed=failed, most_rows=MOST_RULES)])


def _rule_row(rule: dict, column_of: Mapping[str, str]) -> dict[str, object]:
    kind = " of ".join(filter(None, [rule["type"], column_of.get(rule["rule"])]))
    show = percent if rule["type"] == "max out of time" else number
    return {
        "rule": rule["rule"],
        "type": kind if kind != rule["rule"] else "",
        "condition": rule["where"],
        "on form": rule["scope"],
        "in bank": rule["matches"],
        "allowed": "all or none"
        if rule["type"] == "together"
        else bounds(rule["min"], rule["max"], show),
        "achieved": span([rule["low"], rule["high"]], show),
        "forms meeting it": f"{rule['met']:,} of {rule['forms']:,}",
        "preference weight": cell(rule["weight"]),
    }


def _scope(forms: Iterable[str], verdict: Verdict, everyone: str = "") -> str:
    """Form names that fit a table's cell."""
    names = [*dict.fromkeys(forms)]
    if len(names) == len(verdict.items):
        return everyone if len(names) > 1 else ""
    return listing(names, 4 if sum(map(len, names[:4])) <= 16 else 1)


def _telling(rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    """The rows, without the columns that are blank throughout."""
    frame = pd.DataFrame(rows)
    return frame.loc[:, (frame != "").any()]


def _tally(met: pd.Series) -> str:
    return f"{met.sum():,} of {len(met):,}"


def _deviation_chart(targets: pd.DataFrame) -> Chart:
    """Tolerances are too narrow to see on the curves; here they are the unit."""
    signed = np.sign(targets["achieved"] - targets["goal"]) * targets["deviation"]
    by_name = dict(list(signed.groupby(targets["target"], sort=False)))
    worst = sorted(by_name, key=lambda name: -by_name[name].abs().max())[:MOST_TARGETS_DRAWN]
    names = [name for name in by_name if name in worst]

    def draw(axes: Axes) -> None:
        dots = [by_name[name].to_numpy() for name in names]
        dots = [own[charts.spread(own, MOST_DOTS)] for own in dots]
        x, y = np.concatenate(dots), np.repeat(range(len(names)), [len(own) for own in dots])
        outside = np.abs(x) > 1 + SLACK
        reach = 1.15 * np.abs(x[np.isfinite(x)]).max(initial=1.3)
        axes.axvspan(-1, 1, color=charts.BAND, linewidth=0, label="Tolerance", zorder=0)
        axes.axvline(0, color=charts.GREY, linewidth=0.8)
        within = x[~outside], y[~outside]
        axes.plot(*within, "o", color=charts.BLUE, alpha=0.65, mew=0, label="A form within it")
        if outside.any():
            axes.plot(x[outside], y[outside], "x", color=charts.RED, label="A form outside it")
        axes.set_yticks(range(len(names)), map(charts.label, names))
        axes.set(xlim=(-reach, reach), ylim=(len(names) - 0.4, -0.6))
        axes.set_xlabel("Distance from the goal, in tolerances")
        charts.legend(axes)

    caption = ""
    if len(names) < len(by_name):
        caption = f"The {count(len(names), 'target')} with the largest deviations."
    left = 0.3 + 0.072 * max(len(charts.label(name)) for name in names)
    height = 1.0 + 0.2 * len(names)
    title = "How close each form comes to each goal"
    return Chart("targets", title, draw, caption, wide=True, height=height, left=left)
