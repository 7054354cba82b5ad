"""The results published with the eatATA package (Becker, Debeer, Sachse and Weirich)."""

import pandas as pd
import pytest

import ata_speed
from tests.tiny import frames, items_by_form

both_methods = pytest.mark.parametrize("method", ["auto", "milp"])


@pytest.fixture
def mini(shared):
    bank = pd.read_csv(shared / "data/eatata/items_mini.csv")
    return bank.rename(columns={"difficulty": "b", "time": "duration"}).assign(a=1)


def only_form(result):
    (items,) = items_by_form(result).values()
    return sorted(map(int, items))


@both_methods
def test_most_information_in_eight_minutes(mini, method):
    sheets = frames(
        bank=mini,
        settings={"length": 10, "scaling constant": 1.7},
        blueprint=[{"rule": "time", "type": "sum", "of": "duration", "min": 475, "max": 485}],
        targets=[{"measure": "information", "at": 0, "goal": "maximize"}],
    )
    result = ata_speed.assemble(sheets, method=method)
    assert result.objective == pytest.approx(6.729573876)
    assert only_form(result) == [8, 14, 15, 20, 22, 24, 25, 26, 28, 29]


@both_methods
def test_least_time_for_a_mix_of_formats(mini, method):
    most = {"mc": 4, "open": 3, "order": 3}
    sheets = frames(
        bank=mini,
        settings={"length": 10, "scaling constant": 1.7},
        blueprint=[
            {"rule": name, "type": "items", "where": f"format = {name}", "max": count}
            for name, count in most.items()
        ],
        targets=[{"measure": "sum of duration", "goal": "minimize"}],
    )
    result = ata_speed.assemble(sheets, method=method)
    assert result.objective == pytest.approx(275.85485)
    assert only_form(result) == [2, 5, 6, 10, 12, 16, 17, 21, 29, 30]


def test_the_pilot_study_is_split_within_half_a_minute(shared):
    """The published run stopped at 1.0. Times are in halves and average 9.71, so 0.5 is best."""
    bank = pd.read_excel(shared / "data/eatata/items.xlsx", engine="calamine")
    bank = bank.rename(columns={"exclusions": "enemies", "time": "duration"})
    counts = {
        "MC = 1": (1, 2),
        "open = 1": (0, 1),
        "not (MC = 1 or open = 1)": (3, 4),
        "CMC = 1": (0, 1),
        "not CMC = 1": (5, 6),
    }
    sums = {
        "short_answer": (2.86, 4.86),
        "diff_1": (0, 2),
        "diff_2": (0.57, 2.57),
        "diff_3": (1.64, 3.64),
        "diff_4": (0, 1.86),
        "diff_5": (0, 1.29),
    }
    blueprint = [
        {"rule": name, "type": kind, column: name, "min": low, "max": high}
        for kind, column, bounds in (("items", "where", counts), ("sum", "of", sums))
        for name, (low, high) in bounds.items()
    ]
    sheets = frames(
        bank=bank.fillna(dict.fromkeys(sums, 0)),
        settings={"forms": 14, "min item use": 1},
        blueprint=blueprint,
        targets=[{"measure": "sum of duration", "goal": 10, "tolerance": 0.5}],
    )
    result = ata_speed.assemble(sheets)
    assert result.status == "matched"
    assert sorted(result.forms["item"]) == sorted(bank["item"])
    minutes = result.forms.merge(bank).groupby("form")["duration"].sum()
    assert len(minutes) == 14 and (minutes - 10).abs().max() == 0.5
