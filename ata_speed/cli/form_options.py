"""The options of the commands that look at finished forms."""

from pathlib import Path
from typing import Annotated

import typer

OptionalSpec = Annotated[
    Path | None, typer.Argument(metavar="[SPEC]", help="A spec workbook or folder.")
]
Bank = Annotated[
    Path | None, typer.Option("--bank", metavar="FILE", help="The bank, in place of the spec's.")
]
Limit = Annotated[
    str | None,
    typer.Option("--limit", metavar="TIME", help="A time limit: 110min, 1h50m or 1:50:00."),
]
SpeedSd = Annotated[
    str | None,
    typer.Option("--speed-sd", metavar="X", help="The SD of normal speeds around 0, such as 0.24."),
]
BankTimeUnit = Annotated[
    str | None,
    typer.Option("--bank-time-unit", metavar="UNIT", help="Of the bank's times, if not seconds."),
]
