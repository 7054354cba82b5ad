"""The one reader of delivery logs, long (a row per response) or wide (a row per person)."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ata_speed.analysis.logs import cells
from ata_speed.analysis.logs.layout import (
    EXPECTED,
    LogLayout,
    bare_scores,
    find_column,
    find_family,
)
from ata_speed.analysis.logs.model import Log
from ata_speed.errors import InputError, Mistakes
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.tables.ids import refuse_lookalikes
from ata_speed.tables.names import did_you_mean, listed, normalise
from ata_speed.tables.reader import Source, Table, read_table

__all__ = ["Log", "LogLayout", "read_log"]

REPEATS = ("first", "last", "sum")
_PERHAPS_POSITIONS = ("trial", "trial number", "trial index", "step")


@dataclass(frozen=True, eq=False)
class _Entries:
    """Responses as they stand in the table."""

    item_ids: Sequence[str]
    row: Ints
    item: Ints
    values: dict[str, Floats]  # time, score and position, as far as the log has them
    time_column: str | None

    def take(self, chosen: Ints | Flags) -> "_Entries":
        values = {role: column[chosen] for role, column in self.values.items()}
        return replace(self, row=self.row[chosen], item=self.item[chosen], values=values)


def read_log(
    source: Source | Log,
    layout: LogLayout | None = None,
    *,
    attributes: Sequence[str] = (),
    persons: Source | None = None,
    need: Collection[str] = ("time",),
    keep_empty: bool = False,
) -> Log:
    """Read and check a log.

    `attributes` names the columns that describe people; they may also stand in `persons`, a table
    with a row per person. `need` lists which of time, score and position the log must have. A long
    log's row with neither time nor score is no response, unless `keep_empty` is set.
    """
    if isinstance(source, Log):
        return source
    layout = layout or LogLayout()
    if layout.repeats not in (None, *REPEATS):
        raise InputError(
            f"--repeats '{layout.repeats}': {did_you_mean(layout.repeats or '', REPEATS)}"
        )
    table = read_table(source, name="log", expect=EXPECTED)
    if not len(table):
        raise InputError("the log holds no responses.", at=table.at)
    notes = list(table.notes)
    person_column = find_column(table, "person", layout.person, notes)
    is_wide = "*" in f"{layout.time}{layout.score}"
    item_column = None if is_wide else find_column(table, "item", layout.item, notes)
    if item_column:
        entries = _long(table, item_column, layout, notes, keep_empty)
    else:
        entries = _wide(table, {person_column or "", *map(normalise, attributes)}, layout, notes)
    _require(table, entries, need, is_long=bool(item_column))
    people = _people(table, person_column, bool(item_column), notes)
    entries = _without_repeats(table, entries, people, layout.repeats, notes)

    person_ids, person = _in_use(people.categories, people.codes[entries.row], "people", notes)
    item_ids, item = _in_use(entries.item_ids, entries.item, "items", notes)
    described = (
        read_table(persons, name="persons", expect=EXPECTED) if persons is not None else None
    )
    columns = {name: _attribute(name, table, people, described, layout) for name in attributes}
    return Log(
        person_ids,
        item_ids,
        person,
        item,
        seconds=_seconds(table, entries, layout.time_unit, notes),
        score=entries.values.get("score"),
        position=_positions(table, entries, person, notes),
        attributes=pd.DataFrame(
            {name: c.reindex(person_ids, fill_value="").to_numpy() for name, c in columns.items()}
        ),
        origin=table.at,
        notes=tuple(notes),
        files=tuple(t.path for t in (table, described) if t is not None and t.path),
    )


def _long(
    table: Table, item_column: str, layout: LogLayout, notes: list[str], keep_empty: bool
) -> _Entries:
    values, mistakes = {}, Mistakes()
    time, score, position = (
        find_column(table, role, getattr(layout, role), notes)
        for role in ("time", "score", "position")
    )
    with mistakes.collect():
        items = table.categories(item_column, required=True)
    with mistakes.collect():
        if time:
            values["time"] = cells.read_times(table, time, layout.missing_time)
    with mistakes.collect():
        if score:
            values["score"] = cells.read_scores(table, score, layout.missing_score)
    met = _answered(values, len(table)) | keep_empty
    with mistakes.collect():
        if position:
            values["position"] = cells.read_positions(table, position, met)
    mistakes.raise_any()
    if not position and (hints := [name for name in _PERHAPS_POSITIONS if name in table]):
        notes.append(
            f"{table.at}: '{hints[0]}' may merely count rows, so it is not read as the position. "
            f"If it is the order of delivery, give --position '{hints[0]}'."
        )
    items = items.reorder_categories(sorted(items.categories, key=_natural_order))
    rows = np.arange(len(table), dtype=np.int32)
    entries = _Entries(list(items.categories), rows, items.codes, values, time)
    if met.all():
        return entries
    notes.append(f"{(~met).sum():,} rows with neither a time nor a score are left out.")
    return entries.take(met)


def _wide(table: Table, taken: set[str], layout: LogLayout, notes: list[str]) -> _Entries:
    families: dict[str, dict[str, str]] = {}
    # A bare * takes whatever the others leave, so it goes last.
    for role in sorted(("time", "score", "position"), key=lambda r: getattr(layout, r) == "*"):
        families[role] = find_family(table, role, getattr(layout, role), taken, notes)
        taken = taken | set(families[role].values())
    times = families["time"]
    scores = families["score"] or bare_scores(table, times, taken)
    item_ids = list(times | scores)
    if times and scores and len(item_ids) == len(times) + len(scores):
        raise InputError(
            f"the times are of items {listed(times, 3)}, but the scores of {listed(scores, 3)}. "
            "Give --time and --score patterns in which * stands for the same item ids.",
            at=table.at,
        )
    values, mistakes = dict[str, Floats](), Mistakes()
    for role, family, read, missing in (
        ("time", times, cells.read_times, layout.missing_time),
        ("score", scores, cells.read_scores, layout.missing_score),
    ):
        if family:
            values[role] = np.full((len(table), len(item_ids)), np.nan)
            for place, item in enumerate(item_ids):
                with mistakes.collect():
                    if item in family:
                        values[role][:, place] = read(table, family[item], missing)
            if lacking := [item for item in item_ids if item not in family]:
                notes.append(f"{table.at}: there is no {role} column for {listed(lacking)}.")
    met = _answered(values, (len(table), len(item_ids)))
    if positions := families["position"]:
        values["position"] = np.zeros(met.shape)
        for place, item in enumerate(item_ids):
            with mistakes.collect():
                if item not in positions:
                    raise InputError(f"item '{item}' has no position column. Add it.", at=table.at)
                read_in = cells.read_positions(table, positions[item], met[:, place])
                values["position"][:, place] = read_in
    mistakes.raise_any()
    row, item_of = (axis.astype(np.int32) for axis in np.nonzero(met))
    flat = {role: matrix[met] for role, matrix in values.items()}
    return _Entries(item_ids, row, item_of, flat, next(iter(times.values()), None))


def _answered(values: dict[str, Floats], shape: int | tuple[int, int]) -> Flags:
    answered = np.full(shape, not values)
    for column in values.values():
        answered |= ~np.isnan(column)
    return answered


def _require(table: Table, entries: _Entries, need: Collection[str], is_long: bool) -> None:
    headers = f"The headers are {listed(table.headers.values(), most=12)}."
    for role in need:
        if role in entries.values:
            continue
        remedy = (
            f"Name their column with --{role}."
            if is_long
            else f"With a row per response, name the columns with --item and --{role}. With a row "
            f"per person, give a pattern in which * stands for the item: --{role} '{role}_*'."
        )
        raise InputError(f"no {role}s were found. {remedy} {headers}", at=table.at)
    if not len(entries.row):
        raise InputError("the log holds no responses.", at=table.at)


def _people(table: Table, column: str | None, is_long: bool, notes: list[str]) -> pd.Categorical:
    """Who each row of the table belongs to."""
    if column:
        return table.categories(column, required=True)
    if is_long:
        raise InputError(
            "no column says who answered. Name it with --person. The headers are "
            f"{listed(table.headers.values(), most=12)}.",
            at=table.at,
        )
    notes.append("No column of person ids was found, so people are called after their rows.")
    return pd.Categorical.from_codes(np.arange(len(table)), pd.Index(table.rows.astype(str)))


def _without_repeats(
    table: Table, entries: _Entries, people: pd.Categorical, repeats: str | None, notes: list[str]
) -> _Entries:
    """One entry per person and item, sorted by both."""
    key = people.codes[entries.row].astype(np.int64) * len(entries.item_ids) + entries.item
    if (key[1:] > key[:-1]).all():
        return entries
    order = np.argsort(key, kind="stable")
    entries, key = entries.take(order), key[order]
    is_first = np.concatenate([[True], key[1:] != key[:-1]])
    again = np.flatnonzero(~is_first)
    if not len(again):
        return entries
    if not repeats:
        raise InputError(
            f"person '{people[entries.row[again[0]]]}' already has item "
            f"'{entries.item_ids[entries.item[again[0]]]}' on row "
            f"{table.rows[entries.row[again[0] - 1]]} (repeats in all: {len(again):,}). Delete "
            "copies, give each sitting its own person id, or choose with --repeats: 'sum' adds "
            "the times of visits and keeps the last score; 'first' and 'last' keep one row.",
            at=table.origin(entries.row[again[0]]),
        )
    notes.append(f"{len(again):,} repeats of an item by a person were merged by '{repeats}'.")
    first = np.flatnonzero(is_first)
    merged = entries.take(np.append(first[1:], len(key)) - 1 if repeats == "last" else first)
    if repeats == "sum" and "time" in entries.values:
        merged.values["time"] = np.add.reduceat(np.nan_to_num(entries.values["time"]), first)
    if repeats == "sum" and "score" in entries.values:
        visits = pd.Series(entries.values["score"]).groupby(key)
        merged.values["score"] = visits.last().to_numpy()
    return merged


def _in_use(
    ids: Sequence[str] | pd.Index, codes: Ints, noun: str, notes: list[str]
) -> tuple[tuple[str, ...], Ints]:
    used = np.bincount(codes, minlength=len(ids)) > 0
    names = np.asarray(ids, dtype=object)
    if not used.all():
        notes.append(f"These {noun} have no responses and are left out: {listed(names[~used])}.")
    return tuple(names[used].tolist()), (np.cumsum(used, dtype=np.int32) - 1)[codes]


def _seconds(table: Table, entries: _Entries, unit: str | None, notes: list[str]) -> Floats | None:
    if entries.time_column is None:
        return None
    times = entries.values["time"]
    factor = cells.seconds_per_unit(table, entries.time_column, times, unit, notes)
    zero, blank = np.count_nonzero(times == 0), np.count_nonzero(np.isnan(times))
    if zero or blank:
        notes.append(f"Times that are zero ({zero:,}) or blank ({blank:,}) count as missing.")
    return np.where(times > 0, times * factor, np.nan)


def _positions(table: Table, entries: _Entries, person: Ints, notes: list[str]) -> Ints | None:
    if "position" not in entries.values:
        return None
    position = entries.values["position"].astype(np.int32)
    key = person.astype(np.int64) << 32 | position
    ordered = np.sort(key)
    if len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        first, second = np.flatnonzero(key == shared[0])[:2]
        items = (entries.item_ids[entries.item[entry]] for entry in (first, second))
        raise InputError(
            f"one person has both of the items {listed(items)} at position {position[first]} "
            f"(such clashes in all: {len(shared):,}). Number each person's items through the "
            "whole test, or name another column with --position.",
            at=table.origin(entries.row[second]),
        )
    if position.min() == 0:
        notes.append("Positions start at 0, so 1 is added to each.")
        position += 1
    return position


def _attribute(
    name: str, table: Table, people: pd.Categorical, described: Table | None, layout: LogLayout
) -> pd.Series:
    """An attribute by person id, from the table of persons if that has it."""
    if described is not None and (name in described or name not in table):
        named = layout.person if layout.person and layout.person in described else None
        ids = find_column(described, "person", named, []) or "person"
        listed_people = described.categories(ids, required=True)
        refuse_lookalikes(
            listed_people.categories, people.categories, "person", "the log", described.at
        )
        if not listed_people.categories.isin(people.categories).any():
            raise InputError("none of these people is in the log. Check the ids.", at=described.at)
        table, people = described, listed_people
    table.require(name)
    values = cells.read_attribute(table, normalise(name), people.codes, len(people.categories))
    return values.set_axis(people.categories)


def _natural_order(text: str) -> list[str | tuple[int, str]]:
    """Sorts Q2 before Q10, so that the order of items does not depend on that of the rows."""
    parts = re.split(r"([0-9]+)", text)
    return [(len(part), part) if place % 2 else part for place, part in enumerate(parts)]
