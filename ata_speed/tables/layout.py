"""Find the table in a grid of cells: under its title, above its notes, between empty columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ata_speed.errors import Mistakes, Origin
from ata_speed.models.arrays import Ints
from ata_speed.tables.column import Column
from ata_speed.tables.names import normalise, quoted, squash
from ata_speed.tables.table import Table

TOP_ROWS = 60  # the header is sought among these
ROW_NAMES = "row name"  # what an unnamed first column of labels is called
_MOST_NOTE_ROWS = 30
_NOTE_OPENING = re.compile(r"(notes?|sources?|n\.?b\.?)\s*[:.]|[*#†]+ ", re.IGNORECASE)
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d%?")


@dataclass(frozen=True)
class Grid:
    """A sheet or file, cut at its header."""

    header: Sequence[str]
    columns: Sequence[Column]  # the cells under the header
    first_row: int  # the spreadsheet row of each column's first cell
    notes: tuple[str, ...] = ()


def find_header(top: Sequence[Sequence[str]], expect: Collection[str] = ()) -> int:
    """Which of a grid's first rows is the header. `expect` names headers that it may have."""
    filled = {
        row: {place for place, text in enumerate(cells) if text}
        for row, cells in enumerate(top)
        if any(cells)
    }
    known = set(map(squash, expect))
    matches = {row: len(known.intersection(map(squash, top[row]))) for row in filled if known}
    for row, places in filled.items():
        if matches.get(row, 0) >= 2:
            return row
        below = [other for other in filled if other > row]
        if below and not _is_title(top, row, places, [filled[other] for other in below], matches):
            return row
    # Nothing but a header, perhaps under a title.
    return max(filled, key=lambda row: (len(filled[row]), row), default=0)


def _is_title(
    top: Sequence[Sequence[str]],
    row: int,
    places: set[int],
    below: list[set[int]],
    matches: dict[int, int],
) -> bool:
    """Whether a row fails to head the rows below. A row of data is never taken for a title."""
    usual = {
        place for place in set().union(*below) if 2 * sum(place in b for b in below) > len(below)
    }
    unheaded = len(usual - places - {0})
    better_below = any(
        count > matches.get(row, 0) for other, count in matches.items() if other > row
    )
    texts = [text for text in top[row] if text]
    if len(places) == 1:
        wide = unheaded or any(len(other) > 2 for other in below[:3])
        return not matches.get(row) and bool(wide or better_below or _is_sentence(texts[0]))
    set_apart = not any(top[row + 1])
    labelled = texts[0].endswith(":") or texts[0].startswith("#") or _is_sentence(texts[0])
    if better_below and (set_apart or labelled or unheaded):
        return True
    if matches.get(row):
        return False
    return 2 * unheaded >= len(places) + 2 or (unheaded > 0 and set_apart) or labelled


def _is_sentence(text: str) -> bool:
    return len(text.split()) >= 3 or bool(_NOTE_OPENING.match(text))


def build_table(grid: Grid, at: Origin) -> Table:
    """Drop empty rows, empty columns and closing notes, and check the header."""
    header, columns = grid.header, grid.columns
    filled = np.zeros(len(columns[0].codes) if columns else 0, dtype=np.int16)
    for column in columns:
        filled += ~column.blank
    rows = np.flatnonzero(filled)
    notes = [f"{at}: {note}" for note in grid.notes]
    end = _end_of_data(grid, rows)
    for row in rows[end:]:
        text = " ".join(column.cell(row) for column in columns)
        place = Origin(at.file, at.sheet, grid.first_row + int(row))
        notes.append(f"{place}: {quoted(text)} is taken for a note under the table.")
    rows = rows[:end]

    cells, headers = dict[str, Column](), dict[str, str]()
    mistakes, header_at = Mistakes(), Origin(at.file, at.sheet, grid.first_row - 1)
    last_named = max((place for place, title in enumerate(header) if title), default=0)
    for place, (title, whole) in enumerate(zip(header, columns, strict=True)):
        column = whole.take(rows if len(rows) < len(filled) else slice(None))
        if not title and (column.blank.all() or (place == 0 and _counts_rows(column))):
            continue
        if not title and place > 0:
            row = int(np.argmin(column.blank))
            where = f"column {column_letters(place)}"
            if place > last_named and not any(map(_NUMBER.fullmatch, column.texts)):
                notes.append(f"{at}: {where} has no header and is taken for comments.")
            else:
                mistakes.add(
                    f"{where} holds {quoted(column.cell(row))} but has no header. "
                    "Give it one, or empty it.",
                    Origin(at.file, at.sheet, grid.first_row + int(rows[row])),
                )
            continue
        name = normalise(title) or ROW_NAMES
        if name in cells and not _same(cells[name], column):
            mistakes.add(
                f"two columns are called {quoted(title)}. Rename or delete one.", header_at
            )
        cells[name], headers[name] = column, " ".join(title.split()) or ROW_NAMES
    mistakes.raise_any()
    return Table(cells, headers, rows + grid.first_row, at, tuple(notes))


def _end_of_data(grid: Grid, rows: Ints) -> int:
    """How many of the filled rows are data.

    Notes hold prose and no numbers, and either follow an empty row or open with "Note:" or the
    like. In doubt a row stays, and its blank cells are reported by whoever needs them.
    """
    end = len(rows)
    named = [place for place, title in enumerate(grid.header) if title] or [0]
    for index in range(len(rows) - 1, max(len(rows) - _MOST_NOTE_ROWS, 0) - 1, -1):
        texts = [column.cell(rows[index]) for column in grid.columns]
        if not texts or any(texts[named[0] + 1 :]):
            break
        text = " ".join(texts).strip()
        prose = _is_sentence(text) or text.endswith((":", ".")) or normalise(text) == "notes"
        if not prose and (len(named) == 1 or " " not in text):
            break
        after_gap = rows[index] > (rows[index - 1] + 1 if index else 0)
        if (after_gap and prose) or _NOTE_OPENING.match(text):
            end = index
    if end and end < len(rows) and len(named) == 1:
        # In a bare list whose entries read like prose, notes cannot be told from entries.
        return len(rows) if _is_sentence(grid.columns[named[0]].cell(rows[0])) else end
    return end


def _counts_rows(column: Column) -> bool:
    """Whether a column is the row numbers that R and pandas write under an empty header."""
    return column.is_numeric or all(
        text.isdigit() and text[0] != "0" or text == "0" for text in column.values
    )


def _same(first: Column, second: Column) -> bool:
    return np.array_equal(first.texts[first.codes], second.texts[second.codes])


def column_letters(place: int) -> str:
    """A column's name in a spreadsheet, counting from 0.

    >>> column_letters(0), column_letters(27)
    ('A', 'AB')
    """
    return (column_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
