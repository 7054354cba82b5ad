"""ata-speed audit"""

from pathlib import Path
from typing import Annotated

import typer

from ata_speed.cli import log_options
from ata_speed.cli.common import Json, Out, run
from ata_speed.cli.form_options import Bank, BankTimeUnit, Limit, OptionalSpec, SpeedSd


def command(
    forms: Annotated[Path, typer.Option(metavar="FILE", help="The forms, long or one per column.")],
    spec: OptionalSpec = None,
    bank: Bank = None,
    limit: Limit = None,
    speed_sd: SpeedSd = None,
    scaling_constant: Annotated[
        float | None,
        typer.Option(metavar="D", min=0.1, max=10, help="1 or 1.7, in place of the spec's."),
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option("--log", metavar="LOG", help="A delivery log, to check the projected times."),
    ] = None,
    person: log_options.Person = None,
    item: log_options.Item = None,
    time: log_options.Time = None,
    time_unit: log_options.TimeUnit = None,
    missing_time: log_options.MissingTime = None,
    missing_score: log_options.MissingScore = None,
    repeats: log_options.Repeats = None,
    bank_time_unit: BankTimeUnit = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Check existing forms: rules, targets, overlap, precision and time."""
    from ata_speed.analysis.logs.reader import LogLayout
    from ata_speed.api.audit import audit

    layout = LogLayout(
        person=person,
        item=item,
        time=time,
        time_unit=time_unit,
        missing_time=missing_time or (),
        missing_score=missing_score or (),
        repeats=repeats,
    )
    run(
        "audit",
        lambda folder, _: audit(
            spec,
            forms=forms,
            bank=bank,
            limit=limit,
            speed_sd=speed_sd,
            scaling_constant=scaling_constant,
            log=log,
            layout=layout,
            bank_time_unit=bank_time_unit,
            out=folder,
        ),
        out,
        json,
    )
