"""What `assemble` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ata_speed.analysis.profiles import Profiles
from ata_speed.api.result import Result
from ata_speed.assembly.result import Assembly, Status
from ata_speed.report.assemble import assemble_document, assemble_summary
from ata_speed.report.document import Document, Table
from ata_speed.report.form_sheets import form_list, with_attributes


@dataclass(frozen=True, eq=False)
class AssembleResult(Result):
    """Assembled forms with the verdict on them. Without forms, every table is empty."""

    command = "assemble"
    file_names = ("forms.csv",)

    assembly: Assembly

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", self.assembly.spec.files)
        object.__setattr__(self, "seed", self.assembly.seed)
        super().__post_init__()

    @property
    def status(self) -> Status:
        """A string: matched, optimal, feasible, missed, infeasible or unknown."""
        return self.assembly.status

    @property
    def deviation(self) -> float | None:
        """The largest |achieved - goal| / tolerance of any form; at most 1 is a match."""
        return self.assembly.verdict.deviation if self.assembly.verdict else None

    @property
    def objective(self) -> float | None:
        """The smallest maximized value or the largest minimized one, if the spec has any."""
        return self.assembly.verdict.objective if self.assembly.verdict else None

    @property
    def bound(self) -> float | None:
        """A proven limit on the objective if there is one, else on the deviation."""
        return self.assembly.bound

    @property
    def solve_seconds(self) -> float:
        """From the loaded spec to verified forms."""
        return self.assembly.solve_seconds

    @property
    def conflict(self) -> list[str]:
        """The names of rules that cannot all hold."""
        return list(self.assembly.conflict)

    @property
    def exit_status(self) -> int:
        return int(self.status not in (Status.MATCHED, Status.OPTIMAL, Status.FEASIBLE))

    @cached_property
    def forms(self) -> pd.DataFrame:
        """Columns: form, position, item."""
        if self.assembly.verdict is None:
            return pd.DataFrame(columns=["form", "position", "item"])
        return form_list(self.assembly.verdict)

    @property
    def items(self) -> pd.DataFrame:
        """`forms`, followed by the bank's columns."""
        return with_attributes(self.assembly.verdict) if self.assembly.verdict else self.forms

    @property
    def rules(self) -> pd.DataFrame:
        """Every rule on every form, with the achieved value beside its bounds."""
        return self.assembly.verdict.rule_table if self.assembly.verdict else pd.DataFrame()

    @property
    def targets(self) -> pd.DataFrame:
        """Every target on every form, with the achieved value beside its goal and tolerance."""
        return self.assembly.verdict.target_table if self.assembly.verdict else pd.DataFrame()

    @property
    def overview(self) -> pd.DataFrame:
        """One row per form: its time, risk, mean score and reliability, as far as known."""
        return self._profiles.overview if self._profiles else pd.DataFrame()

    @cached_property
    def _profiles(self) -> Profiles | None:
        forms = self.assembly.forms
        return None if forms is None else Profiles.of(self.assembly.spec, forms)

    def _details(self) -> Mapping[str, Any]:
        assembly, profiles = self.assembly, self._profiles
        reference = profiles.reference if profiles else None
        return {
            "status": str(self.status),
            "deviation": self.deviation,
            "objective": self.objective,
            "bound": self.bound,
            "shortfall": assembly.verdict.shortfall if assembly.verdict else None,
            "solve_seconds": self.solve_seconds,
            "method": assembly.method,
            "interrupted": assembly.interrupted,
            "conflict": self.conflict,
            "explanation": assembly.explanation,
            "forms": self.overview,
            "reference": reference.overview.iloc[0].to_dict() if reference else None,
            "notes": assembly.spec.notes,
        }

    def _document(self) -> Document:
        return assemble_document(self.assembly, self._profiles)

    def _files(self) -> Mapping[str, pd.DataFrame]:
        return {} if self.assembly.forms is None else {"forms.csv": self.forms}

    def _summary(self) -> Sequence[str | Table]:
        return assemble_summary(self.assembly, self._profiles)
