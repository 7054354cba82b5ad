"""The options and the ending that all commands share. A command is written like this::

def command(log: Annotated[Path, typer.Argument(help="...")], out: Out = None, json: Json = False):
    '''One line for --help.'''
    from ata_speed.api.screen import screen

    run("screen", lambda folder, update: screen(log, out=folder), out, json)
"""

import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, NoReturn, Protocol

import typer

from ata_speed.cli.console import progress, say

DEFAULT_OUT = Path("ata-speed-output")

Out = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="DIR", help=f"Folder for the results [default: {DEFAULT_OUT}/COMMAND]."
    ),
]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON object, and nothing else, on stdout.")
]


class Outcome(Protocol):
    """The part of `ata_speed.api.result.Result` that the command line needs."""

    @property
    def exit_status(self) -> int: ...
    def summary(self) -> str: ...
    def to_json(self) -> str: ...


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), error=True)


def run(
    name: str,
    job: Callable[[Path, Callable[[str], None]], Outcome],
    out: Path | None,
    as_json: bool,
) -> NoReturn:
    """Call `job(folder, update)`, print its result and exit with its status.

    `update(text)` sets the line of progress. Whatever the "ata_speed" logger is told, from INFO
    up, appears on standard error.
    """
    folder = out or DEFAULT_OUT / name
    logger = logging.getLogger("ata_speed")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
    try:
        with redirect_stdout(sys.stderr), progress(f"Running {name}") as update:
            result = job(folder, update)
    finally:
        logger.handlers = []
    if as_json:
        say(result.to_json())
    else:
        report = folder / "report.html"
        say(result.summary() + (f"\n\nReport and files: {report}" if report.exists() else ""))
    raise typer.Exit(result.exit_status)
