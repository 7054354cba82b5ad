import numpy as np
import pytest

from ata_speed.assembly.misses import explain_miss
from ata_speed.problem.build import build_problem
from ata_speed.problem.verdict import judge
from ata_speed.solvers.deadline import Deadline
from tests.tiny import spec_of


def explain(items, bound, goal=100):
    spec = spec_of(
        bank=[{"item": f"i{n}", "words": 10 * n, "lines": 1} for n in range(1, 6)],
        settings={"forms": 1, "length": 2},
        targets=[
            {"measure": "sum of words", "goal": goal, "tolerance": 4},
            {"measure": "sum of lines", "goal": 2, "tolerance": 1},
        ],
    )
    verdict = judge(spec, (np.array(items),))
    return " ".join(explain_miss(verdict, bound, build_problem(spec), Deadline(60)))


def test_the_best_possible_miss_names_its_target_and_the_tolerance_reached():
    """40 + 50 words fall 10 short, which is 2.5 tolerances."""
    text = explain([3, 4], bound=2.5)
    assert "has 90 for a goal of 100. The tolerance reached is 10 (10%), against 4 asked" in text
    assert "every tolerance 2.5 times as wide" in text
    assert "More time cannot help" in text
    assert text.endswith("together: 'length', 'sum of words'.")
    assert "lines" not in text


@pytest.mark.parametrize(
    ("bound", "advice"), [(None, "more time may help"), (2.5, "closer but cannot make them match")]
)
def test_the_bound_decides_the_advice(bound, advice):
    assert advice in explain([0, 1], bound)


def test_a_match_needs_no_explanation():
    assert explain([3, 4], None, goal=92) == ""
