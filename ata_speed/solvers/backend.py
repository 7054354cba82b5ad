"""Solves a linear model with the chosen solver, and believes only what can be checked."""

from dataclasses import replace

import numpy as np

from ata_speed.solvers.cbc import solve_with_cbc
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.linear import LinearModel, Settings, Solution
from ata_speed.solvers.outcome import Proof

CBC_NAMES = ("CBC", "COIN_CMD", "PULP_CBC_CMD")


def check_solver(name: str | None) -> str | None:
    """The solver's proper name, or None for CBC. Raises InputError if it cannot be used."""
    if name is None or name.strip().upper() in CBC_NAMES:
        return None
    from ata_speed.solvers.pulp_bridge import installed_name

    return installed_name(name.strip())


def solve_linear(model: LinearModel, deadline: Deadline, settings: Settings) -> Solution:
    solver = check_solver(settings.solver)
    if model.plainly_infeasible():
        return Solution(proof=Proof.INFEASIBLE)
    if deadline.expired:
        return Solution()
    try:
        if solver is None:
            solution = solve_with_cbc(model, deadline, settings)
        else:
            from ata_speed.solvers.pulp_bridge import solve_with_pulp

            solution = solve_with_pulp(model, deadline, replace(settings, solver=solver))
    except OSError as error:  # a missing program, or no room for its files
        return Solution(failure=f"{solver or 'CBC'} could not be started: {error}")
    if solution.point is None:
        return solution
    if not model.accepts(solution.point):
        # A run that was cut short may leave any point behind; a finished one may not.
        broken = f"{solver or 'CBC'} returned a solution that breaks the model's rows."
        return Solution(failure=broken if solution.proof is Proof.OPTIMAL else "")
    point = np.where(model.integer, np.rint(solution.point), solution.point)
    return replace(solution, point=point, bound=min(solution.bound, float(model.cost @ point)))
