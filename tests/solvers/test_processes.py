"""Solvers that crash, hang or lie prove nothing, and no run leaves anything behind."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from ata_speed.solvers import cbc, process
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.milp import solve_milp
from ata_speed.solvers.outcome import Proof
from tests.solvers.tiny_problems import hard_problem, make_problem, row

PROBLEM = make_problem([row([1, 1, 1], 2, 2)], items=3)
DEAF = "import signal, time; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(600);"


def answering(status):
    return f"open('status.txt', 'w').write({status!r}); open('point.bin', 'wb').write(bytes(800));"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "with a space"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    before = set(psutil.Process().children())
    yield folder
    assert not list(folder.iterdir())
    assert set(psutil.Process().children()) <= before


@pytest.fixture
def fake_cbc(monkeypatch):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.1)
    return lambda code: monkeypatch.setattr(
        cbc, "cbc_command", lambda: [sys.executable, "-S", "-c", code]
    )


def wait_for(condition):
    deadline = Deadline(60)
    while not condition():
        assert not deadline.expired
        time.sleep(0.02)


def alive(child):
    with suppress(psutil.NoSuchProcess):
        return child.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("code", "failure"),
    [
        ("raise SystemExit('out of memory')", "status 1 and no answer. out of memory"),
        ("pass", "no answer"),
        (answering("Infeasible") + "raise SystemExit(3)", "status 3"),
        (answering("Optimal - objective value 0"), "breaks the model's rows"),
    ],
)
def test_a_broken_solver_is_reported(fake_cbc, code, failure):
    fake_cbc(code)
    outcome = solve_milp(PROBLEM, Deadline(30))
    assert (outcome.forms, outcome.proof, outcome.bound) == (None, Proof.NONE, None)
    assert failure in outcome.failure


def test_a_missing_solver_is_reported(monkeypatch, tmp_path):
    monkeypatch.setattr(cbc, "cbc_command", lambda: [str(tmp_path / "absent")])
    assert "could not be started" in solve_milp(PROBLEM, Deadline(30)).failure


@pytest.mark.parametrize("code", [DEAF, DEAF.replace("600", "0.3") + answering("Infeasible")])
def test_a_solver_that_overruns_proves_nothing(fake_cbc, code):
    fake_cbc(code)
    outcome = solve_milp(PROBLEM, Deadline(0.3))
    assert (outcome.forms, outcome.proof) == (None, Proof.NONE)


def test_another_thread_can_cancel(fake_cbc):
    fake_cbc(DEAF)
    stop = threading.Event()
    threading.Timer(0.1, stop.set).start()
    assert solve_milp(PROBLEM, Deadline(stop=stop).within(3600)).forms is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ending_early_keeps_the_incumbent(monkeypatch):
    monkeypatch.setattr(process, "GRACE_SECONDS", 60)
    deadline = Deadline(3600)

    def solver_has_worked():
        return any(child.cpu_times().user > 0.5 for child in psutil.Process().children())

    threading.Thread(target=lambda: (wait_for(solver_has_worked), deadline.expire())).start()
    outcome = solve_milp(hard_problem(), deadline)
    assert (len(outcome.forms[0]), outcome.proof) == (20, Proof.NONE)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_nothing_outlives_the_parent(scratch, name):
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from tests.solvers.test_processes import *; solve_milp(hard_problem(), Deadline(100))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.DEVNULL,
    ) as parent:
        wait_for(lambda: any(log.stat().st_size for log in scratch.glob("*/log.txt")))
        children = psutil.Process(parent.pid).children()
        parent.send_signal(getattr(signal, name))
    assert len(children) == 2  # the solver and its guard
    wait_for(lambda: not any(map(alive, children)))
