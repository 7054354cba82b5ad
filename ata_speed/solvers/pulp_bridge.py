"""The only module that imports PuLP: other solvers by name, and LP and MPS files.

It serves PuLP 3.3 and 4. Solvers run in a child process, which is this module as a script,
because PuLP can neither interrupt them nor survive their crashes.
"""

import contextlib
import functools
import inspect
import io
import pickle
import re
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pulp

from ata_speed.errors import InputError
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.linear import LinearModel, Settings, Solution
from ata_speed.solvers.outcome import Proof
from ata_speed.solvers.process import solver_seconds, workspace

REMOTE = "would send the bank to a server"
UNFIT = "cannot mix whole and continuous variables"
REFUSED = {"SAS94": REMOTE, "SASCAS": REMOTE, "CPSAT": UNFIT, "GLOP": UNFIT, "CLARABEL": UNFIT}
LONGEST_NAME = 90  # PuLP refuses names of over 100 characters in LP files


@functools.cache
def installed_name(name: str) -> str:
    """PuLP's spelling of a solver's name, if it is installed and may be used."""
    if reason := REFUSED.get(name.upper()):
        raise InputError(f"The solver {name} {reason}. Choose another, or leave it out for CBC.")
    known = [
        solver.name
        for solver in pulp.apis._all_solvers
        if solver.name not in REFUSED and solver.name not in ("COIN_CMD", "PULP_CBC_CMD")
    ]
    for spelling in (name.upper(), f"{name.upper()}_PY", f"{name.upper()}_CMD"):
        for candidate in known:
            if candidate.upper() == spelling and _available(candidate):
                return str(candidate)
    installed = ", ".join(["CBC", *dict.fromkeys(filter(_available, known))])
    raise InputError(f"No solver named '{name}' is installed. Choose one of: {installed}.")


def _available(name: str) -> bool:
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        try:
            return bool(pulp.getSolver(name, msg=False).available())
        except pulp.PulpSolverError:
            return False


def solve_with_pulp(model: LinearModel, deadline: Deadline, settings: Settings) -> Solution:
    name = installed_name(str(settings.solver))
    # The child finds its modules where this process does, installed or not.
    paths = [str(Path(entry).resolve()) for entry in sys.path]
    script = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as m; m.serve()"
    with workspace() as space:
        job = (model, name, settings, time.time() + solver_seconds(deadline))
        (space.folder / "job.pickle").write_bytes(pickle.dumps(job))
        run = space.run([sys.executable, "-c", script, *paths], deadline, interrupt=False)
        if run.status != 0:
            return Solution(failure=run.failure(name))
        solution: Solution = pickle.loads((space.folder / "solution.pickle").read_bytes())
    return solution


def serve() -> None:
    """In the child: solve the job that lies in the working folder."""
    model, name, settings, end = pickle.loads(Path("job.pickle").read_bytes())
    columns = [f"C{column}" for column in range(len(model.cost))]
    problem, variables = _to_pulp(model, columns, [f"R{row}" for row in range(len(model.row_low))])
    seconds = max(0.01, end - time.time())
    if name != "HiGHS":
        seconds = max(1, int(seconds))  # some solvers take only whole seconds
    began = time.monotonic()
    result = problem.solve(_configured(name, settings, seconds))
    in_time = time.monotonic() - began < seconds

    if isinstance(result, int):  # PuLP 3 calls a stopped run optimal, except in `sol_status`
        optimal = problem.sol_status == pulp.LpSolutionOptimal
        found = optimal or problem.sol_status == pulp.LpSolutionIntegerFeasible
        infeasible = result == pulp.LpStatusInfeasible
    else:
        optimal, found = result.status.name == "Optimal", result.has_solution
        infeasible = result.status.name == "Infeasible"
    solution = Solution(proof=Proof.INFEASIBLE if infeasible and in_time else Proof.NONE)
    if found and not infeasible:
        # Solvers never see a column that is in no row.
        point = np.array([variable.varValue for variable in variables], dtype=float)
        point = np.where(np.isnan(point), np.clip(0, model.low, model.high), point)
        if optimal and in_time and not settings.gap:
            solution = Solution(point, Proof.OPTIMAL, float(model.cost @ point))
        elif name == "HiGHS" and model.integer.any():
            solution = Solution(point, bound=problem.solverModel.getInfo().mip_dual_bound)
        else:
            bound = getattr(result, "best_bound", None)
            solution = Solution(point, bound=-np.inf if bound is None else bound)
    Path("solution.pickle").write_bytes(pickle.dumps(solution))


def _configured(name: str, settings: Settings, seconds: float) -> Any:
    kind = type(pulp.getSolver(name, msg=False))
    options: dict[str, Any] = {"msg": False, "timeLimit": seconds}
    if "gapRel" in inspect.signature(kind).parameters:
        options["gapRel"] = settings.gap
    if name == "HiGHS":
        options["random_seed"] = settings.seed % 2**31
        if settings.node_limit is not None:
            options["mip_max_nodes"] = settings.node_limit
    solver = kind(**options)
    solver.tmpDir = "."  # PuLP splits its commands at spaces, which a full path may hold
    return solver


def write_model(
    model: LinearModel, columns: Sequence[str], rows: Sequence[str], path: Path
) -> None:
    """Write an MPS file if the path ends in .mps, and otherwise an LP file."""
    problem, _ = _to_pulp(model, _legal_names(columns), _legal_names(rows))
    write = problem.writeMPS if path.suffix.lower() == ".mps" else problem.writeLP
    write(str(path))


def _legal_names(names: Sequence[str]) -> list[str]:
    """Distinct names that every reader takes, as near to the given ones as can be."""
    legal: dict[str, None] = {}
    for number, name in enumerate(names):
        name = re.sub(r"-(?=\d)", "minus_", name) if " -" in name else name
        name = re.sub(r"[^A-Za-z0-9.]+", "_", name).strip("_")[:LONGEST_NAME]
        if not re.match(r"[A-Za-z]", name):
            name = f"n_{name}"
        legal[f"{name}#{number}" if name in legal else name] = None
    return list(legal)


def _to_pulp(
    model: LinearModel, columns: Sequence[str], rows: Sequence[str]
) -> tuple[Any, list[Any]]:
    problem = pulp.LpProblem("assembly", pulp.LpMinimize)
    variables = [
        problem.add_variable(
            name,
            low if low > -np.inf else None,
            high if high < np.inf else None,
            pulp.LpInteger if integer else pulp.LpContinuous,
        )
        for name, low, high, integer in zip(
            columns, model.low.tolist(), model.high.tolist(), model.integer, strict=True
        )
    ]

    def total(positions: np.ndarray, values: np.ndarray) -> Any:
        # Files have no way to write a row without terms.
        terms = zip(positions.tolist() or [0], values.tolist() or [0.0], strict=True)
        pairs = [(variables[position], value) for position, value in terms]
        return getattr(pulp.LpAffineExpression, "from_list", pulp.LpAffineExpression)(pairs)

    problem += total(np.flatnonzero(model.cost), model.cost[model.cost != 0])
    matrix = model.matrix
    bounds = zip(rows, model.row_low.tolist(), model.row_high.tolist(), strict=True)
    for row, (name, low, high) in enumerate(bounds):
        span = slice(matrix.indptr[row], matrix.indptr[row + 1])
        terms = matrix.indices[span], matrix.data[span]
        if low == high:
            problem += total(*terms) == low, name
            continue
        ranged = np.isfinite(high - low)
        if low > -np.inf:
            problem += total(*terms) >= low, f"{name}__min" if ranged else name
        if high < np.inf:
            problem += total(*terms) <= high, f"{name}__max" if ranged else name
    return problem, variables
