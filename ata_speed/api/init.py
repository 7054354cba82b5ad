"""A spec workbook to start from."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ata_speed.api.assemble import assemble
from ata_speed.api.result import Folder, Result, input_files
from ata_speed.errors import InputError, Mistakes
from ata_speed.report.document import Document
from ata_speed.report.terminal import bullet_lines
from ata_speed.report.written_spec import written_spec_document
from ata_speed.spec.bank import BANK_HEADERS, read_bank
from ata_speed.spec.bank_folder import folder_of, sets_in
from ata_speed.spec.settings import Settings, read_settings
from ata_speed.spec.sheets import COLUMNS
from ata_speed.spec.template import Draft, draft_spec, example_draft
from ata_speed.spec.template_sheets import Sheets, completed, sheet_of
from ata_speed.spec.template_workbook import refuse_existing, write_workbook
from ata_speed.tables.names import listed
from ata_speed.tables.reader import Source, Table, read_sheets, read_table

Headers = Mapping[str, str | Sequence[str]]

_SLACKS = (1.0, 2.0, 4.0)
_TRIAL_SECONDS = 3.0
_CALIBRATED_SHEETS = ("settings", "groups")
_CALIBRATED = ("scaling constant", "time unit", "speed sd", "ability speed correlation")


@dataclass(frozen=True, eq=False)
class InitResult(Result):
    command = "init"

    path: Path
    sheets: Sheets
    notes: tuple[str, ...]
    assembles: bool  # whether a trial run met every rule and target

    @property
    def exit_status(self) -> int:
        return 0 if self.assembles else 1

    def _details(self) -> Mapping[str, Any]:
        return {"spec": str(self.path), "assembles": self.assembles, "notes": self.notes}

    def _document(self) -> Document:
        return written_spec_document("New spec", self.path, self.sheets, self.notes, self.assembles)

    def _summary(self) -> list[str]:
        return [bullet_lines(self.notes)]


def init(
    spec: Folder,
    bank: Source | None = None,
    *,
    forms: int | None = None,
    length: int | None = None,
    scaling_constant: float | None = None,
    bank_time_unit: str | None = None,
    columns: Headers | None = None,
    out: Folder | None = None,
) -> InitResult:
    """Write a new spec workbook that assembles as it stands. No file is ever overwritten.

    Parameters
    ----------
    spec
        The workbook to write.
    bank
        The blueprint and targets mirror it. Without one, the spec is a simulated example.
        The folder that `calibrate` wrote, or its bank.csv, brings its settings and groups along.
    scaling_constant
        D of the bank's calibration. Without it, a bank with slopes is matched on a and b.
    columns
        For the columns sheet: each name, such as "item", with its header in the bank, or
        with several headers to merge.
    out
        A folder for a report on the spec.
    """
    path = Path(spec).expanduser()
    refuse_existing(path)
    bank, calibrated, beside = _with_calibration(bank)
    inputs = input_files(bank)
    names = ("forms", "length", "scaling constant", "time unit")
    options = zip(names, (forms, length, scaling_constant, bank_time_unit), strict=True)
    given = calibrated | {name: value for name, value in options if value is not None}
    mistakes = Mistakes()
    settings = read_settings(None, given, mistakes)
    mistakes.raise_any()
    with InitResult.saving(out, inputs) as save:
        if bank is None:
            if scaling_constant or bank_time_unit or columns:
                raise InputError("those options describe a bank. Name its file with --bank.")
            draft = example_draft(forms, length)
            assembles = _assembles(draft.sheets, None)
        else:
            table = read_table(bank, name="bank", expect=BANK_HEADERS)
            if table.path:
                given["bank"] = _as_seen_from(path, table)
            draft, assembles = _tried_draft(
                table, given, settings, columns or {}, beside.get("sets")
            )
        if calibrated:
            note = f"Taken over from beside the bank: {listed([*calibrated, *beside], 7)}."
            draft = replace(draft, notes=(*draft.notes, note))
        sheets = completed(draft.sheets | beside)
        write_workbook(sheets, path, draft.bank_columns)
        return save(InitResult(path, sheets, draft.notes, assembles, inputs=inputs))


def _with_calibration(bank: Source | None) -> tuple[Source | None, dict[str, Any], Sheets]:
    """The bank's table and, if it belongs to a spec folder, those settings, groups and sets."""
    if not isinstance(bank, str | os.PathLike):
        return bank, {}, {}
    file = Path(bank, "bank.csv") if Path(bank, "bank.csv").is_file() else Path(bank)
    if not file.is_file() or not folder_of(file):
        return bank, {}, {}
    sheets = read_sheets(file.parent, expect={name: COLUMNS[name] for name in _CALIBRATED_SHEETS})
    mistakes = Mistakes()
    settings = read_settings(sheets["settings"], {}, mistakes)
    mistakes.raise_any()
    sheets |= {"sets": sets} if (sets := sets_in(file.parent, [])) else {}
    cell_of = {at: row["value"] for at, row in sheets.pop("settings").records()}
    typed = {name: cell_of[at] for name, at in settings.origins.items() if name in _CALIBRATED}
    return (
        file,
        typed,
        {name: pd.DataFrame(r for _, r in t.records()) for name, t in sheets.items()},
    )


def _tried_draft(
    table: Table,
    given: dict[str, Any],
    settings: Settings,
    columns: Headers,
    sets: pd.DataFrame | None,
) -> tuple[Draft, bool]:
    """The tightest draft that a short run assembles, or else the first."""
    lists = {name: [old] if isinstance(old, str) else old for name, old in columns.items()}
    rows = ({"name": name, "from": old} for name, headers in lists.items() for old in headers)
    renamings = sheet_of("columns", rows)
    extras = {"columns": renamings} | ({} if table.path else {"bank": _as_typed(table)})
    extras |= {} if sets is None else {"sets": sets}
    try:
        bank = read_bank(
            table,
            scaling_constant=settings.scaling_constant or 1.0,
            time_unit=settings.time_unit,
            columns=read_table(renamings, name="columns"),
            sets=None if sets is None else read_table(sets, name="sets"),
        )
    except InputError as error:
        if "columns sheet" not in str(error):
            raise
        hint = "To have init write a row of the columns sheet, add --column NAME=HEADER."
        raise InputError(*error.messages, hint) from None
    has_slopes = "a" in bank.attributes and bank.attributes["a"].notna().any()
    scale_known = "scaling constant" in given or not has_slopes
    drafts = []
    for slack in _SLACKS:
        draft = draft_spec(bank, given, scale_known=scale_known, slack=slack)
        draft = replace(draft, sheets=draft.sheets | extras, notes=(*draft.notes, *bank.notes))
        if _assembles(draft.sheets, table):
            return draft, True
        drafts.append(draft)
    return drafts[0], False


def _assembles(sheets: Sheets, bank: Table | None) -> bool:
    result = assemble(sheets, bank=bank, seconds=_TRIAL_SECONDS)
    if result.assembly.interrupted:
        raise KeyboardInterrupt  # and not on to a wider draft
    return result.exit_status == 0


def _as_seen_from(spec: Path, bank: Table) -> str:
    """The bank's place relative to the spec, so that the two can be moved together."""
    assert bank.path is not None
    place, folder = bank.path.resolve(), spec.resolve().parent
    if place.parts[:2] == folder.parts[:2]:
        place = Path(os.path.relpath(place, folder))
    return place.as_posix() + (bank.at.sheet and f"#{bank.at.sheet}")


def _as_typed(table: Table) -> pd.DataFrame:
    """A DataFrame has no file to name, so it becomes a sheet. As text, nothing is rounded."""
    return pd.DataFrame({header: table.text(name) for name, header in table.headers.items()})
