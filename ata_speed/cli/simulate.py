"""ata-speed simulate"""

from pathlib import Path
from typing import Annotated

import typer

from ata_speed.cli.common import Json, Out, run
from ata_speed.cli.form_options import Bank, Limit

BAR_WIDTH = 24


def progress_bar(done: int, total: int) -> str:
    """
    >>> progress_bar(1000, 4000)
    '[######------------------] 1,000 of 4,000 tests'
    """
    return f"[{'#' * (BAR_WIDTH * done // total):-<{BAR_WIDTH}}] {done:,} of {total:,} tests"


def command(
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="A spec workbook or folder.")],
    bank: Bank = None,
    takers: Annotated[int, typer.Option(metavar="N", help="How many people to simulate.")] = 1000,
    design: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="plain, time-prior, time-control or both [default: all]."
        ),
    ] = None,
    risk: Annotated[
        str,
        typer.Option(metavar="P", help="The chance of running out that time control plans for."),
    ] = "5%",
    max_exposure: Annotated[
        str | None, typer.Option(metavar="P", help="The highest share of tests an item may be on.")
    ] = None,
    limit: Limit = None,
    correlation: Annotated[
        str | None, typer.Option(metavar="X", help="Of ability and speed, in place of the spec's.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides who is simulated.")] = 0,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Threads to use [default: one per core].")
    ] = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Simulate adaptive tests under a spec's blueprint and time limit."""
    from ata_speed.api.simulate import simulate

    run(
        "simulate",
        lambda folder, update: simulate(
            spec,
            bank=bank,
            takers=takers,
            designs=design or None,
            risk=risk,
            max_exposure=max_exposure,
            limit=limit,
            correlation=correlation,
            seed=seed,
            workers=workers,
            progress=lambda done, total: update(progress_bar(done, total)),
            out=folder,
        ),
        out,
        json,
    )
