"""ata-speed convert"""

from pathlib import Path
from typing import Annotated

import typer

from ata_speed.cli.common import Json, run

command = typer.Typer(help="Make a spec from another tool's files.", rich_markup_mode=None)


@command.command()
def testdesign(
    pool: Annotated[Path, typer.Option(metavar="FILE", help="The item pool: ID, MODEL, PAR1...")],
    attributes: Annotated[Path, typer.Option(metavar="FILE", help="The item attributes.")],
    constraints: Annotated[Path, typer.Option(metavar="FILE", help="The constraints.")],
    stimuli: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The stimulus attributes, if any.")
    ] = None,
    at: Annotated[
        list[float] | None,
        typer.Option(metavar="ABILITY", help="Where to maximize information [default: 0]."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Folder for the spec, or a new .xlsx workbook."),
    ] = None,
    json: Json = False,
) -> None:
    """Convert the CSV files of the R package TestDesign."""
    from ata_speed.api.convert import convert

    files = (pool, attributes, constraints, stimuli)
    run("convert", lambda to, _: convert("testdesign", *files, at=at or (), out=to), out, json)
