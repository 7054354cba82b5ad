"""Find the table in a grid of cells: under its title, above its notes, between empty columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from ata_speed.errors import Mistakes, Origin
from ata_speed.models.arrays import Ints
from ata_speed.tables.column import Column
from ata_speed.tables.names import normalise, quoted, squash
from ata_speed.tables.table import Table

TOP_ROWS = 60  # the header is sought among these
ROW_NAMES = "row name"  # what an unnamed first column of labels is called
QUOTE_COMMAS = "Put double quotes around a cell that holds a comma or other separator."
_MOST_TITLE_ROWS = 10
_MOST_NOTE_ROWS = 30
_NOTE_OPENING = re.compile(
    r"(notes?|sources?|n\.?b\.?)\s*([:.](\s|$)|$)|[*#†]+ |```", re.IGNORECASE
)
_STATISTICS = {"total", "totals", "grandtotal", "sum", "mean", "average", "median", "sd", "n"}
_STATISTICS |= {"min", "max", "minimum", "maximum", "count"}
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d%?")


@dataclass(frozen=True)
class Grid:
    """A sheet or file, cut at its header."""

    header: Sequence[str]  # shorter than `columns` where a text file's rows overrun it
    columns: Sequence[Column]  # the cells under the header
    first_row: int = 2  # the spreadsheet row of each column's first cell
    notes: tuple[str, ...] = ()

    def origin(self, at: Origin, row: int | np.integer) -> Origin:
        return replace(at, row=self.first_row + int(row))


def find_header(top: Sequence[Sequence[str]], expect: Collection[str] = ()) -> int:
    """Which of a grid's first rows is the header. `expect` names headers that it may have."""
    filled = {
        row: {place for place, text in enumerate(cells) if text}
        for row, cells in enumerate(top)
        if any(cells)
    }
    known = set(map(squash, expect))
    matches = {
        row: len(known.intersection(map(squash, top[row])))
        for row in list(filled)[:_MOST_TITLE_ROWS]
        if known and not any(map(_NUMBER.fullmatch, top[row]))
    }
    best = max(matches, key=matches.__getitem__, default=0)
    if matches.get(best, 0) >= 2:
        return best
    for row in filled:
        # One known word makes a header of a row, but not of a later one: it may be a value.
        if matches.get(row) and len(filled[row]) > 1:
            return row
        if not _is_title(top, row, filled, header_below=best > row and matches[best] > 0):
            return row
    return 0


def _is_title(
    top: Sequence[Sequence[str]], row: int, filled: dict[int, set[int]], header_below: bool
) -> bool:
    """Whether a row fails to head the rows below. In doubt it is the header."""
    places, below = filled[row], [other for number, other in filled.items() if number > row]
    if not below:
        return False
    counts = Counter(place for other in below for place in other)
    unheaded = sum(2 * counts[place] > len(below) for place in counts.keys() - places - {0})
    opening = top[row][min(places)]
    if opening.startswith("# ") or opening.endswith(":"):
        return True
    if len(places) > 1:
        return 2 * unheaded >= len(places) + 2 or (row + 1 not in filled and bool(unheaded))
    if unheaded or header_below or len(below[0]) > 2:
        return True
    # Above a single column, titles are a block of phrases that an empty row sets apart.
    gap = next(number for number in count(row) if number not in filled)
    phrases = all(" " in "".join(cells) for cells in top[row:gap])
    return phrases and gap - row < _MOST_TITLE_ROWS and gap < max(filled)


def build_table(grid: Grid, at: Origin) -> Table:
    """Drop empty rows, empty columns and closing notes, and check the header."""
    filled = np.zeros(len(grid.columns[0].codes) if grid.columns else 0, dtype=bool)
    for column in grid.columns:
        filled |= ~column.blank
    rows = np.flatnonzero(filled)
    notes = [f"{at}: {note}" for note in grid.notes]
    if grid.first_row > 2:
        notes.append(f"{at}: the header is taken from row {grid.first_row - 1}.")
    end = _end_of_data(grid, rows)
    for row in rows[end:]:
        text = quoted(" ".join(column.cell(row) for column in grid.columns))
        notes.append(f"{grid.origin(at, row)}: {text} is taken for a note under the table.")
    rows = rows[:end]
    end = _start_of_totals(grid, rows)
    if end < len(rows):
        notes.append(f"{grid.origin(at, rows[end])}: the closing totals or means are left out.")
    rows = rows[:end]

    cells, headers, mistakes = dict[str, Column](), dict[str, str](), Mistakes()
    for place, whole in enumerate(grid.columns):
        title = grid.header[place] if place < len(grid.header) else ""
        column = whole.take(rows if len(rows) < len(filled) else slice(None))
        if not title and (column.blank.all() or (place == 0 and _counts_rows(column))):
            continue
        if not title and place > 0:
            if fault := _why_not_comments(grid, place, column):
                mistakes.add(fault, grid.origin(at, rows[np.argmin(column.blank)]))
            notes.append(f"{at}: column {column_letters(place)} has no header and is not read.")
            continue
        name = normalise(title) or ROW_NAMES
        if name in cells and not _same(cells[name], column):
            fault = f"two columns are called {quoted(title)}. Rename or delete one."
            mistakes.add(fault, grid.origin(at, -1))
        cells[name], headers[name] = column, " ".join(title.split()) or ROW_NAMES
    mistakes.raise_any()
    return Table(cells, headers, rows + grid.first_row, at, tuple(notes))


def _why_not_comments(grid: Grid, place: int, column: Column) -> str | None:
    """Remarks to the right of a table may go without a header. Anything else would be lost."""
    first = quoted(column.cell(int(np.argmin(column.blank))))
    if place >= len(grid.header):
        return f"the row has more cells than the header, from {first} on. {QUOTE_COMMAS}"
    is_prose = any(" " in text for text in column.texts)
    if any(grid.header[place:]) or not is_prose or any(map(_NUMBER.fullmatch, column.texts)):
        return (
            f"column {column_letters(place)} holds {first} but has no header. "
            "Give it one, or empty it."
        )
    return None


def _end_of_data(grid: Grid, rows: Ints) -> int:
    """How many of the filled rows are data.

    Notes hold prose and no numbers, and either follow an empty row or open with "Note:" or the
    like. In doubt a row stays, and its blank cells are reported by whoever needs them.
    """
    end = len(rows)
    first = next((place for place, title in enumerate(grid.header) if title), 0)
    for index in reversed(range(max(len(rows) - _MOST_NOTE_ROWS, 0), len(rows))):
        texts = [column.cell(rows[index]) for column in grid.columns]
        pieces = [text for text in texts if text]
        announced = bool(_NOTE_OPENING.match(pieces[0]))
        if not any(texts[: first + 1]) or not (announced or _is_prose(pieces)):
            break
        if announced and any(map(_NUMBER.fullmatch, pieces)):
            break
        if announced or rows[index] > (rows[index - 1] + 1 if index else 0):
            end = index
    # Where the entries themselves read like prose, only a full stop marks a note.
    if 0 < end < len(rows) and _is_prose([grid.columns[first].cell(rows[0])]):
        opening = grid.columns[first].cell(rows[end])
        if sum(map(bool, grid.header)) == 1 and not opening.endswith("."):
            return len(rows)
    return end


def _start_of_totals(grid: Grid, rows: Ints) -> int:
    """Where closing rows begin that hold a label such as Total and otherwise only numbers."""
    start = len(rows)
    for index in reversed(range(max(len(rows) - _MOST_NOTE_ROWS, 2), len(rows))):
        label, *others = filter(None, (column.cell(rows[index]) for column in grid.columns))
        label = squash(label)
        if label not in _STATISTICS or not others or not all(map(_NUMBER.fullmatch, others)):
            break
        # In a short table, "average" may name a group; in any, "Max" may name a person.
        if "total" in label or (label in ("sum", "mean", "average") and index > 10):
            start = index
    return start


def _is_prose(pieces: list[str]) -> bool:
    """A sentence, which a text file may have cut at its commas."""
    if len(pieces) == 1:
        return len(pieces[0].split()) >= 3 or pieces[0].endswith(":")
    return pieces[-1].endswith(".") and all(" " in piece for piece in pieces)


def _counts_rows(column: Column) -> bool:
    """Whether a column is the row numbers that R and pandas write under an empty header."""
    return all(re.fullmatch(r"0|[1-9]\d*|", text) for text in column.texts)


def _same(first: Column, second: Column) -> bool:
    return np.array_equal(first.texts[first.codes], second.texts[second.codes])


def column_letters(place: int) -> str:
    """A column's name in a spreadsheet, counting from 0.

    >>> column_letters(0), column_letters(27)
    ('A', 'AB')
    """
    return (column_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
