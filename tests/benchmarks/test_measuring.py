from functools import partial

import numpy as np
import pytest

from benchmarks.jobs import JOBS, main
from benchmarks.measuring import call_cost, command_cost


def test_every_command_has_a_job():
    from ata_speed.cli.app import COMMANDS

    assert set(JOBS) == set(COMMANDS)


def test_a_job_is_run_cold_warm_and_from_python(tmp_path, capsys):
    main(["convert", "--scale", "1", "--keep", str(tmp_path / "kept")])
    row = capsys.readouterr().out.splitlines()[-1]
    assert row.startswith("| `convert` | 1,000 items |") and row.count(" MB |") == 3
    assert (tmp_path / "kept" / "convert-1" / "warm" / "blueprint.csv").exists()


def test_the_peak_includes_what_the_call_holds():
    assert call_cost(partial(np.random.default_rng(0).standard_normal, 25_000_000)).megabytes > 150


def test_a_command_that_fails_gives_no_figure(tmp_path):
    with pytest.raises(RuntimeError, match="missing.csv"):
        command_cost(tmp_path, "calibrate", "missing.csv")
