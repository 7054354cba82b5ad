"""The 0-1 and pooled models on problems whose answers are derived by hand."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from ata_speed.errors import InputError
from ata_speed.problem.model import Role
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.feasibility import Feasibility
from ata_speed.solvers.linear import ModelTooLarge
from ata_speed.solvers.milp import fits, solve_milp
from ata_speed.solvers.outcome import Proof
from ata_speed.solvers.pooled import solve_pooled
from tests.solvers.tiny_problems import hard_problem, make_problem, row


def length(items, size, **options):
    return row(np.ones(items), size, size, **options)


def chosen(outcome):
    return [items.tolist() for items in outcome.forms]


@pytest.mark.parametrize("solver", [None, "highs"])
def test_enemies_displace_the_best_pair(solver):
    """5 + 4 is barred, and 5 + 3 beats 4 + 3. Three items cannot avoid the enemies."""
    if solver:
        pytest.importorskip("highspy")
    rows = [length(3, 2), row([5, 4, 3], role=Role.OBJECTIVE)]
    problem = make_problem(rows, items=3, enemies=np.array([[0, 1]]))
    outcome = solve_milp(problem, Deadline(30), solver=solver)
    assert (chosen(outcome), outcome.proof, outcome.bound) == ([[0, 2]], Proof.OPTIMAL, approx(8))

    longer = make_problem([length(3, 3)], items=3, enemies=problem.enemies)
    assert solve_milp(longer, Deadline(30), solver=solver).proof is Proof.INFEASIBLE


def test_a_target_out_of_reach_is_missed_and_not_infeasible():
    """The nearest total to 10 million is 7 million, three tolerances away."""
    rows = [length(3, 2), row([1e6, 3e6, 4e6], 9e6, 11e6, Role.TARGET)]
    outcome = solve_milp(make_problem(rows, items=3), Deadline(30))
    assert (chosen(outcome), outcome.proof, outcome.bound) == ([[1, 2]], Proof.OPTIMAL, approx(3))


def test_approximate_rows_prove_nothing():
    rows = [length(3, 2), row([5, 4, 3], high=6, approximate=True)]
    assert Feasibility(make_problem(rows, items=3)).surely_possible(Deadline(30)) is True

    impossible = make_problem([length(3, 4), rows[1]], items=3)
    assert Feasibility(impossible).surely_possible(Deadline(30)) is False


def test_a_neighbourhood_respects_the_fixed_forms_and_ignores_absent_ones():
    """Form 0 holds 9 and 8, so form 1 may share one of them: 9 + 7."""
    rows = [length(5, 2), row([9, 8, 7, 6, 5], role=Role.OBJECTIVE)]
    problem = make_problem(rows, items=5, forms=3, max_use=2)
    for own in (problem, replace(problem, max_overlap=1)):
        outcome = solve_milp(own, Deadline(30), start=(np.array([0, 1]),), free=[1])
        assert chosen(outcome) == [[0, 1], [0, 2], []]


def test_a_neighbourhood_matches_a_route_through_a_fixed_part():
    """The route needs 12, and its fixed part gives 9; the enemy of that part is passed over."""
    rows = [length(4, 1), row([9, 3, 3, 5], 11.5, 12.5, Role.TARGET, forms={2})]
    problem = make_problem(rows, items=4, forms=2, wholes=[(0, 1)], enemies=np.array([[0, 1]]))
    assert chosen(solve_milp(problem, Deadline(30), start=(np.array([0]),), free=[1])) == [[0], [2]]


@pytest.mark.parametrize("lp_only", [False, True])
def test_the_pooled_bound_is_the_mean_of_the_best_items(lp_only):
    rows = [length(5, 2), row([9, 8, 7, 2, 1], role=Role.OBJECTIVE)]
    outcome = solve_pooled(make_problem(rows, items=5, forms=2), Deadline(30), lp_only=lp_only)
    assert outcome.bound == approx((9 + 8 + 7 + 2) / 2)
    assert outcome.uses == approx([1, 1, 1, 1, 0])


def test_the_pooled_model_counts_overlap():
    """Four forms of 3 from 4 items make 12 shared places, and a limit of 1 allows only 6."""
    problem = make_problem([length(4, 3)], items=4, forms=4, max_use=4, max_overlap=1)
    assert solve_pooled(problem, Deadline(30), lp_only=True).proof is Proof.INFEASIBLE
    assert solve_pooled(replace(problem, max_overlap=2), Deadline(30)).proof is Proof.NONE


def test_a_node_limit_makes_a_run_repeatable():
    first, second = (
        solve_milp(hard_problem(60), Deadline(seconds), seed=3, node_limit=20)
        for seconds in (60, 90)
    )
    assert chosen(first) == chosen(second)
    assert first.proof is Proof.NONE


def test_a_huge_model_is_refused():
    problem = make_problem([length(20_000, 50)], items=20_000, forms=500)
    assert not fits(problem)
    with pytest.raises(ModelTooLarge, match="default method"):
        solve_milp(problem, Deadline(30))


@pytest.mark.parametrize(
    ("name", "message"), [("simplex", "Choose one of: CBC"), ("SASCAS", "to a server")]
)
def test_unusable_solvers_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        solve_milp(make_problem([length(3, 2)], items=3), Deadline(30), solver=name)
