import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.integrate import quad

from ata_speed import InputError, audit, time_limit
from ata_speed.analysis.logs.reader import LogLayout
from ata_speed.cli.app import exit_status


def long_log(ids, seconds, prefix="p"):
    people = [f"{prefix}{number}" for number in range(len(seconds))]
    wide = pd.DataFrame(seconds, pd.Index(people, name="person"), pd.Index(ids, name="item"))
    return wide.stack().dropna().rename("time").reset_index()


@pytest.fixture
def delivered(bank, forms, simulate):
    """Makes a log of both forms from the model; form B's times can be stretched."""

    def make(people=600, seed=0, stretch=1.0):
        rng, logs = np.random.default_rng(seed), []
        for name, factor in (("A", 1.0), ("B", stretch)):
            rows = bank[forms["form"] == name]
            seconds = simulate(rows, rng.normal(0, 0.25, people), rng) * factor
            logs.append(long_log(rows["item"], seconds, name))
        return pd.concat(logs)

    return make


def test_clean_forms_pass(shared):
    folder = shared / "inputs/clean"
    result = audit(folder, forms=folder / "forms.csv")
    assert result.passed and result.findings.empty and result.exit_status == 0


def test_every_broken_rule_is_named(shared, tmp_path, capsys):
    """The list is that of the independent checker that comes with these inputs."""
    folder = shared / "inputs/clean"
    arguments = [folder, "--forms", folder / "forms_flawed.csv", "--json", "--out", tmp_path]
    assert exit_status(["audit", *map(str, arguments)]) == 1
    answer = json.loads(capsys.readouterr().out)
    targets = ("information", "score", "mean time", "time variance")
    assert {f["rule"] for f in answer["findings"] if not f["rule"].startswith(targets)} == {
        *("algebra share", "average difficulty", "deeper thinking", "enemies", "geometry share"),
        *("format mix [matching]", "format mix [numeric]", "machine scored", "no equipment"),
        *("reading load", "short stems"),
    }
    first = {"form": "1", "rule": "algebra share", "achieved": 3, "min": 4, "max": 4}
    assert answer["passed"] is False and first.items() <= answer["findings"][0].items()
    assert answer["deviation"] == pytest.approx(3.3136393761)


def test_scores_by_hand_leave_out_unscored_items():
    """Four Rasch items at b = 0 have information 4 P (1 - P), which is 1 at ability 0."""
    bank = pd.DataFrame({"item": list("abcde"), "a": 1.0, "b": 0.0, "scored": [1, 1, 1, 1, 0]})
    result = audit(bank=bank, forms=bank[["item"]].assign(form="A"), scaling_constant=1)

    def weighted(ability):
        information = 1 / np.cosh(ability / 2) ** 2
        return information / (information + 1) * np.exp(-(ability**2) / 2) / np.sqrt(2 * np.pi)

    row, scores = result.forms.iloc[0], result.audit.profiles.scores
    assert (row["items"], row["top_score"], row["mean_score"]) == (5, 4, pytest.approx(2))
    assert row["reliability"] == pytest.approx(quad(weighted, -9, 9)[0], abs=1e-4)
    assert scores.standard_error[0, len(scores.abilities) // 2] == pytest.approx(1)
    assert "mean_seconds" not in row


def test_risks_are_those_of_time_limit_and_spread_around_the_reference(bank, forms, settings):
    spec = {
        "settings": settings(time_limit="30min", speed_sd=0.25),
        "reference": forms.loc[forms["form"] == "A", ["item"]],
    }
    result = audit(spec, bank=bank, forms=forms)
    short, long = time_limit(spec, bank=bank, forms=forms).forms["out_of_time"]
    assert result.risks["out_of_time"].tolist() == pytest.approx([short, long])
    everyone = result.risk_spread.iloc[0]
    assert (everyone["lowest_form"], everyone["highest_form"]) == ("A", "B")
    assert everyone[["reference", "spread", "largest_gap"]].tolist() == pytest.approx(
        [short, long - short, long - short]
    )
    assert result.risk_spread["highest"][1:].is_monotonic_decreasing  # slow, average, fast


def test_the_costliest_item_comes_first(bank, forms):
    bank.loc[30, ["rt_alpha", "rt_beta"]] = 2.0, 7.0
    result = audit(bank=bank, forms=forms)
    first, mean = result.audit.profiles.time.costliest.iloc[0], np.exp(7 + 1 / 8)
    assert (first["item"], first["mean_seconds"]) == ("i30", pytest.approx(mean))
    assert first["share_of_form"] == pytest.approx(mean / result.forms["mean_seconds"][1])


@pytest.mark.parametrize(
    ("columns", "speed_sd"),
    [
        ({"rt_alpha": 2, "rt_beta": 4}, None),
        ({"time mean": 60}, 0.2),
        ({"rt_alpha": 2, "rt_beta": [4, None]}, 0.2),
        ({"domain": "algebra"}, 0.2),
    ],
    ids=["no speed sd", "means only", "an untimed item", "no times"],
)
def test_no_risk_is_quoted_without_grounds(columns, speed_sd):
    bank = pd.DataFrame({"item": ["a", "b"], **columns})
    result = audit(
        bank=bank, forms=bank[["item"]].assign(form="A"), limit="3min", speed_sd=speed_sd
    )
    assert result.passed and result.risks.empty and "out_of_time" not in result.forms
    assert "cannot be said" in result.summary()


def test_an_option_cannot_contradict_the_specs_speed_sd(bank, forms, settings):
    with pytest.raises(InputError, match="its own speed sd"):
        audit({"settings": settings(speed_sd=0.2)}, bank=bank, forms=forms, speed_sd=0.3)


@pytest.mark.parametrize("seed", range(4))
def test_a_log_from_the_model_agrees(bank, forms, delivered, seed):
    result = audit(bank=bank, forms=forms, log=delivered(seed=seed), speed_sd=0.25)
    assert result.log_agrees is True and "disagree" not in result.summary()
    people = {each.name: each.people for each in result.audit.observed}
    assert people == {"all forms": 1200, "A": 600, "B": 600}


def test_missing_times_raise_no_false_alarm(bank, forms, delivered):
    log = delivered(people=3000).sample(frac=0.6, random_state=1)
    assert audit(bank=bank, forms=forms, log=log, speed_sd=0.25).log_agrees is True


def test_the_speed_sd_is_estimated_from_a_log_without_its_error(bank, forms, delivered):
    log = delivered(people=4000).groupby("person").head(3)  # raw estimates would give 0.38
    speeds = audit(bank=bank, forms=forms, log=log).audit.profiles.takers[0].speeds
    assert (speeds.mean, speeds.sd) == pytest.approx((0, 0.25), abs=0.012)


def test_one_slow_form_is_singled_out(bank, forms, delivered):
    result = audit(
        bank=bank, forms=forms, log=delivered(stretch=1.15), speed_sd=0.25, limit="30min"
    )
    assert [each.agrees for each in result.audit.observed[1:]] == [True, False]
    slow = result.to_dict()["observed"][2]
    assert slow["projected_beyond"] == pytest.approx(result.risks["out_of_time"][1])
    assert slow["observed_beyond"] > 1.5 * slow["projected_beyond"]
    assert result.passed and result.log_agrees is False and "disagree" in result.summary()


def test_a_tiny_log_proves_nothing(bank, forms, delivered):
    assert audit(bank=bank, forms=forms, log=delivered(people=5), speed_sd=0.25).log_agrees is None
    with pytest.raises(InputError, match="too few to estimate the speed SD"):
        audit(bank=bank, forms=forms, log=delivered(people=5))


def test_a_log_of_other_items_is_refused(bank, forms, delivered):
    log = delivered(people=5)
    with pytest.raises(InputError, match="same ids"):
        audit(bank=bank, forms=forms, log=log.assign(item="x" + log["item"]))


def test_a_real_exam_disagrees_with_its_projection(shared):
    folder = shared / "data/credential_form1"
    result = audit(
        bank=folder / "lnirt_estimates.csv",
        forms=pd.DataFrame({"form": "1", "item": range(1, 171)}),
        log=folder / "credential_form1.csv.gz",
        layout=LogLayout(person="EID", time="idur.*"),
    )
    tenth = result.audit.observed[0].checkpoints.set_index("projected_beyond").loc[0.1]
    assert tenth["projected_seconds"] == pytest.approx(13_394, rel=0.005)
    assert tenth["observed_seconds"] == pytest.approx(12_362, abs=5)
    assert tenth["observed_beyond"] == pytest.approx(0.01, abs=0.001)
    assert "Observed and projected total times disagree" in result.summary()


def test_ids_and_categories_stay_text(bank, forms, tmp_path):
    bank.loc[:1, ["item", "rt_beta"]] = [["=1+1", 6], ["<b>", 6]]
    rule = {"rule": ["mix"], "type": "items", "for each": "domain", "min": 1}
    bank["domain"] = ["=2+2", "<i>"] * 20
    audit(
        {"blueprint": pd.DataFrame(rule)},
        bank=bank,
        forms=forms.assign(item=bank["item"]),
        out=tmp_path,
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and "&lt;i&gt;" in page and "<b>" not in page and "<i>" not in page
    cells = [
        c for sheet in openpyxl.load_workbook(tmp_path / "audit.xlsx") for r in sheet for c in r
    ]
    assert "=1+1" in {cell.value for cell in cells} and "f" not in {
        cell.data_type for cell in cells
    }


def test_totals_of_part_of_a_form_are_not_set_against_its_limit(bank, forms, delivered):
    log = delivered().groupby("person").head(3)
    result = audit(bank=bank, forms=forms, log=log, speed_sd=0.25, limit="30min")
    assert "typically met only 3 of the forms' items" in result.summary()
    assert "limit_seconds" not in result.to_dict()["observed"][0]


def test_split_sets_and_displaced_items_are_named(bank):
    kept = pd.DataFrame({"form": "1", "item": ["i0"], "position": 2, "role": "keep"})
    spec = {"bank": bank[:4].assign(set=list("PQPQ")), "existing": kept}
    said = " ".join(audit(spec, forms=bank[["item"]][:4]).summary().split())
    assert (
        "a set's items are not adjacent on '1'" in said and "not at their positions: 'i0'" in said
    )
    said = audit(spec, forms=bank[["item"]].iloc[[2, 0, 1, 3]]).summary()
    assert "In the order given" not in said
