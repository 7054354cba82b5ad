"""The whole job, on simulated and on public data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ata_speed import InputError, fairness
from ata_speed.analysis.fairness import integration
from ata_speed.analysis.fairness.simulated import Truth, simulate_responses
from ata_speed.cli.app import exit_status

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "timed_responses.csv"
SHORT = Truth(num_items=8, tau0=-0.5, tau1=0.5)


def test_the_example_is_what_its_script_writes():
    assert EXAMPLE.read_text() == simulate_responses(seed=1)[0].to_csv(
        index=False, lineterminator="\n"
    )


def test_model_4_converges_at_the_papers_design(tmp_path, capsys):
    terms = ["gender", "condition", "gender:condition"]
    assert (
        exit_status(["fairness", str(EXAMPLE), "--by", *terms, "--json", "--out", str(tmp_path)])
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["converged"] is True
    assert found["diagnostics"]["rhat"] <= 1.01 and found["diagnostics"]["ess"] >= 1000
    assert [(e["term"], e["level"], e["baseline"], e["trait"]) for e in found["effects"][-2:]] == [
        ("gender:condition", "woman:threat", "man:control", trait)
        for trait in ("ability", "completion")
    ]
    assert all(e["low"] < e["mean"] < e["high"] for e in found["effects"])
    assert 0.2 < found["correlation"] < 0.6
    assert len(pd.read_csv(tmp_path / "persons.csv").dropna()) == 794
    assert (tmp_path / "report.html").read_text().count("<svg") >= 8


def test_a_large_sample_gives_back_the_truth_and_the_gap_without_a_limit():
    timed, untimed = simulate_responses(2, 30_000)
    result = fairness(timed, "gender", items="q*")
    estimates = pd.concat([result.effects, result.latent])
    truth = [-0.18, -0.24, 1.06, 0.57, 0.26, 0.26 / np.sqrt(1.06 * 0.57), 1, 0.225]
    assert (abs(estimates["mean"] - truth) < 3 * estimates["sd"]).all()
    assert estimates["sd"].max() < 0.15

    scores = untimed.filter(regex="^q").sum(axis=1).astype(float).groupby(untimed["gender"])
    gap, true_gap = result.gaps.iloc[0], scores.mean().diff()["woman"]
    assert gap["remaining_low"] < true_gap < gap["remaining_high"] < gap["remaining_low"] + 0.2
    pooled_sd = np.sqrt(np.average(scores.var(), weights=scores.size()))
    assert gap["remaining_d"] == pytest.approx(true_gap / pooled_sd, abs=0.02)
    assert result.summary().startswith("The time limit holds back 'woman' more than 'man'")


def test_a_gap_made_by_the_limit_alone_vanishes_and_numbers_count_per_unit():
    truth = Truth(ability_gap=0, completion_gap=-1, num_items=8, tau0=-0.5, tau1=0.5)
    timed, _ = simulate_responses(1, 6000, truth)
    timed["tens"] = 10 * (timed["gender"] == "woman")
    result = fairness(timed, "tens", numeric="tens", items="q*", fix_tau0=-0.5 + 0.78)
    gap = result.gaps.iloc[0]
    assert gap["observed"] < -0.7 and abs(gap["share_remaining"]) < 0.15
    assert result.effects["mean"].tolist() == pytest.approx([0, -0.1], abs=0.012)
    tau0 = result.latent.set_index("parameter").loc["tau0"]
    assert (tau0["low"], tau0["high"]) == pytest.approx((0.28, 0.28))
    assert result.converged


def test_a_run_that_has_not_converged_says_so_first_and_exits_1(tmp_path, capsys):
    arguments = ["--items", "q*", "--max-draws", "100", "--out", str(tmp_path)]
    assert exit_status(["fairness", str(EXAMPLE), *arguments]) == 1
    assert capsys.readouterr().out.startswith("The model has not converged.")
    assert json.loads((tmp_path / "result.json").read_text())["converged"] is False


def test_a_coarse_integration_is_noticed_and_refined(monkeypatch):
    timed, _ = simulate_responses(1, 300, SHORT)
    monkeypatch.setattr(integration, "FINENESSES", (0.35, 1.0))
    coarse = fairness(timed, items="q*", max_draws=200).study.fit
    assert "the traits could not be integrated out accurately" in coarse.problems
    monkeypatch.setattr(integration, "FINENESSES", (0.35, 1.0, 1.4))
    assert fairness(timed, items="q*", max_draws=200).study.fit.integration_error < 0.001


def test_classical_figures_by_hand_when_nobody_runs_out_of_time(tmp_path):
    """Scores 3, 2 against 1, 0: d = -2 / sqrt(1/2); alpha = 3/2 * (1 - 10/16 / (5/4))."""
    rows = [["<b>", 1, 1, 1], ["<b>", 1, 1, 0], ["y", 1, None, 0], ["y", 0, 0, 0]]
    result = fairness(pd.DataFrame(rows, columns=["g", "i", "j", "k"]), "g", out=tmp_path)
    assert result.summary().startswith("Nobody ran out of time.")
    assert (result.converged, result.exit_status, result.to_dict()["effects"]) == (None, 0, [])
    assert result.groups["alpha"][0] == pytest.approx(0.75)
    assert result.groups["attempted"].tolist() == [2.75, 3, 2.5]
    assert result.differences["d"].iloc[-1] == pytest.approx(-2 / np.sqrt(0.5))
    assert "<b>" not in (tmp_path / "report.html").read_text()


def skipping(seed, also_stop=0):
    rng = np.random.default_rng(seed)
    _, table = simulate_responses(seed, 800, Truth(num_items=12))
    skipped = rng.random((800, 12)) < rng.beta(2, 7, (800, 1))
    skipped[np.flatnonzero(table["gender"] == "man")[:also_stop], 6:] = True
    table.iloc[:, 3:] = table.iloc[:, 3:].mask(skipped)
    return table


@pytest.mark.parametrize("seed", range(5))
def test_skipping_is_not_taken_for_running_out_of_time(seed):
    result = fairness(skipping(seed), "gender:condition")
    assert (result.to_dict()["stopping"], result.converged) == ("like_skipping", None)


def test_stopping_in_one_group_is_seen_through_skipping():
    result = fairness(skipping(0, also_stop=25), "gender", items="q*", max_draws=100)
    assert result.to_dict()["stopping"] == "speeded"


def test_blank_papers_alone_are_not_running_out_of_time():
    _, table = simulate_responses(1, 300, SHORT)
    table.iloc[:30, 3:] = pd.NA
    assert "30 of those answered nothing" in fairness(table, items="q*").document.lead[0]


def test_data_that_the_model_cannot_describe_are_refused():
    timed, untimed = simulate_responses(1, 100, SHORT)
    with pytest.raises(InputError, match="everyone stops after exactly 8 of the 9"):
        fairness(untimed.assign(q09=None), items="q*")
    with pytest.raises(InputError, match="every answer is correct"):
        fairness(timed, items="q*", correct=[0, 1])
    with pytest.raises(InputError, match="at least 4 items"):
        fairness(timed, items="q06..q08")


def test_pisa_booklet_6_has_an_ability_gap_but_no_completion_gap(shared):
    path = shared / "data/pisa2009_not_reached/pisa2009_reading_cluster.csv.gz"
    result = fairness(path, "sex", items="r*s", where="bookid = 6")
    assert result.converged
    assert (1 - result.groups["finished"][1:]).tolist() == pytest.approx([0.0885, 0.0901], abs=1e-4)
    gap = result.gaps.iloc[0]
    assert gap["ability_high"] < -0.25 and abs(gap["completion"]) < 0.1
    assert gap["share_remaining"] == pytest.approx(1, abs=0.05)


def test_the_matrix_reasoning_log_converges(shared):
    result = fairness(shared / "data/mars_timed/mars_timed_long.csv", "gender", position="item")
    assert result.converged and result.correlation < -0.5
    assert result.groups["reached"][1:].tolist() == pytest.approx([48.8, 43.0], abs=0.05)


def test_the_maths_exam_is_skipped_through_not_speeded(shared):
    path = shared / "data/mathexam14w/mathexam14w.csv"
    result = fairness(path, "gender", items="quad..lagrange", correct=2, wrong=1, not_reached=0)
    assert result.summary().startswith("People skip items, but there is no sign")
