"""Which columns are items, and what their cells mean."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import numpy as np

from ata_speed.analysis.fairness.responses import CORRECT, OMITTED, UNANSWERED, WRONG
from ata_speed.errors import InputError
from ata_speed.models.arrays import Ints
from ata_speed.tables.column import cell_text
from ata_speed.tables.names import did_you_mean, listed, normalise, quoted
from ata_speed.tables.numbers import NO_NUMBER
from ata_speed.tables.table import Table

_UNKNOWN = -1


def spelling(code: object) -> str:
    """
    >>> spelling(" NR "), spelling("1.0"), spelling(9.0), spelling("-9,00")
    ('nr', '1', '9', '-9')
    """
    return re.sub(r"(?<=\d)[.,]0+$", "", cell_text(code).lower())


def code_meanings(
    correct: Sequence[str], wrong: Sequence[str], omitted: Sequence[str], not_reached: Sequence[str]
) -> dict[str, int]:
    """The user's codes, on top of 1, 0 and blank. One code may serve for all that is unanswered."""
    if dashes := [code for code in (*correct, *wrong, *omitted) if code and not spelling(code)]:
        raise InputError(
            f"A cell with only {quoted(dashes[0])} is read as empty, so that can be no code but "
            "the one for not reached. Replace it in the file by a letter or a number."
        )
    given: dict[str, int] = {}
    meanings = {CORRECT: correct, WRONG: wrong, OMITTED: omitted, UNANSWERED: not_reached}
    for meaning, codes in meanings.items():
        for code in map(spelling, codes):
            if given.get(code, meaning) not in (meaning, OMITTED):
                raise InputError(f"The code {quoted(code)} is given two meanings. Keep one.")
            given[code] = meaning
    scores = {"1": CORRECT, "true": CORRECT, "0": WRONG, "false": WRONG}
    return dict.fromkeys(NO_NUMBER, UNANSWERED) | scores | given


def read_cells(table: Table, column: str, meanings: dict[str, int]) -> Ints:
    texts = table.categories(column)
    known = [meanings.get(spelling(text), _UNKNOWN) for text in (*texts.categories, "")]
    cells = np.array(known, dtype=np.int8)[texts.codes]
    if len(rows := np.flatnonzero(cells == _UNKNOWN)):
        raise InputError(
            f"column '{table.headers[column]}' holds {listed(texts[rows].unique(), most=4)} "
            f"({len(rows):,} in all), where 1, 0 or nothing is expected. Name codes with "
            "--correct, --wrong, --omitted or --not-reached, or the item columns with --items.",
            at=table.origin(rows[0]),
        )
    return cells


def item_columns(table: Table, patterns: Sequence[str], taken: Collection[str]) -> list[str]:
    """The columns that the patterns name, in that order; by default all that are not `taken`."""
    free = [column for column in table.columns if column not in taken]
    if not patterns:
        _refuse_strays(table, free)
        return _in_test_order(table, free)
    parts = [part for text in patterns for part in ([text] if text in table else text.split(","))]
    return list(dict.fromkeys(c for part in parts for c in _matching(table, free, part)))


def _matching(table: Table, free: list[str], pattern: str) -> list[str]:
    first, _, last = map(normalise, pattern.partition(".."))
    if normalise(pattern) in free:
        return [normalise(pattern)]
    if first in free and last in free:
        start, end = free.index(first), free.index(last)
        return free[start : end + 1] if start <= end else free[end : start + 1][::-1]
    if found := [column for column in free if fnmatchcase(column, normalise(pattern))]:
        return _in_test_order(table, found)
    raise InputError(
        f"no column fits --items {quoted(pattern.strip())}. Give names, a pattern such as 'q*' or "
        f"a range such as 'q1..q25'. {did_you_mean(pattern, (table.headers[c] for c in free))}",
        at=table.at,
    )


def _in_test_order(table: Table, columns: list[str]) -> list[str]:
    """Exporters sort q1, q10, q2, which would turn stopping into skipping."""
    headers = [table.headers[column] for column in columns]
    alike = len({re.sub(r"\d+", "", column) for column in columns}) == 1
    numbers = [[*map(int, re.findall(r"\d{1,18}", column))] for column in columns]
    if alike and numbers != sorted(numbers) and any(x == sorted(x) for x in (columns, headers)):
        raise InputError(
            f"the items stand in alphabetical order ({listed(headers, 4)}). Put them, or list them "
            "with --items, in the order of the test. If this is that order, give "
            f"--items '{headers[0]}..{headers[-1]}'.",
            at=table.at,
        )
    return columns


def _refuse_strays(table: Table, columns: list[str]) -> None:
    """A covariate coded 0 and 1, taken for the last item, would make everyone a finisher."""
    shapes = Counter(re.sub(r"\d+", "*", column) for column in columns if re.search(r"\d", column))
    stem_of = {column: re.split(r"\d", column)[0] for column in columns}
    stems = Counter(stem_of.values())
    strays = [table.headers[c] for c, stem in stem_of.items() if stem == c or stems[stem] <= 2]
    if strays and shapes and (commonest := shapes.most_common(1)[0])[1] > 2 * len(strays):
        raise InputError(
            f"the columns {listed(strays)} are not numbered like the items. Say which columns "
            f"are items, as in --items '{commonest[0]}', or --items '*' if these are items too.",
            at=table.at,
        )
