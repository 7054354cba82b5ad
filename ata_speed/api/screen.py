"""Screen a delivery log for hurrying, preknowledge and collusion."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ata_speed.analysis.calibration.known import read_known_bank
from ata_speed.analysis.logs.reader import LogLayout, read_log
from ata_speed.analysis.screening.listed import listed_items
from ata_speed.analysis.screening.screening import Screening, screen_log
from ata_speed.analysis.takers import EVERYONE
from ata_speed.api.options import option
from ata_speed.api.result import Folder, Result, input_files
from ata_speed.errors import InputError
from ata_speed.report.document import Document
from ata_speed.report.screen import screening_document
from ata_speed.tables.durations import parse_proportion
from ata_speed.tables.reader import Source


@dataclass(frozen=True, eq=False)
class ScreenResult(Result):
    """What stands out in a log. A flag is a reason to look, not proof."""

    command = "screen"
    file_names = (
        *("persons.csv", "pairs.csv", "items.csv", "responses.csv"),
        *("positions.csv", "group_positions.csv"),
    )
    screening: Screening
    notes: tuple[str, ...]

    @property
    def persons(self) -> pd.DataFrame:
        return self.screening.persons

    @property
    def items(self) -> pd.DataFrame:
        return self.screening.items

    @property
    def pairs(self) -> pd.DataFrame:
        """Every flagged pair, then the next most alike."""
        if self.screening.pairs is None:
            return pd.DataFrame(columns=["person_1", "person_2", "flagged"])
        return self.screening.pairs.table

    @property
    def positions(self) -> pd.DataFrame:
        """Everyone's mean residual by position; empty if the log has no positions."""
        curves = self.group_positions
        return curves[curves["group"] == EVERYONE].drop(columns="group")

    @property
    def group_positions(self) -> pd.DataFrame:
        if self.screening.pacing is None:
            return pd.DataFrame(columns=["position", "mean_residual", "group"])
        return self.screening.pacing.positions

    @property
    def speeded(self) -> bool | None:
        """Whether people hurry at the end or do not reach it; None if the log cannot tell."""
        return self.screening.pacing.speeded if self.screening.pacing else None

    @property
    def warm_up(self) -> bool | None:
        return self.screening.pacing.warm_up if self.screening.pacing else None

    def responses(self, person: str | None = None) -> pd.DataFrame:
        """The leave-one-out residual of every response, or of one person's."""
        log = self.screening.log
        if person is None:
            return self.screening.responses()
        if str(person) not in log.person_ids:
            raise InputError(f"there is no person '{person}' in the log.")
        return self.screening.responses(log.responses_of(log.person_ids.index(str(person))))

    def _details(self) -> Mapping[str, Any]:
        screening, pacing = self.screening, self.screening.pacing
        return {
            "speeded": self.speeded,
            "warm_up": self.warm_up,
            "pace_changes": pacing.changes if pacing else [],
            "people": len(self.persons),
            "flagged_people": self.persons["flagged"].sum(),
            "flagged_items": self.items["flagged"].sum(),
            "flagged_pairs": self.pairs["flagged"].sum() if screening.pairs else None,
            "pairs_tested": screening.pairs.tested if screening.pairs else 0,
            "false_discovery_rate": screening.rate,
            "null": "textbook" if screening.textbook else "data",
            "notes": self.notes,
        }

    def _document(self) -> Document:
        return screening_document(self.screening, self.notes)

    def _files(self) -> Mapping[str, pd.DataFrame]:
        of_flagged = np.asarray(self.persons["flagged"])[self.screening.log.person]
        files = {
            "persons.csv": self.persons,
            "pairs.csv": self.pairs,
            "items.csv": self.items,
            "responses.csv": self.screening.responses(of_flagged).round(4),
            "positions.csv": self.positions,
        }
        if len(self.group_positions) > len(self.positions):
            files["group_positions.csv"] = self.group_positions
        return files


def screen(
    log: Source,
    *,
    bank: Source | None = None,
    by: str | None = None,
    persons: Source | None = None,
    compromised: Source | Collection[str | int] | None = None,
    false_discovery_rate: float | str = 0.05,
    textbook: bool = False,
    pairs: bool = True,
    bank_time_unit: str | None = None,
    time_unit: str | None = None,
    layout: LogLayout | None = None,
    out: Folder | None = None,
) -> ScreenResult:
    """Look for hurrying, warm-up, preknowledge, memorising, leaked items and collusion.

    Parameters
    ----------
    log
        A path or DataFrame, long or wide.
    bank
        A bank or a spec with time parameters. Other items are calibrated on the log.
    by, persons
        An attribute of people to compare pacing by, and a table that holds it if the log does not.
    compromised
        Items known to have leaked, as ids or a table, for a sharper test of preknowledge.
    false_discovery_rate
        The share of flags that may be false.
    textbook
        Take cut-offs from the model, not the data. On real logs that flags honest people.
    pairs
        False skips the comparison of all pairs of people.
    bank_time_unit, time_unit, layout
        The units of the bank and the log, and how to read columns whose headers do not say.
    out
        A folder for the report, the workbook and the tables. None writes nothing.
    """
    rate = option("--false-discovery-rate", false_discovery_rate, parse_proportion)
    if not rate or rate > 0.5:
        raise InputError("--false-discovery-rate must be above 0 and at most 50%, such as 5%.")
    known = None if bank is None else read_known_bank(bank, time_unit=bank_time_unit)
    listing = compromised if isinstance(compromised, str | PathLike) else None
    inputs = (*input_files(log, persons, listing), *(known.files if known else ()))
    with ScreenResult.saving(out, inputs) as save:
        layout = (layout or LogLayout()).in_unit(time_unit)
        delivered = read_log(log, layout, attributes=[by] if by else [], persons=persons)
        notes = [*delivered.notes, *(known.notes if known else ())]
        screening = screen_log(
            delivered,
            known.bank if known else None,
            by=by,
            compromised=None
            if compromised is None
            else listed_items(compromised, delivered, notes),
            rate=rate,
            textbook=textbook,
            pairs=pairs,
        )
        return save(ScreenResult(screening, tuple(notes), inputs=inputs))
