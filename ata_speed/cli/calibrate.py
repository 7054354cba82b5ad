"""ata-speed calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from ata_speed.cli import log_options
from ata_speed.cli.common import Json, Out, run
from ata_speed.cli.form_options import BankTimeUnit


def command(
    log: log_options.LogFile,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", metavar="NAME", help="1pl, 2pl (default) or 3pl; times for no scores."
        ),
    ] = None,
    bank: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A bank or spec whose known items stay fixed."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="An attribute of people, for the groups.")
    ] = None,
    persons: log_options.Persons = None,
    sensitivity: Annotated[
        bool, typer.Option("--sensitivity", help="Estimate each item's speed sensitivity.")
    ] = False,
    separate: Annotated[
        bool, typer.Option("--separate", help="Calibrate scores and times apart.")
    ] = False,
    equivalent_groups: Annotated[
        bool, typer.Option("--equivalent-groups", help="Forms were assigned at random.")
    ] = False,
    scaling_constant: Annotated[
        float | None, typer.Option(metavar="D", help="Of the bank's slopes, such as 1 or 1.7.")
    ] = None,
    bank_time_unit: BankTimeUnit = None,
    person: log_options.Person = None,
    item: log_options.Item = None,
    time: log_options.Time = None,
    score: log_options.Score = None,
    position: log_options.Position = None,
    time_unit: log_options.TimeUnit = None,
    missing_time: log_options.MissingTime = None,
    missing_score: log_options.MissingScore = None,
    repeats: log_options.Repeats = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Estimate item and person parameters from a delivery log."""
    from ata_speed.analysis.logs.layout import LogLayout
    from ata_speed.api.calibrate import calibrate

    missing = missing_time or (), missing_score or ()
    layout = LogLayout(person, item, time, score, position, time_unit, *missing, repeats)
    run(
        "calibrate",
        lambda folder, _: calibrate(
            log,
            model=model,
            bank=bank,
            by=by,
            persons=persons,
            sensitivity=sensitivity,
            separate=separate,
            equivalent_groups=equivalent_groups,
            scaling_constant=scaling_constant,
            bank_time_unit=bank_time_unit,
            layout=layout,
            out=folder,
        ),
        out,
        json,
    )
