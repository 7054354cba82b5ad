"""The parts of a spec that do not depend on which forms are assembled or judged."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from ata_speed.errors import InputError, Mistakes, Origin
from ata_speed.models.arrays import Ints
from ata_speed.spec.bank import BANK_HEADERS, read_bank
from ata_speed.spec.bank_folder import folder_of, sets_in, with_scales_of
from ata_speed.spec.bank_sets import has_reading_times, with_time_headers
from ata_speed.spec.blueprint import check_wording
from ata_speed.spec.existing import Existing, read_existing, read_reference
from ata_speed.spec.groups import read_groups
from ata_speed.spec.model import Bank, Group
from ata_speed.spec.plans import Plans, read_plans
from ata_speed.spec.settings import Settings, read_settings
from ata_speed.spec.sheets import SpecSource, read_spec_sheets
from ata_speed.tables.reader import Source, Table, read_sheets, read_table, sheet_names


@dataclass(eq=False)
class Inputs:
    sheets: dict[str, Table]
    settings: Settings
    groups: tuple[Group, ...]
    bank: Bank
    plans: Plans
    reference: Ints | None
    existing: Existing
    files: list[Path | None]
    notes: list[str]
    mistakes: Mistakes

    def place_of(self, sheet: str) -> Origin:
        return self.sheets[sheet].at if sheet in self.sheets else Origin()


def read_inputs(
    source: SpecSource | None,
    bank: Source | None,
    given: Mapping[str, object],
    speed_sd: float | None = None,
) -> Inputs:
    notes, mistakes = list[str](), Mistakes()
    if isinstance(source, Mapping):
        source = {name: _as_table(sheet) for name, sheet in source.items()}
    sheets = {} if source is None else read_spec_sheets(source, notes, mistakes)
    settings = read_settings(sheets.get("settings"), given, mistakes)
    if settings.speed_sd is None:
        settings = replace(settings, speed_sd=speed_sd)
    # Stand-ins, so that a mistake on one sheet neither hides nor causes any on the others.
    groups: tuple[Group, ...] = (Group("", 1.0, 0.0, 0.0),)
    plans, items, reference, existing = None, None, None, None
    with mistakes.collect():
        groups = read_groups(sheets.get("groups"), settings, notes)
    with mistakes.collect():
        plans = read_plans(sheets.get("forms"), settings, notes)
    with mistakes.collect():
        table = _bank_table(source, bank, settings)
        folder = table.path and folder_of(table.path)
        if folder and not (isinstance(source, str | PathLike) and folder.samefile(source)):
            stated, settings = settings.time_unit, with_scales_of(folder, settings, notes)
            if "sets" in sheets:
                _refuse_two_time_units(sheets, stated, settings.time_unit)
            elif sets := sets_in(folder, notes):
                sheets["sets"] = sets
        items = read_bank(
            table,
            scaling_constant=settings.scaling_constant,
            time_unit=settings.time_unit,
            groups=groups,
            sets=sheets.get("sets"),
            columns=sheets.get("columns"),
        )
        reference, existing = np.empty(0, int), Existing()
        with mistakes.collect():
            reference = read_reference(sheets.get("reference"), items)
        with mistakes.collect():
            existing = read_existing(sheets.get("existing"), items)
    if plans is None or items is None or existing is None:
        with mistakes.collect():
            check_wording(sheets.get("blueprint"), mistakes)
        raise InputError(*mistakes.messages)
    files = [sheet.path for sheet in (*sheets.values(), table)]
    notes += items.notes
    if bank is not None and (settings.bank or "bank" in sheet_names(source or {})):
        notes.append(f"The bank is {table.at}, in place of the spec's own.")
    return Inputs(
        sheets, settings, groups, items, plans, reference, existing, files, notes, mistakes
    )


def _refuse_two_time_units(
    sheets: dict[str, Table], stated: float | None, unit: float | None
) -> None:
    sets = with_time_headers(sheets["sets"], sheets.get("columns"))
    if stated is None and unit not in (None, 1) and has_reading_times(sets):
        raise InputError(
            "by the settings beside it, the bank is not in seconds. Give these reading times in "
            "the bank's unit, and state it as the spec's 'time unit'.",
            at=sets.at,
        )


def _bank_table(source: SpecSource | None, bank: Source | None, settings: Settings) -> Table:
    if bank is not None:
        return read_table(bank, name="bank", expect=BANK_HEADERS)
    if source is not None and settings.bank:
        path = Path() if isinstance(source, Mapping) else Path(source)
        folder = path if path.is_dir() else path.parent
        # Specs travel between Windows and other systems.
        file = folder / Path(PureWindowsPath(settings.bank).as_posix()).expanduser()
        return read_table(file, name="bank", expect=BANK_HEADERS)
    if source is not None and (own := read_sheets(source, expect={"bank": BANK_HEADERS})):
        return own["bank"]
    raise InputError(
        "there is no bank. Pass one with --bank, name its file in the 'bank' setting, or give "
        "the spec a bank sheet."
    )


def _as_table(sheet: Source | Mapping[str, object]) -> Source:
    """In a script, settings are handiest as a dictionary."""
    if isinstance(sheet, Mapping):
        return pd.DataFrame(list(sheet.items()), columns=["setting", "value"], dtype=object)
    return sheet
