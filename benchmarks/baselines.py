"""What a solver alone can do: all forms in one model, or one form at a time.

Both get the product's own 0-1 model, with scaled rows, and stop at the first match.
"""

from collections.abc import Callable
from functools import partial
from itertools import count

import numpy as np

from ata_speed.assembly.options import CLOSE_ENOUGH
from ata_speed.models.arrays import Forms
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.layout import separate
from ata_speed.solvers.milp import solve_milp
from ata_speed.solvers.outcome import Proof, ranking
from ata_speed.solvers.standing import standing

# How many times the share of each waiting form a form may take to match.
GENEROSITY = 2


def simultaneous(problem: Problem, deadline: Deadline, seed: int, solver: str) -> Forms | None:
    return solve_milp(problem, deadline, solver=solver, seed=seed, gap=CLOSE_ENOUGH).forms


def one_at_a_time(problem: Problem, deadline: Deadline, seed: int, solver: str) -> Forms | None:
    """Build each form from what the earlier ones left, then go back to those not finished."""
    if problem.form_count == 1:
        return simultaneous(problem, deadline, seed, solver)
    generosity = 1 if problem.has(Role.OBJECTIVE) else GENEROSITY
    forms = [np.empty(0, int)] * problem.form_count
    pending = list(range(problem.form_count))
    for attempt in count():
        if not pending or deadline.expired:
            break
        form = pending.pop(0)
        turn = deadline.within(generosity * deadline.remaining / (len(pending) + generosity))
        outcome = solve_milp(
            problem,
            turn,
            solver=solver,
            seed=seed + attempt,
            start=tuple(forms),
            free=[form],
            gap=CLOSE_ENOUGH / 10,
        )
        if outcome.failure:
            raise RuntimeError(outcome.failure)
        if outcome.proof is Proof.INFEASIBLE:  # starved, so start afresh with other seeds
            forms, pending = [np.empty(0, int)] * len(forms), list(range(len(forms)))
            continue
        layout = separate(problem, tuple(forms), [form])
        found = [own for own in (outcome.forms, tuple(forms)) if own and len(own[form])]
        if found:
            forms = list(min(found, key=lambda own: ranking(*standing(problem, layout, own))))
            deviation, _, cost = standing(problem, layout, tuple(forms))
            if outcome.proof is Proof.OPTIMAL or (deviation <= 1 + SLACK and cost <= SLACK):
                continue
        pending.append(form)
    return tuple(forms) if all(map(len, forms)) else None


BASELINES: dict[str, Callable[[Problem, Deadline, int], Forms | None]] = {
    "cbc": partial(simultaneous, solver="CBC"),
    "cbc-each": partial(one_at_a_time, solver="CBC"),
    "highs": partial(simultaneous, solver="HiGHS"),
    "highs-each": partial(one_at_a_time, solver="HiGHS"),
}
