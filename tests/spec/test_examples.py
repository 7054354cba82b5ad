import runpy
from pathlib import Path

import pytest

import ata_speed
from ata_speed.spec.load import load_spec
from ata_speed.spec.simulated import simulated_bank, simulated_spec

ROOT = Path(__file__).resolve().parents[2]
SPECS = sorted(path.name for path in (ROOT / "specs").iterdir() if path.suffix != ".md")


@pytest.mark.parametrize("name", SPECS)
def test_every_example_assembles(name):
    assert ata_speed.assemble(ROOT / "specs" / name, seed=1, seconds=120).status == "matched"


def test_the_examples_are_what_their_script_makes(tmp_path):
    runpy.run_path(str(ROOT / "examples" / "make_examples.py"))["make_examples"](tmp_path)
    made = sorted(tmp_path.rglob("*.csv"))
    assert len(made) > len(SPECS)
    for file in made:
        assert file.read_text() == (ROOT / file.relative_to(tmp_path)).read_text(), file.name


def test_a_simulated_spec_loads_with_the_correlation_asked_for():
    bank = simulated_bank(3000, difficulty_time_correlation=0.7, speed_sensitivity_sd=0.2)
    assert bank["b"].corr(bank["rt_beta"]) == pytest.approx(0.7, abs=0.06)
    spec = load_spec(simulated_spec(bank, forms=5, length=30))
    assert (len(spec.forms), len(spec.reference), len(spec.bank.enemies)) == (5, 30, 60)
