"""Runs a solver as a child process that keeps to the deadline and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ata_speed.solvers import guard
from ata_speed.solvers.deadline import Deadline

# How long a solver may take to hand in its best point once time is up.
GRACE_SECONDS = 0.5

# In a group of its own a child misses the terminal's Ctrl-C, and can be ended with its children.
_APART: dict[str, Any]
if sys.platform == "win32":
    _APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _APART = {"start_new_session": True}


@dataclass(frozen=True)
class Run:
    status: int | None  # None if the solver had to be killed
    log: str

    def failure(self, solver: str) -> str:
        """Why a run left no answer; empty if it only ran out of time."""
        if self.status is None or self.status == -signal.SIGINT:
            return ""
        last_words = self.log.strip().rpartition("\n")[2][-200:]
        return f"{solver} ended with status {self.status} and no answer. {last_words}".strip()


@dataclass(frozen=True)
class Workspace:
    """A scratch folder for one run. Commands name its files without a path, so spaces are safe."""

    folder: Path
    guard: subprocess.Popen[bytes]

    def run(self, command: Sequence[str], deadline: Deadline, *, interrupt: bool) -> Run:
        """Run `command`. With `interrupt`, SIGINT asks it for its best point when time is up."""
        scratch = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(self.folder))
        log = self.folder / "log.txt"
        with log.open("wb") as output:
            child = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | scratch | {"OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **_APART,
            )
        try:
            assert self.guard.stdin is not None
            self.guard.stdin.write(b"%d\n" % child.pid)
            _wait(child, deadline, deadline)
            if child.poll() is None and not deadline.cancelled:
                if interrupt and sys.platform != "win32":
                    child.send_signal(signal.SIGINT)
                _wait(child, Deadline(GRACE_SECONDS), deadline)
            status = child.poll()
        finally:
            if child.returncode != 0:
                guard.end_process_tree(child.pid)
            child.wait()
        return Run(status, log.read_text(encoding="utf-8", errors="replace"))


@contextmanager
def workspace() -> Iterator[Workspace]:
    scratch = tempfile.TemporaryDirectory(prefix="ata-speed-", ignore_cleanup_errors=True)
    command = [sys.executable, "-I", "-S", guard.__file__, scratch.name]
    quiet = subprocess.DEVNULL
    with (
        scratch,
        subprocess.Popen(
            command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **_APART
        ) as watcher,
    ):
        try:
            yield Workspace(Path(scratch.name), watcher)
        finally:
            scratch.cleanup()
            watcher.kill()


def solver_seconds(deadline: Deadline) -> float:
    """The limit to give a solver so that it has written its answer by the deadline."""
    remaining = min(deadline.remaining, 1e7)
    return max(0.01, remaining - min(0.05 * remaining, 0.5))


def _wait(child: subprocess.Popen[bytes], until: Deadline, deadline: Deadline) -> None:
    began = time.monotonic()
    while child.poll() is None and not (until.expired or deadline.cancelled):
        deadline.stop.wait(min(0.01, 0.001 + (time.monotonic() - began) / 20))
