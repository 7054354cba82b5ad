"""The spec folder that a bank file belongs to, whose settings say what its numbers mean."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath

from ata_speed.errors import Caution, InputError, Mistakes
from ata_speed.spec.settings import Settings, read_settings
from ata_speed.spec.sheets import COLUMNS
from ata_speed.tables.names import normalise
from ata_speed.tables.reader import Table, read_sheets, read_table


def folder_of(bank: Path) -> Path | None:
    """The folder, if its settings.csv is about this file, as calibrate's is."""
    if not (settings := bank.with_name("settings.csv")).is_file():
        return None
    rows = read_table(settings, expect=COLUMNS["settings"]).records()
    named = [row.get("value") for _, row in rows if normalise(row.get("setting")) == "bank"]
    files = [bank.parent / PureWindowsPath(name).as_posix() for name in named if name]
    own = bank.resolve() in [file.resolve() for file in files or [bank.with_name("bank.csv")]]
    return bank.parent if own else None


def sets_in(folder: Path, notes: list[str]) -> Table | None:
    """The folder's sets sheet, unless it depends on that folder's own names for columns."""
    sheets = read_sheets(folder, expect={name: COLUMNS[name] for name in ("sets", "columns")})
    if not (sets := sheets.get("sets")):
        return None
    if sheets.get("columns"):
        notes.append(
            Caution(f"{sets.path}, beside the bank, is not read. Give its folder as the spec.")
        )
        return None
    notes.append(f"The sets are taken from {sets.path}, beside the bank.")
    return sets


def with_scales_of(folder: Path, settings: Settings, notes: list[str]) -> Settings:
    """The settings, with the folder's time unit and scaling constant where they have none."""
    table, mistakes = read_table(folder / "settings.csv", expect=COLUMNS["settings"]), Mistakes()
    beside = read_settings(table, {}, mistakes)
    for field in ("time_unit", "scaling_constant"):
        own, theirs, name = getattr(settings, field), getattr(beside, field), normalise(field)
        if own is None and (faults := [m for m in mistakes.messages if f"setting '{name}':" in m]):
            raise InputError(*(f"beside the bank, {fault}" for fault in faults))
        if own is None and theirs is not None:
            settings = replace(settings, **{field: theirs})
            notes.append(f"The {name} is taken from {table.path}, beside the bank.")
        elif theirs not in (None, own):
            notes.append(Caution(f"{table.path}, beside the bank, gives another {name}."))
    return settings
