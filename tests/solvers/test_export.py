"""Exported models are read back by CBC and give the optimum found by enumeration."""

import subprocess
from dataclasses import replace

import pytest
from pytest import approx

from ata_speed.errors import InputError
from ata_speed.problem.model import Role
from ata_speed.solvers.cbc import cbc_command
from ata_speed.solvers.milp import export_model
from tests.solvers.tiny_problems import every_rank, make_problem, row

PROBLEM = replace(
    make_problem(
        [
            row([1, 1, 1, 1, 1], 1, 2),
            row([0, 0, 0, 0, 0], 0, 1),
            row([9, 8, 7, 2, 1], 17, 18, Role.TARGET),
            row([1, 5, 2, 3, 1], -1, 1, Role.EQUAL),
        ],
        items=5,
        forms=2,
        max_use=2,
        max_overlap=1,
    ),
    unit_names=("a-1", "a 1", "a_1", "é", "7"),
    row_names=("length", "3 <= none", "information at -1", "information at 1"),
)


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_an_export_is_the_whole_model_with_readable_names(tmp_path, suffix):
    path = tmp_path / f"model{suffix}"
    export_model(PROBLEM, path, best=True)
    for name in ("length_F0", "information_at_minus_1_min_F1", "max_overlap_F0_F1"):
        assert name in path.read_text()

    command = [*cbc_command(), path.name, "-solve", "-solution", "answer.txt"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=60)
    status = (tmp_path / "answer.txt").read_text().splitlines()[0]
    assert status.startswith("Optimal")
    assert float(status.split()[-1]) == approx(min(every_rank(PROBLEM))[0])


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.lp or \.mps"):
        export_model(PROBLEM, tmp_path / "model.txt")
