import pytest

from ata_speed.problem.build import build_problem
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.pooled import solve_pooled
from ata_speed.spec.load import load_spec
from ata_speed.spec.simulated import simulated_bank, simulated_spec, write_folder
from benchmarks.assembly import Run, main, median_run
from benchmarks.cases import CASES, write_cases


@pytest.mark.parametrize("name", CASES)
def test_generated_cases_load_and_are_within_the_banks_reach(tmp_path, name):
    write_cases(tmp_path, [name], size=0.02 if name == "huge" else 0.5, seed=2)
    problem = build_problem(load_spec(tmp_path / name))
    bound = solve_pooled(problem, Deadline(60), lp_only=True).bound
    assert bound > 1 if name == "cut-score" else bound <= 1


def test_every_method_matches_an_easy_case(tmp_path, capsys):
    sheets = simulated_spec(simulated_bank(150), forms=2, length=10)
    sheets["targets"] = sheets["targets"].assign(tolerance="40%")
    write_folder(sheets, tmp_path / "easy")
    main(
        ["--seeds", "2", "--baseline-seconds", "60", "--baselines", "cbc", "cbc-each", "--"]
        + [str(tmp_path)]
    )
    line = capsys.readouterr().out.splitlines()[-1]
    assert line.startswith("| easy | 150 | 2 | 2 of 2 |")
    assert ">" not in line


def test_a_median_matches_only_if_most_runs_do():
    quick, never = Run(1, True, ""), Run(9, False, "none")
    assert median_run([never, quick, quick]) == quick
    assert not median_run([never, quick]).matched
