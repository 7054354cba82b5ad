"""All TestDesign-style files here are invented."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ata_speed import InputError, assemble, convert
from ata_speed.cli.app import exit_status
from ata_speed.problem.verdict import judge
from ata_speed.spec.load import load_spec
from ata_speed.spec.testdesign.expressions import Term, evaluate

POOL = """ID,MODEL,PAR1,PAR2,PAR3,PAR4
1,3PL,1.2,-0.3,0.2,
2,GPC,0.8,-0.5,0.7,
3,GR,1.5,-1,0,1.2
4,1PL,0.5,,,
5,2,2,0.5,9,
6,PC,0.5,0.5,,
"""
# In another order than the pool's, and with names that a bank reserves.
ATTRIBUTES = """ID,STID,Grade,Word count,Kind,B,Time
6,,5,60,x,1,0
1,S1,3,10,x,1,0
2,S1,4,20,X,2,0
3,S2,,30,,1,0
4,S2,3,40,NA,2,0
5,S3,4,50,y,1,0
"""
STIMULI = "STID,Grade,LB,UB\nS1,3,2,2\nS2,4,1,2\nS3,8,1,1\nS4,9,1,1\n"
HEADER = ["CONSTRAINT_ID", "TYPE", "WHAT", "CONDITION", "LB", "UB", "ONOFF"]
LENGTH = ("Number", "Item", "", 3, 3)
ANY_STIMULI = ("Number", "Stimulus", "", 0, 3)
PER_STIMULUS = ("Number", "Item", "Per Passage", 1, 2)


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def constraints(*rows):
    padded = [(f"R{n}", *row, "", "", "", "")[:7] for n, row in enumerate(rows, 1)]
    return pd.DataFrame(padded, columns=HEADER)


def converted(*rows, **options):
    files = (frame(POOL), frame(ATTRIBUTES), constraints(*rows), frame(STIMULI))
    return convert("testdesign", *files, **options)


def stimuli_of(form):
    return {"S1" if item < 3 else "S2" if item < 5 else "S3" for item in form - {6}}


def grades(form):
    return sum({"S1": 3, "S2": 4, "S3": 8}[name] for name in stimuli_of(form))


def words(form):
    return 10 * sum(form)


ITEM_RULES = [
    (("Number", "Item", "GRADE != 3", 2, 2), lambda f: len(f & {2, 5, 6}) == 2),
    (("Number", "Item", "!(GRADE == 3)", 2, 2), lambda f: len(f & {2, 5, 6}) == 2),
    (("Count", "Item", "!GRADE %in% 3", 2, 2), lambda f: len(f & {2, 3, 5, 6}) == 2),
    (("Number", "Item", 'GRADE == "4" | is.na(GRADE)', 0, 1), lambda f: len(f & {2, 3, 5}) <= 1),
    (("Number", "Item", 'KIND == "x"', 1, 1), lambda f: len(f & {1, 6}) == 1),
    (("Number", "Item", "is.na(KIND)", 1, 1), lambda f: 4 in f),
    (("Number", "Item", "WORD.COUNT / GRADE > 11", 2, 3), lambda f: len(f & {4, 5, 6}) >= 2),
    (("Number", "Item", "INDEX <= 2 & B > -1", 2, 2), lambda f: {6, 1} <= f),
    (
        ("Number", "Item", "GRADE", 1, 1),
        lambda f: 6 in f and len(f & {1, 4}) == len(f & {2, 5}) == 1,
    ),
    (("Number", "Item", "KIND", 0, 1), lambda f: not {1, 6} <= f),
    (("Sum", "Item", "WORD.COUNT", 80, 100), lambda f: 80 <= words(f) <= 100),
    (("Sum", "Item", "WORD.COUNT, B == 2", 30, 50), lambda f: words(f & {2, 4}) == 40),
    (("Sum", "Item", "WORD.COUNT[ID %in% 1:2]", 30, 50), lambda f: {1, 2} <= f),
    (("Mean", "Item", "WORD.COUNT", 20, 30), lambda f: words(f) <= 90),
    (("Average", "Item", "WORD.COUNT, B == 2", 20, 30), lambda f: {2, 4} <= f),
    (("Include", "Item", 'ID %in% c("001", 77)'), lambda f: 1 in f),
    (("Not Include", "Item", "GRADE < 4"), lambda f: not f & {1, 4}),
    (("XOR", "Item", "ID %in% c(1, 2, 3)"), lambda f: len(f & {1, 2, 3}) <= 1),
    (("AllOrNone", "Item", "B == 2"), lambda f: len(f & {2, 4}) != 1),
    (("Exclude", "Item", "B == 2", "", "", "off"), lambda f: True),
    (("Exclude", "Item", "B == 2", "", "", "no"), lambda f: not f & {2, 4}),
]
STIMULUS_RULES = [
    (("Number", "Passage", "", 2, 2), lambda f: len(stimuli_of(f)) == 2),
    (("Number", "Set", "GRADE >= 4", 1, 1), lambda f: len(stimuli_of(f) - {"S1"}) == 1),
    (("Number", "Set", "!GRADE %in% 3", 1, 1), lambda f: len(stimuli_of(f) - {"S1"}) == 1),
    (("Sum", "Stimulus", "GRADE", 7, 11), lambda f: 7 <= grades(f) <= 11),
    (("Include", "Stimulus", 'STID == "S2"'), lambda f: "S2" in stimuli_of(f)),
    (("Exclude", "Stimulus", "GRADE == 3"), lambda f: "S1" not in stimuli_of(f)),
    (("Enemy", "Stimulus", "GRADE < 5"), lambda f: not {"S1", "S2"} <= stimuli_of(f)),
    (("IIF", "Testlet", "GRADE < 5"), lambda f: len(stimuli_of(f) - {"S3"}) != 1),
]
CASES = [
    *(([rule], allows) for rule, allows in ITEM_RULES),
    *(([ANY_STIMULI, PER_STIMULUS, rule], allows) for rule, allows in STIMULUS_RULES),
    ([ANY_STIMULI], lambda f: len(f & {1, 2}) != 1),  # LB and UB of the stimulus file
    (
        [("Number", "Set", "", 2, 2), PER_STIMULUS, ("Average", "Set", "GRADE", 5, 5.5)],
        lambda f: stimuli_of(f) == {"S1", "S3"},
    ),
]


@pytest.mark.parametrize(("rows", "allows"), CASES, ids=[str(rows[-1][:3]) for rows, _ in CASES])
def test_each_rule_allows_exactly_the_forms_it_should(rows, allows):
    spec = load_spec(converted(LENGTH, *rows).sheets)
    forms = list(combinations(range(1, 7), 3))
    allowed = [form for form in forms if judge(spec, (np.array(form) - 1,)).rules_met]
    assert allowed == [form for form in forms if allows(set(form))]
    assert allowed


def test_parameters_mean_what_they_mean_in_testdesign():
    bank = load_spec(converted(LENGTH).sheets).bank
    # At 0.5, the last three have equally likely scores: variances 1/4, 1/4 (slope 2) and 2/3.
    information = [0.214243, 0.342312, 0.672141, 1 / 4, 1, 2 / 3]
    assert bank.responses.information(0.5) == pytest.approx(information, abs=1e-6)
    assert bank.times is None


def test_differences_in_meaning_are_stated():
    rows = [("Sum", "Item", "B, GRADE > 3", 0, 9), ("Include", "Item", "ID %in% c(1, 77)")]
    result = converted(LENGTH, ANY_STIMULI, *rows, ("Order", "Item", "B"), at=[-1, 1])
    for words in ("weighted sum", "adds them in", "unrelated item", "'77'", "stay together"):
        assert any(words in note for note in result.notes), words
    assert load_spec(result.sheets).order_by == ("b attribute",)


def test_all_bad_rows_are_refused_together():
    conditions = [
        'system("x")',
        "GRADE == c(3, 4)",
        "B<-1",
        "B = 1",
        "B > 1 && B < 3",
        'KIND < "x"',
    ]
    rows = [("Number", "Item", text, 1, 2, "OFF") for text in [*conditions, "GRAED == 3", "B > 9"]]
    with pytest.raises(InputError) as error:
        converted(LENGTH, *rows, ("Number", "Item", "B == 1", 1), ("Numbr", "Item"))
    assert len(error.value.messages) == 10
    assert "row 9: R8: no attribute is called 'GRAED'. Did you mean 'GRADE'?" in str(error.value)


@pytest.mark.parametrize(
    ("rows", "message"),
    [([("Number", "Item", "B == 1", 1, 2)], "test length"), ([LENGTH, PER_STIMULUS], "WHAT")]
    + [([LENGTH, ("Sum", "Item", "GRADE", 0, 9)], "blank for item 3")],
)
def test_incomplete_files_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        converted(*rows)


@pytest.mark.parametrize("out", ["spec", "spec.xlsx"])
def test_the_command_writes_a_spec_once(tmp_path, out):
    files = {
        "pool": frame(POOL),
        "attributes": frame(ATTRIBUTES),
        "constraints": constraints(LENGTH),
    }
    command = ["convert", "testdesign", "--at", "0.5", "--out", str(tmp_path / out)]
    for name, table in files.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        command += [f"--{name}", str(tmp_path / f"{name}.csv")]
    assert exit_status(command) == 0
    best = assemble(tmp_path / out, method="milp").to_dict()["objective"]
    assert best == pytest.approx(1 + 0.672141 + 2 / 3, abs=1e-6)
    assert exit_status(command) == 2


PIECES = ["==", "%in%", "c(", "is.na(", "TRUE", '"a"', "-2", *'XT1<!&|(),:+/" ']


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_condition_gives_a_result_or_a_clear_error(text):
    columns = {
        "X": Term(pd.Series([1, None], dtype="Float64"), "x", "column"),
        "T": Term(pd.Series(["a", None], dtype="string"), "t", "column"),
    }
    try:
        assert len(evaluate(text, columns, 2, []).truth) == 2
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("name", "optimum"),
    [
        ("science_1000", 19.798275),
        ("reading_303", 12.896558),
        ("fatigue_95", 39.902944),
        ("bayes_320", 10.630915),
    ],
)
def test_the_sample_sets_give_testdesigns_own_optima(shared, name, optimum):
    kinds = ("itempool", "itemattrib", "constraints", "stimattrib")
    files = [shared / "data" / "testdesign" / f"{kind}_{name}.csv" for kind in kinds]
    sheets = convert("testdesign", *(file for file in files if file.exists())).sheets
    result = assemble(sheets, method="milp").to_dict()
    assert (result["status"], result["objective"]) == ("optimal", pytest.approx(optimum, abs=1e-6))


@pytest.mark.parametrize(("cells", "matches"), [(["1", "01", "A"], 1), (["1", "01", "2"], 2)])
def test_leading_zeros_are_lost_only_where_r_would_read_numbers(cells, matches):
    column = Term(pd.Series(cells, dtype="string"), "obj", "column")
    assert evaluate("OBJ == 1", {"OBJ": column}, 3, []).truth.sum() == matches
