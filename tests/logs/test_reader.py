import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ata_speed import InputError
from ata_speed.analysis.logs.reader import LogLayout, read_log
from ata_speed.analysis.logs.simulate import simulate_log

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def from_text(text, attributes=(), **layout):
        (path := tmp_path / "log.csv").write_text(text.replace(" | ", "\n") + "\n")
        return read_log(path, LogLayout(**layout), attributes=attributes)

    return from_text


def entries(log):
    frame = pd.DataFrame({"seconds": log.seconds, "score": log.score, "position": log.position})
    frame.index = [
        (log.person_ids[p], log.item_ids[i]) for p, i in zip(log.person, log.item, strict=True)
    ]
    return frame.sort_index()


@pytest.mark.parametrize(
    "text",
    [
        "person,item,time,score | A,1,10,1 | A,2,20,0 | B,2,40,1 | B,1,30,1",
        "Subject,Item_ID,RT,accuracy | A,1,10,TRUE | A,2,20,FALSE | B,1,30,TRUE | B,2,40,TRUE",
        "id,item,resp,rt (ms) | A,1,1,10000 | A,2,0,20000 | B,1,1,30000 | B,2,1,40000",
        "person;item;dur;score | A;1;0:00:10;1 | A;2;0:00:20;0 | B;1;0:00:30;1 | B;2;0:00:40;1",
        "person,item,time,score | A,1,0:10,1 | A,2,00:20,0 | B,1,0:30.0,1 | B,2,0:00:40,1",
        "EID,Tot_time,iresp.1,iresp.2,iraw.1,iraw.2,idur.1,idur.2"
        " | A,30,4,2,1,0,10,20 | B,70,4,3,1,1,30,40",
        "ID,y_1,y_2,RT_1,RT_2,log_RT_1,log_RT_2 | A,1,0,10,20,2.3,3 | B,1,1,30,40,3.4,3.7",
        "person,1,1_time,2,2_time,total_time | A,1,10,0,20,30 | B,1,30,1,40,70",
    ],
)
def test_usual_layouts_give_the_same_log(read, text):
    log = read(text)
    assert (log.person_ids, log.item_ids) == (("A", "B"), ("1", "2"))
    assert log.seconds.tolist() == [10, 20, 30, 40]
    assert log.score.tolist() == [1, 0, 1, 1]


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(2, 12), st.integers(2, 8))
def test_row_order_and_layout_do_not_matter(seed, people, length):
    truth = simulate_log(people, 8, length=length, seed=seed)
    long = truth.table().astype({"person": str, "item": str}).sample(frac=1, random_state=seed)
    wide = long.pivot(index="person", columns="item")
    wide.columns = [f"{role}_{item}" for role, item in wide.columns]
    for table in (long, wide):
        pd.testing.assert_frame_equal(entries(read_log(table)), entries(truth.log))


def test_zero_blank_and_coded_values_are_missing(read):
    text = "person,item,time,score | A,1,0,1 | A,2,,0 | A,3,-99,1 | A,4,9,9 | A,5,,"
    log = read(text, missing_time=["-99"], missing_score=["9"])
    np.testing.assert_equal(log.seconds, [NAN, NAN, NAN, 9])
    np.testing.assert_equal(log.score, [1, 0, 1, NAN])
    assert "zero (1) or blank (2)" in " ".join(log.notes)


@pytest.mark.parametrize(
    ("repeats", "seconds", "score"), [("sum", 15, 1), ("first", 10, 0), ("last", 5, 1)]
)
def test_revisits(read, repeats, seconds, score):
    log = read("person,item,time,score | A,1,10,0 | A,2,20,1 | A,1,5,1", repeats=repeats)
    assert (log.seconds.tolist(), log.score.tolist()) == ([seconds, 20], [score, 1])


def test_a_stated_unit_is_applied(read):
    assert read("person,item,time | A,1,1.5", time_unit="minutes").seconds.tolist() == [90]


def test_the_standard_name_wins_and_the_reader_says_so(read):
    text = "person,item,item_id,trial,time | A,x,x1,2,10 | A,y,y1,1,20"
    log = read(text)
    assert (log.item_ids, log.position) == (("x", "y"), None)
    assert "--item 'item_id'" in " ".join(log.notes)
    named = read(text, item="item_id", position="trial")
    assert [named.item_ids[item] for item in named.items_of(0)] == ["y1", "x1"]


def test_a_bare_star_takes_all_other_columns(read):
    log = read("person,sex,Q1,Q2 | A,f,10, | B,m,30,40", ["sex"], time="*")
    assert (log.item_ids, log.seconds.tolist()) == (("Q1", "Q2"), [10, 30, 40])
    assert log.attributes["sex"].tolist() == ["f", "m"]


def test_attributes_can_come_from_a_table_of_persons():
    log = pd.DataFrame({"subject": [2, 1, 3], "item": "x", "rt": 10})
    persons = pd.DataFrame({"subject": [1, 2], "gender": ["f", "m"]})
    groups = read_log(log, attributes=["gender"], persons=persons).groups("gender")
    assert {name: members.argmax() for name, members in groups.items()} == {
        "m": 0,
        "f": 1,
        "not stated": 2,
    }


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "person,item,time | A,1,10 | A,1,12",
            {},
            "row 3: person 'A' already has item '1' on row 2",
        ),
        ("person,item,time | A,1,10 | A,2,-1", {}, "row 3: .*negative time"),
        ("person,item,time | A,1,slow | ,2,10", {}, "(?s)row 2: .*'slow'"),
        ("person,item,time | A,1,45000", {}, "--time-unit"),
        ("person,item,time | A,1,0.8", {}, "--time-unit"),
        ("person,item,time_ms | A,1,45000", {"time_unit": "seconds"}, "is in ms"),
        ("person,item,rt,duration | A,1,10,12", {}, "'rt', 'duration' could be the time"),
        ("person,item,time,score | A,1,10,0.5", {}, "whole number of points"),
        ("person,item,time,position | A,1,10,1 | A,2,10,1", {}, "row 3: .* at position 1"),
        ("person,item,time,position | A,1,10,", {}, "not a position"),
        ("person,item,time,sex | A,1,10,f | A,2,10,m", {"attributes": ["sex"]}, "row 3: .*differs"),
        ("who,item,time | A,1,10", {}, "--person"),
        ("person,Q1,Q2 | A,10,20", {}, "no times were found"),
        ("person,RT_1,RT_2,dur_1,dur_2 | A,10,20,11,21", {}, "could hold the times"),
        ("person,RT_1,RT_2,y_01,y_02 | A,10,20,1,0", {}, "same item ids"),
        ("person,item,time", {}, "no responses"),
    ],
)
def test_mistakes_and_ambiguities_are_refused(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_minutes_and_seconds_that_a_spreadsheet_took_for_hours_are_refused(read):
    text = "person,item,time | A,1,0:51:00 | A,2,1:10:00"
    with pytest.raises(InputError, match="stores a typed 0:51 as 0:51:00"):
        read(text)
    assert read(text, time_unit="seconds").seconds.tolist() == [3060, 4200]


def test_groups_ignore_case(read):
    text = "person,item,time,l1 | A,1,9,esl | A,2,9,ESL | B,1,9,Native | C,1,9,ESL"
    groups = read(text, attributes=["l1"]).groups("l1")
    assert {name: members.sum() for name, members in groups.items()} == {"ESL": 2, "Native": 1}


def test_people_who_lost_their_leading_zeros_are_not_left_without_a_group():
    log = pd.DataFrame({"person": ["07", "10"], "item": "Q", "time": 9})
    persons = pd.DataFrame({"person": [7, 10], "l1": "ESL"})
    with pytest.raises(InputError, match="person 7 is not in the log, but 07 is"):
        read_log(log, attributes=["l1"], persons=persons)
