"""Which columns of a log hold what."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ata_speed.errors import Caution, InputError
from ata_speed.tables.durations import SECONDS_PER
from ata_speed.tables.names import listed, normalise, squash
from ata_speed.tables.table import Table

_PEOPLE = ("person", "subject", "subj", "candidate", "examinee", "student", "participant", "user")
SPELLINGS = {
    "person": (*(w + end for w in (*_PEOPLE, "test taker") for end in ("", " id")), "eid", "pid"),
    "item": ("item", "item id", "item code", "item name", "question", "question id"),
    "time": (
        *("time", "rt", "response time", "reaction time", "item time", "time spent", "time taken"),
        *("time on task", "duration", "dur", "idur", "latency", "seconds", "secs", "milliseconds"),
    ),
    "score": (
        *("score", "item score", "correct", "is correct", "accuracy", "acc", "points", "iraw", "y"),
    ),
    "position": ("position", "item position", "pos", "sequence", "seq", "order", "item order"),
}
EXPECTED = (*(spelling for spellings in SPELLINGS.values() for spelling in spellings), "id")
# These often hold the option that was chosen, so they count as scores only if all are 0 or 1.
_PERHAPS_SCORES = ("response", "resp")
# A wide log's `total_time` or `score_sum` is not an item.
_NOT_ITEMS = {"total", "tot", "sum", "mean", "start", "end", "limit", "test", "exam", "raw", "unit"}
_UNIT = re.compile(rf"(?:^|[ (\[])(?:in )?({'|'.join(SECONDS_PER)})[)\]]?$")


@dataclass(frozen=True)
class LogLayout:
    """How to read a log, where its headers do not say.

    Attributes
    ----------
    person, item
        The columns with their ids.
    time, score, position
        A column of a long log. In a wide log, a pattern in which * stands for the item: "RT_*".
    time_unit
        Milliseconds, seconds, minutes or hours.
    missing_time, missing_score
        Codes that stand for no value, such as -99.
    repeats
        For a person who has an item on several rows: "first", "last", or "sum", which adds the
        times and keeps the last score. By default that is a mistake.
    """

    person: str | None = None
    item: str | None = None
    time: str | None = None
    score: str | None = None
    position: str | None = None
    time_unit: str | None = None
    missing_time: Collection[str] = ()
    missing_score: Collection[str] = ()
    repeats: str | None = None

    def in_unit(self, time_unit: str | None) -> "LogLayout":
        return replace(self, time_unit=time_unit or self.time_unit)


def unit_in(header: str) -> str | None:
    """
    >>> unit_in("RT (ms)"), unit_in("time_in_seconds"), unit_in("items")
    ('ms', 'seconds', None)
    """
    found = _UNIT.search(normalise(header))
    return found[1] if found else None


def find_column(table: Table, role: str, asked: str | None, notes: list[str]) -> str | None:
    """The column that holds a role, if any. One that is called after the role wins."""
    if asked:
        table.require(asked)
        return normalise(asked)
    known = set(map(squash, SPELLINGS[role]))
    found = [
        column
        for column in table.columns
        if squash(column) in known or (role == "time" and squash(_UNIT.sub("", column)) in known)
    ]
    if not found and role == "person":
        found = [column for column in ("id",) if column in table]
    if not found and role == "score":
        found = [name for name in _PERHAPS_SCORES if name in table and _all_binary(table, [name])]
    others = [table.headers[column] for column in found if column != role]
    if role in found:
        if others:
            notes.append(
                Caution(
                    f"{table.at}: the column '{table.headers[role]}' is read as the {role}, not "
                    f"{listed(others)}. To use that instead, give --{role} '{others[0]}'."
                )
            )
        return role
    if len(found) > 1:
        raise InputError(
            f"each of the columns {listed(others)} could be the {role}. Name the right one with "
            f"--{role}.",
            at=table.at,
        )
    if found:
        notes.append(f"{table.at}: the column '{others[0]}' is read as the {role}.")
    return found[0] if found else None


def find_family(
    table: Table, role: str, asked: str | None, taken: Collection[str], notes: list[str]
) -> dict[str, str]:
    """The columns of a wide log that hold a role, by item id."""
    headers = {column: typed for column, typed in table.headers.items() if column not in taken}
    if asked:
        before, star, after = (
            re.sub(r"(\\ |_)+", "[ _]+", re.escape(p)) for p in asked.partition("*")
        )
        family = _matching(headers, f"{before}(.+){after}") if star else {}
        if not family:
            raise InputError(
                f"no column fits --{role} '{asked}'. With one row per person, give a pattern in "
                f"which * stands for the item, such as '{role}_*'. With one row per response, "
                "name the column of items with --item.",
                at=table.at,
            )
        return family

    families: dict[frozenset[str], dict[str, str]] = {}
    for spelling in sorted(SPELLINGS[role], key=len, reverse=True):
        word = spelling.replace(" ", "[ _.]?")
        for pattern in (rf"{word}(?:[ _.:-]+|(?=\d))(.+)", rf"(.+?)(?:[ _.:-]+|(?<=\d)){word}"):
            family = _matching(headers, pattern)
            family = {i: column for i, column in family.items() if normalise(i) not in _NOT_ITEMS}
            if len(family) > 1 and not any(known >= set(family.values()) for known in families):
                families[frozenset(family.values())] = family
    examples = [table.headers[next(iter(family.values()))] for family in families.values()]
    if len(families) > 1:
        raise InputError(
            f"columns like each of {listed(examples)} could hold the {role}s. Give --{role} with "
            "a pattern in which * stands for the item.",
            at=table.at,
        )
    family = next(iter(families.values()), {})
    if family:
        notes.append(f"{table.at}: {len(family)} columns like '{examples[0]}' are read as {role}s.")
    return family


def bare_scores(table: Table, items: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """Scores in columns called after the items alone, as `Q1` beside `Q1_time`."""
    family = {item: normalise(item) for item in items}
    present = all(column in table and column not in taken for column in family.values())
    return family if present and _all_binary(table, family.values()) else {}


def _matching(headers: dict[str, str], pattern: str) -> dict[str, str]:
    fits = re.compile(pattern, re.IGNORECASE).fullmatch
    return {found[1].strip(): column for column, typed in headers.items() if (found := fits(typed))}


def _all_binary(table: Table, columns: Collection[str]) -> bool:
    return all(np.isin(table.cells[c].texts, ["0", "1", "", "NA"]).all() for c in columns)
