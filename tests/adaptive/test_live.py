"""One person's test: delivery, saving and resuming, and what is refused."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ata_speed import AdaptiveTest, InputError
from tests.adaptive.specs import DOMAINS, discrete, mixed, partial_sets, sheets, whole_sets


@pytest.fixture(scope="module")
def pool():
    return AdaptiveTest.prepare(discrete())


def finish(test, seconds=50.0):
    while item := test.next_item():
        test.record(item, len(test.answers) % 2, seconds)
    return [answer.item for answer in test.answers]


@pytest.mark.parametrize("make", [mixed, partial_sets, whole_sets])
def test_resuming_before_every_item_changes_nothing(make):
    first, second = AdaptiveTest.prepare(make()), AdaptiveTest.prepare(make())
    used = dict.fromkeys(first.bank.ids[20:50], 5)
    steady = AdaptiveTest(first, max_exposure="30%", exposure=used, earlier_tests=10)
    state, rng = steady.to_json(), np.random.default_rng(1)
    while item := steady.next_item():
        resumed = AdaptiveTest.resume(second, state)
        answer = item, rng.integers(2), rng.lognormal(4.2, 0.5)
        for test in (steady, resumed):
            test.record(*answer)
        state = resumed.to_json()
        assert state == steady.to_json() and resumed.estimate == steady.estimate
    assert AdaptiveTest.resume(second, state).finished
    assert not used.keys() & set(steady.shadow_test)


def test_a_state_saved_in_version_1_still_resumes():
    folder = Path(__file__).parent
    spec = sheets(pd.read_csv(folder / "saved_bank.csv"), length=4, limit="5min")
    test = AdaptiveTest.resume(spec, (folder / "saved_version_1.json").read_text())
    assert [answer.seconds for answer in test.answers] == [40.0, 65.0]
    assert test.seconds_left == 195.0
    assert len(set(finish(test))) == 4


def test_a_state_is_refused_by_another_bank_or_spec(pool):
    state, recalibrated, annotated = AdaptiveTest(pool).to_json(), discrete(), discrete()
    recalibrated["bank"].loc[7, "b"] += 0.01
    annotated["bank"]["author"] = "someone"
    for spec, part in (
        (recalibrated, "bank"),
        (discrete(length=13), "blueprint"),
        (discrete(limit="14min"), "time limit"),
    ):
        with pytest.raises(InputError, match=f"the {part}.* has changed"):
            AdaptiveTest.resume(spec, state)
    assert AdaptiveTest.resume(annotated, state).to_json() == state


def test_a_damaged_state_is_refused(pool):
    test = AdaptiveTest(pool)
    test.record(test.next_item(), 1, 30)
    text = test.to_json()
    state = json.loads(text)
    changes = [
        {"version": 2},
        {"shadow_test": state["shadow_test"][1:]},
        {"answers": state["answers"] * 2},
        {"next_item": state["answers"][0]["item"]},
        {"next_item": None},
        *({field: [[]]} for field in state),
    ]
    missing = [{key: state[key] for key in state if key != field} for field in state]
    for damaged in (text[:-9], "[]", *map(json.dumps, [*missing, *(state | c for c in changes)])):
        with pytest.raises(InputError):
            AdaptiveTest.resume(pool, damaged)


def test_a_refused_answer_leaves_the_test_as_it_was(pool):
    test = AdaptiveTest(pool)
    item, before = test.next_item(), test.to_json()
    bad = [(2, 30), (0.5, 30), ("1", 30), (None, 30), (1, 0), (1, np.nan), (1, "30"), (1, None)]
    for answer in [("Q9999", 1, 30), *((item, *rest) for rest in bad)]:
        with pytest.raises(InputError):
            test.record(*answer)
    with pytest.raises(InputError, match="first item of a set"):
        test.record(item, 1, 30, reading_seconds=60)
    assert test.to_json() == before
    finish(test)
    with pytest.raises(InputError, match="over"):
        test.record(item, 1, 30)


def test_a_slow_person_gets_shorter_items_only_under_time_control(pool):
    def length(design, seconds):
        items = finish(AdaptiveTest(pool, design=design), seconds)
        return pool.bank.times.q[[pool.bank.position_of[item] for item in items]].sum()

    assert length("plain", 75) == length("plain", 20)
    assert length("time-control", 75) < 0.8 * length("time-control", 20)


def test_the_callers_clock_replaces_the_sum_of_times(pool):
    test = AdaptiveTest(pool)
    test.record(test.next_item(), 1, 30, seconds_used=700)
    assert test.seconds_left == 80 and test.cannot_fit


def test_a_time_that_includes_reading_says_nothing_about_speed():
    pool = AdaptiveTest.prepare(partial_sets())
    together, apart = AdaptiveTest(pool, design="time-control"), AdaptiveTest(pool)
    together.record(together.next_item(), 1, 30)
    apart.record(apart.next_item(), 1, 10, reading_seconds=20)
    assert together.seconds_left == apart.seconds_left == 20 * 60 - 30
    assert together.estimate.speed == 0 and apart.estimate.speed > 0.3


def test_running_counts_hold_the_exposure_rate(pool):
    counts = Counter()
    for earlier in range(15):
        counts.update(
            finish(AdaptiveTest(pool, max_exposure=0.34, exposure=counts, earlier_tests=earlier))
        )
    assert max(counts.values()) == 6  # 5.1, rounded up


def test_the_solver_finds_an_eligible_test_where_the_search_does_not(monkeypatch):
    pool = AdaptiveTest.prepare(whole_sets())
    monkeypatch.setattr(pool.search, "improve", lambda tests, *_, **__: tests)
    used = dict.fromkeys(AdaptiveTest(pool).shadow_test, 1)
    items = finish(AdaptiveTest(pool, max_exposure=0.5, exposure=used, earlier_tests=1))
    assert 21 <= len(items) <= 25 and not used.keys() & set(items)


def test_the_plain_design_needs_no_times():
    spec = sheets(discrete()["bank"].drop(columns=["rt_alpha", "rt_beta"]), DOMAINS)
    test = AdaptiveTest(spec, design="plain")
    assert len(finish(test, None)) == 12 and test.estimate.speed is None
    with pytest.raises(InputError, match="time"):
        AdaptiveTest(spec)


def test_with_several_groups_the_person_must_be_placed():
    groups = pd.DataFrame(
        {"group": ["standard", "extended"], "share": [0.9, 0.1], "limit multiplier": [1, 1.5]}
    )
    pool = AdaptiveTest.prepare(discrete(groups=groups))
    assert AdaptiveTest(pool, group="extended").seconds_left == 1.5 * 13 * 60
    with pytest.raises(InputError, match="standard"):
        AdaptiveTest(pool)


def test_the_clock_cannot_run_backwards(pool):
    test = AdaptiveTest(pool)
    test.record(test.next_item(), 1, 50, seconds_used=50)
    with pytest.raises(InputError, match="was already 50"):
        test.record(test.next_item(), 1, 3, seconds_used=3)


def test_a_reference_form_bars_no_items(pool):
    best = AdaptiveTest(pool).shadow_test
    spec = discrete() | {"reference": pd.DataFrame({"item": best})}
    assert AdaptiveTest(AdaptiveTest.prepare(spec)).shadow_test == best
