"""The pooled model, which counts how often each item is used and not where.

It adds up the rows of forms that are alike, so it is about as small as one form, and any real
forms solve it: its bounds are true, and if it is infeasible then so is the problem.
"""

from dataclasses import replace

import numpy as np

from ata_speed.models.arrays import Floats
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.backend import solve_linear
from ata_speed.solvers.choices import coefficient_count
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.formulation import Formulation, Goal, Stage
from ata_speed.solvers.layout import Layout, longest, pooled
from ata_speed.solvers.linear import LinearModel, ModelTooLarge, Settings, Solution
from ata_speed.solvers.outcome import Outcome, Proof
from ata_speed.solvers.relaxing import counts_only

# Past this size, rows that apply to only some of the forms are left out.
MOST_COEFFICIENTS_BY_KIND = 1_000_000
MOST_TANGENTS = 8
# From this many items on, even a linear relaxation takes a noticeable time.
LARGE_BANK = 5000
# With relative tolerances, the model can tell only whether the deviation must exceed one level.
NO_MATCH = 1.001


def solve_pooled(
    problem: Problem,
    deadline: Deadline,
    *,
    solver: str | None = None,
    best: bool = False,
    node_limit: int | None = None,
    gap: float = 0.0,
    lp_only: bool = False,
) -> Outcome:
    """Bounds, a proof of infeasibility if there is one, and the uses of each item; no forms.

    The proof is never `optimal`, since the uses may not be divisible into forms.

    Parameters
    ----------
    best
        Seek a bound on the deviation even below 1. `lp_only` always does.
    gap
        Stop once the objective of the uses is within this fraction of the bound.
    lp_only
        Allow fractional uses, which is much faster and seldom weakens the bounds by much.
    """
    if lp_only and counts_conflict(problem, deadline, solver):
        return Outcome(proof=Proof.INFEASIBLE)
    problem, layout = pool(problem)
    settings = Settings(solver, node_limit=node_limit)

    def solve(stage: Stage, gap: float = 0.0) -> tuple[Solution, Floats | None]:
        own = replace(settings, gap=gap)
        solution, counts = solve_counts(problem, layout, stage, deadline, own, lp_only)
        return solution, None if counts is None else counts[:, : problem.item_count].sum(axis=0)

    if problem.has(Role.OBJECTIVE):
        first, uses = solve(Stage(Goal.LOSS), gap)
        bound = -first.bound if problem.maximize else first.bound
    else:
        floor = 0.0 if best or lp_only else 1.0
        first, uses = solve(Stage(Goal.DEVIATION, floor, level=NO_MATCH))
        bound = first.bound if first.bound > floor + SLACK else min(first.bound, 0.0)
        if problem.has(Role.EQUAL_RELATIVE) and len(layout.scopes) > 1:
            bound = NO_MATCH if bound > NO_MATCH + SLACK else min(bound, 0.0)

    if first.proof is Proof.INFEASIBLE:
        return Outcome(proof=Proof.INFEASIBLE)
    known = bound if np.isfinite(bound) else None
    return Outcome(bound=known, uses=uses, failure=first.failure)


def solve_counts(
    problem: Problem,
    layout: Layout,
    stage: Stage,
    deadline: Deadline,
    settings: Settings,
    lp_only: bool,
) -> tuple[Solution, Floats | None]:
    """One run of the solver, and its uses of each unit by each block of forms."""
    try:
        model = Formulation(problem, layout, stage)
        _limit_overlap(model)
        linear = model.finish()
    except ModelTooLarge as error:
        return Solution(failure=str(error)), None
    solution = (_solve_fractions if lp_only else solve_linear)(linear, deadline, settings)
    return solution, None if solution.point is None else solution.point[model.columns]


def _solve_fractions(model: LinearModel, deadline: Deadline, settings: Settings) -> Solution:
    """The linear relaxation, with columns that are alike taken as one and shared out evenly."""
    model = replace(model, integer=np.zeros_like(model.integer))
    if len(model.cost) < LARGE_BANK:
        return solve_linear(model, deadline, settings)
    # Two random combinations of the rows tell columns apart.
    prints = np.random.default_rng(0).random((2, len(model.row_low))) @ model.matrix
    signatures = np.column_stack([*prints, model.cost, model.low, model.high])
    _, first, kind, size = np.unique(signatures, True, True, True, axis=0)
    merged = replace(
        model,
        matrix=model.matrix[:, first],
        low=model.low[first] * size,
        high=model.high[first] * size,
        integer=model.integer[first],
        cost=model.cost[first],
    )
    solution = solve_linear(merged, deadline, settings)
    if solution.point is None:
        return solution
    return replace(solution, point=(solution.point / size)[kind.ravel()])


def counts_conflict(problem: Problem, deadline: Deadline, solver: str | None) -> bool:
    """Whether the counts alone are impossible. Asked only of a bank whose whole model is slow."""
    if problem.item_count < LARGE_BANK:
        return False
    counted, layout = pool(counts_only(problem))
    solution, _ = solve_counts(counted, layout, Stage(Goal.COST), deadline, Settings(solver), True)
    return solution.proof is Proof.INFEASIBLE


def pool(problem: Problem) -> tuple[Problem, Layout]:
    """The layout of the pooled model, and as much of the problem as keeps that small."""
    layout = pooled(problem)
    if coefficient_count(problem, layout) <= MOST_COEFFICIENTS_BY_KIND:
        return problem, layout
    count = problem.form_count
    common = problem.applies[:count] & problem.applies[:count].all(axis=0)
    problem = replace(problem, applies=common, parts=problem.parts[:count])
    return problem, pooled(problem)


def _limit_overlap(model: Formulation) -> None:
    """An item used n times is shared by n(n - 1)/2 pairs, and all pairs together have a limit.

    That count is convex in n, so the lines through neighbouring whole values bound it below.
    """
    problem, builder = model.problem, model.builder
    items = np.flatnonzero(problem.counts_as_overlap & (problem.max_use > 1))
    if problem.max_overlap is None or not len(items):
        return
    count, most_uses = problem.form_count, int(problem.max_use[items].max())
    allowed = problem.max_overlap * count * (count - 1) / 2
    places = longest(problem)[:count].sum()
    if places * (most_uses - 1) / 2 <= allowed:
        return
    each, mean_use = np.arange(len(items)), places // len(items)
    pairs = builder.add_columns(lambda: (f"pairs sharing {item}" for item in items), len(items))
    spread = np.geomspace(1, most_uses - 1, MOST_TANGENTS).round()
    for uses in np.unique(np.append(spread, np.clip(mean_use, 1, most_uses - 1))):
        terms = [(each, pairs, 1.0), (each, model.columns[:, items], -uses)]
        names = lambda: (f"pairs of {item}" for item in items)  # noqa: E731
        builder.add_rows(names, len(items), terms, low=-uses * (uses + 1) / 2)
    builder.add_row("max overlap", [(0, pairs, 1.0)], high=allowed)
