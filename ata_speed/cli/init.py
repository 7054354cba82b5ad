"""ata-speed init"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ata_speed.cli.common import Json, run
from ata_speed.cli.form_options import BankTimeUnit
from ata_speed.errors import InputError


def command(
    spec: Annotated[Path, typer.Argument(metavar="SPEC.xlsx", help="The workbook to write.")],
    bank: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your bank, or calibrate's folder. Else an example."),
    ] = None,
    forms: Annotated[int | None, typer.Option(metavar="N", help="How many forms.")] = None,
    length: Annotated[int | None, typer.Option(metavar="N", help="Items on each form.")] = None,
    scaling_constant: Annotated[
        float | None,
        typer.Option(metavar="D", help="1 or 1.7, as calibrated. Needed to match information."),
    ] = None,
    bank_time_unit: BankTimeUnit = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=HEADER", help="Read a header as item, a, set... Repeatable."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Folder for a report on the new spec.")
    ] = None,
    json: Json = False,
) -> None:
    """Write a spec workbook to start from, drafted from your bank."""
    from ata_speed.api.init import init

    columns: dict[str, list[str]] = {}
    for pair in column or ():
        name, _, header = pair.partition("=")
        if not name or not header:
            raise InputError(f"cannot use --column {pair}. Write NAME=HEADER, as in item=QID.")
        columns.setdefault(name, []).append(header)
    job = partial(init, spec, bank, forms=forms, length=length, columns=columns, out=out)
    job = partial(job, scaling_constant=scaling_constant, bank_time_unit=bank_time_unit)
    run("init", lambda *_: job(), out, json)
