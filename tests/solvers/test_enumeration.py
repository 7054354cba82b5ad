"""Both models against a listing of every choice, on random problems with every feature."""

import pytest
from pytest import approx

from ata_speed.problem.model import Role
from ata_speed.solvers import pairs
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.milp import solve_milp
from ata_speed.solvers.outcome import Proof
from ata_speed.solvers.pooled import solve_pooled
from tests.solvers.tiny_problems import every_rank, random_problem, rank


def order(problem, best):
    def key(found):
        deviation, loss, cost = found
        if problem.has(Role.OBJECTIVE):
            return round(loss, 9), cost
        return round(max(deviation, 1), 9), cost, deviation * best

    return key


@pytest.mark.parametrize("seed", range(40))
def test_models_agree_with_enumeration(seed, monkeypatch, solver=None):
    if seed % 3 == 0:
        monkeypatch.setattr(pairs, "MOST_EAGER_COLUMNS", 0)
    problem, best = random_problem(seed), seed % 2 == 0
    ranks = every_rank(problem)
    full = solve_milp(problem, Deadline(30), best=best, solver=solver)
    pooled = solve_pooled(problem, Deadline(30), best=best, lp_only=seed % 4 == 1, solver=solver)
    assert full.failure == pooled.failure == ""
    if not ranks:
        assert (full.proof, full.forms) == (Proof.INFEASIBLE, None)
        return

    key = order(problem, best)
    assert key(rank(problem, full.forms)) == approx(min(map(key, ranks)), rel=2e-4, abs=1e-6)
    assert (full.proof, pooled.proof) == (Proof.OPTIMAL, Proof.NONE)
    optimizes = problem.has(Role.OBJECTIVE)
    least = min(found[optimizes] for found in ranks)
    for outcome in (full, pooled):
        bound = -outcome.bound if optimizes and problem.maximize else outcome.bound
        assert bound <= least + 1e-6 * max(1, abs(least))
