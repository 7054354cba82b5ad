"""Recognise the usual spellings of headers, and say how each was read."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ata_speed.errors import Mistakes
from ata_speed.tables.names import listed, normalise, squash
from ata_speed.tables.table import Table


def recognise_headers(table: Table, spellings: Mapping[str, Iterable[str]]) -> Table:
    """The table with known headers under their standard names, and a note for each one renamed.

    `spellings` gives each standard name's other spellings. Case, spaces and punctuation do not
    count, so "a param" also finds `A-Param`. A column that has the standard name wins; two that
    have other spellings of one name are refused.
    """
    new_name_of: dict[str, str] = {}
    mistakes, standard = Mistakes(), set(map(normalise, spellings))
    squashed = {column: squash(column) for column in table.columns if column not in standard}
    for name, others in spellings.items():
        if name in table:
            continue
        known = {squash(name), *map(squash, others)}
        found = [c for c, letters in squashed.items() if letters in known and c not in new_name_of]
        if len(found) > 1:
            candidates = listed(table.headers[column] for column in found)
            mistakes.add(
                f"each of the columns {candidates} could be '{name}'. Call the right one '{name}'.",
                table.at,
            )
        elif found:
            new_name_of[found[0]] = name
    mistakes.raise_any()
    notes = [
        f"{table.at}: the column '{table.headers[old]}' is read as '{new}'."
        for old, new in new_name_of.items()
    ]
    return replace(table.rename(new_name_of), notes=(*table.notes, *notes))
