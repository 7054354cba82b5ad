"""ata-speed time-limit"""

from pathlib import Path
from typing import Annotated

import typer

from ata_speed.cli.common import Json, Out, run
from ata_speed.cli.form_options import Bank, BankTimeUnit, Limit, OptionalSpec, SpeedSd


def command(
    spec: OptionalSpec = None,
    bank: Bank = None,
    forms: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The forms; else the spec's existing ones, or the bank."),
    ] = None,
    out_of_time: Annotated[
        str | None,
        typer.Option(metavar="P", help="Find the limit at which this many run out, such as 5%."),
    ] = None,
    limit: Limit = None,
    speed_sd: SpeedSd = None,
    speed: Annotated[
        str | None,
        typer.Option(metavar="X", help="One speed, not a population: 0 is average, -0.3 slow."),
    ] = None,
    speeds: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Observed speeds, such as calibrate's persons.csv."),
    ] = None,
    bank_time_unit: BankTimeUnit = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Find the limit for a proportion out of time, or the proportion for a limit."""
    from ata_speed.api.time_limit import time_limit

    run(
        "time-limit",
        lambda folder, _: time_limit(
            spec,
            bank=bank,
            forms=forms,
            speed_sd=speed_sd,
            speed=speed,
            speeds=speeds,
            out_of_time=out_of_time,
            limit=limit,
            bank_time_unit=bank_time_unit,
            out=folder,
        ),
        out,
        json,
    )
