"""An item bank from its table, with its sets and enemies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ata_speed.errors import InputError, Mistakes
from ata_speed.models.arrays import Ints
from ata_speed.models.times import ItemTimes
from ata_speed.spec import bank_times
from ata_speed.spec.bank_cells import MOST_ROWS_NAMED, as_text, attribute, distinct_ids
from ata_speed.spec.bank_headers import (
    SET_SPELLINGS,
    SPELLINGS,
    TIME_SPELLINGS,
    apply_columns_sheet,
    recognise_bank_headers,
)
from ata_speed.spec.bank_responses import read_responses
from ata_speed.spec.model import Bank, Group
from ata_speed.spec.sheets import split_list
from ata_speed.tables.headers import recognise_headers
from ata_speed.tables.names import closest, listed, normalise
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
    table = recognise_bank_headers(apply_columns_sheet(table, columns), chosen)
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
            notes.append("time unit: seconds (default).")
    with mistakes.collect():
        scored = table.flags("scored", default=True) if "scored" in table else None
    with mistakes.collect():
        enemies = _enemy_pairs(table)
    with mistakes.collect():
        attributes = _attributes(table, mistakes)
    mistakes.raise_any()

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
    bank = _with_sets(bank, sets, time_unit, groups, notes)
    return replace(bank, notes=tuple(notes))


def item_positions(bank: Bank, table: Table, column: str) -> Ints:
    """Where in the bank a column's ids stand; -1 for a blank cell. Unknown ids are refused."""
    ids = table.categories(column)
    found = np.array([*(bank.position_of.get(item, -2) for item in ids.categories), -1])[ids.codes]
    unknown, mistakes = np.flatnonzero(found == -2), Mistakes()
    for row in unknown[:MOST_ROWS_NAMED]:
        hint = _id_hint(ids[row], bank.ids)
        mistakes.add(f"item {ids[row]} is not in the bank. {hint}", table.origin(row))
    if len(unknown) > MOST_ROWS_NAMED:
        mistakes.add(f"{len(unknown) - MOST_ROWS_NAMED:,} more are not in the bank.", table.at)
    mistakes.raise_any()
    return found


def _id_hint(typed: str, ids: Sequence[str]) -> str:
    """Ids resemble each other, so only a change of case or leading zeros is suggested."""
    bare = typed.casefold().lstrip("0")
    meant = next((item for item in ids if item.casefold().lstrip("0") == bare), None)
    if meant is None:
        return "Check the id, or add the item to the bank."
    return f"Did you mean {meant}? Ids must agree in case and leading zeros: keep them as text."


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


def _enemy_pairs(table: Table) -> Ints:
    """Enmity is mutual, whichever of the two items names the other."""
    if "enemies" not in table:
        return np.empty((0, 2), int)
    ids, cells = table.text("item"), table.text("enemies")
    position_of = {item: position for position, item in enumerate(ids)}
    pairs, unknown = [], []
    for row in np.flatnonzero(cells != ""):
        for enemy in _listed_ids(cells[row], position_of):
            if enemy in position_of:
                pairs.append((row, position_of[enemy]))
            elif enemy.lower() not in NO_NUMBER:
                unknown.append((row, enemy))
    mistakes = Mistakes()
    for row, enemy in unknown[:MOST_ROWS_NAMED]:
        hint = _id_hint(enemy, list(ids))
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
    ordered = np.sort(np.array(pairs, int).reshape(-1, 2), axis=1)
    return np.unique(ordered[ordered[:, 0] != ordered[:, 1]], axis=0)


def _listed_ids(cell: str, known: Mapping[str, int]) -> list[str]:
    """Ids may hold spaces or commas themselves, so a cell is cut only as far as needed."""
    ids = []
    for entry in [cell] if cell in known else split_list(cell):
        spaced = entry not in known and any(word in known for word in entry.split())
        ids += entry.split() if spaced else [entry]
    return ids


def _with_sets(
    bank: Bank, table: Table | None, unit: float | None, groups: Sequence[Group], notes: list[str]
) -> Bank:
    """The bank with its sets' reading times, and their attributes handed down to their items."""
    count, attributes = len(bank.set_names), bank.attributes
    reading = ItemTimes(np.zeros(count), np.zeros(count), np.ones(count))
    if table is not None and len(table):
        spellings = {"set": (*SET_SPELLINGS, "passage", "stimulus", "testlet"), **TIME_SPELLINGS}
        spellings["time mean"] = (*spellings["time mean"], "reading time", "time")
        table = recognise_headers(table, spellings)
        notes += table.notes
        table = table.take(_rows_of_sets(bank, table, notes))
        attributes = attributes.assign(**_handed_down(bank, table))
        if any(name in table for name in TIME_SPELLINGS):
            reading = _reading_times(table, unit, groups, notes)
    if (own := bank.times) is None:
        return replace(bank, attributes=attributes)
    times = ItemTimes(
        np.r_[own.q, reading.q],
        np.r_[own.log_variance, reading.log_variance],
        np.r_[own.phi, reading.phi],
    )
    return replace(bank, attributes=attributes, times=times)


def _rows_of_sets(bank: Bank, table: Table, notes: list[str]) -> Ints:
    row_of = {name: row for row, name in enumerate(distinct_ids(table, "set"))}
    if not bank.set_names:
        raise InputError("there is a sets sheet, but no item has a 'set'.", at=table.at)
    spare = sorted(set(row_of) - set(bank.set_names))
    if missing := [name for name in bank.set_names if name not in row_of]:
        near = closest(missing[0], spare)
        hint = f"Is '{near}' meant to be one of them?" if near else "Give each set a row."
        raise InputError(f"the bank's sets {listed(missing)} are not listed. {hint}", at=table.at)
    if spare:
        notes.append(f"{table.at}: the sets {listed(spare)} have no items in the bank.")
    return np.array([row_of[name] for name in bank.set_names])


def _handed_down(bank: Bank, table: Table) -> dict[str, pd.Series]:
    columns = {}
    for name in table.columns:
        if name == "set" or name in TIME_SPELLINGS:
            continue
        columns[name] = attribute(table, name).reindex(bank.set_of).reset_index(drop=True)
        if name in bank.attributes:
            own, given = bank.attributes[name], columns[name]
            if (own.notna() & given.notna() & (own != given)).any():
                raise InputError(
                    f"the bank too has a column '{name}', with other values. "
                    f"Call this one 'set {name}'.",
                    at=table.at,
                )
            columns[name] = given.combine_first(own)
    return columns


def _reading_times(
    table: Table, unit: float | None, groups: Sequence[Group], notes: list[str]
) -> ItemTimes:
    blank = np.all([table.blank(name) for name in TIME_SPELLINGS if name in table], axis=0)
    times = bank_times.read_times(table, unit, groups, notes)
    if blank.any():
        notes.append(f"{table.at}: {blank.sum()} sets have no reading time, which counts as 0.")
    return ItemTimes(
        np.where(blank, 0, times.q),
        np.where(blank, 0, times.log_variance),
        np.where(blank, 1, times.phi),
    )
