import json
from datetime import timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import ndtri

from ata_speed import InputError, time_limit
from ata_speed.cli.app import exit_status

PEOPLE = 100_000
ONE_ITEM = pd.DataFrame({"item": ["essay"], "rt_alpha": [2.5], "rt_beta": [7.0]})
GROUPS = pd.DataFrame(
    {
        "group": ["main", "slower"],
        "share": [0.8, 0.2],
        "speed mean": [0.0, -0.3],
        "speed sd": [0.2, 0.2],
        "limit multiplier": [1.0, 1.1],
    }
)


def normal_speeds(sd, mean=0.0):
    return np.random.default_rng(3).normal(mean, sd, PEOPLE)


def close_to(proportion):
    return pytest.approx(proportion, abs=3.5 * np.sqrt(proportion * (1 - proportion) / PEOPLE))


def test_one_item_by_hand():
    """ln T is normal with mean 7 and SD sqrt(0.4^2 + 0.3^2) = 0.5."""
    result = time_limit(bank=ONE_ITEM, speed_sd=0.3, out_of_time="5%")
    row = result.forms.iloc[0]
    assert row["limit_seconds"] == pytest.approx(
        np.exp(7 + 0.5 * ndtri(0.95)), rel=1e-5
    )  # 41.6 min
    assert result.common_limit_seconds == 42 * 60
    assert result.outcome["not_reached"][0] == pytest.approx(result.outcome["out_of_time"][0])
    assert "whole bank is treated as one form" in result.summary()


def test_the_two_directions_invert_each_other(bank, forms):
    limits = time_limit(bank=bank, forms=forms, speed_sd=0.25, out_of_time=0.02).forms
    for form, row in limits.iterrows():
        limit = timedelta(seconds=row["limit_seconds"])
        back = time_limit(bank=bank, forms=forms, speed_sd=0.25, limit=limit).forms.loc[form]
        assert back.iloc[2:].tolist() == pytest.approx(row.iloc[2:].tolist(), rel=1e-5)


def test_the_common_limit_is_the_first_whole_minute_that_serves_every_form(bank, forms):
    result = time_limit(bank=bank, forms=forms, speed_sd=0.25, out_of_time="5%")
    common = result.common_limit_seconds
    assert common % 60 == 0
    assert result.curve.loc[common].max() <= 0.05 < result.curve.loc[common - 60].max()
    assert result.outcome["out_of_time"].tolist() == pytest.approx(
        result.curve.loc[common].tolist()
    )


def test_groups_and_their_multipliers(bank, simulate):
    result = time_limit({"groups": GROUPS}, bank=bank, out_of_time="5%")
    limits = result.forms.set_index("group")["limit_seconds"]
    main, slower = (simulate(bank, normal_speeds(0.2, mean)).sum(axis=1) for mean in (0, -0.3))
    out = 0.8 * np.mean(main > limits["all"]) + 0.2 * np.mean(slower > 1.1 * limits["all"])
    assert out == close_to(0.05)
    assert np.mean(slower > limits["slower"]) == close_to(0.05)
    # Equal SDs: the slower group's times are the main one's, stretched by exp(0.3) = 1.3499.
    assert result.groups["equal_risk_multiplier"].tolist() == pytest.approx([1, np.exp(0.3)], 1e-4)
    assert "multiplier of 1.35" in result.summary()


def test_a_group_over_its_maximum_is_named(bank):
    groups = GROUPS.assign(**{"max out of time": [None, "5%"]})
    assert "In group “slower”" in time_limit({"groups": groups}, bank=bank, limit="60min").summary()


def test_the_common_limit_keeps_to_a_groups_maximum(bank, simulate):
    groups = GROUPS.assign(**{"max out of time": [None, "5%"]})
    result = time_limit({"groups": groups}, bank=bank, out_of_time="5%")
    slower = simulate(bank, normal_speeds(0.2, -0.3)).sum(axis=1) / 1.1
    assert result.common_limit_seconds == pytest.approx(np.quantile(slower, 0.95) + 30, abs=45)
    assert "max out of time for “slower”" in " ".join(result.summary().split())


def test_shrunken_speeds_give_the_limit_of_the_true_ones(bank):
    # True speeds of SD 0.25 have posterior means of SD 0.2 if each has a posterior SD of 0.15.
    means = 0.2 * np.random.default_rng(1).standard_normal(50_000)
    persons = pd.DataFrame({"speed": means, "speed_se": 0.15})
    estimated = time_limit(bank=bank, speeds=persons, out_of_time="5%").forms["limit_seconds"][0]
    true = time_limit(bank=bank, speed_sd=0.25, out_of_time="5%").forms["limit_seconds"][0]
    assert estimated == pytest.approx(true, rel=0.01)


def test_reading_time_unscored_items_and_items_not_reached(bank, simulate):
    items = bank[:6].assign(set=["p", "p", "p", None, "q", "q"], scored=[1, 0, 1, 1, 1, 0])
    items["rt_phi"] = [0.5, 1, 1.5, 1, 0.8, 1.2]
    sets = pd.DataFrame({"set": ["p", "q"], "rt_alpha": 3.0, "rt_beta": [5.0, 5.5], "rt_phi": 1.0})
    outcome = time_limit({"sets": sets}, bank=items, speed_sd=0.3, limit="12min").outcome.iloc[0]
    in_order = pd.concat([sets[:1], items[:4], sets[1:], items[4:]])
    finished = simulate(in_order, normal_speeds(0.3)).cumsum(axis=1)[:, [1, 2, 3, 4, 6, 7]]
    assert np.mean(finished[:, -1] > 720) == close_to(outcome["out_of_time"])
    assert outcome["not_reached"] == pytest.approx((finished > 720).sum(axis=1).mean(), rel=0.015)


def test_observed_means_and_sds_give_back_the_parameters_limit(bank, simulate):
    seconds = simulate(bank, normal_speeds(0.25))
    observed = bank[["item"]].assign(**{"time mean": seconds.mean(0), "time sd": seconds.std(0)})
    limits = [
        time_limit(bank=table, speed_sd=0.25, out_of_time="5%").forms["limit_seconds"][0]
        for table in (bank, observed)
    ]
    assert limits[1] == pytest.approx(limits[0], rel=0.003)


def test_a_sample_of_speeds_averages_its_members(bank, tmp_path):
    (tmp_path / "persons.csv").write_text("person,speed\na,-0.4\nb,\nc,0.1\nd,0.1\n")
    risks = [
        time_limit(bank=bank, speed=x, limit="55min").forms["out_of_time"][0] for x in (-0.4, 0.1)
    ]
    for speeds in (tmp_path / "persons.csv", [-0.4, 0.1, 0.1]):
        result = time_limit(bank=bank, speeds=speeds, limit="55min")
        assert result.forms["out_of_time"][0] == pytest.approx((risks[0] + 2 * risks[1]) / 3)


def test_the_specs_own_limits_and_routes(bank, forms, settings):
    plans = pd.DataFrame({"form": ["A", "B", "route"], "parts": [None, None, "A, B"]})
    spec = {"settings": settings(time_limit="1h", speed_sd=0.25), "forms": plans}
    route = time_limit(spec, bank=bank, forms=forms).forms
    whole = time_limit(bank=bank, speed_sd=0.25, limit="1:00:00").forms
    assert route["form"].tolist() == ["route"]
    assert route["out_of_time"][0] == pytest.approx(whole["out_of_time"][0])


@pytest.mark.parametrize(("limit", "risk"), [("1s", 1), ("100h", 0)])
def test_far_limits_give_plain_answers(bank, limit, risk, tmp_path):
    result = time_limit({"groups": GROUPS}, bank=bank, limit=limit, out=tmp_path)
    assert result.outcome["out_of_time"].tolist() == pytest.approx([risk] * 3, abs=1e-9)
    assert result.outcome["not_reached"].tolist() == pytest.approx([40 * risk] * 3, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out_of_time": "5%"}, "no speed SD was given"),
        ({"speed_sd": 0.2}, "Give a proportion"),
        ({"speed_sd": 0.2, "limit": "110"}, "--limit: .*has no unit"),
        ({"speed_sd": 0.2, "limit": 6600}, "has no unit"),
        ({"speed_sd": 0.2, "out_of_time": 5}, "5%"),
        ({"speed_sd": 0.2, "out_of_time": 0}, "no limit gives 0%"),
        ({"speed_sd": -0.2, "out_of_time": "5%"}, "--speed-sd"),
        ({"speed_sd": float("nan"), "out_of_time": "5%"}, "--speed-sd"),
        ({"speed": 40, "out_of_time": "5%"}, "log scale"),
        ({"speeds": [0.1, 60], "out_of_time": "5%"}, "log scale"),
        ({"speed": 0, "speed_sd": 0.2, "out_of_time": "5%"}, "only one"),
        ({"speed": 0, "limit": "1h", "out_of_time": "5%"}, "--out-of-time to get a limit"),
    ],
)
def test_unclear_questions_are_refused(bank, options, message):
    with pytest.raises(InputError, match=message):
        time_limit(bank=bank, **options)


def test_no_risk_is_quoted_from_means_alone():
    means = pd.DataFrame({"item": ["a", "b"], "time mean": [60, 70]})
    with pytest.raises(InputError, match="more than mean times"):
        time_limit(bank=means, speed_sd=0.2, limit="3min")


def test_the_command_writes_its_keys_and_keeps_text_as_text(bank, tmp_path, capsys):
    bank.loc[:1, ["item", "rt_beta"]] = [["=1+1", 6], ["<b>", 6]]
    bank.to_csv(tmp_path / "bank.csv", index=False)
    pd.DataFrame({"form": ["=2+2", "<i>"] * 20, "item": bank["item"]}).to_csv(
        tmp_path / "forms.csv", index=False
    )
    files = ["--bank", tmp_path / "bank.csv", "--forms", tmp_path / "forms.csv"]
    options = ["--speed", "-0.2", "--out-of-time", "5%", "--json", "--out", tmp_path / "out"]
    assert exit_status(["time-limit", *map(str, files + options)]) == 0
    assert list(json.loads(capsys.readouterr().out)["forms"][0]) == [
        *("form", "group", "limit_seconds", "out_of_time"),
        *("lognormal_limit_seconds", "lognormal_out_of_time"),
    ]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and "&lt;i&gt;" in page and "<b>" not in page and "<i>" not in page
    book = openpyxl.load_workbook(tmp_path / "out/time-limit.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "=2+2")} == {"s"}


def test_modules_never_pass_for_whole_tests(bank):
    plans = pd.DataFrame(
        {"form": ["R", "E", "low"], "parts": ["", "", "R, E"], "time limit": ["", "", "25min"]}
    )
    spec = {"bank": bank, "forms": plans, "settings": {"speed sd": 0.25, "time limit": "45min"}}
    items = bank[["item"]][:20]
    by_parts = time_limit(spec, forms=items.assign(form=["R"] * 10 + ["E"] * 10)).forms
    pd.testing.assert_frame_equal(time_limit(spec, forms=items.assign(form="low")).forms, by_parts)
    with pytest.raises(InputError, match="'E' is only a part of 'low', whose part 'R' is not here"):
        time_limit(spec, forms=items.assign(form=["Router"] * 10 + ["E"] * 10), out_of_time="5%")
    with pytest.raises(InputError, match="called 'R1', 'E1'"):
        time_limit(spec, forms=items.assign(form=["R1"] * 10 + ["E1"] * 10), out_of_time="5%")


def test_kept_items_never_pass_for_their_whole_form(bank):
    kept = bank[["item"]][:24].assign(form=1, role="keep")
    spec = {"bank": bank, "existing": kept, "settings": {"length": 30, "speed sd": 0.25}}
    with pytest.raises(InputError, match="keeps only 24 of its 30 items"):
        time_limit(spec, out_of_time="5%")


def test_a_bank_that_is_probably_in_minutes_is_pointed_out(bank):
    result = time_limit(bank=bank.assign(rt_beta=0.1), speed_sd=0.25, limit="60min")
    assert "a typical item takes 1.3 seconds" in " ".join(result.summary().split())
