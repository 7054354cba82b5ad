"""Simulations as users run them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ata_speed
from ata_speed import AdaptiveTest, InputError
from ata_speed.adaptive.simulation import violations
from ata_speed.cli.app import exit_status
from ata_speed.spec.simulated import write_folder
from tests.adaptive.specs import discrete, mixed, partial_sets, whole_sets

EXAMPLE = Path(__file__).parents[2] / "specs" / "adaptive"


def per_test(result, spec):
    return result.tests.merge(spec["bank"], on="item").groupby("form")


def test_time_control_cuts_overruns_fivefold_at_little_cost():
    result = ata_speed.simulate(EXAMPLE, takers=256, designs="plain,both")
    plain, both = result.designs.itertuples()
    assert plain.out_of_time >= 0.25 and both.out_of_time <= plain.out_of_time / 5
    assert both.rmse <= 1.1 * plain.rmse
    assert plain.violations == both.violations == result.exit_status == 0
    late = result.by_ability.query("design == 'plain'")["out_of_time"]
    assert late[-3:].mean() > late[:3].mean() + 0.2
    # Posterior SDs match the errors only if people are simulated from the model that scores them.
    persons = result.persons
    errors = (persons["estimate"] - persons["ability"]) / persons["standard_error"]
    assert errors.std() == pytest.approx(1, abs=0.12)


def test_the_prior_gains_more_at_a_higher_correlation():
    def error_ratio(correlation):
        spec, designs = discrete(length=8), ["plain", "time-prior"]
        result = ata_speed.simulate(spec, takers=512, designs=designs, correlation=correlation)
        return result.designs["rmse"][1] / result.designs["rmse"][0]

    assert error_ratio(0) == 1
    assert error_ratio(0.9) < error_ratio(0.4) - 0.05 < 0.97


@pytest.mark.parametrize("make", [mixed, partial_sets, whole_sets])
@pytest.mark.parametrize("rate", [None, 0.5])
def test_every_delivered_test_passes_an_audit(make, rate):
    spec = make()
    result = ata_speed.simulate(spec, takers=24, designs="plain,both", max_exposure=rate)
    assert result.exit_status == 0
    spec["settings"].loc[len(spec["settings"])] = "max item use", "unlimited"
    distinct = result.tests.groupby("form")["item"].agg(frozenset).drop_duplicates().index
    audit = ata_speed.audit(spec, forms=result.tests[result.tests["form"].isin(distinct)])
    assert audit.to_dict()["findings"] == []
    if "set" in spec["bank"]:
        sets = per_test(result, spec)["set"]
        assert (sets.agg(lambda own: (own != own.shift()).sum()) == sets.nunique()).all()


def test_broken_rules_and_split_sets_are_counted():
    pool = AdaptiveTest.prepare(partial_sets())
    sound = np.flatnonzero(pool.opening)
    tests = np.array([sound, np.roll(sound, 1), [*sound[:-1], -1]])
    assert violations(pool, tests).tolist() == [False, True, True]


def test_unscored_items_vary_and_are_spread_over_the_test():
    spec = mixed()
    tests = ata_speed.simulate(spec, takers=64, designs="plain").tests.merge(spec["bank"])
    unscored = tests[tests["scored"] == "no"]
    assert len(unscored) == 128 and unscored["item"].nunique() >= 10
    assert unscored["position"].mean() == pytest.approx(6.5, abs=1)


@pytest.mark.parametrize("rate", [None, "20%"])
def test_results_do_not_depend_on_the_workers(rate):
    calls = []
    one, three = (
        ata_speed.simulate(
            discrete(),
            takers=70 if rate is None else 30,
            designs="plain,both",
            max_exposure=rate,
            workers=workers,
            progress=lambda *call: calls.append(call),
        )
        for workers in (1, 3)
    )
    assert one.persons.equals(three.persons) and one.tests.equals(three.tests)
    assert calls[-1] == (len(one.persons), len(one.persons))
    assert one.exposure["exposure"].max() == (0.2 if rate else 1)


def test_an_exposure_rate_that_the_blueprint_cannot_keep_is_reported():
    spec = discrete(("scarce", "items", "item in (Q0001, Q0002)", "", "", 1))
    result = ata_speed.simulate(spec, takers=20, designs="plain", max_exposure="30%")
    assert set(result.exposure.query("overexposed")["item"]) <= {"Q0001", "Q0002"}
    assert result.exit_status == 1 and not result.designs["violations"].any()
    assert "is not met" in result.summary()


def test_preferences_and_column_sums_are_held_and_other_targets_are_said_to_be_left_out():
    targets = pd.DataFrame(
        [("information", 0, 4, 0.1), ("sum of words", "", 500, 30)],
        columns=["measure", "at", "goal", "tolerance"],
    )
    spec = discrete(
        ("shallow", "items", "dok = 1", "", "", 6, "", 1),
        ("no algebra", "items", "domain = Algebra", "", "", "", 0, 1),
        targets=targets,
        settings={"forms": 2, "max overlap": 3},
    )
    result = ata_speed.simulate(spec, takers=20, designs="both")
    tests = per_test(result, spec)
    assert tests["words"].sum().between(470, 530).all()
    assert tests["dok"].agg(lambda dok: (dok == 1).sum()).min() >= 6
    assert set(tests["domain"].agg(lambda domain: (domain == "Algebra").sum())) == {2}
    said = " ".join(result.summary().split())
    assert all(part in said for part in ("'information at 0'", "'max overlap'", "2 forms"))
    assert "no algebra" in " ".join(result.to_dict()["notes"])


def test_each_group_has_its_own_speed_and_limit():
    groups = pd.DataFrame(
        [("standard", 0.5, 0, 1), ("extended", 0.5, -0.4, 4)],
        columns=["group", "share", "speed mean", "limit multiplier"],
    )
    result = ata_speed.simulate(discrete(groups=groups), takers=128, designs="plain")
    standard, extended = (result.by_group.set_index("group").loc[name] for name in groups["group"])
    assert extended["speed"] == pytest.approx(-0.4, abs=0.1)
    assert extended["out_of_time"] == 0 < standard["out_of_time"]


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ({"length": ""}, {}, "needs a length"),
        ({"limit": ""}, {}, "no time limit"),
        ({"settings": {"speed sd": ""}}, {}, "no speed sd"),
        ({}, {"takers": 0}, "--takers"),
        ({"length": 40}, {"takers": 100_000}, "Lower --takers to 62,500"),
        ({}, {"risk": "80%"}, "--risk"),
        ({}, {"designs": "quick"}, "no design"),
        ({}, {"correlation": 1}, "--correlation"),
        ({}, {"max_exposure": "5%"}, "mean exposure of 8.0%"),
    ],
)
def test_unusable_input_is_refused(spec, options, message):
    with pytest.raises(InputError, match=message):
        ata_speed.simulate(discrete(**spec), **options)


def test_the_command_writes_its_files_and_names_a_conflict(tmp_path, capsys):
    def run(name, spec):
        write_folder(spec, tmp_path / name)
        out = str(tmp_path / f"{name} results")
        status = exit_status(
            ["simulate", str(tmp_path / name), "--takers=9", "--json", "--out", out]
        )
        return status, json.loads(capsys.readouterr().out)

    status, printed = run("sound", discrete())
    assert status == 0
    designs = [row["design"] for row in printed["designs"]]
    assert designs == ["plain", "time-prior", "time-control", "both"]
    assert {"out_of_time", "rmse", "violations"} <= printed["designs"][0].keys()
    assert len(pd.read_csv(tmp_path / "sound results" / "tests.csv")) == 4 * 9 * 12
    assert (tmp_path / "sound results" / "report.html").read_text().count("<svg") >= 5

    status, printed = run("impossible", discrete(("much", "items", "domain = Algebra", "", "", 5)))
    assert status == 1 and set(printed["conflict"]) == {"domains", "much"}
