"""ata-speed assemble"""

from pathlib import Path
from typing import Annotated

import typer

from ata_speed.assembly.options import DEFAULT_SECONDS
from ata_speed.cli.common import Json, Out, run
from ata_speed.cli.form_options import Bank


def command(
    spec: Annotated[
        Path, typer.Argument(metavar="SPEC", help="A spec workbook, or a folder of CSV files.")
    ],
    bank: Bank = None,
    seconds: Annotated[
        float, typer.Option(metavar="S", help="The longest the search may take.")
    ] = DEFAULT_SECONDS,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed gives other forms.")] = 0,
    best: Annotated[
        bool, typer.Option("--best", help="Use all the time to get closer than a first match.")
    ] = False,
    method: Annotated[
        str, typer.Option(metavar="auto|milp", help="milp solves the 0-1 model alone.")
    ] = "auto",
    solver: Annotated[
        str | None, typer.Option(metavar="NAME", help="An installed PuLP solver in place of CBC.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the model to .lp or .mps.")
    ] = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Assemble forms that meet the blueprint and match the targets."""
    from ata_speed.api.assemble import assemble

    run(
        "assemble",
        lambda folder, update: assemble(
            spec,
            bank=bank,
            seconds=seconds,
            seed=seed,
            best=best,
            method=method,
            solver=solver,
            export=export,
            out=folder,
            progress=update,
        ),
        out,
        json,
    )
