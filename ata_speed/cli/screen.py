"""ata-speed screen"""

from pathlib import Path
from typing import Annotated

import typer

from ata_speed.cli import log_options
from ata_speed.cli.common import Json, Out, run
from ata_speed.cli.form_options import BankTimeUnit


def command(
    log: log_options.LogFile,
    bank: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A bank or spec with time parameters.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="An attribute to compare pacing by.")
    ] = None,
    persons: log_options.Persons = None,
    compromised: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Items known to have leaked.")
    ] = None,
    false_discovery_rate: Annotated[
        str, typer.Option(metavar="P", help="The share of flags that may be false.")
    ] = "5%",
    textbook: Annotated[
        bool, typer.Option("--textbook", help="Cut-offs from the model; these flag honest people.")
    ] = False,
    no_pairs: Annotated[
        bool, typer.Option("--no-pairs", help="Do not look for collusion.")
    ] = False,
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
    """Screen a delivery log for hurrying, preknowledge and collusion."""
    from ata_speed.analysis.logs.layout import LogLayout
    from ata_speed.api.screen import screen

    missing = missing_time or (), missing_score or ()
    layout = LogLayout(person, item, time, score, position, time_unit, *missing, repeats)
    run(
        "screen",
        lambda folder, _: screen(
            log,
            bank=bank,
            by=by,
            persons=persons,
            compromised=compromised,
            false_discovery_rate=false_discovery_rate,
            textbook=textbook,
            pairs=not no_pairs,
            bank_time_unit=bank_time_unit,
            layout=layout,
            out=folder,
        ),
        out,
        json,
    )
