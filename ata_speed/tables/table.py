"""A table whose cells remember where they stand, and its columns as text, numbers or flags."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ata_speed.errors import MOST_MISTAKES_SHOWN, InputError, Mistakes, Origin
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.tables.column import ERRORS, UNCALCULATED, Column, cell_text
from ata_speed.tables.names import closest, listed, normalise, quoted
from ata_speed.tables.numbers import NO_NUMBER, decimal_mark, parse_number

_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "x", "on", "✓", "✔"), 1.0),
    **dict.fromkeys(("wahr", "vrai", "waar", "verdadero", "ja", "oui"), 1.0),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "off"), 0.0),
    **dict.fromkeys(("falsch", "faux", "onwaar", "falso", "nein", "nee", "non"), 0.0),
}
_NOT_PLAIN = re.compile(r"[^0-9.eE+\-]")
_LEADING_ZERO = re.compile(r"0\d")


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under a header. Columns may be named in any case, with spaces or underscores.

    A `row` argument counts the table's own rows from 0. Each typed column raises one InputError
    that names all its bad cells.
    """

    cells: Mapping[str, Column]  # by normalised header
    headers: Mapping[str, str]  # normalised header to the header as typed
    rows: Ints  # each row's number in the spreadsheet
    at: Origin = Origin()  # the file and sheet
    notes: tuple[str, ...] = ()  # what was left out, and how headers were read
    path: Path | None = None
    points_are_decimal: bool = True  # False where 1.234 might hold a thousands separator

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, column: str) -> bool:
        return normalise(column) in self.cells

    @property
    def columns(self) -> tuple[str, ...]:
        """The normalised headers: lower case, with single spaces for underscores."""
        return tuple(self.cells)

    def origin(self, row: int | np.integer | None = None) -> Origin:
        return self.at if row is None else replace(self.at, row=int(self.rows[row]))

    def require(self, *columns: str) -> None:
        """Refuse the table unless it has all these columns."""
        mistakes = Mistakes()
        spare = [self.headers[name] for name in self.cells if name not in map(normalise, columns)]
        for column in columns:
            if column not in self:
                near = closest(column, spare)
                found = f"The headers are {listed(self.headers.values(), most=15)}."
                remedy = f"Is '{near}' meant to be it?" if near else found
                mistakes.add(f"there is no column '{column}'. {remedy}", self.at)
        mistakes.raise_any()

    def blank(self, column: str) -> Flags:
        return self._column(column).blank

    def text(self, column: str, *, required: bool = False) -> NDArray[np.object_]:
        """Cells as strings, "" where blank. With `required`, a blank is a mistake."""
        cells = self._checked(column, required)
        return cells.texts[cells.codes]

    def categories(self, column: str, *, required: bool = False) -> pd.Categorical:
        """`text` for long tables: categories in order of appearance, code -1 where blank."""
        cells = self._checked(column, required)
        appearing = pd.unique(cells.codes)
        texts = cells.texts[appearing]
        codes, distinct = pd.factorize(np.where(texts == "", np.array(None), texts))
        renumbered = np.full(len(cells.values), -1, dtype=np.int32)
        renumbered[appearing] = codes
        return pd.Categorical.from_codes(renumbered[cells.codes], pd.Index(distinct, dtype=object))

    def numbers(self, column: str, *, required: bool = False, percent: bool = False) -> Floats:
        """Cells as finite floats, NaN where blank or NA. With `percent`, 15% is 0.15."""
        cells = self._column(column)
        values = _plain_numbers(cells)
        if values is None or (not self.points_are_decimal and self.decimal(column) == ","):
            values = self._parsed(column, self._number_parser(column, percent), required)
        elif required:
            self._refuse(column, {}, np.isnan(values))
        return values[cells.codes]

    def flags(self, column: str, *, default: bool = False) -> Flags:
        """Cells such as yes, no, TRUE, 0 or x; `default` where blank."""

        def parse(text: str) -> float:
            if text and text.lower() not in _FLAGS:
                raise InputError(f"{quoted(text)} is neither yes nor no. Write yes or no.")
            return _FLAGS.get(text.lower(), default)

        return self._parsed(column, parse).astype(bool)[self._column(column).codes]

    def parsed(self, column: str, parse: Callable[[str], float]) -> Floats:
        """Cells through a parser that raises InputError, such as parse_duration; NaN if blank."""
        values = self._parsed(column, lambda text: parse(text) if text else np.nan)
        return values[self._column(column).codes]

    def typed(self, column: str) -> pd.Series:
        """Floats if every filled cell is a number, otherwise strings. Blanks are NaN in both.

        Codes with leading zeros stay text.
        """
        cells = self._checked(column)
        if cells.is_numeric or self._looks_numeric(cells):
            return pd.Series(self.numbers(column, percent=True))
        return pd.Series(self.text(column), dtype=object).mask(cells.blank)

    def frame(self, columns: Iterable[str] | None = None) -> pd.DataFrame:
        """The `typed` columns (all by default) under their normalised headers."""
        typed, mistakes = {}, Mistakes()
        for column in self.columns if columns is None else columns:
            with mistakes.collect():
                typed[normalise(column)] = self.typed(column)
        mistakes.raise_any()
        return pd.DataFrame(typed, index=pd.RangeIndex(len(self)))

    def records(self) -> Iterator[tuple[Origin, dict[str, str]]]:
        """For short tables: each row's place, and its text by normalised header."""
        texts, mistakes = {}, Mistakes()
        for column in self.columns:
            with mistakes.collect():
                texts[column] = self.text(column)
        mistakes.raise_any()
        return (
            (self.origin(row), {column: cells[row] for column, cells in texts.items()})
            for row in range(len(self))
        )

    def take(self, rows: Ints | Flags) -> "Table":
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        return replace(self, cells=cells, rows=self.rows[rows])

    def rename(self, new_name_of: Mapping[str, str]) -> "Table":
        """Columns under other names. Messages still quote the headers as typed."""
        self.require(*new_name_of)
        renamed = {normalise(old): normalise(new) for old, new in new_name_of.items()}
        cells, headers = {}, dict[str, str]()
        for old, column in self.cells.items():
            new = renamed.get(old, old)
            if new in cells:
                raise InputError(
                    f"the columns '{headers[new]}' and '{self.headers[old]}' would both be read "
                    f"as '{new}'. Rename one of them.",
                    at=self.at,
                )
            cells[new], headers[new] = column, self.headers[old]
        return replace(self, cells=cells, headers=headers)

    def fill_blanks(self, column: str, value: object) -> "Table":
        cells = self._column(column)
        filled = Column(cells.codes, np.where(cells.texts == "", cell_text(value), cells.texts))
        return replace(self, cells={**self.cells, normalise(column): filled})

    def decimal(self, column: str) -> str | None:
        """The decimal mark that this column proves, or else the table; for `parse_number`."""
        cells = self._column(column)
        return "." if cells.is_numeric else decimal_mark(cells.values) or self._decimal

    @cached_property
    def _decimal(self) -> str | None:
        # Between commas, a quoted "1,2" is likelier a list than a number.
        if self.points_are_decimal:
            return None
        columns = [cells for cells in self.cells.values() if not cells.is_numeric]
        marks = {decimal_mark(c.values[:2000]) for c in columns} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _number_parser(self, column: str, percent: bool) -> Callable[[str], float]:
        decimal = self.decimal(column)

        def parse(text: str) -> float:
            if text.lower() in NO_NUMBER:
                return np.nan
            mark = "." if self.points_are_decimal and "," not in text else decimal
            return parse_number(text, percent=percent, decimal=mark)

        return parse

    @staticmethod
    def _looks_numeric(cells: Column) -> bool:
        filled = [text for text in cells.values if text.lower() not in NO_NUMBER]
        if not filled or any(map(_LEADING_ZERO.match, filled)):
            return not any(cells.values)
        if _plain_numbers(cells) is not None:
            return True
        try:
            for text in filled:
                parse_number(text, percent=True, decimal="," if "," in text else ".")
        except InputError:
            return False
        return True

    def _column(self, column: str) -> Column:
        if column not in self:
            self.require(column)
        return self.cells[normalise(column)]

    def _checked(self, column: str, required: bool = False) -> Column:
        cells = self._column(column)
        if required or not (cells.is_numeric or ERRORS.isdisjoint(cells.values)):
            texts = cells.texts
            faults = {code: _why_error(text) for code, text in enumerate(texts) if text in ERRORS}
            self._refuse(column, faults, texts == "" if required else None)
        return cells

    def _parsed(self, column: str, parse: Callable[[str], float], required: bool = False) -> Floats:
        """One float per distinct value."""
        texts = self._column(column).texts
        values, faults = np.zeros(len(texts)), {}
        for code, text in enumerate(texts):
            try:
                if text in ERRORS:
                    raise InputError(_why_error(text))
                values[code] = parse(text)
            except InputError as error:
                faults[code] = str(error)
        self._refuse(column, faults, np.isnan(values) if required else None)
        return values

    def _refuse(self, column: str, faults: dict[int, str], missing: Flags | None) -> None:
        """Raise for the rows that hold a faulty or missing one of the distinct values."""
        cells, header = self._column(column), self.headers[normalise(column)]
        faulty = np.zeros(len(cells.values), dtype=bool) if missing is None else missing.copy()
        faulty[list(faults)] = True
        if not faulty.any():
            return
        rows, mistakes = np.flatnonzero(faulty[cells.codes]), Mistakes()
        shown = MOST_MISTAKES_SHOWN // 2
        for row in rows[:shown]:
            fault = faults.get(int(cells.codes[row]), "the cell is blank. Fill it in.")
            mistakes.add(f"in column '{header}', {fault}", self.origin(row))
        if len(rows) > shown:
            mistakes.add(f"column '{header}' has {len(rows) - shown:,} more such cells.", self.at)
        mistakes.raise_any()


def _plain_numbers(cells: Column) -> Floats | None:
    """The distinct values as floats, if all are blank or written the way programs write them."""
    values = cells.values
    if not cells.is_numeric:
        filled = (values != "") & (values != "NA")
        if _NOT_PLAIN.search("".join(values[filled])):
            return None
        with suppress(ValueError):
            values = np.where(filled, values, np.nan).astype(float)
    return None if values.dtype == object or np.isinf(values).any() else values


def _why_error(text: str) -> str:
    if text == UNCALCULATED:
        return (
            "the cell holds a formula with no stored value. Open the workbook in a spreadsheet "
            "program and save it, or type the value."
        )
    return f"the cell shows the error {text}. Mend its formula, or type the value."
