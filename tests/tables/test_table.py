import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ata_speed.errors import InputError
from ata_speed.tables.durations import parse_duration, parse_proportion
from ata_speed.tables.headers import recognise_headers
from ata_speed.tables.numbers import parse_number
from ata_speed.tables.reader import read_table


def table(**columns):
    return read_table(pd.DataFrame(columns), name="bank")


@pytest.mark.parametrize("dtype", [float, "Int64", "Float64", "category", object])
def test_numeric_ids_read_the_same_in_any_dtype(dtype):
    cells = table(item=pd.Series([7, None, 10], dtype=dtype), other="x")
    assert cells.text("item").tolist() == ["7", "", "10"]
    assert np.array_equal(cells.numbers("item"), [7, np.nan, 10], equal_nan=True)


def test_frames_give_their_index_lists_and_durations():
    frame = pd.DataFrame({"enemies": [["B", "C"], []], "time": pd.to_timedelta([90.5, 60], "s")})
    cells = read_table(frame.set_axis(pd.Index(["A", "B"], name="Item")))
    assert cells.text("item").tolist() == ["A", "B"]
    assert cells.text("enemies").tolist() == ["B;C", ""]
    assert cells.parsed("time", parse_duration).tolist() == [90.5, 60]


def test_categories_come_in_order_of_appearance():
    categories = table(person=["b", "a ", "-", "a", "b"], n=1).categories("person")
    assert list(categories.categories) == ["b", "a"]
    assert categories.codes.tolist() == [0, 1, -1, 1, 0]


def test_flags():
    cells = table(scored=["Yes", "FALSE", None, 1, "x"], n=1)
    assert cells.flags("scored", default=True).tolist() == [True, False, True, True, True]
    with pytest.raises(InputError, match="row 3.*'maybe'"):
        table(scored=["no", "maybe"]).flags("scored")


def test_every_bad_number_is_named_and_floods_are_cut_short():
    with pytest.raises(InputError) as error:
        table(b=["1", "inf", "", "1_0", "5%"], n=1).numbers("b", required=True)
    assert [message.split(":")[0][-1] for message in error.value.messages] == list("3456")
    with pytest.raises(InputError, match="980 more such cells"):
        table(b=["x"] * 1000).numbers("b")


def test_usual_headers_are_recognised_and_reported():
    spellings = {"item": ["item id"], "a": ["a param", "slope"], "b": ["difficulty"]}
    given = table(**{"Item_ID": ["A"], "A-Param": 1, "b": 0, "Difficulty": "hard"})
    known = recognise_headers(given, spellings)
    assert known.columns == ("item", "a", "b", "difficulty")
    assert known.notes[1] == "the bank DataFrame: the column 'A-Param' is read as 'a'."
    with pytest.raises(InputError, match="'aParam', 'Slope' could be 'a'"):
        recognise_headers(table(aParam=[1], Slope=[2]), spellings)


@pytest.mark.parametrize(
    ("text", "number"),
    [("1e-3", 0.001), ("0,125", 0.125), ("1.234,5", 1234.5), ("1,234.5", 1234.5), ("–2", -2)],
)
def test_numbers(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize(
    "text",
    ["110min", "1h50m", "1 h 50", "1:50:00", "6600 Seconds", "1 hour and 50 minutes", "110 min."]
    + [datetime.timedelta(minutes=110), datetime.time(1, 50)],
)
def test_durations(text):
    assert parse_duration(text) == 6600


@pytest.mark.parametrize(
    "text",
    ["110", 110, "1:50", "50m1h", "1h1h", "-5min", "0s", "5 parsecs", "1,500s", "", "1:75:00"],
)
def test_doubtful_durations_are_refused(text):
    with pytest.raises(InputError):
        parse_duration(text)


def test_five_is_not_five_percent():
    with pytest.raises(InputError, match="as in 5%"):
        parse_proportion("5")


@given(st.integers(0, 9), st.integers(0, 59), st.integers(1, 59))
def test_spellings_of_a_duration_agree(hours, minutes, seconds):
    total = 3600 * hours + 60 * minutes + seconds
    assert parse_duration(f"{hours}:{minutes:02}:{seconds:02}") == total
    assert parse_duration(f"{hours}h {minutes}min {seconds}s") == total


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_numbers_survive_as_text(number):
    assert table(b=[number, "NA"]).numbers("b")[0] == number


@pytest.mark.parametrize("parse", [parse_duration, parse_proportion, parse_number])
@given(text=st.text() | st.text("0123456789:.,hms %e-²٣"))
def test_any_text_gives_a_number_or_a_clear_error(parse, text):
    try:
        assert np.isfinite(parse(text))
    except InputError as error:
        assert str(error).endswith(".")
