"""The outside cases, judged by their own checker, which shares no code with the product."""

import json
import subprocess
import sys

import pytest

import ata_speed


def checked(shared, case, folder, **options):
    result = ata_speed.assemble(shared / "cases" / case, **options)
    result.forms.to_csv(folder / "forms.csv", index=False)
    arguments = [shared / "tools/check_forms.py", shared / "cases" / case, folder / "forms.csv"]
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return result, json.loads(run.stdout)


@pytest.mark.parametrize(
    "case", ["single", "parallel", "scarce", "passages", "licensure", "on-the-fly"]
)
def test_the_checker_accepts_the_default_output(shared, tmp_path, case):
    result, verdict = checked(shared, case, tmp_path)
    assert result.status == "matched"
    assert result.deviation == pytest.approx(verdict["deviation"], abs=1e-6)


def test_the_cut_score_case_ends_close_to_its_bound(shared, tmp_path):
    result, verdict = checked(shared, "cut-score", tmp_path)
    assert result.bound == pytest.approx(18.63, abs=0.005)
    assert 0.997 * result.bound <= verdict["maximin"] <= result.bound
