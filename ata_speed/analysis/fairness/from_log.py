"""A log, with a row per response, laid out as a row per person in the order of delivery."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ata_speed.analysis.fairness.coding import read_cells, spelling
from ata_speed.analysis.fairness.responses import (
    CORRECT,
    OMITTED,
    UNANSWERED,
    WRONG,
    Responses,
    check_size,
)
from ata_speed.analysis.logs.layout import LogLayout, find_column
from ata_speed.analysis.logs.model import Log, filled_in
from ata_speed.analysis.logs.reader import read_log
from ata_speed.errors import Caution, InputError
from ata_speed.models.arrays import Ints
from ata_speed.tables.column import Column
from ata_speed.tables.numbers import NO_NUMBER
from ata_speed.tables.table import Table


def responses_from_log(
    table: Table,
    layout: LogLayout,
    meanings: dict[str, int],
    covariates: Sequence[str],
    notes: list[str],
) -> tuple[Responses, Table]:
    """The responses, and the people's covariates as a table with a row for each."""
    log = _read_coded(table, layout, meanings, covariates, notes)
    assert log.score is not None
    notes += log.notes
    check_size(*log.shape, table.at)
    position = _implied_positions(log, notes) if log.position is None else log.position - 1
    if position.max() >= log.shape[1]:
        raise InputError(
            f"the positions run to {position.max() + 1:,}, but the log has only {log.shape[1]:,} "
            "items. Number them 1, 2, 3 and so on, without gaps.",
            at=table.at,
        )
    cells = np.full(log.shape, UNANSWERED, dtype=np.int8)
    cells[log.person, position] = log.score
    usual = np.zeros(log.shape[1], dtype=int)
    usual[log.item] = position
    if (usual[log.item] == position).all() and len(set(usual)) == len(usual):
        item_ids, position_of = tuple(log.item_ids[item] for item in np.argsort(usual)), None
    else:
        item_ids, position_of = log.item_ids, _own_orders(log, position)
        notes.append("People met the items in different orders, which the model follows.")
    described = {name: Column.of(log.attributes[name]) for name in covariates}
    first_rows = table.rows[np.unique(_person_codes(table, layout, log), return_index=True)[1]]
    people = replace(table, cells=described, rows=first_rows)
    return Responses(log.person_ids, item_ids, cells, position_of, table.at), people


def _person_codes(table: Table, layout: LogLayout, log: Log) -> Ints:
    column = find_column(table, "person", layout.person, []) or "person"
    return table.categories(column).set_categories(log.person_ids).codes


def _read_coded(
    table: Table,
    layout: LogLayout,
    meanings: dict[str, int],
    covariates: Sequence[str],
    notes: list[str],
) -> Log:
    """The log, with each score replaced by its meaning, and without its times."""
    score = find_column(table, "score", layout.score, [])
    time = find_column(table, "time", layout.time, [])
    cells = {name: column for name, column in table.cells.items() if name != time}
    if score:
        coded = read_cells(table, score, meanings)
        if time:
            spent = table.parsed(time, lambda text: bool(re.match(r"[^-−]*[1-9]", text))) == 1
            scored = table.parsed(score, lambda text: spelling(text) not in NO_NUMBER) == 1
            coded[spent & ~scored] = OMITTED  # whoever spent time on an item reached it
            unanswered = filled_in(~spent, coded == CORRECT) & (coded == WRONG)
            if spent.any() and unanswered.any():
                coded[unanswered] = UNANSWERED
                count = f"{unanswered.sum():,}"
                notes.append(
                    Caution(f"Scores of 0 without any time ({count}) count as unanswered.")
                )
        cells[score] = Column(coded, np.arange(UNANSWERED + 1.0))
    coded_table = replace(table, cells=cells, notes=())
    return read_log(coded_table, replace(layout, time=None), attributes=covariates, need=["score"])


def _implied_positions(log: Log, notes: list[str]) -> Ints:
    counts = np.bincount(log.person)
    if (log.item >= counts[log.person]).any() or np.any(log.score == UNANSWERED):
        raise InputError(
            "no column gives the order in which people met the items. Name it with --position.",
            at=log.origin,
        )
    notes.append(
        "No positions are given, but everyone's items run from the first id without a gap, so the "
        "ids are taken for the order."
    )
    return log.item


def _own_orders(log: Log, position: Ints) -> Ints:
    """Each item's position for each person. Items they have no row for fill the end."""
    counts = np.bincount(log.person)
    if counts.max() < log.shape[1]:
        raise InputError(
            f"the log has {log.shape[1]:,} items, but nobody has more than {counts.max():,}, so "
            "it is unknown which ones people did not reach. Take one form at a time, as in "
            "--where 'form = A'. If all had the same items, add rows with an empty score for "
            "those not reached.",
            at=log.origin,
        )
    if len(gapped := log.person[position >= counts[log.person]]):
        raise InputError(
            f"person '{log.person_ids[gapped[0]]}' has a gap in their positions, and as the order "
            "varies it is unknown which item they skipped. Add a row with an empty score for it.",
            at=log.origin,
        )
    known = np.full(log.shape, log.shape[1])
    known[log.person, log.item] = position
    return known.argsort(axis=1, kind="stable").argsort(axis=1)
