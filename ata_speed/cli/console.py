"""Plain text and progress on the terminal."""

import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ata_speed.errors import InputError

QUIET_SECONDS = 2.0  # a run shorter than this shows no progress
LOG_EVERY_SECONDS = 10.0
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_CLEAR_LINE = "\r\x1b[K"


def printable(text: str) -> str:
    r"""Text from users' files cannot steer the terminal.

    >>> print(printable("A\x1b[2J"))
    A\x1b[2J
    """
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: str, *, error: bool = False) -> None:
    """Print a line on standard output, or on standard error."""
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    line = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    try:
        print(_CLEAR_LINE * (error and stream.isatty()) + line, file=stream, flush=True)
    except OSError as fault:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # If a reader such as `head` has merely seen enough, the job's own status stands.
        if not (error or isinstance(fault, BrokenPipeError)):
            raise InputError(f"Cannot write to standard output: {fault.strerror}.") from fault


@contextmanager
def progress(activity: str) -> Iterator[Callable[[str], None]]:
    """Show on standard error that a long run is alive. Yields a function that sets the text."""
    started, done, live = time.monotonic(), threading.Event(), sys.stderr.isatty()

    def update(text: str) -> None:
        nonlocal activity
        activity = text

    def show() -> None:
        pause = QUIET_SECONDS
        while not done.wait(pause):
            line = f"[{time.monotonic() - started:.0f} s] {activity}"
            if live:
                line = printable(line)[: shutil.get_terminal_size().columns - 1]
                print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
            else:
                say(line, error=True)
            pause = 0.25 if live else LOG_EVERY_SECONDS

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield update
    finally:
        done.set()
        thread.join()
        if live:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
