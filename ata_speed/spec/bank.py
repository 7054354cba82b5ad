"""An item bank from its table, with its sets and enemies."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ata_speed.errors import InputError, Mistakes
from ata_speed.models.arrays import Ints
from ata_speed.spec import bank_times
from ata_speed.spec.bank_cells import MOST_ROWS_NAMED, as_text, attribute, distinct_ids
from ata_speed.spec.bank_headers import (
    SPELLINGS,
    apply_columns_sheet,
    recognise_bank_headers,
)
from ata_speed.spec.bank_responses import read_responses
from ata_speed.spec.bank_sets import with_sets, with_time_headers
from ata_speed.spec.model import Bank, Group
from ata_speed.spec.sheets import split_list
from ata_speed.tables.ids import id_hint
from ata_speed.tables.names import normalise
from ata_speed.tables.numbers import NO_NUMBER
from ata_speed.tables.reader import Source, Table, read_table

BANK_HEADERS = ("item", "a", "b", "c", "rt alpha", "rt beta", *SPELLINGS["item"])
_TEXT_COLUMNS = ("item", "set", "enemies")


def read_bank(
    source: Source,
    *,
    scaling_constant: float | None = None,
    time_unit: float | None = None,
    groups: Sequence[Group] = (),
    sets: Table | None = None,
    columns: Table | None = None,
) -> Bank:
    """Read and check a bank. Parameters that it lacks are demanded later, by `spec.measures`.

    Parameters
    ----------
    time_unit
        Seconds in the unit of the time columns.
    groups
        The population in which `time mean` and `time sd` were observed.
    sets, columns
        The spec's sheets of those names.
    """
    table = read_table(source, name="bank", expect=BANK_HEADERS)
    if not len(table):
        raise InputError("the bank has no items.", at=table.at)
    chosen = set(map(normalise, columns.text("name"))) if columns is not None else set()
    table = recognise_bank_headers(apply_columns_sheet(table, columns, sets), chosen)
    notes, mistakes = list(table.notes), Mistakes()
    with mistakes.collect():
        ids = distinct_ids(table, "item")
    with mistakes.collect():
        responses, why_no_responses = read_responses(table, scaling_constant, notes)
    times = None
    if bank_times.has_time_columns(table):
        with mistakes.collect():
            times = bank_times.read_times(table, time_unit, groups, notes)
        if time_unit is None:
            notes.append(bank_times.default_unit_note(times))
    with mistakes.collect():
        scored = table.flags("scored", default=True) if "scored" in table else None
    with mistakes.collect():
        enemies = _enemies(table, notes)
    with mistakes.collect():
        attributes = _attributes(table, mistakes)
    mistakes.raise_any()
    if scored is not None:
        attributes["scored"] = scored.astype(float)

    set_of, set_names = pd.factorize(attributes.get("set", pd.Series([None] * len(ids))))
    bank = Bank(
        ids=ids,
        attributes=attributes,
        responses=responses,
        times=times,
        scored=np.ones(len(ids), bool) if scored is None else scored,
        set_names=tuple(set_names),
        set_of=set_of,
        enemies=enemies,
        origin=table.at,
        rows=table.rows,
        aliases={normalise(typed): name for name, typed in table.headers.items()},
        seconds_per_unit=time_unit or 1.0,
        why_no_responses=why_no_responses,
        why_no_times=bank_times.why_no_times(table),
        why_no_variances=bank_times.why_no_variances(table),
    )
    bank = with_sets(bank, sets and with_time_headers(sets, columns), time_unit, groups, notes)
    return replace(bank, notes=tuple(notes))


def item_positions(bank: Bank, table: Table, column: str) -> Ints:
    """Where in the bank a column's ids stand; -1 for a blank cell. Unknown ids are refused."""
    ids = table.categories(column)
    found = np.array([*(bank.position_of.get(item, -2) for item in ids.categories), -1])[ids.codes]
    unknown, mistakes = np.flatnonzero(found == -2), Mistakes()
    for row in unknown[:MOST_ROWS_NAMED]:
        hint = id_hint(ids[row], bank.ids)
        mistakes.add(f"item {ids[row]} is not in the bank. {hint}", table.origin(row))
    if len(unknown) > MOST_ROWS_NAMED:
        mistakes.add(f"{len(unknown) - MOST_ROWS_NAMED:,} more are not in the bank.", table.at)
    mistakes.raise_any()
    return found


def _attributes(table: Table, mistakes: Mistakes) -> pd.DataFrame:
    columns = {}
    for name in table.columns:
        with mistakes.collect():
            if name in _TEXT_COLUMNS:
                columns[name] = as_text(table, name)
            else:
                columns[name] = table.typed(name) if name in SPELLINGS else attribute(table, name)
    if "set" in columns:
        # R and pandas write a missing set as a word, which would tie all lone items together.
        columns["set"] = columns["set"].mask(columns["set"].str.lower().isin(NO_NUMBER))
    return pd.DataFrame(columns)


def _enemies(table: Table, notes: list[str]) -> Ints:
    """Each pair once: enmity is mutual, whichever of the two items names the other."""
    pairs = _enemy_pairs(table, "enemies") if "enemies" in table else []
    # Some banks have a column for each reason, such as enemy_cluing. Numbers may be groups.
    for column in (name for name in table.columns if name.startswith("enemy ")):
        listed_pairs = []
        if not re.search("group|set|stim", column) and re.search(
            r"[^\W\d]", "".join(table.text(column))
        ):
            with suppress(InputError):
                listed_pairs = _enemy_pairs(table, column)
        read = "is read as enemies" if listed_pairs else "needs a blueprint rule to have any effect"
        notes.append(f"{table.at}: the column '{table.headers[column]}' {read}.")
        pairs += listed_pairs
    ordered = np.sort(np.array(pairs, int).reshape(-1, 2), axis=1)
    return np.unique(ordered[ordered[:, 0] != ordered[:, 1]], axis=0)


def _enemy_pairs(table: Table, column: str) -> list[tuple[int, int]]:
    ids, cells = table.text("item"), table.text(column)
    position_of = {item: position for position, item in enumerate(ids)}
    pairs, unknown = [], []
    for row in np.flatnonzero(cells != ""):
        for typed in _listed_ids(cells[row], position_of):
            # pandas saves a column of numeric ids with blanks as 131.0.
            enemy = typed if typed in position_of else typed.removesuffix(".0")
            if enemy in position_of:
                pairs.append((int(row), position_of[enemy]))
            elif enemy.lower() not in NO_NUMBER:
                unknown.append((row, enemy))
    mistakes = Mistakes()
    for row, enemy in unknown[:MOST_ROWS_NAMED]:
        hint = id_hint(enemy, list(ids))
        mistakes.add(
            f"item {ids[row]}'s enemy {enemy} is not in the bank. {hint}", table.origin(row)
        )
    if len(unknown) > MOST_ROWS_NAMED:
        mistakes.add(
            f"{len(unknown) - MOST_ROWS_NAMED:,} more enemies are not in the bank. If the column "
            "holds group names, rename it on the columns sheet and give the blueprint an enemies "
            "rule with that name under 'for each'.",
            table.at,
        )
    mistakes.raise_any()
    return pairs


def _listed_ids(cell: str, known: Mapping[str, int]) -> list[str]:
    """Ids may hold spaces or commas themselves, so a cell is cut only as far as needed."""
    ids = []
    for entry in [cell] if cell in known else split_list(cell):
        spaced = entry not in known and any(word in known for word in entry.split())
        ids += entry.split() if spaced else [entry]
    return ids
