"""A log's cells as seconds, scores, positions and attributes of people."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ata_speed.analysis.logs.layout import unit_in
from ata_speed.errors import InputError, Mistakes
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.tables.column import Column, merge_spellings
from ata_speed.tables.durations import parse_duration, parse_time_unit
from ata_speed.tables.names import group_key, quoted
from ata_speed.tables.numbers import NO_NUMBER
from ata_speed.tables.table import Table

# A median outside this range suggests minutes or milliseconds, so the unit has to be stated.
PLAUSIBLE_MEDIAN_SECONDS = (3.0, 600.0)
MOST_ROWS_NAMED = 5
_SCORE_WORDS = {
    **dict.fromkeys(("true", "correct", "right", "yes"), 1.0),
    **dict.fromkeys(("false", "incorrect", "wrong", "no"), 0.0),
}


def refuse_cells(table: Table, column: str, bad: Flags, complaint: str) -> None:
    rows, mistakes = np.flatnonzero(bad), Mistakes()
    header = table.headers[column]
    for row in rows[:MOST_ROWS_NAMED]:
        cell = quoted(table.cells[column].cell(row))
        mistakes.add(f"in column '{header}', {cell} {complaint}", table.origin(row))
    if len(rows) > MOST_ROWS_NAMED:
        more = len(rows) - MOST_ROWS_NAMED
        mistakes.add(f"column '{header}' has {more:,} more such cells.", table.at)
    mistakes.raise_any()


def is_clock(table: Table, column: str) -> bool:
    cells = table.cells[column]
    return not cells.is_numeric and any(":" in text for text in cells.values[:3])


def read_times(table: Table, column: str, missing: Collection[str]) -> Floats:
    """In the log's own unit; in seconds if written as h:mm:ss or m:ss."""
    table = _blanked(table, column, missing)
    if is_clock(table, column):
        return table.parsed(column, _clock_seconds)
    times = table.numbers(column)
    remedy = "If it stands for no time, give it with --missing-time. Logarithms are not read."
    refuse_cells(table, column, times < 0, f"is a negative time. {remedy}")
    return times


def _clock_seconds(text: str) -> float:
    """Nobody times single items in hours and minutes, so 0:51 is 51 seconds."""
    if text.lower() in NO_NUMBER:
        return np.nan
    return parse_duration(re.sub(r"^(\d+):([0-5]\d(?:[.,]\d+)?)$", r"\1m\2s", text), zero=True)


def read_scores(table: Table, column: str, missing: Collection[str]) -> Floats:
    table = _blanked(table, column, missing)
    cells = table.cells[column]
    if not cells.is_numeric and any(text.lower() in _SCORE_WORDS for text in cells.values):
        texts = [
            f"{_SCORE_WORDS[t.lower()]:g}" if t.lower() in _SCORE_WORDS else t for t in cells.values
        ]
        table = _with_cells(table, column, np.array(texts, dtype=object))
    scores = table.numbers(column)
    remedy = "If it stands for no score, give it with --missing-score."
    bad = (scores < 0) | (scores > np.floor(scores))
    refuse_cells(table, column, bad, f"is not a whole number of points. {remedy}")
    return scores


def read_positions(table: Table, column: str, needed: Flags) -> Floats:
    positions = table.numbers(column)
    whole = (positions >= 0) & (positions == np.floor(positions)) & (positions < 2**30)
    refuse_cells(table, column, needed & ~whole, "is not a position. Write 1, 2, 3 and so on.")
    return positions


def seconds_per_unit(
    table: Table, column: str, times: Floats, stated: str | None, notes: list[str]
) -> float:
    """From the user or the header; otherwise seconds, but only where that is plausible."""
    header = table.headers[column]
    named = "seconds" if is_clock(table, column) else unit_in(header)
    if stated and named and parse_time_unit(stated) != parse_time_unit(named):
        raise InputError(
            f"the column '{header}' is in {named}, but the time unit given is {stated}. "
            "Mend one of them.",
            at=table.at,
        )
    median = np.median(times[times > 0]) if (times > 0).any() else PLAUSIBLE_MEDIAN_SECONDS[0]
    too_long = median > PLAUSIBLE_MEDIAN_SECONDS[1]
    if is_clock(table, column) and too_long and not stated and np.mean(times % 60 > 0) < 0.25:
        raise InputError(
            f"most times in '{header}' are whole minutes, typically {median / 60:.0f}. "
            "A spreadsheet stores a typed 0:51 as 0:51:00, so give the original export. If the "
            "times are right, say so with --time-unit seconds.",
            at=table.at,
        )
    if stated or named:
        return parse_time_unit(stated or named)
    if not PLAUSIBLE_MEDIAN_SECONDS[0] <= median <= PLAUSIBLE_MEDIAN_SECONDS[1]:
        raise InputError(
            f"the median time per item is {median:,.6g}, which may not be in seconds. State the "
            "unit with --time-unit: milliseconds, seconds, minutes or hours.",
            at=table.at,
        )
    notes.append(f"No time unit was given, so times are in seconds. Their median is {median:.3g}.")
    return 1.0


def read_attribute(table: Table, column: str, person: Ints, people: int) -> pd.Series:
    """One text per person, "" where none of their rows gives it."""
    values = table.categories(column)
    codes, labels = merge_spellings(values.codes, list(values.categories), group_key)
    chosen = np.full(people, -1)
    filled = codes >= 0
    chosen[person[filled][::-1]] = codes[filled][::-1]
    differs = filled & (codes != chosen[person])
    refuse_cells(
        table, column, differs, "differs from this person's earlier rows. Make them agree."
    )
    return pd.Series(np.array([*labels, ""], dtype=object)[chosen])


def _blanked(table: Table, column: str, codes: Collection[str]) -> Table:
    if not codes:
        return table
    texts = table.cells[column].texts
    codes = [codes] if isinstance(codes, str) else [str(code) for code in codes]
    spellings = {code + zeros for code in codes for zeros in ("", ".0", ".00", ".000")}
    return _with_cells(table, column, np.where(pd.Index(texts).isin(spellings), "", texts))


def _with_cells(table: Table, column: str, values: np.ndarray) -> Table:
    return replace(table, cells={**table.cells, column: Column(table.cells[column].codes, values)})
