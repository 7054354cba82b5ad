"""The forms behind a log are found whole, however few people finished them."""

import numpy as np
import pandas as pd
import pytest

from ata_speed.analysis.logs.forms import common_forms, sample_forms
from ata_speed.analysis.logs.reader import read_log


def log_of(tests):
    """Item 0 stands for one that was skipped."""
    rows = [(p, item, place) for p, test in enumerate(tests) for place, item in enumerate(test, 1)]
    table = pd.DataFrame(rows, columns=["person", "item", "position"])
    return read_log(table.query("item > 0").assign(time=30))


def forms_of(tests):
    log = log_of(tests)
    return [[int(log.item_ids[item]) for item in form] for form in common_forms(log)]


FORM = list(range(60, 0, -1))


def test_stopping_points_are_no_forms():
    assert forms_of(
        [FORM] * 3 + [FORM[:stop] for stop in np.random.default_rng(0).binomial(60, 0.7, 200)]
    ) == [FORM]


def test_a_form_that_everyone_skipped_some_of():
    rng = np.random.default_rng(0)
    found = forms_of([np.where(rng.random(60) < 0.1, 0, rng.permutation(FORM)) for _ in range(100)])
    assert [sorted(form) for form in found] == [sorted(FORM)]


@pytest.mark.parametrize("other", [FORM[:40], [*FORM[:55], 71, 72, 73, 74, 75]])
def test_a_short_form_and_another_pretest_block_stay_apart(other):
    assert forms_of([FORM] * 50 + [other] * 10) == [FORM, other]


def test_a_rare_variant_adds_nothing_to_the_usual_form():
    assert forms_of([[*FORM[:55], *range(71, 78)]] * 2 + [FORM] * 50) == [FORM]


def test_samples_are_of_tests_that_were_not_cut_short():
    rng = np.random.default_rng(0)
    log = log_of(
        [1 + rng.permutation(300)[: 30 if person % 5 == 0 else 20] for person in range(100)]
    )
    assert not common_forms(log)
    assert [len(form) for form in sample_forms(log)] == [30] * 5


@pytest.mark.parametrize(("fixed", "drawn", "pool"), [(40, 5, 40), (0, 40, 60)])
def test_items_drawn_from_a_pool_are_not_joined_into_one_form(fixed, drawn, pool):
    rng = np.random.default_rng(0)
    assert not forms_of([[*FORM[:fixed], *100 + rng.permutation(pool)[:drawn]] for _ in range(500)])


def test_one_person_who_saw_everything_makes_no_form():
    first, second = FORM[:40], FORM[20:]
    stopped = [first[:stop] for stop in range(25, 40)]
    assert forms_of([first] * 50 + [second] * 40 + stopped + [FORM]) == [first, second]
