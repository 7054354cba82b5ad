import errno
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ata_speed.api.output import LOCK, STAGE
from ata_speed.errors import InputError

RESULTS = {"forms.csv", "toy.xlsx", "report.html", "result.json"}


def contents(folder):
    return {p.name: p.read_bytes() for p in folder.iterdir() if p.is_file() and p.name != LOCK}


@pytest.fixture
def earlier(toy, tmp_path):
    """What an earlier run left in tmp_path."""
    toy(("old",)).save(tmp_path)
    return contents(tmp_path)


def fail_on(monkeypatch, name, error):
    """Make the first attempt to put the file called `name` in place fail."""
    replace, errors = Path.replace, [error]

    def failing(source, target):
        if source.name == name and errors:
            raise errors.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)


def test_json_is_strict_and_names_its_inputs(toy, tmp_path):
    bank = tmp_path / "bank.csv"
    bank.write_bytes(b"item\nA\n")
    result = toy(inputs=(bank,), seed=7)
    bank.write_bytes(b"edited after the run")
    result.save(tmp_path / "out")
    saved = json.loads((tmp_path / "out/result.json").read_text(), parse_constant=pytest.fail)
    assert (saved["bound"], saved["risk"], saved["seed"]) == (None, [None, 0.5], 7)
    assert saved["inputs"] == {str(bank): hashlib.sha256(b"item\nA\n").hexdigest()}
    assert set(contents(tmp_path / "out")) == RESULTS


def test_csv_keeps_ids_exactly(toy, tmp_path):
    ids = ("007", "=1+1", "1e5", 'say "é", twice', "NA", "-3")
    toy(ids).save(tmp_path)
    assert tuple(pd.read_csv(tmp_path / "forms.csv", dtype=str, na_filter=False)["item"]) == ids


def test_an_input_is_refused_before_the_work_even_through_a_link(toy, tmp_path, earlier):
    os.link(tmp_path / "forms.csv", tmp_path / "mine.txt")
    with pytest.raises(InputError, match="is an input"):  # noqa: SIM117
        with toy.saving(tmp_path, [tmp_path / "mine.txt"]):
            pytest.fail("the work began")


def test_an_input_found_during_the_work_is_kept_too(toy, tmp_path, earlier):
    with pytest.raises(InputError, match="is an input"), toy.saving(tmp_path, []) as save:
        save(toy(inputs=(tmp_path / "forms.csv",)))
    assert contents(tmp_path) == earlier


def test_a_spec_folder_gets_no_new_sheet(toy, tmp_path):
    (tmp_path / "Settings.csv").write_text("setting,value\n")
    with pytest.raises(InputError, match="holds a spec"):
        toy().save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["Settings.csv"]


def test_a_run_without_forms_sets_the_earlier_ones_aside(toy, tmp_path, earlier):
    toy(()).save(tmp_path)
    assert set(contents(tmp_path)) == RESULTS - {"forms.csv"}
    (aside,) = tmp_path.glob("earlier-*")
    assert contents(aside) == earlier


def test_only_a_commands_own_files_are_replaced_without_a_copy(toy, tmp_path):
    (tmp_path / "forms.csv").write_bytes(b"made by hand")
    toy().save(tmp_path)
    toy().save(tmp_path)
    (aside,) = tmp_path.glob("earlier-*")
    assert contents(aside) == {"forms.csv": b"made by hand"}


def test_a_full_disk_leaves_earlier_results_intact(toy, tmp_path, earlier, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left.*Earlier results are unchanged"):
        toy().save(tmp_path)
    assert contents(tmp_path) == earlier
    assert not (tmp_path / STAGE).exists()


def test_a_read_only_folder_is_refused_before_the_work(toy, tmp_path, earlier):
    tmp_path.chmod(0o555)
    try:
        if os.access(tmp_path, os.W_OK):
            pytest.skip("this user may write anywhere")
        with pytest.raises(InputError, match="Cannot write"), toy.saving(tmp_path, []):
            pytest.fail("the work began")
    finally:
        tmp_path.chmod(0o755)


def test_a_file_is_no_folder(toy, tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="is a file"):
        toy().save(tmp_path / "out")
    assert (tmp_path / "out").read_text() == "mine"


@pytest.mark.parametrize("marker", ["~$toy.xlsx", ".~lock.toy.xlsx#"])
def test_an_open_workbook_is_refused_before_the_work(toy, tmp_path, earlier, marker):
    (tmp_path / marker).touch()
    with pytest.raises(InputError, match="open in a spreadsheet"), toy.saving(tmp_path, []):
        pytest.fail("the work began")


def test_a_workbook_locked_at_the_last_moment_loses_neither_run(
    toy, tmp_path, earlier, monkeypatch
):
    locked = PermissionError(errno.EACCES, "Access is denied", "", None, str(tmp_path / "toy.xlsx"))
    fail_on(monkeypatch, "toy.xlsx", locked)
    with pytest.raises(InputError, match="toy.xlsx: Access is denied. Close it.*unsaved-"):
        toy(("new",)).save(tmp_path)
    assert contents(tmp_path) == earlier
    (unsaved,) = tmp_path.glob("unsaved-*")
    assert set(contents(unsaved)) == RESULTS
    assert (unsaved / "forms.csv").read_text().split() == ["item", "new"]


@pytest.mark.parametrize("items", [("new",), ()])
def test_ctrl_c_while_replacing_restores_every_file(toy, tmp_path, earlier, monkeypatch, items):
    fail_on(monkeypatch, "result.json", KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        toy(items).save(tmp_path)
    assert contents(tmp_path) == earlier


def test_a_second_run_is_refused_until_the_first_is_killed(toy, tmp_path, earlier):
    holding = (
        "import sys, pathlib; from ata_speed.api.output import OutputFolder\n"
        "with OutputFolder(pathlib.Path(sys.argv[1]), 'toy', []).reserve([]): print(); input()"
    )
    command = [sys.executable, "-u", "-c", holding, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        with pytest.raises(InputError, match="Another run"):
            toy().save(tmp_path)
        assert contents(tmp_path) == earlier
        (tmp_path / STAGE / "old").mkdir(parents=True)
        first.kill()
    toy(("new",)).save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} - {LOCK} == RESULTS
    assert contents(tmp_path)["forms.csv"].split() == [b"item", b"new"]


def test_failed_work_leaves_no_folder(toy, tmp_path):
    with pytest.raises(InputError), toy.saving(tmp_path / "a" / "b", []):
        raise InputError("a mistake in the spec")
    assert not list(tmp_path.iterdir())


def test_results_that_were_edited_are_kept(toy, tmp_path, earlier):
    toy(("again",)).save(tmp_path)
    assert not list(tmp_path.glob("earlier-*"))
    (edited := tmp_path / "forms.csv").write_text("edited by hand")
    os.utime(edited, (edited.stat().st_mtime + 5,) * 2)
    toy(("new",)).save(tmp_path)
    assert [path.read_text() for path in tmp_path.glob("earlier-*/forms.csv")] == ["edited by hand"]
    assert "new" in edited.read_text()
