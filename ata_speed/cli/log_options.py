"""The options that say how to read a log, shared by the commands that take one."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Reading the log")


_WIDE = "In a wide log, a pattern in which * stands for the item"

LogFile = Annotated[
    Path, typer.Argument(metavar="LOG", help="A delivery log, long or wide (CSV or xlsx).")
]
Person = Annotated[str | None, _option("--person", "COLUMN", "The column of person ids.")]
Item = Annotated[str | None, _option("--item", "COLUMN", "The column of item ids in a long log.")]
Time = Annotated[str | None, _option("--time", "COLUMN", f"The times. {_WIDE}: 'RT_*'.")]
Score = Annotated[str | None, _option("--score", "COLUMN", f"The scores. {_WIDE}.")]
Position = Annotated[
    str | None, _option("--position", "COLUMN", f"The order of delivery. {_WIDE}.")
]
TimeUnit = Annotated[
    str | None,
    _option("--time-unit", "UNIT", "Of the log: milliseconds, seconds (default), minutes, hours."),
]
MissingTime = Annotated[
    list[str] | None, _option("--missing-time", "CODE", "A code for no time, such as -99.")
]
MissingScore = Annotated[
    list[str] | None, _option("--missing-score", "CODE", "A code for no score, such as 9.")
]
Repeats = Annotated[
    str | None,
    _option("--repeats", "HOW", "For an item that a person has twice: sum, first or last."),
]
Persons = Annotated[
    Path | None, _option("--persons", "FILE", "Attributes of people, one row per person.")
]
