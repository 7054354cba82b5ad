"""Read a responses table or a log into responses and a design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ata_speed.analysis.fairness.coding import code_meanings, item_columns, read_cells
from ata_speed.analysis.fairness.covariates import is_missing, read_covariates
from ata_speed.analysis.fairness.design import Design, build_design, parse_terms
from ata_speed.analysis.fairness.from_log import responses_from_log
from ata_speed.analysis.fairness.responses import Responses, check_size
from ata_speed.analysis.fairness.stopping import refuse_booklets
from ata_speed.analysis.logs.layout import EXPECTED, LogLayout, find_column
from ata_speed.errors import InputError, Mistakes
from ata_speed.tables.layout import ROW_NAMES
from ata_speed.tables.names import listed
from ata_speed.tables.reader import Source, Table, read_table


@dataclass(frozen=True)
class Request:
    """The options of `ata_speed.fairness` that say how to read its table."""

    by: Sequence[str] = ()
    items: Sequence[str] = ()
    where: str | None = None
    correct: Sequence[str] = ()
    wrong: Sequence[str] = ()
    omitted: Sequence[str] = ()
    not_reached: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    baselines: Mapping[str, str] = field(default_factory=dict)
    layout: LogLayout = LogLayout()


def read_responses(source: Source, request: Request) -> tuple[Responses, Design, tuple[str, ...]]:
    """The responses, the design, and notes on how the table was read."""
    meanings = code_meanings(request.correct, request.wrong, request.omitted, request.not_reached)
    table = read_table(source, name="responses", expect=(*EXPECTED, *request.by))
    notes, terms = list(table.notes), parse_terms(request.by, table.columns)
    columns = [term[0] for term in terms if len(term) == 1]
    table.require(*columns)
    if not len(table):
        raise InputError("the table has no rows of responses.", at=table.at)
    selectors: set[str] = set()
    if request.where:
        from ata_speed.analysis.fairness.subgroup import subgroup

        num_rows, (table, selectors) = len(table), subgroup(table, request.where)
        notes.append(f"Only {len(table):,} of {num_rows:,} rows are used: {request.where}.")

    if not request.items and find_column(table, "item", request.layout.item, []):
        responses, people = responses_from_log(table, request.layout, meanings, columns, notes)
    else:
        responses, people = _wide(table, request, meanings, {*columns, *selectors}, notes), table
    if responses.position_of is None:
        refuse_booklets(responses)
    responses, people = _complete_cases(responses, people, columns, notes)
    covariates = read_covariates(
        people, columns, request.numeric, request.categorical, request.baselines, notes
    )
    return responses, build_design(terms, covariates, len(people), table.at), tuple(notes)


def _wide(
    table: Table, request: Request, meanings: dict[str, int], taken: set[str], notes: list[str]
) -> Responses:
    layout = request.layout
    if layout.item or layout.score or layout.position:
        raise InputError(
            "--item, --score and --position are for a log with a row per response, and need "
            "--item. With a row per person, name the item columns in order with --items.",
            at=table.at,
        )
    person = find_column(table, "person", layout.person, notes)
    person = person or (ROW_NAMES if ROW_NAMES in table else None)
    items = item_columns(table, request.items, {*taken, person or "", ROW_NAMES})
    check_size(len(table), len(items), table.at)
    cells, mistakes = [], Mistakes()
    with mistakes.collect():
        person_ids = _person_ids(table, person, notes)
    for item in items:
        with mistakes.collect():
            cells.append(read_cells(table, item, meanings))
    mistakes.raise_any()
    item_ids = tuple(table.headers[item] for item in items)
    notes.append(f"The items are {len(items)} columns, from '{item_ids[0]}' to '{item_ids[-1]}'.")
    return Responses(person_ids, item_ids, np.column_stack(cells), None, table.at)


def _person_ids(table: Table, column: str | None, notes: list[str]) -> tuple[str, ...]:
    if column is None:
        notes.append("No column of person ids was found, so people are called after their rows.")
        return tuple(map(str, table.rows))
    ids = table.text(column, required=True)
    if len(again := np.flatnonzero(pd.Index(ids).duplicated())):
        raise InputError(
            f"column '{table.headers[column]}' repeats {listed(dict.fromkeys(ids[again]), 3)}. "
            "Give each person one row and an id of their own. If this is a log with a row per "
            "response, name its column of items with --item.",
            at=table.origin(again[0]),
        )
    return tuple(ids)


def _complete_cases(
    responses: Responses, people: Table, columns: Sequence[str], notes: list[str]
) -> tuple[Responses, Table]:
    complete = np.ones(len(people), dtype=bool)
    for column in columns:
        if (missing := is_missing(people, column)).any():
            notes.append(
                f"People with no value for '{people.headers[column]}' are left out: "
                f"{missing.sum():,} of {len(people):,}, the first on row {people.rows[missing][0]}."
            )
            complete &= ~missing
    if not complete.any():
        raise InputError(f"nobody has a value for all of {listed(columns)}.", at=people.at)
    return responses.take(complete), people.take(complete)
