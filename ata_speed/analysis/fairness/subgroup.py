"""The rows of a table that meet a condition, in the language of a blueprint's `where`."""

import re

import numpy as np

from ata_speed.errors import InputError
from ata_speed.spec.conditions import Columns
from ata_speed.spec.grammar import Comparison, Condition, parse_condition
from ata_speed.spec.model import Bank
from ata_speed.tables.names import normalise, quoted
from ata_speed.tables.table import Table


def subgroup(table: Table, where: str) -> tuple[Table, set[str]]:
    """The rows that meet the condition, and the columns that it names."""
    try:
        names = _columns_in(parse_condition(where))
        table.require(*names)
        # Conditions are evaluated on banks, so each row stands in as an item.
        rows_as_items = Bank(
            ids=("",) * len(table),
            attributes=table.frame(names),
            responses=None,
            times=None,
            scored=np.ones(len(table), bool),
            set_names=(),
            set_of=np.full(len(table), -1),
            enemies=np.empty((0, 2), int),
            origin=table.at,
            rows=table.rows,
        )
        chosen = Columns(rows_as_items).matching(where)
    except InputError as error:
        reasons = (re.sub(r"^no item\b", "no row", message) for message in error.messages)
        raise InputError(*(f"--where {quoted(where)}: {reason}" for reason in reasons)) from None
    if not chosen.any():
        raise InputError(f"no row meets --where {quoted(where)}. Widen it.", at=table.at)
    return table.take(chosen), names


def _columns_in(condition: Condition) -> set[str]:
    if isinstance(condition, Comparison):
        return {normalise(condition.column)}
    return set().union(*map(_columns_in, condition.terms))
