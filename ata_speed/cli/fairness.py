"""ata-speed fairness"""

from pathlib import Path
from typing import Annotated, Any

import typer

from ata_speed.cli.common import Json, Out, run
from ata_speed.cli.log_options import Item, Person
from ata_speed.errors import InputError

Several = list[str] | None


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def command(
    responses: Annotated[
        Path, typer.Argument(metavar="RESPONSES", help="A row per person, or a log (CSV or xlsx).")
    ],
    more_terms: Annotated[Several, typer.Argument(metavar="TERM", hidden=True)] = None,
    by: Annotated[
        Several, _option("TERM ...", "Columns that describe people; a:b is an interaction.")
    ] = None,
    items: Annotated[
        Several, _option("PATTERN", "The item columns: 'q*', 'q1..q25' or 'a,b,c'.")
    ] = None,
    not_reached: Annotated[
        Several, _option("CODE", "Like an empty cell: not reached if no answer follows.")
    ] = None,
    omitted: Annotated[Several, _option("CODE", "Seen but skipped; always reached.")] = None,
    correct: Annotated[Several, _option("CODE", "A correct answer [default: 1].")] = None,
    wrong: Annotated[Several, _option("CODE", "A wrong answer [default: 0].")] = None,
    where: Annotated[
        str | None, _option("CONDITION", "Fit a subgroup, such as 'gender = woman'.")
    ] = None,
    baseline: Annotated[
        Several, _option("COLUMN=LEVEL", "The level to compare with [default: the first].")
    ] = None,
    numeric: Annotated[Several, _option("COLUMN", "Read its numbers as a trend.")] = None,
    categorical: Annotated[Several, _option("COLUMN", "Read its numbers as codes.")] = None,
    person: Person = None,
    item: Item = None,
    score: Annotated[str | None, _option("COLUMN", "The scores in a log.")] = None,
    position: Annotated[str | None, _option("COLUMN", "The order of delivery in a log.")] = None,
    time: Annotated[str | None, _option("COLUMN", "A log's times: they prove reaching.")] = None,
    fix_tau0: Annotated[
        float | None, _option("VALUE", "Do not estimate tau0. The paper fixes it at 1.")
    ] = None,
    fit_anyway: Annotated[
        bool, typer.Option("--fit-anyway", help="Fit even if stopping is rare or like skipping.")
    ] = False,
    max_draws: Annotated[int, _option("N", "Give up converging after this many.")] = 20_000,
    seed: Annotated[int, _option("N", "Of the sampler.")] = 0,
    out: Out = None,
    json: Json = False,
) -> None:
    """Tell a gap in ability from a gap in getting through the test."""
    from ata_speed.api.fairness import fairness

    if more_terms and not by:
        raise InputError(f"'{more_terms[0]}' follows no option. Put --by before the terms.")
    if not all("=" in text for text in baseline or []):
        raise InputError("Write --baseline as COLUMN=LEVEL, such as gender=man.")
    run(
        "fairness",
        lambda folder, update: fairness(
            responses,
            [*(by or []), *(more_terms or [])],
            items=items,
            not_reached=not_reached,
            omitted=omitted,
            correct=correct,
            wrong=wrong,
            where=where,
            baseline=dict(text.split("=", 1) for text in baseline or []),
            numeric=numeric,
            categorical=categorical,
            person=person,
            item=item,
            score=score,
            position=position,
            time=time,
            fix_tau0=fix_tau0,
            fit_anyway=fit_anyway,
            max_draws=max_draws,
            seed=seed,
            out=folder,
            progress=update,
        ),
        out,
        json,
    )
