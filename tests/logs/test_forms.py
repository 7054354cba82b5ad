"""The forms behind a log are found whole, however few people finished them."""

import numpy as np
import pandas as pd
import pytest

from ata_speed.analysis.logs.forms import common_forms, sample_forms
from ata_speed.analysis.logs.reader import read_log


def log_of(tests):
    rows = [(p, item, place) for p, test in enumerate(tests) for place, item in enumerate(test, 1)]
    return read_log(pd.DataFrame(rows, columns=["person", "item", "position"]).assign(time=30))


def forms_of(tests):
    log = log_of(tests)
    return [[int(log.item_ids[item]) for item in form] for form in common_forms(log)]


FORM = list(range(60, 0, -1))


def test_stopping_points_are_no_forms():
    assert forms_of([FORM] * 3 + [FORM[: 30 + person % 11] for person in range(200)]) == [FORM]


def test_a_form_that_everyone_skipped_some_of():
    rng = np.random.default_rng(0)
    found = forms_of([rng.permutation(FORM)[:52] for _ in range(100)])
    assert [sorted(form) for form in found] == [sorted(FORM)]


@pytest.mark.parametrize("other", [FORM[:40], [*FORM[:55], 71, 72, 73, 74, 75]])
def test_a_short_form_and_another_pretest_block_stay_apart(other):
    assert forms_of([FORM] * 50 + [other] * 40) == [FORM, other]


def test_a_rare_variant_adds_nothing_to_the_usual_form():
    assert forms_of([[*FORM[:55], *range(71, 78)]] * 2 + [FORM] * 50) == [FORM]


def test_samples_are_of_tests_that_were_not_cut_short():
    rng = np.random.default_rng(0)
    log = log_of([rng.permutation(300)[: 30 if person % 5 == 0 else 20] for person in range(100)])
    assert not common_forms(log)
    assert [len(form) for form in sample_forms(log)] == [30] * 5
