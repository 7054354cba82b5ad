"""The worksheets that list forms, and every rule and target on each."""

import numpy as np
import pandas as pd

from ata_speed.problem.verdict import Verdict
from ata_speed.report.document import Table

# Past this, a sheet gets a column per form: the same facts in a fraction of the cells and time.
MOST_FORMS_IN_ROWS = 50
MOST_COLUMNS = 16_000  # Excel has 16,384


def form_list(verdict: Verdict) -> pd.DataFrame:
    """Form, position and item, for the forms without parts."""
    lengths = [len(items) for items in verdict.forms]
    names = [plan.name for plan in verdict.spec.forms[: len(lengths)]]
    return pd.DataFrame(
        {
            "form": pd.Index(names).repeat(lengths),
            "position": np.concatenate([np.arange(1, length + 1) for length in lengths]),
            "item": pd.Index(verdict.spec.bank.ids).take(np.concatenate(verdict.forms)),
        }
    )


def with_attributes(verdict: Verdict) -> pd.DataFrame:
    """`form_list`, followed by the bank's columns."""
    attributes = _attributes(verdict, np.concatenate(verdict.forms), ["form", "position"])
    return pd.concat([form_list(verdict), attributes], axis=1)


def form_sheets(verdict: Verdict) -> list[Table]:
    sheets = [
        Table(verdict.finding_table, failed=True, sheet="findings"),
        *_item_sheets(verdict),
        _check_sheet(verdict.rule_table, "rules"),
        _check_sheet(verdict.target_table, "targets"),
    ]
    return [sheet for sheet in sheets if len(sheet.frame)]


def _item_sheets(verdict: Verdict) -> list[Table]:
    bank, listed = verdict.spec.bank, form_list(verdict)
    if verdict.uses.max() <= 1 or not MOST_FORMS_IN_ROWS < len(verdict.forms) <= MOST_COLUMNS:
        return [Table(with_attributes(verdict), sheet="forms")]
    wide = listed.pivot(index="position", columns="form", values="item")[listed["form"].unique()]
    used = np.flatnonzero(verdict.uses)
    items = pd.DataFrame({"item": pd.Index(bank.ids).take(used), "uses": verdict.uses[used]})
    return [
        Table(wide.reset_index(allow_duplicates=True), sheet="forms"),
        Table(pd.concat([items, _attributes(verdict, used, ["uses"])], axis=1), sheet="items"),
    ]


def _attributes(verdict: Verdict, items: np.ndarray, taken: list[str]) -> pd.DataFrame:
    attributes = verdict.spec.bank.attributes.drop(columns="item", errors="ignore")
    renamed = attributes.rename(columns={name: f"{name} (bank)" for name in taken})
    return renamed.take(items).reset_index(drop=True)


def _check_sheet(checks: pd.DataFrame, name: str) -> Table:
    """A rule or target table. Only a requirement is marked as failed, not a preference."""
    failed = ~checks["met"]
    if "weight" in checks:
        failed &= checks["weight"].isna()
        if checks["weight"].isna().all():
            checks = checks.drop(columns=["weight", "shortfall"])
    forms, form_names = pd.factorize(checks["form"])
    if not MOST_FORMS_IN_ROWS < len(form_names) <= MOST_COLUMNS:
        return Table(checks, failed=failed, sheet=name)

    per_form = ["form", "achieved", "met", "shortfall", "deviation"]
    described = checks.drop(columns=per_form, errors="ignore")
    keys = [described[column] for column in described]
    twin = checks.groupby([*keys, "form"], sort=False, dropna=False).cumcount()
    rows = checks.groupby([*keys, twin], sort=False, dropna=False).ngroup().to_numpy()
    left = described.take(np.unique(rows, return_index=True)[1]).reset_index(drop=True)
    achieved = np.full((len(left), len(form_names)), np.nan)
    achieved[rows, forms] = checks["achieved"]
    marks = np.zeros(achieved.shape, bool)
    marks[rows, forms] = failed
    frame = pd.concat([left, pd.DataFrame(achieved, columns=form_names)], axis=1)
    marked_rule = np.broadcast_to(marks.any(axis=1, keepdims=True), left.shape)
    return Table(frame, failed=np.hstack([marked_rule, marks]), sheet=name)
