"""Which of a bank's columns is which: the columns sheet first, then the usual spellings."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ata_speed.errors import InputError, Mistakes
from ata_speed.models.arrays import Floats
from ata_speed.spec.sheets import ITEM_SPELLINGS, placed, rows_of
from ata_speed.tables.column import Column
from ata_speed.tables.headers import recognise_headers
from ata_speed.tables.names import did_you_mean, listed, normalise, quoted, squash
from ata_speed.tables.table import Table

MOST_STEPS = 30
STEPS = tuple(f"b{step}" for step in range(1, MOST_STEPS + 1))


def _parameter(letter: str, *words: str) -> tuple[str, ...]:
    patterns = ("{} param", "{} parameter", "{} par", "par {}", "param {}", "irt {}", "{} est")
    return (*(pattern.format(letter) for pattern in patterns), *words)


TIME_SPELLINGS = {
    "rt alpha": ("time alpha", "alpha rt", "alpha time"),
    "rt beta": ("time beta", "beta rt", "beta time", "time intensity"),
    "rt phi": ("time phi", "speed sensitivity"),
    "time mean": ("mean time", "average time", "avg time", "mean rt", "rt mean", "expected time"),
    "time sd": ("sd time", "sd rt", "rt sd", "time std"),
}
SET_SPELLINGS = ("set id", "item set", "passage id", "stimulus id", "testlet id")
SPELLINGS = {
    "item": ITEM_SPELLINGS,
    "a": _parameter("a", "discrimination", "discrim", "disc", "slope", "slope ai"),
    "b": _parameter("b", "difficulty", "diff", "location", "location bi", "rasch difficulty"),
    "c": _parameter(
        "c", "g", "guess", "guessing", "guessing ci", "pseudo guessing", "lower asymptote"
    ),
    "model": ("irt model", "item model"),
    **{step: _parameter(step, f"c{step}") for step in STEPS},
    **TIME_SPELLINGS,
    "set": SET_SPELLINGS,
    "enemies": ("enemy", "enemy item", "enemy items", "enemy ids", "exclusions"),
    "scored": ("is scored",),
}
# Tried only if the spellings above find nothing, since a bank may well have both.
_LOOSE_SPELLINGS = {
    "item": ("id", "item no", "item number", "question", "name"),
    "set": ("passage", "stimulus", "stim", "testlet"),
    "time mean": ("time",),
}
_NUMERIC = {"a", "b", "c", *STEPS, *TIME_SPELLINGS}
_GREEK = re.compile(r"alpha|beta\d*|delta\d*|d\d*|tau\d*|(step|threshold)\d.*|par\d+|a1")
_WORDS_FOR_A = ("discrimination", "discrim", "disc")
_WORDS_FOR_B = ("difficulty", "diff", "location")
_OTHER_TIME_HEADERS = ("alpha", "beta", "timediscrimination", "sigma2")
_MODEL = re.compile(r"[1-4]pl.?|rasch|g?pcm?|grm?|graded.*|.*partialcredit.*")


def apply_columns_sheet(table: Table, columns: Table | None, sets: Table | None = None) -> Table:
    """The table with the renamings and blanks of the columns sheet."""
    new_name_of, blanks, mistakes = dict[str, str](), dict[str, str](), Mistakes()
    for row in rows_of(columns, []):
        with mistakes.collect(), placed(row.at):
            name, source = normalise(row["name"]), row["from"] or row["name"]
            if not name:
                raise InputError("the name is blank. Say what the column is to be called.")
            if source not in table and name in TIME_SPELLINGS and sets and source in sets:
                continue
            if source not in table:
                hint = did_you_mean(source, table.headers.values())
                raise InputError(f"the bank has no column {quoted(source)}. {hint}")
            if normalise(source) in new_name_of:
                raise InputError(f"the column {quoted(source)} is listed twice. Keep one row.")
            if first := next((old for old, new in new_name_of.items() if new == name), None):
                table = _merged(table, first, source)
            else:
                new_name_of[normalise(source)] = name
            if row["blank means"]:
                blanks[name] = row["blank means"]
    mistakes.raise_any()
    # A column whose name is given to another steps aside.
    displaced = set(new_name_of.values()) - set(new_name_of)
    new_name_of |= {name: f"original {name}" for name in sorted(displaced) if name in table}
    notes = [
        f"{table.at}: the column '{table.headers[old]}' is read as '{new}'."
        for old, new in new_name_of.items()
        if old != new
    ]
    table = table.rename(new_name_of)
    for name, value in blanks.items():
        table = table.fill_blanks(name, value)
    return replace(table, notes=(*table.notes, *notes))


def _merged(table: Table, first: str, second: str) -> Table:
    """Some banks keep one parameter in a column for each model."""
    own, other = table.text(first), table.text(second)
    if (clash := (own != "") & (other != "") & (own != other)).any():
        raise InputError(
            f"{quoted(first)} and {quoted(second)} get one name, but both are filled in "
            f"{table.origin(clash.argmax())}. Keep one of them."
        )
    cells = Column.of(np.where(own == "", other, own).tolist())
    return replace(table, cells={**table.cells, first: cells})


def recognise_bank_headers(table: Table, chosen: set[str]) -> Table:
    """The table under standard names. Columns named in `chosen` keep the name they were given."""
    for spellings in (SPELLINGS, _LOOSE_SPELLINGS):
        plausible = {
            name: [other for other in others if _could_be(table, other, name, chosen)]
            for name, others in spellings.items()
        }
        table = recognise_headers(table, plausible)
    if "item" not in table:
        raise InputError(
            f"no column is called 'item'. The headers are {listed(table.headers.values(), 15)}. "
            "Call the column of ids 'item', or name it on the spec's columns sheet "
            "(name: item, from: its header).",
            at=table.at,
        )
    return table


def _could_be(table: Table, spelling: str, name: str, chosen: set[str]) -> bool:
    """Whether a column of that spelling holds what the standard name stands for."""
    columns = [column for column in table.columns if squash(column) == squash(spelling)]
    if len(columns) != 1:
        return bool(columns)
    if columns[0] in chosen:
        return False
    if name == "model":
        return any(_MODEL.fullmatch(squash(text)) for text in set(table.text(columns[0])))
    if name not in _NUMERIC:
        return True
    with suppress(InputError):
        values = table.numbers(columns[0])
        return not _is_something_else(spelling, values[~np.isnan(values)])
    return False


def _is_something_else(spelling: str, values: Floats) -> bool:
    """Proportions correct, ratings and item-total correlations go by the same words."""
    if not len(values):
        return False
    if spelling in _WORDS_FOR_B and len(values) >= 5 and values.min() >= 0:
        return bool(values.max() <= 1 or np.median(values) > 10 or not (values % 1).any())
    if spelling in _WORDS_FOR_A:
        return len(values) >= 10 and bool(values.max() < 0.8)
    return spelling == "g" and bool(values.max() >= 1)


def unread_response_columns(table: Table) -> list[str]:
    """Headers that may be IRT parameters, but whose meaning differs between programs."""
    return [
        table.headers[column]
        for column in table.columns
        if _GREEK.fullmatch(squash(column)) or column in (*_WORDS_FOR_A, *_WORDS_FOR_B)
    ]


def unread_slope_columns(table: Table) -> list[str]:
    return [table.headers[c] for c in table.columns if c in ("alpha", "a1", *_WORDS_FOR_A)]


def unread_time_columns(table: Table) -> list[str]:
    return [table.headers[c] for c in table.columns if squash(c) in _OTHER_TIME_HEADERS]
