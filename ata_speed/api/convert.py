"""A spec from another tool's files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ata_speed.api.result import Folder, Result, input_files
from ata_speed.errors import InputError, Origin
from ata_speed.report.document import Document
from ata_speed.report.terminal import bullet_lines
from ata_speed.report.written_spec import written_spec_document
from ata_speed.spec.sheets import keyword
from ata_speed.spec.template_sheets import Sheets, completed
from ata_speed.spec.template_workbook import refuse_existing, write_workbook
from ata_speed.spec.testdesign.conversion import convert_testdesign
from ata_speed.tables.reader import Source


@dataclass(frozen=True, eq=False)
class ConvertResult(Result):
    """`sheets` can be passed to `assemble` as they are."""

    command = "convert"
    file_names = ("settings.csv", "blueprint.csv", "targets.csv", "bank.csv", "sets.csv")

    path: Path | None
    sheets: Sheets
    notes: tuple[str, ...]  # where the meaning differs

    def _details(self) -> Mapping[str, Any]:
        sizes = {"items": len(self.sheets["bank"]), "rules": len(self.sheets["blueprint"])}
        return {"spec": self.path and str(self.path), **sizes, "notes": self.notes}

    def _document(self) -> Document:
        return written_spec_document("Converted spec", self.path, self.sheets, self.notes)

    def _files(self) -> Mapping[str, pd.DataFrame]:
        return {f"{name}.csv": sheet for name, sheet in self.sheets.items()}

    def _summary(self) -> list[str]:
        return [bullet_lines(self.notes)]


def convert(
    tool: str,
    pool: Source,
    attributes: Source,
    constraints: Source,
    stimuli: Source | None = None,
    *,
    at: Sequence[float] = (0.0,),
    out: Folder | None = None,
) -> ConvertResult:
    """Turn TestDesign's files into a spec, and say where the meaning differs.

    Parameters
    ----------
    tool
        "testdesign".
    at
        The abilities at which information is to be maximized.
    out
        A folder for the spec's CSV files and a report, or a new .xlsx workbook. A spec that is
        already there is never overwritten.
    """
    keyword(tool, ("testdesign",), "tool")
    path = None if out is None else Path(out).expanduser()
    workbook = path if path and path.suffix.lower() == ".xlsx" else None
    if workbook:
        refuse_existing(workbook)
    elif path and any((path / name).exists() for name in ConvertResult.file_names):
        raise InputError(
            "this folder already holds a spec or bank, which is never overwritten. "
            "Choose another with --out.",
            at=Origin(str(path)),
        )
    inputs = input_files(pool, attributes, constraints, stimuli)
    with ConvertResult.saving(None if workbook else path, inputs) as save:
        conversion = convert_testdesign(pool, attributes, constraints, stimuli, at or (0.0,))
        if workbook:
            write_workbook(completed(conversion.sheets), workbook, list(conversion.sheets["bank"]))
        return save(ConvertResult(path, conversion.sheets, conversion.notes, inputs=inputs))
