"""The user's list of compromised items."""

from collections.abc import Collection
from os import PathLike

import pandas as pd

from ata_speed.analysis.logs.layout import SPELLINGS, find_column
from ata_speed.analysis.logs.model import Log
from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags
from ata_speed.tables.ids import refuse_lookalikes
from ata_speed.tables.names import listed
from ata_speed.tables.reader import Source, Table, read_table

_MARKS = ("compromised", "flagged", "leaked")


def listed_items(source: Source | Collection[str | int], log: Log, notes: list[str]) -> Flags:
    """Which of the log's items are listed. A table may mark them yes or no in a second column."""
    if not isinstance(source, str | PathLike | pd.DataFrame | Table):
        source = pd.DataFrame({"item": list(source)})
    table = read_table(source, name="compromised", expect=(*SPELLINGS["item"], *_MARKS))
    ids = table.text(find_column(table, "item", None, notes) or "item", required=True)
    if mark := next((name for name in _MARKS if name in table), None):
        ids = ids[table.flags(mark)]
        notes.append(f"{table.at}: the items with a yes under '{mark}' count as compromised.")
    refuse_lookalikes(ids, log.item_ids, "item", "the log", table.at)
    chosen = pd.Index(log.item_ids).isin(ids)
    if not chosen.any() or chosen.all():
        raise InputError(
            f"{'all' if chosen.any() else 'none'} of the log's items ({listed(log.item_ids, 3)}) "
            "are listed, but the test compares listed items with the others. List only the "
            "compromised ones, or mark them yes in a column 'compromised'.",
            at=table.at,
        )
    if absent := sorted(set(ids) - set(log.item_ids)):
        notes.append(f"{table.at}: these listed items are not in the log: {listed(absent)}.")
    return chosen
