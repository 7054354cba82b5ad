"""Assembled forms, sat by simulated test takers, run out of time as often as the spec says."""

import re

import numpy as np
import pandas as pd
import pytest

import ata_speed
from ata_speed.spec.simulated import simulated_bank, simulated_sets, simulated_spec
from tests.tiny import frames, items_by_form

TAKERS = 100_000
SETTINGS = {
    "forms": 2,
    "length": 12,
    "scaling constant": 1,
    "speed sd": 0.25,
    "time limit": "19min",
}


def total_seconds(rows, mean=0.0, sd=0.25):
    """Simulated totals on the items, or reading passages, in these rows of a bank."""
    rng = np.random.default_rng(7)
    speeds = rng.normal(mean, sd, (TAKERS, 1))
    phi = rows["rt_phi"].fillna(1).to_numpy() if "rt_phi" in rows else 1
    noise = rng.standard_normal((TAKERS, len(rows))) / rows["rt_alpha"].to_numpy()
    return np.exp(rows["rt_beta"].to_numpy() - phi * speeds + noise).sum(axis=1)


def error(risk):
    """Three and a half standard errors of a simulated proportion."""
    return 3.5 * np.sqrt(risk * (1 - risk) / TAKERS)


def assembled(sheets, **options):
    result = ata_speed.assemble(sheets, seconds=20, **options)
    assert result.exit_status == 0, result.assembly.explanation
    bank = sheets["bank"].set_index("item")
    return [bank.loc[list(items)] for items in items_by_form(result).values()]


@pytest.mark.parametrize("method", ["auto", "milp"])
@pytest.mark.parametrize(("phi_sd", "minutes"), [(0, 45), (0.3, 55)])
def test_each_groups_limit_holds_on_the_longest_form_with_an_essay(phi_sd, minutes, method):
    bank = simulated_bank(60, speed_sensitivity_sd=phi_sd, enemies=0)
    bank.loc[0, ["rt_alpha", "rt_beta"]] = 1.5, 6.0
    groups = [
        {"group": "most", "share": 0.9, "speed mean": 0, "limit multiplier": 1},
        {"group": "slow", "share": 0.1, "speed mean": -0.3, "limit multiplier": 1.25},
    ]
    sheets = frames(
        bank=bank,
        settings=SETTINGS | {"forms": 1, "time limit": f"{minutes}min"},
        blueprint=[{"rule": "essay", "type": "include", "where": f"item = {bank['item'][0]}"}],
        targets=[{"measure": "mean time", "goal": "maximize"}],
        groups=[group | {"max out of time": "2%"} for group in groups],
    )
    (form,) = assembled(sheets, method=method)
    worst = max(
        np.mean(total_seconds(form, group["speed mean"]) > minutes * 60 * group["limit multiplier"])
        for group in groups
    )
    assert 0.018 - error(0.02) < worst < 0.02 + error(0.02)


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_a_proportion_is_matched_with_reading_time(method):
    bank = simulated_bank(120, passages=True, enemies=0)
    sets = simulated_sets(bank)
    sheets = frames(
        bank=bank,
        sets=sets,
        settings=SETTINGS | {"time limit": "26min"},
        blueprint=[{"rule": "per passage", "type": "items per set", "min": 3, "max": 5}],
        targets=[{"measure": "out of time", "goal": "5%", "tolerance": 0.003}],
    )
    for form in assembled(sheets, method=method):
        rows = pd.concat([form, sets[sets["set"].isin(form["set"])]])
        assert np.mean(total_seconds(rows) > 26 * 60) == pytest.approx(
            0.05, abs=0.003 + error(0.05)
        )


@pytest.mark.parametrize("limits", [(19, 19), (17, 21)])
def test_equal_proportions_under_the_same_or_different_limits(limits):
    sheets = frames(
        bank=simulated_bank(120),
        settings={"length": 12, "scaling constant": 1, "speed sd": 0.25},
        forms=[
            {"form": name, "time limit": f"{n}min"} for name, n in zip("AB", limits, strict=True)
        ],
        targets=[{"measure": "out of time", "goal": "equal", "tolerance": 0.002}],
    )
    forms = assembled(sheets)
    risks = [np.mean(total_seconds(f) > 60 * n) for f, n in zip(forms, limits, strict=True)]
    assert np.ptp(risks) < 2 * 0.002 + 1.5 * error(max(risks))


def test_minimizing_the_proportion_leaves_out_a_quick_but_erratic_item():
    """With a mean of 50 s, 'erratic' passes 90 s once in 7 times; 'steady', at 55 s, never."""
    bank = [
        {"item": "erratic", "rt_alpha": 1, "rt_beta": np.log(50) - 0.5},
        {"item": "steady", "rt_alpha": 10, "rt_beta": np.log(55)},
        {"item": "long", "rt_alpha": 10, "rt_beta": np.log(85)},
    ]
    sheets = frames(
        bank=bank,
        settings={"length": 1, "speed sd": 0.05, "time limit": "90s"},
        targets=[{"measure": "out of time", "goal": "minimize"}],
    )
    assert list(assembled(sheets)[0].index) == ["steady"]


def test_a_limit_that_the_first_tangent_cuts_off_is_not_called_infeasible():
    """Only the two steady items will do, and they are unlike the bank's typical ones."""
    bank = [{"item": f"e{n}", "rt_alpha": 1.2, "rt_beta": 3.6 + n / 10} for n in range(8)]
    bank += [{"item": f"s{n}", "rt_alpha": 30, "rt_beta": np.log(100)} for n in range(2)]
    sheets = frames(
        bank=bank,
        settings={"length": 2, "time limit": "220s"},
        groups=[{"group": "all", "speed sd": 0.01, "max out of time": "0.1%"}],
    )
    assert sorted(assembled(sheets)[0].index) == ["s0", "s1"]


@pytest.mark.parametrize("phi_sd", [0, 0.3])
def test_forms_are_as_speeded_as_the_reference_for_slow_average_and_fast_people(phi_sd):
    bank = simulated_bank(600, speed_sensitivity_sd=phi_sd)
    sheets = simulated_spec(bank, forms=2, length=30, settings={"speed sd": 0.25})
    sheets["targets"] = sheets["targets"][~sheets["targets"]["measure"].str.contains("time")]
    reference = bank[bank["item"].isin(sheets["reference"]["item"])]
    forms = assembled(sheets)
    for speed in (-0.5, 0, 0.5):
        limit = np.quantile(total_seconds(reference, speed, 0), 0.9)
        for form in forms:
            assert np.mean(total_seconds(form, speed, 0) > limit) == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_a_limit_out_of_reach_is_explained_and_the_time_advised_is_enough(method):
    def attempt(minutes):
        sheets = frames(
            bank=simulated_bank(60),
            settings=SETTINGS | {"forms": 1, "time limit": f"{minutes}min"},
            groups=[{"group": "all", "max out of time": "2%"}],
        )
        return ata_speed.assemble(sheets, method=method)

    result = attempt(10)
    assert result.status == "unknown"  # an approximation proves nothing
    advised = int(re.search(r"time limit of (\d+) min", result.assembly.explanation[-1])[1])
    assert attempt(advised).status == "matched"
