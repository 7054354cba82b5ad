import json
import logging
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

import ata_speed
from ata_speed.cli import app, console, main
from ata_speed.cli.common import Json, Out, run
from ata_speed.errors import InputError


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs `job` as a command; gives the exit status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def invoke(job, *arguments):
        def command(out: Out = None, json: Json = False):
            run("toy", job, out, json)

        application = build_app()
        application.command("toy")(command)
        monkeypatch.setattr(app, "build_app", lambda: application)
        with pytest.raises(SystemExit) as ending:
            main(["toy", *arguments])
        return ending.value.code, *capsys.readouterr()

    build_app = app.build_app
    return invoke


def outcome(status=0, text="Done"):
    return SimpleNamespace(exit_status=status, summary=lambda: text, to_json=lambda: '{"n": 1}')


def raising(error):
    def job(folder, update):
        raise error

    return job


def test_a_reader_that_has_left_does_not_change_the_exit_status():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-c", "from ata_speed.cli import main; main()", "--version"]
    ended = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_json_is_alone_on_standard_output(cli):
    def chatty(folder, update):
        print("from a library")
        logging.getLogger("ata_speed.search").info("Compiling")
        return outcome(status=1)

    status, out, err = cli(chatty, "--json")
    assert (status, json.loads(out), err) == (1, {"n": 1}, "from a library\nCompiling\n")


@pytest.mark.parametrize(
    ("arguments", "folder"), [([], "ata-speed-output/toy"), (["--out", "my out"], "my out")]
)
def test_output_folder(cli, arguments, folder):
    assert cli(lambda out, _: outcome(text=out.as_posix()), *arguments) == (0, f"{folder}\n", "")


@pytest.mark.parametrize(
    ("error", "arguments", "expected", "words"),
    [
        (InputError("row 2: no item", "row 5: no item"), [], 2, "row 5"),
        (AssertionError("not reached"), ["--secnds", "5"], 2, "--secnds"),
        (KeyboardInterrupt(), [], 130, "Interrupted"),
        (MemoryError(), [], 2, "memory"),
        (ZeroDivisionError("oops"), [], 70, "oops"),
    ],
)
def test_every_failure_is_one_json_object(cli, error, arguments, expected, words):
    status, out, err = cli(raising(error), "--json", *arguments)
    assert status == json.loads(out)["exit_status"] == expected
    assert words in json.loads(out)["error"] and words in err
    assert ("Traceback" in err) == (expected == 70)


def test_users_text_is_neither_markup_nor_escapes(cli):
    text, shown = "[bold]A[/] \x1b]0;x\x07 é", "[bold]A[/] \\x1b]0;x\\x07 é\n"
    assert cli(lambda *_: outcome(text=text))[1] == shown
    assert cli(raising(InputError(text)))[1:] == ("", f"Error: {shown}")


def test_a_long_run_shows_progress_on_standard_error(monkeypatch):
    shown, lines = threading.Event(), []

    def say(text, error):
        lines.append((text, error))
        if "deviation 2" in text:
            shown.set()

    monkeypatch.setattr(console, "say", say)
    monkeypatch.setattr(console, "QUIET_SECONDS", 0)
    monkeypatch.setattr(console, "LOG_EVERY_SECONDS", 0.01)
    with console.progress("Starting") as update:
        update("deviation 2")
        assert shown.wait(30)
    assert all(error for _, error in lines)


def test_help_lists_every_command_without_loading_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "ata_speed", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "scipy", "numba", "matplotlib", "pulp", "rich"}
    assert all(f"\n  {entry.name} " in ran.stdout for entry in app.build_app().registered_commands)


def test_version(capsys):
    assert app.exit_status(["--version"]) == 0
    assert capsys.readouterr().out == f"ata-speed {ata_speed.__version__}\n"
