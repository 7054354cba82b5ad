"""The spec folder that a bank file belongs to, whose settings say what its numbers mean."""

from dataclasses import replace
from pathlib import Path

from ata_speed.errors import Caution, Mistakes
from ata_speed.spec.settings import Settings, read_settings
from ata_speed.tables.names import normalise
from ata_speed.tables.reader import read_table

_HEADERS = ("setting", "value")


def folder_of(bank: Path) -> Path | None:
    """The folder, if its settings.csv is about this file, as calibrate's is."""
    if not (settings := bank.with_name("settings.csv")).is_file():
        return None
    rows = read_table(settings, expect=_HEADERS).records()
    named = [row.get("value") for _, row in rows if normalise(row.get("setting")) == "bank"]
    return bank.parent if bank.name in ([*filter(None, named)] or ["bank.csv"]) else None


def with_scales_of(folder: Path, settings: Settings, notes: list[str]) -> Settings:
    """The settings, with the folder's time unit and scaling constant where they have none."""
    table = read_table(folder / "settings.csv", expect=_HEADERS)
    beside = read_settings(table, {}, Mistakes())
    for field in ("time_unit", "scaling_constant"):
        own, theirs, name = getattr(settings, field), getattr(beside, field), normalise(field)
        if own is None and theirs is not None:
            settings = replace(settings, **{field: theirs})
            notes.append(f"The {name} is taken from {table.path}, beside the bank.")
        elif theirs not in (None, own):
            notes.append(Caution(f"{table.path}, beside the bank, gives another {name}."))
    return settings
