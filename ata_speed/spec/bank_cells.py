"""Reading and refusing the cells of a bank or sets table."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ata_speed.errors import InputError, Mistakes
from ata_speed.models.arrays import Flags, Floats
from ata_speed.tables.names import quoted
from ata_speed.tables.table import Table

MOST_ROWS_NAMED = 10


def number_columns(table: Table, names: Iterable[str]) -> list[Floats]:
    """Columns as numbers; all NaN for one that the table lacks."""
    columns, mistakes = [], Mistakes()
    for name in names:
        with mistakes.collect():
            columns.append(table.numbers(name) if name in table else np.full(len(table), np.nan))
    mistakes.raise_any()
    return columns


def refuse_rows(table: Table, faulty: Flags, column: str, complaint: str) -> None:
    """Raise for each faulty row: "item X has COLUMN VALUE, COMPLAINT"."""
    rows, mistakes = np.flatnonzero(faulty), Mistakes()
    kind = "item" if "item" in table else "set"
    for row in rows[:MOST_ROWS_NAMED]:
        header = table.headers.get(column, column)
        value = table.cells[column].cell(row) if column in table else ""
        found = f"{header} {quoted(value)}" if value else f"no {header}"
        subject = f"{kind} {table.cells[kind].cell(row)}"
        mistakes.add(f"{subject} has {found}, {complaint}", table.origin(row))
    if len(rows) > MOST_ROWS_NAMED:
        mistakes.add(f"the same goes for {len(rows) - MOST_ROWS_NAMED:,} more rows.", table.at)
    mistakes.raise_any()


def distinct_ids(table: Table, column: str) -> tuple[str, ...]:
    ids = table.text(column, required=True)
    codes = pd.factorize(ids)[0]
    first = np.unique(codes, return_index=True)[1][codes]
    repeats = np.flatnonzero(first != np.arange(len(ids)))
    messages = [
        f"{table.origin(row)}: {column} {ids[row]} is also in row {table.rows[first[row]]}. "
        "Keep one row for each id."
        for row in repeats[:MOST_ROWS_NAMED]
    ]
    if len(repeats) > MOST_ROWS_NAMED:
        messages.append(f"{table.at}: {len(repeats) - MOST_ROWS_NAMED:,} more rows repeat an id.")
    if messages:
        raise InputError(*messages)
    return tuple(ids)


def attribute(table: Table, column: str) -> pd.Series:
    """A column as numbers or text. Codes such as 1.1 and 1.10 stay text, to stay apart."""
    values, cells = table.typed(column), table.cells[column]
    if values.dtype == float and not cells.is_numeric and len(cells.values) < 1000:
        spellings = {text.removesuffix(".0") for text in cells.values if text[:1].isdigit()}
        if any(text + "0" in spellings for text in spellings if "." in text):
            return as_text(table, column)
    return values


def as_text(table: Table, column: str) -> pd.Series:
    return pd.Series(table.text(column), dtype=object).mask(table.blank(column))
