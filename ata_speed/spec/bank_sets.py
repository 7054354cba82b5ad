"""The sets sheet: the attributes and reading times of passages."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ata_speed.errors import InputError
from ata_speed.models.arrays import Ints
from ata_speed.models.times import ItemTimes
from ata_speed.spec import bank_times
from ata_speed.spec.bank_cells import (
    attribute,
    distinct_ids,
    number_columns,
)
from ata_speed.spec.bank_headers import (
    SET_SPELLINGS,
    TIME_SPELLINGS,
)
from ata_speed.spec.model import Bank, Group
from ata_speed.spec.sheets import rows_of
from ata_speed.tables.headers import recognise_headers
from ata_speed.tables.names import closest, listed, normalise
from ata_speed.tables.reader import Table

_SPELLINGS = TIME_SPELLINGS | {
    "set": (*SET_SPELLINGS, "passage", "stimulus", "testlet"),
    "time mean": (
        *TIME_SPELLINGS["time mean"],
        "reading time",
        "reading time mean",
        "mean reading time",
        "time",
    ),
    "time sd": (*TIME_SPELLINGS["time sd"], "reading time sd", "sd reading time"),
}
_SOUNDS_LIKE_TIME = re.compile(
    r"\b(times?(?! period)|rt|duration|secs?|seconds|min\)?$|mins|minutes|alpha|beta|audio length)"
    r"(?![a-z])"
)


def with_time_headers(table: Table, columns: Table | None) -> Table:
    """The sets sheet under standard names. The columns sheet names its times as the bank's."""
    renamed = {
        row["from"]: row["name"]
        for row in rows_of(columns, [])
        if normalise(row["name"]) in TIME_SPELLINGS
        and row["from"] in table
        and row["name"] not in table
    }
    return recognise_headers(table.rename(renamed), _SPELLINGS)


def has_reading_times(table: Table) -> bool:
    return "rt beta" in table or "time mean" in table


def with_sets(
    bank: Bank, table: Table | None, unit: float | None, groups: Sequence[Group], notes: list[str]
) -> Bank:
    """The bank with its sets' reading times, and their attributes handed down to their items."""
    count, attributes = len(bank.set_names), bank.attributes
    reading = ItemTimes(np.zeros(count), np.zeros(count), np.ones(count))
    if table is not None and len(table):
        notes += table.notes
        table = table.take(_rows_of_sets(bank, table, notes))
        attributes = attributes.assign(**_handed_down(bank, table))
        if has_reading_times(table):
            reading = _reading_times(table, unit, groups, notes)
        if bank.times is not None:
            _refuse_unread_times(table)
        per_set = frozenset(attributes) - frozenset(bank.attributes)
        bank = replace(bank, set_attributes=per_set)
    if (own := bank.times) is None:
        return replace(bank, attributes=attributes)
    times = ItemTimes(
        np.r_[own.q, reading.q],
        np.r_[own.log_variance, reading.log_variance],
        np.r_[own.phi, reading.phi],
    )
    return replace(bank, attributes=attributes, times=times)


def _refuse_unread_times(table: Table) -> None:
    """A reading time that passed for an attribute would count as 0."""
    read = ("set", *TIME_SPELLINGS) if has_reading_times(table) else ("set",)
    if unread := [
        header
        for name, header in table.headers.items()
        if name not in read
        and _SOUNDS_LIKE_TIME.search(normalise(re.sub("(?<=[a-z])(?=[A-Z])", " ", header)))
        and _holds_amounts(table, name)
    ]:
        raise InputError(
            f"{listed(unread)} may be reading time, but is not read as such. Call the columns "
            "rt_alpha and rt_beta, or time mean and time sd, in the bank's time unit. If this is "
            "no time, give it another name.",
            at=table.at,
        )


def _holds_amounts(table: Table, column: str) -> bool:
    filled = table.text(column)[~table.blank(column)]
    return bool(len(filled)) and all(re.match(r"-?[.,]?\d", text) for text in filled)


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
    """A blank is no time. A time sd of 0 is a recording, which takes everyone equally long."""
    blank = np.all([table.blank(name) for name in TIME_SPELLINGS if name in table], axis=0)
    mean, sd = number_columns(table, ["time mean", "time sd"])
    fixed = (sd == 0) & (mean > 0)
    read = ~(blank | fixed)
    q, log_variance, phi = (
        np.where(fixed, mean * (unit or 1), 0),
        np.zeros(len(table)),
        1.0 * ~fixed,
    )
    times = bank_times.read_times(table.take(read), unit, groups, notes)
    q[read], log_variance[read], phi[read] = times.q, times.log_variance, times.phi
    if blank.any():
        notes.append(f"{table.at}: {blank.sum()} sets have no reading time, which counts as 0.")
    return ItemTimes(q, log_variance, phi)
