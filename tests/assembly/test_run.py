"""Whole runs: repeatability, the solver taking over, distrust, Ctrl-C and bad options."""

import signal
import time

import numpy as np
import pandas as pd
import pytest

import ata_speed
from ata_speed.assembly import solver_stages
from ata_speed.assembly.incumbent import Incumbent
from ata_speed.problem.verdict import judge
from ata_speed.solvers.outcome import Outcome, Proof
from ata_speed.solvers.search.course import Search
from ata_speed.solvers.search.engine import Engine
from ata_speed.spec.simulated import simulated_bank, simulated_spec
from tests.tiny import frames, items_by_form, spec_of

BANK = [{"item": name, "worth": worth} for name, worth in zip("ABCD", (5, 4, 3, 1), strict=True)]
BEST_PAIR = {
    "bank": BANK,
    "settings": {"length": 2},
    "blueprint": [{"rule": "apart", "type": "enemies", "where": "item in (A, B)"}],
    "targets": [{"measure": "sum of worth", "goal": "maximize"}],
}


@pytest.fixture(scope="module")
def sheets():
    return simulated_spec(simulated_bank(400, seed=7), forms=3, length=25, seed=7)


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_enemies_displace_the_best_pair(method):
    """A+B gives 9 but is barred; A+C (8) beats B+C (7)."""
    result = ata_speed.assemble(frames(**BEST_PAIR), method=method)
    assert (result.status, result.objective) == ("optimal", 8)
    assert set(result.forms["item"]) == {"A", "C"}


def test_a_seed_gives_the_same_forms_and_another_seed_others(sheets):
    first, again, other = (ata_speed.assemble(sheets, seed=seed) for seed in (5, 5, 6))
    assert first.status == other.status == "matched"
    assert items_by_form(first) == items_by_form(again) != items_by_form(other)


def test_the_same_forms_come_whether_the_solver_is_quick_or_slow(sheets, monkeypatch):
    monkeypatch.setattr(Search, "usual_work", 1)  # so that the solver is started at once
    rival = ata_speed.assemble(sheets, seed=99).assembly.forms
    found = []
    for delay in (0.0, 0.3):

        def solve(*_, delay=delay):
            time.sleep(delay)
            return Outcome(rival, Proof.OPTIMAL)

        monkeypatch.setattr(solver_stages.SolverStages, "solve", solve)
        found.append(items_by_form(ata_speed.assemble(sheets, seed=1)))
    assert found[0] == found[1]


@pytest.mark.parametrize("small_model", [10**6, 0], ids=["whole", "form by form"])
def test_the_solver_takes_over_when_the_search_gets_nowhere(monkeypatch, small_model):
    monkeypatch.setattr(Engine, "visit", lambda self, forms: None)
    monkeypatch.setattr(solver_stages, "SMALL_MODEL", small_model)
    monkeypatch.setattr(solver_stages, "MEDIUM_MODEL", small_model)
    bank = [{"item": f"i{n}", "worth": 2**n} for n in range(12)]
    # Sums of distinct powers of two are unique: each form has exactly one answer.
    targets = [
        {"measure": "sum of worth", "goal": goal, "tolerance": 0.1, "forms": name}
        for name, goal in (("X", 1 + 16 + 256), ("Y", 2 + 32 + 2048))
    ]
    forms = [{"form": name, "length": 3} for name in "XY"]
    result = ata_speed.assemble(frames(bank=bank, forms=forms, targets=targets))
    found = {name: set(items) for name, items in items_by_form(result).items()}
    assert found == {"X": {"i0", "i4", "i8"}, "Y": {"i1", "i5", "i11"}}


def test_a_solver_is_not_taken_at_its_word():
    incumbent = Incumbent(spec_of(**BEST_PAIR))
    incumbent.learn(Outcome((np.array([0, 1]),), Proof.OPTIMAL))  # the enemies A and B
    assert incumbent.verdict is None and not incumbent.optimal
    incumbent.offer((np.array([1, 2]),))
    incumbent.learn(Outcome(proof=Proof.INFEASIBLE))
    assert incumbent.verdict.objective == 7 and not incumbent.infeasible


def test_ctrl_c_keeps_the_best_forms_so_far(sheets):
    sent = []

    def interrupt_once(text):
        if text.startswith("Rules met") and not sent:
            sent.append(text)
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = ata_speed.assemble(sheets, best=True, seconds=120, progress=interrupt_once)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert result.to_dict()["interrupted"] and result.assembly.verdict.rules_met


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_a_time_out_is_not_called_infeasible(sheets, method):
    result = ata_speed.assemble(sheets, seconds=1e-6, method=method)
    assert result.status in ("unknown", "missed") and result.exit_status == 1


def test_bad_options_are_all_named(sheets):
    with pytest.raises(ata_speed.InputError) as error:
        ata_speed.assemble(sheets, method="fast", seconds=0, seed=-1)
    assert [word in str(error.value) for word in ("'fast'", "seconds", "seed")] == [True] * 3


def test_a_job_past_the_size_limit_is_refused():
    bank = {"item": np.arange(50_001)}
    sheets = frames(settings={"forms": 10_000, "length": 2}) | {"bank": pd.DataFrame(bank)}
    with pytest.raises(ata_speed.InputError, match="10,000 forms times 50,001 items"):
        ata_speed.assemble(sheets)


def test_equal_forms_move_to_the_one_that_is_kept_whole():
    bank = simulated_bank(400, seed=2, enemies=0)
    wordiest = bank.nlargest(120, "words")["item"].iloc[5::6]
    result = ata_speed.assemble(
        frames(
            bank=bank,
            settings={"forms": 3, "length": 20},
            targets=[{"measure": "sum of words", "goal": "equal", "tolerance": 1}],
            existing=[{"form": "1", "item": item, "role": "keep"} for item in wordiest],
        )
    )
    totals = result.items.groupby("form")["words"].sum()
    assert (abs(totals - bank["words"][wordiest.index].sum()) <= 2).all()


def test_a_preferred_item_gets_no_extra_uses_on_other_forms():
    wish = {"type": "include", "where": "item = A", "forms": "1", "weight": 1}
    spec = spec_of(bank=BANK, settings={"forms": 3, "length": 2}, blueprint=[wish])
    verdict = judge(spec, (np.array([2, 3]), np.array([0]), np.array([0, 1])))
    assert "max item use" in {finding.rule for finding in verdict.findings}
