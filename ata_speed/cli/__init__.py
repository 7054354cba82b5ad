"""The ata-speed command. Each subcommand is a thin call of the function of the same name."""

import sys
from collections.abc import Sequence
from typing import NoReturn


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    from ata_speed.cli.app import exit_status

    sys.exit(exit_status(list(sys.argv[1:] if arguments is None else arguments)))
