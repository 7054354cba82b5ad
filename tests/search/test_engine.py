"""The search's running totals against full recomputation, and the search alone against listing."""

import numpy as np
import pytest

from ata_speed.problem.build import build_problem
from ata_speed.problem.model import Role
from ata_speed.problem.verdict import judge
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.search.course import SECOND, Search
from ata_speed.solvers.search.deal import deal
from ata_speed.solvers.search.engine import Engine
from ata_speed.solvers.search.layout import lay_out
from ata_speed.solvers.search.state import BARRED, FORCED, NONE
from ata_speed.spec.load import load_spec
from ata_speed.spec.simulated import simulated_bank, simulated_spec
from tests.solvers.tiny_problems import make_problem, row
from tests.tiny import Tiny


def worked_engine(problem, seed, rounds=6):
    rng = np.random.default_rng(seed)
    engine = Engine(lay_out(problem)[0], rng)
    deal(engine, rng)
    for _ in range(rounds):
        engine.unfinished()
        engine.visit(np.arange(problem.form_count))
    return engine


def assert_consistent(engine):
    layout, state = engine.layout, engine.state
    chosen = np.zeros(state.held.shape, int)
    for form in range(layout.form_count):
        own = engine.choices(form)
        assert len(set(own)) == len(own)
        chosen[form, own] = 1
        chosen[form, layout.set_of[own][layout.set_of[own] != NONE]] = 1
    assert (chosen == (state.held > 0)).all()
    choices = chosen[:, : layout.choice_count]
    assert (choices.sum(axis=0) == state.units["use"][: layout.choice_count]).all()
    assert (choices.sum(axis=0) <= layout.max_use).all()
    assert not choices[layout.marks[:, : layout.choice_count] == BARRED].any()

    rows = layout.rows
    for whole, parts in enumerate(layout.parts):
        for number in np.flatnonzero(rows.applies[whole]):
            units = chosen[list(parts)].sum(axis=0)
            if rows.pair[number] != NONE:
                units = units * chosen[rows.pair[number] - whole]
            expected = (rows.matrix @ units)[number]
            assert state.cells["total"][whole, number] == pytest.approx(expected, abs=1e-6)
    if layout.max_overlap is not None:
        overlap = choices * layout.overlap_size @ choices.T
        assert (np.triu(overlap, 1) == np.triu(state.overlap, 1)).all()


@pytest.mark.parametrize("seed", range(60))
def test_running_totals_equal_recomputed_ones_on_tiny_specs(seed):
    assert_consistent(worked_engine(build_problem(Tiny(seed).spec()), seed))


def test_running_totals_survive_exchanges_in_a_scarce_bank():
    settings = {"max item use": 2, "max overlap": 3}
    sheets = simulated_spec(simulated_bank(130), forms=8, length=25, settings=settings)
    assert_consistent(worked_engine(build_problem(load_spec(sheets)), 1, rounds=25))


@pytest.mark.parametrize("seed", range(60))
def test_the_search_alone_judges_forms_as_the_verdict_does(seed):
    spec = Tiny(seed).spec()
    search = Search(build_problem(spec), seed)
    search.run(Deadline(), SECOND // 20)
    if search.best is None:
        assert search.best_forms is None
        return
    verdict = judge(spec, search.best_forms)
    if Tiny(seed).oracle.every_outcome():
        assert verdict.rules_met
    assert search.best.deviation == pytest.approx(verdict.deviation, rel=1e-5, abs=1e-6)
    assert search.best.shortfall == pytest.approx(verdict.shortfall, abs=1e-6)


def test_the_search_finds_a_planted_subset_sum():
    """Three sums to four digits single out about one choice of 10 items in a billion."""
    rng = np.random.default_rng(3)
    values = rng.uniform(0, 1, (3, 200))
    goals = values[:, :10].sum(axis=1)
    targets = [row(v, g - 1e-3, g + 1e-3, Role.TARGET) for v, g in zip(values, goals, strict=True)]
    search = Search(make_problem([row(np.ones(200), 10, 10), *targets], items=200), 0)
    search.run(Deadline(), 5 * SECOND)
    (form,) = search.best_forms
    assert len(form) == 10
    assert values[:, form].sum(axis=1) == pytest.approx(goals, abs=1e-3)


def test_pausing_does_not_change_the_course():
    sheets = simulated_spec(simulated_bank(300), forms=5, length=30)
    problem = build_problem(load_spec(sheets))
    whole, paused = Search(problem, 4, best=True), Search(problem, 4, best=True)
    whole.run(Deadline(), 400_000)
    for until in range(10_000, 400_001, 10_000):
        paused.run(Deadline(), until)
    assert paused.work == whole.work
    assert all(map(np.array_equal, paused.best_forms, whole.best_forms))


def test_whole_sets_and_tied_items_become_single_choices():
    rows = [
        row([1, 1, 1, 0, 0, 0, -3], 0, 0),  # set 0 is taken whole
        row([0, 0, 0, 1, -1], 0, 0),  # items 3 and 4 go together
        row([0, 0, 0, 0, 0, 1], 1),  # item 5 is included
        row([1, 2, 3, 4, 5, 6, 10], high=99),
    ]
    layout, choice_of = lay_out(make_problem(rows, items=6, set_of=[0, 0, 0, -1, -1, -1]))
    assert choice_of.tolist() == [0, 0, 0, 1, 1, 2]
    assert layout.rows.matrix.toarray().tolist() == [[1 + 2 + 3 + 10, 4 + 5, 6]]
    assert layout.marks[0, 2] == FORCED
