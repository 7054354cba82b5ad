"""What the reports on logs have in common."""

from collections.abc import Sequence

import pandas as pd

from ata_speed.analysis.logs.layout import PASSED_OVER
from ata_speed.report.wording import count

# Beyond this a sheet of people takes longer to write than the analysis; persons.csv has them all.
MOST_PEOPLE_IN_WORKBOOK = 20_000


def people(how_many: int) -> str:
    return count(int(how_many), "person", "people")


def titled(frame: pd.DataFrame, **titles: str) -> pd.DataFrame:
    """Those of the named columns that the frame has, in that order and under these titles."""
    return frame[[name for name in titles if name in frame]].rename(columns=titles)


def choices_of_column(notes: Sequence[str]) -> list[str]:
    """The notes that belong in the lead, because another column would give other numbers."""
    return [note for note in notes if PASSED_OVER in note]
