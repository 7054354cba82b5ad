"""Optimizing over several like forms: pick the best pool of items, then share it out evenly.

Forms that each pursue the objective fight over the same few items. The pooled model settles at
once which items are worth using, and what is left is a matching problem: bring every form close
to the pool's average.
"""

from dataclasses import replace

import numpy as np

from ata_speed.models.arrays import Floats
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.search.loading import swap_spread

# The pool's average keeps this share of each tolerance, and leaves the rest to the forms.
POOL_TOLERANCE = 0.6


def can_share(problem: Problem) -> bool:
    alike = (problem.applies == problem.applies[0]).all()
    return bool(alike) and problem.form_count > 1 and problem.unit_count == problem.item_count


def with_margins(problem: Problem) -> Problem:
    """Narrow the rows on which not every form could stand exactly at a bound."""
    matrix = problem.matrix
    fine = abs(matrix - matrix.sign()).sum(axis=1) > 0
    narrowed = fine & np.isin(problem.role, (Role.REQUIRED, Role.TARGET))
    half = (problem.high - problem.low) / 2
    margin = np.minimum((1 - POOL_TOLERANCE) * half, swap_spread(matrix, problem.item_count) / 2)
    margin = np.where(narrowed, margin, 0)
    return replace(problem, low=problem.low + margin, high=problem.high - margin)


def pool_value(problem: Problem, uses: Floats) -> float:
    """The objective if every form were the pool's average."""
    means = (problem.matrix @ uses / problem.form_count)[problem.role == Role.OBJECTIVE]
    return float(means.min() if problem.maximize else means.max())


def sharing_problem(problem: Problem, uses: Floats, value: float) -> Problem:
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
