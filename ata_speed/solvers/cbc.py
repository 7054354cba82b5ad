"""Runs the CBC that comes with the `cbcbox` package.

The model goes to CBC straight from its arrays: one Python object per coefficient would take
seconds, and hold the interpreter while the search needs it.
"""

import contextlib
import functools
import io
import re
import time
from collections.abc import Iterator
from pathlib import Path

import cbcbox
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from ata_speed.models.arrays import Floats, Ints
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.linear import LinearModel, Settings, Solution
from ata_speed.solvers.outcome import Proof
from ata_speed.solvers.process import solver_seconds, workspace

LINES_AT_ONCE = 100_000
Text = NDArray[np.uint8]  # one line per row


@functools.cache
def cbc_command() -> list[str]:
    """By its full path, since an environment that is not activated has no `cbc` on PATH."""
    with contextlib.redirect_stdout(io.StringIO()):  # it announces a build chosen by the user
        return [cbcbox.cbc_bin_path()]


def solve_with_cbc(model: LinearModel, deadline: Deadline, settings: Settings) -> Solution:
    with workspace() as space:
        with (space.folder / "model.mps").open("wb") as file:
            for chunk in _mps(model):
                if deadline.expired:
                    return Solution()
                file.write(chunk)
        seconds = solver_seconds(deadline)
        command = [*cbc_command(), "model.mps", *_options(model, settings, seconds, space.folder)]
        began = time.monotonic()
        run = space.run(command, deadline, interrupt=True)
        # Cut short in preprocessing, CBC can call a feasible model infeasible.
        in_time = time.monotonic() - began < seconds and not deadline.expired
        answer = _read_answer(space.folder, len(model.cost)) if run.status == 0 else None
    if answer is None:
        return Solution(failure=run.failure("CBC") if in_time else "")
    status, point = answer
    if status.startswith(("Infeasible", "Integer infeasible")):
        return Solution(proof=Proof.INFEASIBLE if in_time else Proof.NONE)
    if status.startswith("Optimal") and in_time and not (settings.gap and "gap" in status):
        return Solution(point, Proof.OPTIMAL, float(model.cost @ point))
    found = model.integer.any() and "no integer solution" not in status
    trusted = in_time or status.startswith("Stopped")
    return Solution(point if found else None, bound=_logged_bound(run.log) if trusted else -np.inf)


def _options(model: LinearModel, settings: Settings, seconds: float, folder: Path) -> list[str]:
    options = f"-timeMode elapsed -seconds {seconds:.3f}"
    if not model.integer.any():
        options += " -dualSimplex"
    else:
        seed = settings.seed % (2**31 - 2) + 1  # 0 would mean the time of day
        options += f" -randomSeed {seed} -randomCbcSeed {seed}"
        options += f" -ratioGap {settings.gap} -allowableGap 1e-7 -increment 1e-7"
        # Its inner depth-first search heeds neither the clock nor SIGINT, so it loses incumbents.
        options += " -depthMiniBab -999"
        options += " -liftAndProjectCuts off"  # they abort CBC on some models of partial sets
        if settings.node_limit is not None:
            options += f" -maxNodes {settings.node_limit}"
        if settings.hint is not None:
            known = np.flatnonzero(~np.isnan(settings.hint))
            lines = _lines(
                _digits(known), b" C", _digits(known), b" ", _numbers(settings.hint[known])
            )
            (folder / "hint.txt").write_bytes(lines)
            options += " -mipStart hint.txt"
        options += " -solve"
    return f"{options} -solution status.txt -saveSolution point.bin".split()


def _read_answer(folder: Path, column_count: int) -> tuple[str, Floats] | None:
    """The status line and the point, which only the binary file holds in full precision."""
    try:
        with (folder / "status.txt").open(encoding="utf-8", errors="replace") as file:
            status = file.readline()
        # Two counts and the objective; rows' values and duals; columns' values and duals.
        numbers = np.fromfile(folder / "point.bin", offset=16)
    except (OSError, ValueError):
        return None
    if len(numbers) < 2 * column_count:
        return None
    return status, numbers[-2 * column_count : -column_count]


def _logged_bound(log: str) -> float:
    """CBC's closing bound, less what its printing may have rounded up."""
    match = re.search(r"^Lower bound:\s+(-?\d[\d.]*(?:e[-+]?\d+)?)\s*$", log, re.MULTILINE)
    if match is None or abs(bound := float(match[1])) > 1e20:
        return -np.inf
    return bound - 1e-5 * max(abs(bound), 1)


def _mps(model: LinearModel) -> Iterator[bytes]:
    """The model as free-format MPS, in pieces. Row 0 is the objective."""
    low, high = model.row_low, model.row_high
    rows = _digits(np.arange(1, len(low) + 1))
    kinds = np.select([low >= high, low > -np.inf, high < np.inf], list(b"EGL"), ord("N"))
    yield b"NAME model FREE\nROWS\n N R0000000\n"
    yield _lines(b" ", kinds.astype(np.uint8)[:, None], b" R", rows)

    # A column exists only if it has an entry, so each has one in the objective.
    columns = np.arange(len(model.cost))
    objective = csr_array((model.cost, columns, [0, len(columns)]))
    entries = vstack([objective, model.matrix], format="csr").tocsc().tocoo()
    row_text, column_text = _digits(np.arange(len(low) + 1)), _digits(columns)
    yield b"COLUMNS\n"
    for first in range(0, entries.nnz, LINES_AT_ONCE):
        part = slice(first, first + LINES_AT_ONCE)
        column, row = column_text[entries.col[part]], row_text[entries.row[part]]
        yield _lines(b" C", column, b" R", row, b" ", _numbers(entries.data[part]))

    side = np.where(low > -np.inf, low, high)
    bounded = np.isfinite(side)
    yield b"RHS\n" + _lines(b" B R", rows[bounded], b" ", _numbers(side[bounded]))
    ranged = np.isfinite(high - low) & (low < high)
    yield b"RANGES\n" + _lines(b" B R", rows[ranged], b" ", _numbers((high - low)[ranged]))
    yield b"BOUNDS\n" + _lines(b" MI B C", column_text[model.low == -np.inf])
    for kind, chosen, values in (
        (b"LO", np.isfinite(model.low) & (model.low != 0), model.low),
        (b"UP", np.isfinite(model.high) & ~model.integer, model.high),
        (b"UI", model.integer, np.minimum(model.high, 1e9)),
    ):
        yield _lines(b" %s B C" % kind, column_text[chosen], b" ", _numbers(values[chosen]))
    yield b"ENDATA\n"


def _digits(numbers: Ints) -> Text:
    return (numbers[:, None] // 10 ** np.arange(6, -1, -1) % 10 + ord("0")).astype(np.uint8)


def _numbers(values: Floats) -> Text:
    """Values as text of one width. Most of them repeat, so each is formatted once."""
    distinct, positions = np.unique(values, return_inverse=True)
    text = np.array([b"%.15g" % value for value in distinct.tolist()], dtype=bytes)
    letters = text.view(np.uint8).reshape(len(text), text.itemsize)
    return np.maximum(letters, ord(" "))[positions]


def _lines(*fields: bytes | Text) -> bytes:
    """Join columns of text, and constant pieces between them, into lines."""
    count = next(len(field) for field in fields if not isinstance(field, bytes))
    pieces = [
        np.broadcast_to(np.frombuffer(field, np.uint8), (count, len(field)))
        if isinstance(field, bytes)
        else field
        for field in (*fields, b"\n")
    ]
    return np.hstack(pieces).tobytes()
