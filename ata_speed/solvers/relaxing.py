"""Problems that ask for less than a given one."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ata_speed.models.arrays import Flags
from ata_speed.problem.model import Problem, Role


def with_rows(problem: Problem, kept: Flags) -> Problem:
    rows = np.flatnonzero(kept)
    if len(rows) == len(kept):
        return problem
    return replace(
        problem,
        matrix=problem.matrix[rows],
        row_names=tuple(problem.row_names[row] for row in rows),
        role=problem.role[rows],
        low=problem.low[rows],
        high=problem.high[rows],
        weight=problem.weight[rows],
        applies=problem.applies[:, rows],
        approximate=problem.approximate[rows],
        source=problem.source[rows],
    )


def requirements(problem: Problem) -> Problem:
    """Only what can prove a problem impossible. With an objective, that includes the targets."""
    kept = problem.role == Role.REQUIRED
    if problem.has(Role.OBJECTIVE):
        # An objective of nothing keeps the targets required, and ends at the first solution.
        aimed = problem.role == Role.OBJECTIVE
        matrix = problem.matrix.multiply(~aimed[:, None]).tocsr()
        matrix.eliminate_zeros()
        role = np.where(problem.role == Role.TARGET, Role.REQUIRED, problem.role)
        problem, kept = replace(problem, matrix=matrix, role=role), role != Role.PREFERRED
    links = tuple(link for link in problem.links if link.weight is None)
    return replace(with_rows(problem, kept & ~problem.approximate), links=links)


def counts_only(problem: Problem) -> Problem:
    """The requirements that count units. To these, a large bank is a few kinds of item."""
    kept = (problem.role == Role.REQUIRED) & ~problem.approximate & only_counts(problem)
    return replace(with_rows(problem, kept), enemies=problem.enemies[:0], max_overlap=None)


def only_counts(problem: Problem) -> Flags:
    """Per row, whether all its coefficients are 1 or -1."""
    return np.asarray(abs(problem.matrix - problem.matrix.sign()).sum(axis=1) == 0)


def with_sources(problem: Problem, kept: Collection[int]) -> Problem:
    """The problem as if the user had written only these rows and settings."""
    rows = np.isin(problem.source, list(kept)) | (problem.role == Role.OBJECTIVE)
    any_use = np.full(problem.item_count, problem.form_count)
    return replace(
        with_rows(problem, rows),
        enemies=problem.enemies if problem.enemies_source in kept else problem.enemies[:0],
        min_use=problem.min_use * (problem.min_use_source in kept),
        max_use=problem.max_use if problem.max_use_source in kept else any_use,
        max_overlap=problem.max_overlap if problem.max_overlap_source in kept else None,
        links=tuple(link for link in problem.links if link.source in kept),
    )


def has_preferences(problem: Problem) -> bool:
    return problem.has(Role.PREFERRED) or any(link.weight for link in problem.links)
