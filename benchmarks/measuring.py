"""The time and memory that a command or a call takes, and how the figures are printed."""

import multiprocessing
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

import psutil


@dataclass(frozen=True)
class Cost:
    """CPU time and peak memory are summed over worker processes."""

    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s CPU), {self.megabytes:,.0f} MB"


def command_cost(
    folder: Path,
    *arguments: str,
    environment: Mapping[str, str] | None = None,
    statuses: Collection[int] = (0,),
) -> Cost:
    """One run of `ata-speed` in `folder`, from start-up to its last file."""
    with TemporaryFile("w+") as said:
        began, cpu = time.perf_counter(), _cpu_of_children()
        child = subprocess.Popen(
            [sys.executable, "-m", "ata_speed", *arguments],
            cwd=folder,
            env={**os.environ, **(environment or {})},
            stdout=said,
            stderr=said,
        )
        megabytes = _peak_megabytes(child.pid, lambda: child.poll() is not None)
        cost = Cost(time.perf_counter() - began, _cpu_of_children() - cpu, megabytes)
        if child.returncode not in statuses:
            said.seek(0)
            raise RuntimeError(f"{arguments[0]} ended with {child.returncode}:\n{said.read()}")
    return cost


def call_cost(call: Callable[[], object], first: Callable[[], object] | None = None) -> Cost:
    """One call in a fresh interpreter, so that the peak is its own. `first` is not timed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        pid = fresh.submit(os.getpid).result()
        timing = fresh.submit(_timed, call, first)
        megabytes = _peak_megabytes(pid, timing.done)
        return Cost(*timing.result(), megabytes)


def _timed(call: Callable[[], object], first: Callable[[], object] | None) -> tuple[float, float]:
    if first:
        first()
    began, cpu = time.perf_counter(), time.process_time() + _cpu_of_children()
    call()
    return time.perf_counter() - began, time.process_time() + _cpu_of_children() - cpu


def _cpu_of_children() -> float:
    """Of those that have ended and those still running."""
    own = psutil.Process()
    seconds = sum(own.cpu_times()[2:4])
    for child in own.children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:4])
    return seconds


def _peak_megabytes(pid: int, ended: Callable[[], bool]) -> float:
    """Sampled: the system's own high-water mark would include the parent's memory."""
    root, workers, peak = psutil.Process(pid), [], 0
    for tick in count():
        if ended():
            break
        with suppress(psutil.Error):
            if tick % 25 == 0:  # looking for workers costs more than the rest
                workers = root.children(recursive=True)
            peak = max(peak, sum(process.memory_info().rss for process in (root, *workers)))
        time.sleep(0.01)
    return peak / 1e6


def machine() -> str:
    return f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}"


def markdown_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def markdown_head(headers: Sequence[str]) -> str:
    return f"{markdown_row(headers)}\n{markdown_row(['---'] * len(headers))}"
