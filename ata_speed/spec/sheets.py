"""The sheets of a spec, their columns, and their rows as cells that can be read one by one."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ata_speed.errors import Caution, InputError, Mistakes, Origin
from ata_speed.tables.headers import recognise_headers
from ata_speed.tables.names import closest, did_you_mean, listed, normalise, quoted
from ata_speed.tables.numbers import parse_number
from ata_speed.tables.reader import Source, Table, read_sheets, sheet_names

SpecSource = str | os.PathLike[str] | Mapping[str, Source]

COLUMNS = {
    "settings": ("setting", "value"),
    "blueprint": (
        *("rule", "type", "where", "for each", "of", "min", "max"),
        *("forms", "weight", "active"),
    ),
    "targets": ("measure", "at", "goal", "tolerance", "where", "forms", "active"),
    "reference": ("item",),
    "groups": ("group", "share", "speed mean", "speed sd", "limit multiplier", "max out of time"),
    "forms": ("form", "length", "time limit", "parts"),
    "existing": ("form", "position", "item", "role"),  # as forms.csv, which is pasted here
    "columns": ("name", "from", "blank means"),
    "sets": ("set",),
}
_REQUIRED = {
    "settings": ("setting", "value"),
    "blueprint": ("type",),
    "targets": ("measure", "goal"),
    "groups": ("group",),
    "forms": ("form",),
    "existing": ("form", "item"),
    "columns": ("name",),
}
ITEM_SPELLINGS = ("item id", "item name", "item code", "item label", "items", "question id")
_SPELLINGS = {
    "item": ITEM_SPELLINGS,
    "min": ("minimum",),
    "max": ("maximum",),
    "for each": (),
    "forms": ("form",),
}
_OTHER_NAMES = {
    "rules": "blueprint",
    "constraints": "blueprint",
    "goals": "targets",
    "objectives": "targets",
}
_FORM_NAMES = ("form", "name", "form name", "form id", "module", "booklet")
_SOUNDS_LIKE_RULES = re.compile("enem|exclu|inclu|anchor|rule|constraint|blueprint|target|overlap")
_REMARK = re.compile(r"(notes?|comments?|remarks?|description|help|rationale|why)\b|#")


def read_spec_sheets(source: SpecSource, notes: list[str], mistakes: Mistakes) -> dict[str, Table]:
    """The known sheets but the bank, with their columns checked. One without rows is absent."""
    names = sheet_names(source)
    if not {*COLUMNS, "bank"} & set(names):
        place = Origin("" if isinstance(source, Mapping) else str(source))
        raise InputError(
            "this is not a spec: it has no settings, blueprint, targets or bank sheet. "
            "`ata-speed init` writes one to start from.",
            at=place,
        )
    sheets = read_sheets(source, expect=COLUMNS)
    if "forms" in sheets and _lists_items(sheets["forms"]):
        notes.append(f"{sheets.pop('forms').at} lists items, so it is not read as a forms sheet.")
    for name, table in list(sheets.items()):
        del sheets[name]
        with mistakes.collect():
            sheets[name] = _with_known_columns(name, table, mistakes)
            notes += sheets[name].notes
    _check_strays(source, names, notes, mistakes)
    return {name: table for name, table in sheets.items() if len(table)}


def _lists_items(table: Table) -> bool:
    """Assembled forms are often saved beside their spec under the same name as the plan."""
    if "item" in table:
        return True
    names = next((table.text(column) for column in _FORM_NAMES if column in table), None)
    if names is not None:  # a plan names each form once, whatever its other columns are called
        has_items = "item" in recognise_headers(table, {"item": ITEM_SPELLINGS})
        return has_items and len(set(names)) < len(names)
    return not any(closest(column, COLUMNS["forms"][1:]) for column in table.columns)


def _with_known_columns(name: str, table: Table, mistakes: Mistakes) -> Table:
    known = COLUMNS[name]
    table = recognise_headers(table, {k: v for k, v in _SPELLINGS.items() if k in known})
    if name in _REQUIRED:
        for column in table.columns:
            # A forms table pasted as `existing` brings its item attributes along.
            stray = closest(column, known) if name == "existing" else True
            if column not in known and stray and not _REMARK.match(column):
                mistakes.add(
                    f"unknown column {quoted(table.headers[column])}. "
                    f"{did_you_mean(column, known)} Remarks go in a column called 'notes'.",
                    table.at,
                )
        table.require(*_REQUIRED[name])
    return table


def _check_strays(
    source: SpecSource, names: list[str], notes: list[str], mistakes: Mistakes
) -> None:
    """A misnamed sheet would drop all its rules, so one that may be meant is refused."""
    absent = [name for name in COLUMNS if name not in names]
    strays = [name for name in names if name not in (*COLUMNS, "bank")]
    for name in strays:
        if meant := _meant_sheet(name, absent):
            mistakes.add(
                f"the spec has an unknown sheet {quoted(name)}. Did you mean '{meant}'? "
                "If not, give it a less similar name."
            )
    if rules := [name for name in strays if _SOUNDS_LIKE_RULES.search(name)]:
        remedy = "Rules count only on the blueprint sheet, and targets on the targets sheet."
        notes.append(Caution(f"Not read as sheets of the spec: {listed(rules)}. {remedy}"))
    if others := [name for name in strays if name not in rules]:
        notes.append(f"Not read as sheets of the spec: {listed(others)}.")
    if not isinstance(source, Mapping) and Path(source).is_dir():
        for book in sorted(Path(source).glob("*.xlsx")):
            # `assemble` and others may leave their forms beside the spec.
            if normalise(book.stem) in absent and normalise(book.stem) != "forms":
                mistakes.add("a spec folder holds CSV files. Save this as one.", Origin(book.name))


def _meant_sheet(name: str, absent: list[str]) -> str | None:
    if re.fullmatch(r"forms? ?\w+.*", name):
        return None  # finished forms, or their list of items
    near, first = closest(name, absent), name.partition(" ")[0]
    if near and abs(len(name) - len(near)) <= 2:
        return near
    return meant if (meant := _OTHER_NAMES.get(first, first)) in absent else None


@dataclass(frozen=True)
class Row:
    """One row of a short sheet. A column that the sheet lacks reads as blank."""

    at: Origin
    cells: Mapping[str, str]
    table: Table

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str, *, percent: bool = False) -> float | None:
        if not (text := self[column]):
            return None
        plain = self.table.points_are_decimal and "," not in text
        with placed(Origin(), f"in column '{column}', "):
            decimal = "." if plain else self.table.decimal(column)
            return parse_number(text, percent=percent, decimal=decimal)


def rows_of(table: Table | None, notes: list[str]) -> list[Row]:
    """The rows that are switched on."""
    if table is None:
        return []
    rows = [Row(at, cells, table) for at, cells in table.records()]
    active = table.flags("active", default=True) if "active" in table else [True] * len(rows)
    notes += [f"{row.at} is not active." for row, on in zip(rows, active, strict=True) if not on]
    return [row for row, on in zip(rows, active, strict=True) if on]


@contextmanager
def placed(at: Origin, subject: str = "") -> Iterator[None]:
    """Say where the mistakes raised in the block stand, and what they concern."""
    try:
        yield
    except InputError as error:
        raise InputError(*(subject + message for message in error.messages), at=at) from None


def keyword(text: str, choices: Iterable[str], kind: str) -> str:
    word, choices = normalise(text), list(choices)
    if word not in choices:
        trouble = f"unknown {kind} {quoted(text)}" if word else f"the {kind} is blank"
        raise InputError(f"{trouble}. {did_you_mean(word, choices)}")
    return word


def split_list(text: str) -> list[str]:
    """The entries of a cell such as `a, b; c`."""
    return [entry.strip() for entry in re.split(r"[,;|\n]", text) if entry.strip()]


def form_name(typed: str) -> str:
    """A form's name as it is shown. Exports turn form 1 into 1.0, and some keyboards widen it."""
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFKC", typed))


def form_key(name: str) -> str:
    """The spelling under which form names are compared."""
    return form_name(normalise(name))
