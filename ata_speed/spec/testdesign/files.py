"""TestDesign's pool and attribute files, as the bank and sets sheets."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ata_speed.errors import InputError, Mistakes
from ata_speed.models.arrays import Ints
from ata_speed.spec.bank_cells import as_text, distinct_ids, number_columns, refuse_rows
from ata_speed.spec.bank_headers import SPELLINGS, recognise_bank_headers, unread_response_columns
from ata_speed.spec.testdesign.expressions import Term
from ata_speed.tables.names import listed, normalise
from ata_speed.tables.table import Table

# Each model's name here, and the parameters that come before its steps, in the order of codes 1-6.
_MODELS = {
    "1PL": ("1PL", ("b",)),
    "2PL": ("2PL", ("a", "b")),
    "3PL": ("3PL", ("a", "b", "c")),
    "PC": ("PCM", ()),
    "GPC": ("GPCM", ("a",)),
    "GR": ("GRM", ("a",)),
}
_TRUTH = {"TRUE": True, "T": True, "FALSE": False, "F": False}


@dataclass(eq=False)
class Level:
    """Items or stimuli: their attributes as R sees them, and the sheet that they become."""

    columns: dict[str, Term]  # by their names in R
    sheet: pd.DataFrame
    unit_of: Ints  # per item, its row here; -1 for an item without a stimulus


def read_pool(pool: Table) -> pd.DataFrame:
    """The bank's ids and parameters. Columns are taken by position, as TestDesign does."""
    if len(pool.columns) < 3 or not len(pool):
        raise InputError("an item pool has rows under ID, MODEL, PAR1 and so on.", at=pool.at)
    places = [f"par{place}" for place in range(1, len(pool.columns) - 1)]
    pool = pool.rename(dict(zip(pool.columns, ["item", "model", *places], strict=True)))
    codes = {str(code): name for code, name in enumerate(_MODELS, 1)}
    models = np.array([codes.get(text, text) for text in pool.text("model")])
    values = np.column_stack(number_columns(pool, places))
    filled, mistakes = ~np.isnan(values), Mistakes()
    with mistakes.collect():
        bank = pd.DataFrame({"item": distinct_ids(pool, "item")})
    with mistakes.collect():
        unknown = ~np.isin(models, list(_MODELS))
        refuse_rows(pool, unknown, "model", f"which is not one of {', '.join(_MODELS)}.")
    mistakes.raise_any()

    columns: dict[str, np.ndarray] = {}
    for model, (_, names) in _MODELS.items():
        rows, stepped = models == model, "b" not in names
        leading = np.cumprod(filled, axis=1).sum(axis=1)
        short = (leading < len(names) + stepped) | (stepped & (leading < filled.sum(axis=1)))
        with mistakes.collect():
            refuse_rows(pool, rows & short, "model", "but lacks a parameter. Fill from the left.")
        steps = [f"b{step}" for step in range(1, len(places) + 1)] if stepped else []
        for name, column in zip([*names, *steps], values.T, strict=False):
            columns[name] = np.where(rows, column, columns.get(name, np.nan))
    mistakes.raise_any()
    order = sorted(columns, key=lambda name: (len(name), name))
    parameters = pd.DataFrame(columns)[order].dropna(axis=1, how="all")
    return bank.assign(model=[_MODELS[model][0] for model in models]).join(parameters)


def item_level(bank: pd.DataFrame, attributes: Table, notes: list[str]) -> Level:
    """The bank with its attributes, joined on the id."""
    attributes.require("id")
    rows = _rows_of(list(bank["item"]), attributes, "id", "the pool")
    if spare := sorted(set(range(len(attributes))) - set(rows.tolist())):
        absent = listed(attributes.text("id")[spare])
        raise InputError(f"the items {absent} are not in the pool.", at=attributes.at)
    attributes = attributes.take(rows)
    level = Level({"ID": _r_column(attributes, "id", "item")}, bank.copy(), np.arange(len(bank)))
    for name in attributes.columns:
        if name not in ("id", "index"):
            own = f"{name} attribute" if _is_reserved(attributes, name) else name
            _add_column(level, attributes, name, own, notes)
    level.columns["INDEX"] = Term(pd.Series(rows + 1, dtype="Float64"), kind="index")
    return level


def stimulus_level(items: Level, stimuli: Table, notes: list[str]) -> Level:
    """The sets sheet. The bank gains its `set` column."""
    stimuli.require("stid")
    ids = distinct_ids(stimuli, "stid")
    of_item = items.sheet.pop("stid")
    linked = (of_item.notna() & (of_item != "N/A")).to_numpy()
    unit_of = np.full(len(of_item), -1)
    unit_of[linked] = _rows_of(list(of_item[linked]), stimuli, "stid", "the item attributes")
    items.sheet.insert(1, "set", np.array([*ids, None])[unit_of])
    items.columns["STID"] = replace(items.columns["STID"], wording="set")
    level = Level({"STID": _r_column(stimuli, "stid", "set")}, pd.DataFrame({"set": ids}), unit_of)
    for name in stimuli.columns:
        if name not in ("stid", "stindex"):
            # A set's attributes pass down to its items, so they need names of their own.
            own = f"set {name}"
            own += " attribute" * (own in items.sheet or own == "set id")
            _add_column(level, stimuli, name, own, [])
    notes.append("Stimuli are called sets, and their attributes have 'set' before their names.")
    level.columns["STINDEX"] = Term(pd.Series(range(1, len(ids) + 1), dtype="Float64"))
    return level


def _rows_of(ids: list[str], table: Table, column: str, source: str) -> Ints:
    """Where ids stand in a table. To R, 007 and 7 are one id."""
    row_of = {text: row for row, text in enumerate(distinct_ids(table, column))}
    row_of = {text.lstrip("0"): row for text, row in row_of.items() if text.isdigit()} | row_of
    rows = np.array([row_of.get(text, row_of.get(text.lstrip("0"), -1)) for text in ids], int)
    if absent := dict.fromkeys(text for text, row in zip(ids, rows, strict=True) if row < 0):
        raise InputError(f"there is no row for {listed(absent)} of {source}.", at=table.at)
    return rows


def _is_reserved(table: Table, name: str) -> bool:
    """Whether a bank's column of this name would be read as a parameter, a set or the like."""
    alone = replace(
        table,
        cells={"item": table.cells["id"], name: table.cells[name]},
        headers={"item": "item", name: name},
    )
    recognised = name not in recognise_bank_headers(alone, set())
    return name in SPELLINGS or recognised or bool(unread_response_columns(alone))


def _add_column(level: Level, table: Table, name: str, own: str, notes: list[str]) -> None:
    header = table.headers[name]
    r_name = re.sub(r"^(?=\d)", "X", re.sub(r"[^\w.]", ".", header)).upper()
    level.columns[r_name] = _r_column(table, name, own)
    texts = as_text(table, name)
    level.sheet[own] = texts.mask(texts == "NA")
    if own != normalise(header):
        notes.append(f"The attribute {header} is called '{own}', so as not to act as a parameter.")


def _r_column(table: Table, name: str, own: str) -> Term:
    """Typed as R types it. NA is missing; an empty cell is too, except in a column of text."""
    texts = pd.Series(table.text(name), dtype=object)
    given = texts.where(~texts.isin(["", "NA"]))
    numbers = pd.to_numeric(given, errors="coerce")
    if given.dropna().isin(_TRUTH).all():
        values = given.map(_TRUTH).astype("boolean")
    elif numbers.count() == given.count():
        values = given.astype(float).astype("Float64")
    else:
        values = texts.mask(texts == "NA").astype("string")
    return Term(values, own if re.fullmatch(r"[\w.]+( [\w.]+)*", own) else f'"{own}"', "column")
