import json
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ata_speed import InputError, assemble, init
from ata_speed.cli.app import exit_status
from ata_speed.spec.load import load_spec
from ata_speed.spec.settings import SETTINGS
from ata_speed.spec.sheets import COLUMNS
from ata_speed.spec.simulated import simulated_bank
from ata_speed.spec.template_sheets import COLUMN_HELP, SETTING_HELP


@pytest.fixture
def bank():
    rng = np.random.default_rng(1)
    columns = {
        "Item ID": [f"{number:04}" for number in range(100)],
        "a": rng.uniform(0.7, 1.5, 100),
        "b": rng.normal(size=100),
        "Domain": ["Algebra"] * 60 + ["NA"] * 30 + ['=HYPERLINK("x")'] * 10,
    }
    return pd.DataFrame(columns)


def test_the_blueprint_mirrors_the_bank_and_moves_with_it(bank, tmp_path):
    (tmp_path / "here").mkdir()
    bank.to_csv(tmp_path / "here/bank.csv", index=False)
    result = init(tmp_path / "here/specs/new.xlsx", tmp_path / "here/bank.csv", length=20)
    assert result.assembles
    path = shutil.move(tmp_path / "here", tmp_path / "there") / "specs/new.xlsx"
    bounds = {len(r.units): (r.low, r.high) for r in load_spec(path).rules if r.type == "items"}
    assert bounds == {60: (11, 13), 30: (5, 7), 10: (1, 3)}  # 12, 6 and 2, give or take one
    assert assemble(path).exit_status == 0


@pytest.mark.parametrize("given", ["", "bank.csv"])
def test_a_calibration_brings_its_settings_and_groups(bank, tmp_path, given):
    bank.to_csv(tmp_path / "bank.csv", index=False)
    (tmp_path / "settings.csv").write_text("setting;value\nscaling constant;1,7\nforms;9\n")
    (tmp_path / "groups.csv").write_text("group,share,speed sd\nmost,75%,0.2\nrest,25%,0.3\n")
    spec = load_spec(init(tmp_path / "new/spec.xlsx", tmp_path / given, length=10).path)
    assert [(group.share, group.speed_sd) for group in spec.groups] == [(0.75, 0.2), (0.25, 0.3)]
    assert len(spec.forms) == 2
    chance = 1 / (1 + np.exp(1.7 * bank["a"] * bank["b"]))
    assert spec.targets[-1].goal == pytest.approx(10 * chance.mean())


def test_a_spec_that_asks_for_nothing_is_refused(bank):
    with pytest.raises(InputError, match="does not say what to assemble"):
        assemble({"settings": {"scaling constant": 1}}, bank=bank)


def test_the_scaling_constant_is_never_guessed(bank, tmp_path):
    def measures(name, **options):
        init(tmp_path / name, bank, **options)
        return {target.measure: target.goal for target in load_spec(tmp_path / name).targets}

    assert set(measures("without.xlsx")) == {"sum of a", "sum of b"}
    chance = 1 / (1 + np.exp(1.7 * bank["a"] * bank["b"]))
    goals = measures("with.xlsx", scaling_constant=1.7, length=10)
    assert goals["score"] == pytest.approx(10 * chance.mean())


def test_a_frame_is_kept_in_the_workbook_exactly_and_as_text(bank, tmp_path):
    init(tmp_path / "new.xlsx", bank)
    attributes = load_spec(tmp_path / "new.xlsx").bank.attributes
    assert attributes["b"].tolist() == bank["b"].tolist()
    assert attributes["item"][7] == "0007"
    book = openpyxl.load_workbook(tmp_path / "new.xlsx")
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)


def test_items_without_parameters_are_excluded_and_named(bank, tmp_path):
    bank.loc[[3, 50], "b"] = np.nan
    result = init(tmp_path / "new.xlsx", bank, scaling_constant=1)
    excluded = [r.units for r in load_spec(tmp_path / "new.xlsx").rules if r.type == "exclude"]
    assert np.concatenate(excluded).tolist() == [3, 50]
    assert "'0003', '0050'" in result.notes[0]


def test_further_columns_of_enemies_become_rules(bank, tmp_path):
    bank.loc[[1, 2, 3], "enemy group"] = "G"
    bank.loc[4, "enemy by clue"] = "0005, 0006"
    init(tmp_path / "new.xlsx", bank)
    rules = load_spec(tmp_path / "new.xlsx").rules
    assert [r.units.tolist() for r in rules if r.type == "enemies"] == [[1, 2, 3], [4, 5], [4, 6]]


@pytest.mark.parametrize(
    ("size", "options"), [(1, {}), (5, {}), (24, {"passages": True}), (200, {"polytomous": 0.2})]
)
def test_odd_banks_assemble_as_drafted(tmp_path, size, options):
    assert init(
        tmp_path / "new.xlsx", simulated_bank(size, **options), scaling_constant=1
    ).assembles


def test_the_example_stands_alone_with_help_and_choices(tmp_path):
    assert init(tmp_path / "new.xlsx", forms=2, length=30).assembles
    assert load_spec(tmp_path / "new.xlsx").form_count == 2
    book = openpyxl.load_workbook(tmp_path / "new.xlsx")
    assert all(cell.comment for cell in book["blueprint"][1] if cell.value != "notes")
    choices = [rule.formula1 for rule in book["blueprint"].data_validations.dataValidation]
    assert any("items per set" in text for text in choices)
    assert any("domain" in text for text in choices)


def test_every_setting_and_column_has_help():
    assert set(SETTING_HELP) == set(SETTINGS)
    assert {name: set(notes) for name, notes in COLUMN_HELP.items()} == {
        name: set(columns) for name, columns in COLUMNS.items()
    }


def test_a_full_disk_leaves_no_half_of_a_workbook(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(type(tmp_path), "write_bytes", fail)
    with pytest.raises(InputError, match="No space left"):
        init(tmp_path / "spec.xlsx")
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "mine.xlsx").write_text("a week's work")
    with pytest.raises(InputError, match="never overwritten"):
        init(tmp_path / "mine.xlsx")
    assert (tmp_path / "mine.xlsx").read_text() == "a week's work"


def test_the_command_asks_for_an_unknown_header_and_then_takes_it(bank, tmp_path, capsys):
    bank.rename(columns={"Item ID": "Accession"}).to_csv(tmp_path / "bank.csv", index=False)
    command = ["init", str(tmp_path / "new.xlsx"), "--bank", str(tmp_path / "bank.csv")]
    assert exit_status(command) == 2
    assert "--column" in capsys.readouterr().err
    assert exit_status([*command, "--column", "item=Accession", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["assembles"]
    assert load_spec(tmp_path / "new.xlsx").bank.ids[1] == "0001"


@pytest.mark.parametrize(
    "file",
    [
        "eatata/items.xlsx",
        "bank_mstata/Rmst_pool.csv",
        "bank_mstata/mini_itempool.csv",
        "bank_mstata/reading_itempool.csv",
        "bank_ata_jl/bank.csv",
        "bank_promis/anchor_AxMASQ.csv",
    ],
)
def test_public_banks_need_no_editing(shared, tmp_path, file):
    init(tmp_path / "new.xlsx", shared / "data" / file)
    assert assemble(tmp_path / "new.xlsx").exit_status == 0


def test_items_out_of_use_are_excluded(bank, tmp_path):
    bank = bank.assign(Status=["Retired", "ok", "ok", "ok"] * 25, active=["yes"] * 90 + ["No"] * 10)
    init(tmp_path / "new.xlsx", bank, length=15, scaling_constant=1)
    used = bank[bank["Item ID"].isin(assemble(tmp_path / "new.xlsx").forms["item"])]
    assert len(used) == 30 and set(used["Status"]) | set(used["active"]) == {"ok", "yes"}


@pytest.mark.parametrize("cell", [lambda n: n // 4 + 1, lambda n: f"G{n // 4};H{n % 30}"])
def test_enemy_groups_that_look_like_ids_or_share_a_cell(cell, bank, tmp_path):
    bank = bank.assign(**{"Item ID": range(1, 101), "enemy_group": [*map(cell, range(100))]})
    init(tmp_path / "new.xlsx", bank, forms=1, length=18, scaling_constant=1)
    chosen = assemble(tmp_path / "new.xlsx").forms["item"].astype(int)
    groups = [group for item in chosen for group in str(cell(item - 1)).split(";")]
    assert len(chosen) == 18 and len(set(groups)) == len(groups)
