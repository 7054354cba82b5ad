"""The ata-speed command. Each subcommand is a thin call of the function of the same name."""

import gc
import sys
from collections.abc import Sequence
from typing import NoReturn

from ata_speed.frames import with_deep_stack


@with_deep_stack
def main(arguments: Sequence[str] | None = None) -> NoReturn:
    try:
        from ata_speed.cli.app import exit_status
    except KeyboardInterrupt:
        sys.exit(130)

    if arguments is not None:
        sys.exit(exit_status(list(arguments)))
    # Libraries load a great many objects that live as long as the process. Searching them for
    # garbage, while loading and again at exit, takes a fifth of a short run.
    gc.set_threshold(1_000_000)
    status = exit_status(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
