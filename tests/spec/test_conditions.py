import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ata_speed.errors import InputError
from ata_speed.spec.bank import read_bank
from ata_speed.spec.conditions import Columns
from tests.spec.small_specs import BANK, table

COLUMNS = Columns(read_bank(table(BANK)))


def matching(where, columns=COLUMNS):
    return "".join(np.array(columns.bank.ids)[columns.matching(where)])


@pytest.mark.parametrize(
    ("where", "items"),
    [
        ('domain = "Algebra" and dok >= 2', "B"),
        ("Domain == algebra", "AB"),
        ("domain = “Number sense” OR domain = Geometry and dok ≥ 3", "CDE"),
        ("(domain = Number sense or domain = Geometry) and dok = 3.0", "DE"),
        ("word count ≤ 20", "AB"),
        ("`Word_Count` between 20 and 40", "BCD"),
        ("b < −0.5", "A"),
        ("item in (A, 'F')", "AF"),
        ("tags contains linear", "A"),
        ("key is empty", "CE"),
        ("key is not blank", "ABDF"),
        # A blank fails a comparison and passes its `not`.
        ("key ≠ A", "BF"),
        ("not key = A", "BCEF"),
        ("key not in (A)", "BCEF"),
        ("dok < 2", "A"),
        ("not dok >= 2", "AF"),
    ],
)
def test_conditions(where, items):
    assert matching(where) == items


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("domian = Algebra", "Did you mean 'domain'"),
        ("domain in (Algebra, Geometri)", "Did you mean 'Geometry'"),
        ("dok = 4", "Choose from '1', '2', '3'"),
        ("item = a", "Did you mean A"),
        ("tags contains graph", "Did you mean 'graphs'"),
        ("domain > 2", "must hold numbers"),
        ('key = ""', "key is empty"),
        ("b > 0,5", "point in decimals"),
        ("dok = 1 and", "ends too soon"),
        ('bank["dok"].isin([2, 3])', "never run"),
        ("not " * 51 + "dok = 1", "nested more than 50"),
        ("(" * 100_001, "100,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(where, message):
    with pytest.raises(InputError, match=message):
        matching(where)


def test_codes_that_look_like_numbers_and_keywords_stay_apart():
    bank = "item,standard,state,scored\nA,1.1,OR,\nB,1.10,IN,no\nC,1.2,NA,yes"
    columns = Columns(read_bank(table(bank)))
    assert matching("standard = 1.10", columns) == "B"
    assert matching("state in (OR, NA) or state = IN", columns) == "ABC"
    assert matching("scored = yes", columns) == "AC"


TESTS = {"dok >= 2": "BCDE", "key = A": "AD", "b < 1": "ABCF", "tags is empty": "DEF"}
TREES = st.recursive(
    st.sampled_from([(text, set(items)) for text, items in TESTS.items()]),
    lambda inner: st.one_of(
        inner.map(lambda x: (f"not ({x[0]})", set("ABCDEF") - x[1])),
        st.builds(lambda x, y: (f"({x[0]}) and ({y[0]})", x[1] & y[1]), inner, inner),
        st.builds(lambda x, y: (f"{x[0]} or {y[0]}", x[1] | y[1]), inner, inner),
    ),
    max_leaves=8,
)


@given(TREES)
def test_logic_agrees_with_sets(tree):
    assert set(matching(tree[0])) == tree[1]


WORDS = "dok key b tags and or not in is empty contains between ( ) , = < ≠ ' 2 A 1e999 %"


@given(st.text() | st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join))
def test_any_text_gives_items_or_a_clear_error(text):
    with contextlib.suppress(InputError):
        assert COLUMNS.matching(text).shape == (6,)


def test_two_categories_joined_by_and_are_refused():
    with pytest.raises(InputError, match="both 'Algebra' and 'Geometry' as its domain"):
        matching("domain = Algebra and dok = 1 and Domain = Geometry")
    assert matching("dok in (1, 2) and dok in (2, 3)") == "BC"


def test_dates_are_compared_by_the_day():
    bank = table("item,used,typed\nA,2023-12-31,1/2/24\nB,2024-01-01 14:30:00,\nC,,\nD,2025-06-01,")
    columns = Columns(read_bank(bank))
    assert matching("used < 2024-01-01", columns) == "A"
    assert matching("used between 2024-01-01 and 2024-01-01", columns) == "B"
    assert (matching("used = 2024-01-01", columns), matching("used != 2024-01-01", columns)) == (
        "B",
        "AD",
    )
    assert matching("not used > 2024-01-01", columns) == "ABC"
    with pytest.raises(InputError, match="must hold dates here, but has '1/2/24' for item A"):
        matching("typed < 2024-01-01", columns)


def test_a_category_goes_by_its_commonest_spelling():
    columns = Columns(read_bank(table("item,area\nA,ethics\nB,Care\nC,Ethics\nD,Ethics\nE,")))
    codes, labels = columns.levels("area")
    assert (codes.tolist(), labels) == ([0, 1, 0, 0, -1], ["Ethics", "Care"])
