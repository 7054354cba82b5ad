import json

import numpy as np
import pandas as pd
import pytest

from ata_speed import InputError, LogLayout, assemble, calibrate, init, time_limit
from ata_speed.analysis.logs.simulate import simulate_log
from ata_speed.cli.app import exit_status


def test_known_items_stay_and_new_ones_land_on_their_scale():
    """The people are abler and slower than the bank's; the bank has D = 1.7 and minutes."""
    truth = simulate_log(3000, 30, seed=2, ability_mean=0.8, speed_mean=-0.3)
    true = truth.bank.assign(a=truth.bank["a"] / 1.7, rt_beta=truth.bank["rt_beta"] - np.log(60))
    unused = true[:1].assign(item="unused")
    known = pd.concat([true[:12], unused]).assign(Content_Area="algebra", grade=3)
    result = calibrate(truth.table(), bank=known, scaling_constant=1.7, bank_time_unit="minutes")

    bank, columns = result.bank.set_index("item"), ["a", "b", "rt_alpha", "rt_beta"]
    kept = known.set_index("item")
    pd.testing.assert_frame_equal(
        bank[:13][kept.columns], kept, check_dtype=False, check_index_type=False
    )
    errors = (bank[13:][columns] - true.set_index("item")[12:][columns]).astype(float)
    assert (errors.mean().abs() < [0.03, 0.06, 0.03, 0.015]).all()
    assert result.groups["speed mean"][0] == pytest.approx(-0.3, abs=0.02)
    assert result.persons["ability"].mean() == pytest.approx(0.8, abs=0.07)
    settings = dict(result.spec["settings"].to_numpy())
    assert (settings["scaling constant"], settings["time unit"]) == ("1.7", "minutes")


def test_a_rasch_bank_without_times_gains_them(simulated):
    result = calibrate(simulated.table(), bank=simulated.bank[["item", "b"]][:10])
    assert result.to_dict()["model"] == "1pl"
    assert (result.bank["a"] == 1).all()
    assert result.bank["b_se"].isna().tolist() == [True] * 10 + [False] * 10
    assert result.bank["rt_beta"].to_numpy() == pytest.approx(simulated.bank["rt_beta"], abs=0.1)


def test_a_calibrated_folder_scores_people_as_before_even_one_alone(simulated, tmp_path):
    table = simulated.table()
    first = calibrate(table, out=tmp_path)
    for rows, bank in ((table, tmp_path / "bank.csv"), (table[:20], tmp_path)):
        again = calibrate(rows, bank=bank)
        assert again.summary().startswith("Scored")
        expected = first.persons[["ability", "speed"]][: len(again.persons)].to_numpy()
        assert again.persons[["ability", "speed"]].to_numpy() == pytest.approx(expected, abs=0.02)


def test_known_polytomous_items_are_scored():
    bank = pd.DataFrame({"item": ["x", "y"], "b1": -1.0, "b2": 1.0, "rt_alpha": 2, "rt_beta": 4})
    log = pd.DataFrame({"person": list("AABBCC"), "item": list("xyxyxy"), "time": 50})
    result = calibrate(log.assign(score=[0, 0, 0, 2, 2, 2]), bank=bank)
    low, middle, high = result.persons["ability"]
    assert (middle, low) == pytest.approx((0, -high), abs=1e-9)  # the items are symmetric
    assert high > 0.5
    assert result.speed_sd is None


def test_groups_get_their_true_spread_although_estimated_speeds_are_shrunk():
    slow = np.arange(4000) % 4 == 0
    truth = simulate_log(4000, 5, seed=3, speed_mean=0.075 - 0.3 * slow)
    table = truth.table().assign(language=np.where(slow, "second", "first").repeat(5))
    groups = calibrate(table, by="language").groups.set_index("group")
    expected = np.array([[0.75, 0.075, 0.25], [0.25, -0.225, 0.25]])
    assert groups[["share", "speed mean", "speed sd"]].to_numpy() == pytest.approx(
        expected, abs=0.02
    )


def test_a_disconnected_design_needs_anchors_or_equivalent_groups():
    truth = simulate_log(1000, 20, seed=4, forms=[np.arange(10), np.arange(10, 20)])
    with pytest.raises(InputError, match="disconnected.*2 parts.*'I01'.*'I11'"):
        calibrate(truth.table())
    anchors = {"bank": truth.bank.iloc[[0, 1, 2, 10, 11, 12]], "scaling_constant": 1}
    for options in ({"equivalent_groups": True}, anchors):
        beta = calibrate(truth.table(), **options).bank.set_index("item")["rt_beta"].sort_index()
        assert beta.to_numpy() == pytest.approx(truth.bank["rt_beta"], abs=0.1)


def test_checks_find_what_was_planted_and_nothing_else():
    table, rng = simulate_log(2000, 20, seed=5).table(), np.random.default_rng(0)
    clean = calibrate(table)
    assert set(clean.item_fit["findings"]) == {""}
    assert clean.calibration.checks.dependent_pairs.empty
    assert clean.calibration.totals.agrees

    def rows(item):
        return table["item"] == item

    table.loc[rows("I01"), "score"] = 1 - table["score"]
    table.loc[rows("I02") & (rng.random(len(table)) < 0.2), "time"] /= 20
    table.loc[rows("I03") & (table["score"] == 1), "time"] /= 1.6
    passage = rng.lognormal(0, 0.4, 2000)
    for item in ("I04", "I05"):
        table.loc[rows(item), "time"] *= passage
    result = calibrate(table)
    fit = result.item_fit.set_index("item")
    assert "check the key" in fit["findings"]["I01"]
    assert list(fit.index[fit["findings"].str.contains("times misfit")]) == ["I02"]
    assert list(fit.index[fit["score_depends_on_time"]]) == ["I03"]
    assert result.calibration.checks.dependent_pairs.iloc[:, :2].to_numpy().tolist() == [
        ["I04", "I05"]
    ]


def test_an_item_or_a_person_without_times_gets_no_number(simulated):
    table = simulated.table()
    table.loc[(table["item"] == "I01") | (table["person"] == "P001"), "time"] = 0
    result = calibrate(table)
    assert result.bank["rt_beta"].isna().tolist() == [True] + [False] * 19
    assert result.persons["speed"].isna().sum() == 1
    assert result.bank["b"].notna().all() and result.persons["ability"].notna().all()
    assert "I01" in result.to_html()


def test_an_item_without_scores_gets_only_time_parameters(simulated):
    table = simulated.table()
    result = calibrate(table.assign(score=table["score"].mask(table["item"] == "I01")))
    assert result.converged
    assert result.bank.loc[0, ["a", "b", "rt_beta"]].isna().tolist() == [True, True, False]


def test_an_item_of_fixed_length_and_an_idle_screen_spoil_nothing(simulated):
    table = simulated.table()
    table.loc[table["item"] == "I01", "time"] = 60
    table.loc[1, "time"] = 15 * 3600
    result = calibrate(table)
    assert result.bank["rt_phi"][0] == pytest.approx(0, abs=0.02)
    assert result.bank["rt_alpha"][1] == pytest.approx(simulated.bank["rt_alpha"][1], rel=0.08)
    limit = time_limit(result.spec, out_of_time="20%").forms["limit_seconds"][0]
    totals = table.groupby("person", observed=True)["time"].sum()
    assert np.mean(totals > limit) == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(score=2), {}, "scores 2 on item 'I01'"),
        (lambda t: t.drop(columns="score"), {"model": "2pl"}, "needs scores"),
        (lambda t: t, {"model": "4pl"}, "no model '4pl'"),
        (lambda t: t[:60], {}, "at least 5 people"),
        (lambda t: t.assign(time=0), {}, "all times are missing"),
        (lambda t: t.assign(time=30), {}, "nearly the same time"),
        (lambda t: t, {"by": "person"}, "limit for groups"),
        (
            lambda t: t,
            {"bank": pd.DataFrame({"item": ["I01"], "a": 1.2, "b": 0})},
            "scaling constant",
        ),
        (
            lambda t: t,
            {"bank": pd.DataFrame({"item": ["other"], "b": 0})},
            "disconnected from the bank",
        ),
    ],
)
def test_refusals(simulated, change, options, message):
    with pytest.raises(InputError, match=message):
        calibrate(change(simulated.table()), **options)


def test_the_command_writes_a_spec_that_time_limit_takes(simulated, tmp_path, capsys):
    simulated.table().to_csv(log := tmp_path / "log.csv", index=False)
    assert exit_status(["calibrate", str(log), "--out", str(tmp_path / "spec"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["speed_sd"] == pytest.approx(0.25, abs=0.02)
    limit = time_limit(tmp_path / "spec", out_of_time="20%").forms["limit_seconds"][0]
    assert np.mean(simulated.log.total_seconds() > limit) == pytest.approx(0.2, abs=0.04)


def test_the_licensure_exam_agrees_with_lnirt(exam):
    bank = calibrate(exam / "credential_form1.csv.gz").bank[:170]
    lnirt = pd.read_csv(exam / "lnirt_estimates.csv")
    assert bank["rt_beta"].to_numpy() == pytest.approx(lnirt["rt_beta"], abs=0.01)
    assert bank["rt_alpha"].to_numpy() == pytest.approx(lnirt["rt_alpha"], rel=0.03)


def test_long_and_wide_pisa_files_give_one_result(shared):
    long, wide = (calibrate(shared / f"data/pisa2018_canada_rt/pisa{x}.csv") for x in "LW")
    pd.testing.assert_frame_equal(long.bank, wide.bank)
    pd.testing.assert_frame_equal(long.persons, wide.persons)


@pytest.mark.parametrize(
    ("file", "layout", "length"),
    [
        ("credential_form1/credential_form1.csv.gz", None, 60),
        ("mars_calibration/responses_long.csv", LogLayout(item="item_id"), 12),
    ],
)
def test_public_logs_lead_to_forms_with_one_time_limit(shared, file, layout, length):
    spec = calibrate(shared / "data" / file, layout=layout).spec
    more = pd.DataFrame({"setting": ["forms", "length"], "value": [2, length]})
    measures = {"measure": ["information", "mean time", "time variance"], "at": 0}
    targets = pd.DataFrame(measures | {"goal": "bank average", "tolerance": "1%"})
    spec |= {"settings": pd.concat([spec["settings"], more]), "targets": targets}
    forms = assemble(spec, seed=1).forms
    first, second = time_limit(spec, forms=forms, out_of_time="5%").forms["limit_seconds"]
    assert first == pytest.approx(second, rel=0.025)


def test_pretest_answers_count_for_nobodys_ability(simulated):
    bank = simulated.bank.assign(scored=np.arange(20) < 15)
    one = simulated.table().query("person == person.iloc[0]")
    pretest = one["item"].isin(bank["item"][15:])
    log = pd.concat(
        [one.assign(person=str(x), score=one["score"].mask(pretest, x)) for x in (0, 1)]
    )
    found = calibrate(log, bank=bank, scaling_constant=1).persons
    alone = calibrate(one[~pretest], bank=bank, scaling_constant=1).persons
    for column in ("ability", "ability_without_times", "ability_se"):
        assert list(found[column]) == pytest.approx([alone[column][0]] * 2)


def test_reading_times_units_and_extra_time_outlive_a_calibration(simulated, tmp_path):
    minutes = simulated.bank.assign(rt_beta=simulated.bank["rt_beta"] - np.log(60))
    before = tmp_path / "before"
    before.mkdir()
    minutes.assign(set=["P", "Q"] * 10).to_csv(before / "bank.csv", index=False)
    (before / "sets.csv").write_text("set,rt_alpha,rt_beta\nP,2,1.5\nQ,2,1.2\n")
    (before / "groups.csv").write_text("group,share,limit multiplier\nmost,.9,1\nESL,.1,1.25\n")
    (before / "settings.csv").write_text(
        "setting,value\nbank,bank.csv\nscaling constant,1\ntime unit,minutes\nspeed sd,0.3\n"
    )
    log = simulated.table()
    log["l1"] = np.where(pd.factorize(log["person"])[0] % 10, "most", "esl")
    after = tmp_path / "after"
    groups = calibrate(log, bank=before, by="l1", out=after).spec["groups"]
    assert dict(zip(groups["group"], groups["limit multiplier"], strict=True)) == {
        "most": 1,
        "esl": 1.25,
    }

    def limit(*spec, **options):
        return time_limit(*spec, **options, speed=0, out_of_time="5%").forms["limit_seconds"][0]

    init(tmp_path / "next.xlsx", after, length=5)
    assert [limit(after), limit(tmp_path / "next.xlsx")] == pytest.approx([limit(before)] * 2)
    assert limit(bank=after / "bank.csv") == pytest.approx(limit(before))
    with pytest.raises(InputError, match="the bank is not in seconds"):
        limit(
            {"sets": pd.DataFrame({"set": ["P", "Q"], "time mean": 180})}, bank=after / "bank.csv"
        )
    assert "extra time for 'esl' is not carried over" in " ".join(
        calibrate(log, bank=before).summary().split()
    )


def test_a_few_people_are_scored_against_the_banks_own_speeds(simulated, tmp_path):
    simulated.bank.to_csv(tmp_path / "bank.csv", index=False)
    (tmp_path / "settings.csv").write_text("setting,value\nscaling constant,1\nspeed sd,0.2\n")
    (tmp_path / "groups.csv").write_text("group,speed mean\nall,-0.4\n")
    one = simulated.table().query("person == person.iloc[0]")
    assert calibrate(one, bank=tmp_path).groups["speed mean"][0] == pytest.approx(-0.4)
