import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ata_speed import InputError, screen
from ata_speed.analysis.logs.simulate import simulate_log
from ata_speed.analysis.screening import collusion, screening, signs
from ata_speed.cli.app import exit_status

CHEATS, KNOWN = np.arange(10), np.arange(0, 60, 5)
PAIRS = np.arange(10, 20).reshape(5, 2)


def flagged(table):
    return set(np.flatnonzero(table["flagged"]))


def at_the_end(truth, factor, people=slice(None)):
    chosen = np.zeros(truth.log.shape[0], bool)
    chosen[people] = True
    late = np.flatnonzero(
        (truth.log.position > 0.8 * truth.log.position.max()) & chosen[truth.log.person]
    )
    return truth.faster(late, factor, truth.log.score[late])


def test_a_clean_log_has_no_findings():
    result = screen(simulate_log(1000, 60, seed=1).table())
    assert (result.speeded, result.warm_up) == (False, False)
    assert not (flagged(result.persons) | flagged(result.items) | flagged(result.pairs))
    assert result.responses()["residual"].std() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("order", ["random", "fixed", "unknown"])
@pytest.mark.parametrize("hurrying", [False, True])
def test_planted_cheating_is_found(order, hurrying):
    truth = simulate_log(1000, 60, seed=2, order="random" if order == "random" else "fixed")
    truth = truth.with_collusion(PAIRS).with_preknowledge(CHEATS, KNOWN)
    if hurrying:
        truth = truth.with_hurrying(np.arange(0, 1000, 2), np.random.default_rng(0))
    result = screen(truth.table().drop(columns=["position"] * (order == "unknown")))
    people, pairs = flagged(result.persons), result.pairs.query("flagged")
    assert len(people & set(CHEATS)) >= 8 and len(people - set(range(20))) <= 3
    planted = {tuple(truth.log.person_ids[person] for person in pair) for pair in PAIRS}
    found = set(zip(pairs["person_1"], pairs["person_2"], strict=True))
    assert len(found & planted) >= 4 and len(found - planted) <= 1
    items = flagged(result.items)
    assert len(items & set(KNOWN)) >= 9 and len(items - set(KNOWN)) <= 2
    unseen = order == "unknown" or (order == "fixed" and not hurrying)
    assert result.speeded is (None if unseen else hurrying)


def test_fast_wrong_answers_are_not_preknowledge_and_slow_ones_are_memorising():
    truth = simulate_log(500, 60, seed=3)
    truth = truth.faster(KNOWN, 6, 0.0).faster(60 + KNOWN, 1 / 6, 1.0)
    reasons = screen(truth.table()).persons["reasons"]
    assert "preknowledge" not in reasons[0]
    assert "memorising" in reasons[1]


def test_someone_who_guesses_half_the_test_is_not_flagged():
    truth = simulate_log(500, 100, seed=3)
    truth = truth.faster(np.arange(50), 15, (np.arange(50) % 4 == 0).astype(float))
    assert not screen(truth.table(), pairs=False).persons["flagged"][0]


def test_listing_the_items_finds_milder_preknowledge():
    truth = simulate_log(1000, 60, seed=4).with_preknowledge(CHEATS, KNOWN, factor=2.2)
    blind = screen(truth.table(), pairs=False)
    told = screen(truth.table(), pairs=False, compromised=list(truth.bank["item"][KNOWN]))
    assert len(flagged(blind.persons)) <= 4
    assert len(flagged(told.persons) & set(CHEATS)) >= 8


def test_the_size_of_warm_up_and_hurrying_is_recovered():
    truth = at_the_end(simulate_log(4000, 40, seed=5), 1.25)
    early = np.flatnonzero(truth.log.position <= 2)
    result = screen(truth.faster(early, 1 / 1.2, truth.log.score[early]).table(), pairs=False)
    assert (result.speeded, result.warm_up) == (True, True)
    changes = result.screening.pacing.changes["change"].to_numpy()
    assert changes == pytest.approx(np.log([1.2, 1 / 1.25]), abs=0.02)
    assert result.positions["mean_residual"][32:].max() < -0.25


def test_in_a_fixed_order_a_rush_by_everyone_shows_only_against_a_bank():
    truth = simulate_log(500, 40, seed=6, order="fixed")
    rushed = at_the_end(truth, 1.5).table()
    assert screen(rushed, pairs=False).speeded is None
    assert screen(rushed, bank=truth.bank, pairs=False).speeded is True
    assert screen(truth.table(), bank=truth.bank, pairs=False).speeded is False


def test_one_small_group_that_hurries_is_named():
    truth = at_the_end(simulate_log(1000, 40, seed=7), 1.3, slice(0, 80))
    table = truth.table().assign(language=np.where(truth.log.person < 80, "second", "first"))
    result = screen(table, by="language", pairs=False)
    assert result.screening.pacing.changes.query("found")["group"].tolist() == ["second"]
    assert "'second'" in result.summary()


def test_a_fixed_form_that_many_do_not_finish_is_speeded():
    table = simulate_log(300, 40, seed=8, order="fixed").table()
    in_time = table.groupby("person", observed=True)["time"].cumsum() < 2700
    result = screen(table[in_time], pairs=False)
    assert (result.speeded, result.screening.pacing.hurrying, result.warm_up) == (True, None, None)


@pytest.mark.parametrize("items", [10, 60])
def test_the_tail_statistic_is_standard_normal_where_it_matters(items):
    z = np.random.default_rng(0).standard_normal(50_000 * items)
    found = signs.excess(z, np.ones(len(z), bool), np.arange(len(z)) // items, 50_000)
    assert np.mean(found > stats.norm.isf(0.01)) == pytest.approx(0.01, rel=0.15)


@pytest.mark.parametrize("bank_size", [20, 200])
def test_blocks_give_each_pair_once_with_its_plain_correlation(monkeypatch, bank_size):
    monkeypatch.setattr(collusion, "BLOCK_CELLS", 1)
    log = simulate_log(150, bank_size, seed=9, forms=[np.arange(20)]).log
    z = np.random.default_rng(0).uniform(-2, 2, len(log.item))
    pairs = collusion.find_pairs(log, z, log.timed, 0, 0.05, textbook=True)
    assert pairs.tested == 150 * 149 // 2
    plain = np.sort(np.corrcoef(z.reshape(150, 20))[np.triu_indices(150, 1)])[::-1]
    assert pairs.table["correlation"].to_numpy() == pytest.approx(plain[:100], abs=1e-5)
    t = plain[0] * np.sqrt(18 / (1 - plain[0] ** 2))
    assert pairs.table["p"][0] == pytest.approx(stats.t.sf(t, 18), rel=0.1)


def test_erratic_but_honest_people_are_not_flagged():
    truth, rng = simulate_log(1000, 100, seed=10), np.random.default_rng(0)
    expected = truth.bank["rt_beta"].to_numpy()[truth.log.item] - truth.speed[truth.log.person]
    noise = (truth.log.log_seconds - expected) * rng.lognormal(0, 0.15, 1000)[truth.log.person]
    table = replace(truth, log=replace(truth.log, seconds=np.exp(expected + noise))).table()
    default, textbook = (flagged(screen(table, textbook=way).persons) for way in (False, True))
    assert len(default) <= 3 < 15 <= len(textbook)


def test_too_few_people_are_never_flagged():
    truth = simulate_log(10, 60, seed=11).with_preknowledge(np.array([0]), KNOWN)
    result = screen(truth.table(), bank=truth.bank)
    assert not flagged(result.persons)
    assert result.persons["preknowledge_p"].idxmin() == 0
    assert "It takes 30 people" in result.to_html()


def test_refusals(simulated, monkeypatch):
    table = simulated.table()
    with pytest.raises(InputError, match="none of the log's items"):
        screen(table, compromised=["other"])
    with pytest.raises(InputError, match="has time parameters"):
        screen(table, bank=simulated.bank[["item", "b"]])
    with pytest.raises(InputError, match="above 0"):
        screen(table, false_discovery_rate=0)
    monkeypatch.setattr(screening, "MOST_PEOPLE_PAIRED", 100)
    with pytest.raises(InputError, match="--no-pairs"):
        screen(table)


def test_the_command_writes_its_tables(tmp_path, capsys):
    truth = simulate_log(200, 60, seed=12).with_preknowledge(np.array([0]), KNOWN)
    truth.table().drop(columns="position").to_csv(log := tmp_path / "log.csv", index=False)
    assert exit_status(["screen", str(log), "--out", str(out := tmp_path / "out"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["speeded"] is None
    assert flagged(pd.read_csv(out / "persons.csv")) == {0}
    assert list(pd.read_csv(out / "pairs.csv"))[:3] == ["person_1", "person_2", "flagged"]
    assert pd.read_csv(out / "positions.csv").empty
    assert "not proof" in (out / "report.html").read_text()


def test_few_unsuspected_candidates_of_the_licensure_exam_are_flagged(exam):
    log = pd.read_csv(exam / "credential_form1.csv.gz")
    result = screen(log, compromised=exam / "flagged_items.csv")
    assert result.persons["flagged"][log["Flagged"] == 0].mean() <= 0.02
    assert result.pairs["flagged"].sum() <= 5
    assert (result.persons["listed_items_p"][log["Flagged"] == 1] < 0.01).sum() >= 12


def stopped_early(table, people):
    """Each of these people, by number, stops at one of ten places short of the end."""
    person = pd.factorize(table["person"])[0]
    table = table.assign(group=np.where(np.isin(person, people), "slow", "rest"))
    return table[(table["group"] == "rest") | (table["position"] < 29 - person % 10)]


@pytest.mark.parametrize(
    ("stopping", "by", "speeded"), [(120, None, True), (40, "group", True), (40, None, False)]
)
def test_stopping_short_of_a_shuffled_form_is_speededness(stopping, by, speeded):
    table = stopped_early(simulate_log(600, 30, seed=1).table(), np.arange(stopping))
    result = screen(table, by=by, pairs=False)
    assert result.speeded is speeded
    assert ("(100.0% in 'slow')" in result.summary()) == bool(by)


def test_shorter_tests_of_ones_own_items_get_no_verdict():
    table = simulate_log(600, 60, seed=1).table().query("position <= 30")
    assert screen(table, pairs=False).speeded is False
    assert screen(stopped_early(table, np.arange(120)), pairs=False).speeded is None


def test_shuffled_forms_of_several_lengths_are_not_speeded():
    table = simulate_log(800, 50, seed=1).table()
    form = pd.factorize(table["person"])[0] % 4
    table = table[pd.factorize(table["item"], sort=True)[0] < 50 - 5 * form]
    table = table.assign(position=table.groupby("person")["position"].rank())
    assert screen(table, pairs=False).speeded is False


@pytest.mark.parametrize("score", ["guessed", "blank"])
def test_a_few_who_race_through_the_last_items_are_no_cheats(score):
    table, rng = simulate_log(1000, 60, seed=3, order="fixed").table(), np.random.default_rng(0)
    person = pd.factorize(table["person"])[0]
    raced = (person < 15) & (table["position"] > 40 + person)
    table.loc[raced, "time"] = rng.lognormal(0.8, 0.4, raced.sum())
    guesses = 1.0 * (table["position"] % 4 == 0) if score == "guessed" else np.nan
    result = screen(table.assign(score=table["score"].mask(raced, guesses)))
    assert not flagged(result.persons)


def test_a_code_among_the_scores_is_refused(simulated):
    table = simulated.table()
    with pytest.raises(InputError, match="scores jump to 9"):
        screen(table.assign(score=table["score"].mask(table.index % 50 == 0, 9)))


def test_closing_rows_without_time_or_score_were_not_reached():
    table = simulate_log(600, 30, seed=1).table()
    unreached = ~table.index.isin(stopped_early(table, np.arange(120)).index)
    table.loc[unreached, ["time", "score"]] = 0
    assert screen(table, pairs=False).speeded is True


def test_reading_time_at_every_fifth_position_is_no_change_of_pace():
    table = simulate_log(600, 40, seed=1).table()
    result = screen(table.assign(time=table["time"] + 150 * (table["position"] % 5 == 1)))
    assert not result.speeded and not result.warm_up
