"""Optimizing over several like forms: pick the best pool of items, then share it out evenly.

Forms that each pursue the objective fight over the same few items. The pooled model settles at
once which items are worth using, and what is left is a matching problem: bring every form close
to the pool's average.
"""

from dataclasses import replace

import numpy as np

from ata_speed.assembly.incumbent import Incumbent
from ata_speed.assembly.options import CLOSE_ENOUGH, Options
from ata_speed.models.arrays import Floats, Forms
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.pooled import solve_pooled
from ata_speed.solvers.search.course import SECOND, Search
from ata_speed.solvers.search.loading import swap_spread

# The pool's average keeps this share of each tolerance, and leaves the rest to the forms.
POOL_TOLERANCE = 0.6
POOL_NODES = 100
ATTEMPTS = 6


def can_share(problem: Problem) -> bool:
    alike = (problem.applies == problem.applies[0]).all()
    return bool(alike) and problem.form_count > 1 and problem.unit_count == problem.item_count


def share_out(
    problem: Problem, enough: float, incumbent: Incumbent, deadline: Deadline, options: Options
) -> Forms | None:
    """Forms whose objective reaches `enough` or, failing that, comes as near as was found."""
    uses = solve_pooled(
        _with_margins(problem),
        deadline.within(deadline.remaining / 2),
        solver=options.solver,
        node_limit=POOL_NODES,
        gap=CLOSE_ENOUGH / 6,
    ).uses
    if uses is None:
        return None
    sign, value = 1 if problem.maximize else -1, _pool_value(problem, uses)
    allowance = max(sign * (value - enough), CLOSE_ENOUGH / 4 * abs(value))
    forms = shared = None
    for _ in range(ATTEMPTS):
        sharing = _sharing_problem(problem, uses, value - sign * allowance)
        search = Search(sharing, options.seed, start=forms)
        search.run(deadline, SECOND + search.usual_work)
        forms = search.best_forms
        incumbent.offer(forms)
        options.progress(incumbent.describe())
        matched = search.best is not None and search.best.deviation <= 1 + SLACK
        shared = forms if matched else shared
        if forms is None or (shared and not (options.best and matched)):
            break
        allowance *= 0.6 if matched else 2
    return shared


def _with_margins(problem: Problem) -> Problem:
    """Narrow the rows on which not every form could stand exactly at a bound."""
    matrix = problem.matrix
    fine = abs(matrix - matrix.sign()).sum(axis=1) > 0
    narrowed = fine & np.isin(problem.role, (Role.REQUIRED, Role.TARGET))
    half = (problem.high - problem.low) / 2
    margin = np.minimum((1 - POOL_TOLERANCE) * half, swap_spread(matrix, problem.item_count) / 2)
    margin = np.where(narrowed, margin, 0)
    return replace(problem, low=problem.low + margin, high=problem.high - margin)


def _pool_value(problem: Problem, uses: Floats) -> float:
    """The objective if every form were the pool's average."""
    means = (problem.matrix @ uses / problem.form_count)[problem.role == Role.OBJECTIVE]
    return float(means.min() if problem.maximize else means.max())


def _sharing_problem(problem: Problem, uses: Floats, value: float) -> Problem:
    """Use only the pool, with no form's objective worse than `value`."""
    objective = problem.role == Role.OBJECTIVE
    means = problem.matrix @ uses / problem.form_count
    allowance = np.abs(means - value)
    return replace(
        problem,
        role=np.where(objective, Role.TARGET, problem.role),
        low=np.where(objective, means - allowance, problem.low),
        high=np.where(objective, means + allowance, problem.high),
        max_use=np.round(uses).astype(int),
    )
