"""What the reports on logs have in common."""

import pandas as pd

from ata_speed.report.wording import count

# Beyond this a sheet of people takes longer to write than the analysis; persons.csv has them all.
MOST_PEOPLE_IN_WORKBOOK = 20_000


def people(how_many: int) -> str:
    return count(int(how_many), "person", "people")


def titled(frame: pd.DataFrame, **titles: str) -> pd.DataFrame:
    """Those of the named columns that the frame has, in that order and under these titles."""
    return frame[[name for name in titles if name in frame]].rename(columns=titles)
