"""The subcommands, and how every run ends."""

import json
import traceback
from importlib import import_module
from typing import Annotated

import typer

import ata_speed
from ata_speed.cli.console import say
from ata_speed.errors import InputError

COMMANDS = (
    "assemble",
    "time-limit",
    "audit",
    "init",
    "convert",
    "calibrate",
    "screen",
    "fairness",
    "simulate",
)
UNUSABLE_INPUT = 2
OWN_FAULT = 70  # EX_SOFTWARE; Python's usual 1 would read as a finished run
INTERRUPTED = 130


def _show_version(asked: bool) -> None:
    if asked:
        say(f"ata-speed {ata_speed.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Assemble exam forms that are alike in content, difficulty and time."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        add_completion=False,
        rich_markup_mode=None,  # plain help appears in half the time
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        epilog="Exit status: 0 all met; 1 finished, but something is unmet; 2 unusable input.",
    )
    for name in COMMANDS:
        command = import_module(f"ata_speed.cli.{name.replace('-', '_')}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, short_help=command.__doc__.partition("\n")[0])(command)
    return app


def exit_status(arguments: list[str]) -> int:
    """Run a command line."""

    def fail(status: int, *messages: str) -> int:
        text = str(InputError(*messages))
        say(text if status == INTERRUPTED else f"Error: {text}", error=True)
        if "--json" in arguments:
            say(json.dumps({"error": text, "messages": messages, "exit_status": status}, indent=2))
        return status

    try:
        status = build_app()(arguments or ["--help"], "ata-speed", standalone_mode=False)
    except InputError as error:
        return fail(UNUSABLE_INPUT, *error.messages)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "ata-speed"
        return fail(UNUSABLE_INPUT, f"{error.format_message()} See '{command} --help'.")
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except MemoryError:
        return fail(UNUSABLE_INPUT, "This job needs more memory than there is. Split the input.")
    except Exception as error:
        say(traceback.format_exc(), error=True)
        return fail(OWN_FAULT, f"ata-speed itself failed, with {error!r}. Please report this.")
    if status == INTERRUPTED:
        return fail(INTERRUPTED, "Interrupted. Earlier results are unchanged.")
    return status or 0
