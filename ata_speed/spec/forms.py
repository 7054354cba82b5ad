"""Tables that list the items of forms."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ata_speed.errors import InputError, Mistakes
from ata_speed.models.arrays import Floats, Ints
from ata_speed.spec.bank import item_positions
from ata_speed.spec.bank_cells import MOST_ROWS_NAMED
from ata_speed.spec.model import Bank
from ata_speed.spec.settings import MOST_FORMS
from ata_speed.spec.sheets import ITEM_SPELLINGS, form_key, form_name
from ata_speed.tables.headers import recognise_headers
from ata_speed.tables.reader import Source, Table, read_table

FORMS_HEADERS = ("form", "item", "position")
_SPELLINGS = {
    "form": ("form id", "form name", "form number", "test", "booklet", "version"),
    "item": ITEM_SPELLINGS,
    "position": ("pos", "order", "sequence", "seq", "item position", "slot"),
}


def read_forms(source: Source, bank: Bank) -> dict[str, Ints]:
    """Each form's items in order, from a long table or one with a column of ids per form."""
    table = read_table(source, name="forms", expect=FORMS_HEADERS)
    if not len(table):
        raise InputError("there are no forms in this table.", at=table.at)
    named = recognise_headers(table, _SPELLINGS)
    if "item" not in named and "form" in named and len(table.columns) > 1:
        named = recognise_headers(named, {"item": ("id",)})
        named.require("item")
    forms = long_forms(named, bank) if "item" in named else _wide_forms(named, bank)
    if len(forms) > MOST_FORMS:
        raise InputError(f"there are more than {MOST_FORMS:,} forms.", at=table.at)
    return forms


def long_forms(table: Table, bank: Bank) -> dict[str, Ints]:
    """Forms from a row per item. Without a `form` column there is one, called 1."""
    mistakes = Mistakes()
    with mistakes.collect():
        table.text("item", required=True)
        items = item_positions(bank, table, "item")
    with mistakes.collect():
        names = table.text("form", required=True) if "form" in table else np.full(len(table), "1")
    with mistakes.collect():
        positions = positions_of(table)
    mistakes.raise_any()
    spelling_of, spellings = pd.factorize(names)
    form_of = pd.factorize(np.array([form_key(name) for name in spellings], object))[0][spelling_of]
    distinct = names[np.unique(form_of, return_index=True)[1]]
    with mistakes.collect():
        _refuse_repeats(table, form_of, items, "item")
    with mistakes.collect():
        _refuse_repeats(table, form_of, positions, "position")
    mistakes.raise_any()
    order = np.lexsort((positions, form_of))
    forms = np.split(items[order], np.cumsum(np.bincount(form_of))[:-1])
    return dict(zip(map(form_name, distinct), forms, strict=False))


def positions_of(table: Table) -> Floats:
    """The `position` column; NaN where blank or absent."""
    return table.numbers("position") if "position" in table else np.full(len(table), np.nan)


def _wide_forms(table: Table, bank: Bank) -> dict[str, Ints]:
    if "position" in table:
        table = table.take(np.argsort(positions_of(table), kind="stable"))
    forms, mistakes = {}, Mistakes()
    numbered = set(map(str, range(1, len(table.columns) + 1)))
    for column, header in table.headers.items():
        if header in bank.position_of and header not in numbered:
            raise InputError(
                f"the first row holds the item {header}. Add a row of form names above it.",
                at=table.at,
            )
        if column == "position" or re.fullmatch(r"#|no\.?|notes?|comments?", column):
            continue
        with mistakes.collect():
            filled = replace(table, cells={column: table.cells[column]}).take(~table.blank(column))
            if (name := form_name(header)) in forms:
                raise InputError(f"two columns are called '{name}'. Rename one.", at=table.at)
            forms[name] = item_positions(bank, filled, column)
            _refuse_repeats(filled, np.zeros(len(filled), int), forms[name], column)
            if not len(filled):
                raise InputError(f"the form '{header}' has no items.", at=table.at)
    mistakes.raise_any()
    if not forms:
        table.require("item")
    return forms


def _refuse_repeats(table: Table, form_of: Ints, values: Ints | Floats, column: str) -> None:
    pairs = pd.DataFrame({"form": form_of, "value": values})
    mistakes = Mistakes()
    for row in np.flatnonzero(pairs.duplicated() & pairs["value"].notna())[:MOST_ROWS_NAMED]:
        first = np.argmax((form_of == form_of[row]) & (values == values[row]))
        kind = "position" if column == "position" else "item"
        mistakes.add(
            f"{kind} {table.cells[column].cell(row)} is on the same form in row "
            f"{table.rows[first]}. A form can have it only once.",
            table.origin(row),
        )
    mistakes.raise_any()
