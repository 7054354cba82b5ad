"""Check existing forms, wherever they were made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ata_speed.analysis.audit import Audit, audit_forms
from ata_speed.analysis.logs.reader import LogLayout, read_log
from ata_speed.api.options import Duration, limit_option, speed_sd_option
from ata_speed.api.result import Folder, Result, input_files
from ata_speed.errors import InputError
from ata_speed.report.audit import audit_document, audit_summary
from ata_speed.report.document import Document, Table
from ata_speed.spec.load import SpecSource, load_spec_for_forms
from ata_speed.tables.reader import Source


@dataclass(frozen=True, eq=False)
class AuditResult(Result):
    """How existing forms fare. Times are in seconds, proportions fractions of 1."""

    command = "audit"
    audit: Audit

    @property
    def passed(self) -> bool:
        """Whether every requirement holds and every target is within its tolerance."""
        return self.audit.verdict.passed

    @property
    def exit_status(self) -> int:
        return 0 if self.passed else 1

    @property
    def findings(self) -> pd.DataFrame:
        """Every broken requirement and missed target."""
        return self.audit.verdict.finding_table

    @property
    def rules(self) -> pd.DataFrame:
        """Every rule on every form, with the achieved value."""
        return self.audit.verdict.rule_table

    @property
    def targets(self) -> pd.DataFrame:
        """Every target on every form, with the achieved value."""
        return self.audit.verdict.target_table

    @property
    def overlap(self) -> pd.DataFrame:
        """Items in common, forms by forms."""
        return self.audit.verdict.overlap_table

    @property
    def forms(self) -> pd.DataFrame:
        """Per form: length, time, risk, mean score and reliability, as far as they are known."""
        return self.audit.profiles.overview

    @property
    def risks(self) -> pd.DataFrame:
        """Per form and group, the proportion out of time; empty if it cannot be known."""
        time = self.audit.profiles.time
        return time.risks if time else pd.DataFrame()

    @property
    def risk_spread(self) -> pd.DataFrame:
        """How far risks differ between the forms, and from the reference's."""
        return self.audit.profiles.risk_spread

    @property
    def log_agrees(self) -> bool | None:
        """Whether observed total times fit the projection; None without a log, or a tiny one."""
        answers = [comparison.agrees for comparison in self.audit.observed]
        return False if False in answers else next(iter(answers), None)

    def _details(self) -> Mapping[str, Any]:
        return {
            "passed": self.passed,
            "findings": self.findings,
            "deviation": self.audit.verdict.deviation,
            "forms": self.forms,
            "risks": self.risks,
            "risk_spread": self.risk_spread,
            "log_agrees": self.log_agrees,
            "observed": [comparison.to_dict() for comparison in self.audit.observed],
            "notes": self.audit.notes,
        }

    def _document(self) -> Document:
        return audit_document(self.audit)

    def _summary(self) -> Sequence[str | Table]:
        return audit_summary(self.audit)


def audit(
    spec: SpecSource | None = None,
    *,
    forms: Source,
    bank: Source | None = None,
    limit: Duration | None = None,
    speed_sd: float | str | None = None,
    scaling_constant: float | None = None,
    log: Source | None = None,
    time_unit: str | None = None,
    layout: LogLayout | None = None,
    bank_time_unit: str | None = None,
    out: Folder | None = None,
) -> AuditResult:
    """Judge forms by a spec, as `assemble` does, and describe their times and scores.

    Parameters
    ----------
    spec, forms, bank
        Paths or DataFrames. Without a spec, only enemies and identical forms can fail.
    limit
        Replaces the spec's time limit: "110min".
    speed_sd
        Needed for risks, if the spec has none.
    scaling_constant
        Needed for information and scores. Replaces the spec's.
    log, time_unit, layout
        A delivery log to set beside the projected times, their unit, and how to read it.
    bank_time_unit
        Of the bank's time parameters, if not seconds.
    out
        A folder for the report, the workbook and result.json. None writes nothing.
    """
    sd = speed_sd_option(speed_sd)
    loaded, items = load_spec_for_forms(
        spec,
        bank,
        forms,
        limit_seconds=limit_option(limit),
        speed_sd=sd,
        scaling_constant=scaling_constant,
        time_unit=bank_time_unit,
    )
    if sd is not None and all(group.speed_sd != sd for group in loaded.groups):
        raise InputError(
            "the spec has its own speed sd, and forms are judged by the spec. "
            "Leave out --speed-sd, or change the spec.",
            at=loaded.groups[0].origin,
        )
    inputs = (*loaded.files, *input_files(log))
    with AuditResult.saving(out, inputs) as save:
        layout = (layout or LogLayout()).in_unit(time_unit)
        delivered = None if log is None else read_log(log, layout)
        return save(AuditResult(audit_forms(loaded, items, delivered), inputs=inputs))
