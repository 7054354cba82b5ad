"""Codes, item columns, covariates and logs."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ata_speed import InputError
from ata_speed.analysis.fairness.reader import Request, read_responses
from ata_speed.analysis.fairness.simulated import Truth, simulate_responses
from ata_speed.analysis.logs.layout import LogLayout

PEOPLE = """person,sex,age,q1,q2,q3,q4
A,f,20.5,1,,0,
B,M,31,1,0,1,1
C,m,22,,,,
D,F,40,0,9,r,r
E,,25,r,1,NA,9
"""
CODES = {"omitted": ["9"], "not_reached": ["R"]}


def table(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def read(source=PEOPLE, **options):
    source = table(source) if isinstance(source, str) else source
    return read_responses(source, Request(**options))


def test_only_a_trailing_run_is_not_reached():
    responses, _, _ = read(items=["q*"], **CODES)
    assert responses.num_reached.tolist() == [3, 4, 0, 2, 4]
    assert responses.attempted.sum(axis=1).tolist() == [2, 4, 0, 1, 1]
    assert responses.score.tolist() == [1, 3, 0, 0, 1]


def test_one_code_for_everything_unanswered_is_read_by_position():
    responses, _, _ = read(items=["q*"], omitted=["9"], not_reached=["9", "r"])
    assert responses.num_reached.tolist() == [3, 4, 0, 1, 2]


def test_the_users_codes_displace_the_defaults():
    responses, _, _ = read("a,b,c\n2,0,1\n1,2.0,0", correct=["2"], wrong=["1"], not_reached=["0"])
    assert (responses.num_reached.tolist(), responses.score.tolist()) == ([3, 2], [1, 1])


@pytest.mark.parametrize(
    ("items", "expected"),
    [(["Q?"], "1234"), (["q2..q4"], "234"), (["q3, q1"], "31"), (["q4", "q1..q2"], "412")],
)
def test_item_columns_come_in_the_order_named(items, expected):
    assert read(items=items, **CODES)[0].item_ids == tuple(f"q{k}" for k in expected)


def test_covariates_interactions_and_missing_values():
    responses, design, notes = read(by=["sex:age"], baselines={"Sex": "m"}, **CODES)
    assert (responses.person_ids, responses.num_left_out) == (tuple("ABCD"), 1)
    assert any("'sex' are left out: 1 of 5, the first on row 6" in note for note in notes)
    names = [(effect.term, effect.level, effect.baseline) for effect in design.effects]
    assert names == [("sex", "f", "M"), ("age", None, None), ("sex:age", "f", "M")]
    age, female = np.array([20.5, 31, 22, 40]) - 28.375, np.array([1, 0, 0, 1])
    units = [effect.unit for effect in design.effects]
    np.testing.assert_allclose(design.matrix * units, np.column_stack([female, age, female * age]))


def test_a_few_whole_numbers_are_codes_unless_called_numeric():
    text = "school,q1,q2\n" + "\n".join(f"{school},1,0" for school in (10, 9, 2, 2))
    assert [effect.level for effect in read(text, by=["school"])[1].effects] == ["9", "10"]
    assert read(text, by=["school"], numeric=["school"])[1].effects[0].level is None


def test_items_sorted_as_text_are_refused_unless_confirmed():
    text = "q1,q10,q2\n1,,0"
    with pytest.raises(InputError, match="alphabetical order"):
        read(text)
    assert read(text, items=["q1..q2"])[0].item_ids == ("q1", "q10", "q2")


def test_a_subgroup():
    responses, _, _ = read(where="sex = f or age > 30", **CODES)
    assert (responses.person_ids, len(responses.item_ids)) == (tuple("ABD"), 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": ["q*"]}, r"row 6: column 'q1' holds 'r'(.|\n)*row 5: column 'q2' holds '9'"),
        ({"by": ["sex"], **CODES}, "'age' are not numbered.*--items 'q\\*'"),
        ({"by": ["sexx"]}, "Is 'sex' meant"),
        ({"by": ["sex:"]}, "is not a term"),
        ({"items": ["z*"]}, "no column fits"),
        ({"items": ["q1"]}, "2 to 300 items"),
        ({"correct": ["x"], "wrong": ["X"]}, "two meanings"),
        ({"omitted": ["-"]}, "read as empty"),
        ({"where": "sex = x"}, "no row has sex 'x'"),
        ({"where": "age > 99"}, "no row meets"),
        ({"by": ["sex", "age"], "where": "sex = f", **CODES}, "nothing to compare"),
        ({"by": ["sex", "age"], "baselines": {"sex": "x"}, **CODES}, "nobody has 'x'"),
        ({"by": ["sex", "age"], "numeric": ["height"], **CODES}, "'height' is not among"),
        ({"by": ["sex", "age"], "categorical": ["age"], **CODES}, "cannot be told from"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        read(**options)


def test_a_repeated_person_and_a_stray_word_among_numbers_are_refused():
    with pytest.raises(InputError, match="row 3: column 'person' repeats 'A'"):
        read("person,a,b\nA,1,0\nA,0,1")
    with pytest.raises(InputError, match="row 10: in column 'age'"):
        read("age,a,b\n" + "\n".join(f"{age},1,0" for age in [*range(20, 28), "old"]), by=["age"])


@settings(max_examples=10)
@given(st.integers(0, 1000), st.booleans())
def test_a_log_in_any_row_order_equals_its_table(seed, keep_empty_rows):
    wide, _ = simulate_responses(seed, 40, Truth(num_items=6, tau0=-2))
    wide = wide.dropna(subset="q01")
    log = wide.melt(["person", "gender", "condition"], var_name="item", value_name="score")
    log["position"] = log["item"].str[1:].astype(int)
    log["item"] = (7 - log["position"]).astype(str)  # ids that run against the order
    log = (log if keep_empty_rows else log.dropna()).sample(frac=1, random_state=seed)
    expected, expected_design, _ = read(wide, by=["gender"], items=["q*"])
    found, design, _ = read(log, by=["gender"])
    order = [found.person_ids.index(person) for person in expected.person_ids]
    assert (found.cells[order] == expected.cells).all()
    assert (design.matrix[order] == expected_design.matrix).all()


def test_a_log_in_which_orders_differ():
    log = "person,item,position,score,time\nA,x,1,1,5\nA,y,2,0,5\nA,z,3,,4\nB,z,1,1,3\nB,x,2,,0"
    responses, _, _ = read(log)
    assert responses.item_ids == ("x", "y", "z")
    assert responses.by_item(responses.reached).tolist() == [[1, 1, 1], [0, 0, 1]]
    assert responses.by_item(responses.correct).tolist() == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("rows", "layout", "message"),
    [
        ("A,x,1,1\nA,y,2,0\nB,z,1,1", LogLayout(position="at"), "one form at a time"),
        ("A,x,1,1\nA,y,2,0\nB,x,2,1", LogLayout(position="at"), "person 'B' has a gap"),
        ("A,x,10,1\nA,y,20,0", LogLayout(position="at"), "positions run to 20"),
        ("A,x,1,1\nA,y,2,0\nB,y,1,1", LogLayout(), "Name it with --position"),
    ],
)
def test_a_log_that_leaves_the_unreached_items_unknown_is_refused(rows, layout, message):
    with pytest.raises(InputError, match=message):
        read(f"person,item,at,score\n{rows}", layout=layout)


def blank_table(headers, people=60):
    return pd.DataFrame(1.0, index=range(people), columns=headers)


@pytest.mark.parametrize("stray", ["L2", "pass_2024"])
def test_a_numbered_covariate_is_not_the_last_item(stray):
    items = [f"{part}{number}" for part in ("alg", "geo") for number in range(1, 6)]
    assert read(blank_table(items))[0].item_ids == tuple(items)
    with pytest.raises(InputError, match=f"'{stray}' are not numbered like the items"):
        read(blank_table([*items, stray]))


def test_alphabetical_order_is_noticed_wherever_the_number_stands():
    with pytest.raises(InputError, match="alphabetical order"):
        read(blank_table(sorted(f"Q{number}_score" for number in range(1, 13))))


def test_a_second_booklet_is_refused():
    wide = blank_table([f"q{number}" for number in range(1, 13)])
    wide.iloc[:30, :4], wide.iloc[30:, 8:] = np.nan, np.nan
    with pytest.raises(InputError, match="30 people leave exactly the items 'q1' to 'q4' blank"):
        read(wide)


@pytest.mark.parametrize(("score", "time"), [("0", "0"), ("0", ""), ("", "00:00:00"), ("", "-99")])
def test_rows_that_stand_for_items_not_reached(score, time):
    rows = ["A,1,1,1,20", "A,2,2,0,30", f"A,3,3,{score},{time}"]
    rows += ["B,1,1,0,20", "B,2,2,1,30", "B,3,3,,0.5"]
    responses = read("\n".join(["person,item,position,score,time", *rows]))[0]
    assert responses.num_reached.tolist() == [2, 3]
