"""Impossibilities that need no solver."""

import numpy as np

from ata_speed.models.arrays import Floats
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role


def supply(problem: Problem, forms: int) -> Floats:
    """Per unit, the most times it can stand on `forms` forms that have no parts."""
    most = np.full(problem.unit_count, float(forms))
    most[: problem.item_count] = np.minimum(problem.max_use, forms)
    members = np.flatnonzero(problem.set_of >= 0)
    sets = most[problem.item_count :]
    np.minimum(sets, np.bincount(problem.set_of[members], most[members], len(sets)), out=sets)
    return most


def unreachable_source(problem: Problem) -> int | None:
    """The source of a required row that the whole bank could not fill, if there is one."""
    exact = (problem.role == Role.REQUIRED) & ~problem.approximate
    counts = problem.applies[: problem.form_count].sum(axis=0)
    for count in np.unique(counts[exact & (counts > 0)]).tolist():
        rows = np.flatnonzero(exact & (counts == count))
        matrix, most = problem.matrix[rows], supply(problem, count)
        short = matrix.maximum(0) @ most < count * (problem.low[rows] - SLACK)
        over = matrix.minimum(0) @ most > count * (problem.high[rows] + SLACK)
        if len(broken := rows[short | over]):
            return int(problem.source[broken[0]])
    return None
