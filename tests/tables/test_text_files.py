import csv
import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ata_speed.errors import InputError
from ata_speed.tables import delimited, limits
from ata_speed.tables.reader import read_sheets, read_table

CLEAN = "item,b,domain\n007,-1.25,Algèbre\n008,0.5,NA\n009,2,None\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="bank.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


SAME = {
    "plain": CLEAN,
    "byte order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "Windows": CLEAN.encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "Unicode minus": CLEAN.replace("-", "−"),
    "accent typed apart": CLEAN.replace("è", "e\u0300"),
    "padding": CLEAN.replace(",", " ,\u00a0").replace("item", "ITEM"),
    "title": "Spring test\nSecond draft, for the panel\n\n" + CLEAN,
    "title with line break": '"Spring\ntest",,\nExported:,today\n' + CLEAN,
    "notes": CLEAN
    + "\nAgreed by the panel.\nSee the minutes, page two, for more detail, if any.\n",
    "announced note": CLEAN + "Source: pilot\n",
    "totals": CLEAN + "Total,1.25,\n",
    "empty rows and columns": "".join(f",{line},,\n,,,,,\n" for line in CLEAN.splitlines()),
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "no last line break": CLEAN.rstrip(),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_ways_of_saving_give_the_same_table(read, content):
    assert read(content).frame().to_dict("list") == {
        "item": ["007", "008", "009"],
        "b": [-1.25, 0.5, 2],
        "domain": ["Algèbre", "NA", "None"],
    }


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    table = read('A title\n\nitem,b,stem\nA,1,"two\nlines"\n\nB,x,\nC,y,\n')
    assert table.rows.tolist() == [4, 6, 7]
    with pytest.raises(InputError) as error:
        table.numbers("b")
    assert [m.split(":")[0] for m in error.value.messages] == ["bank.csv, row 6", "bank.csv, row 7"]


@pytest.mark.parametrize(
    ("content", "first_column"),
    [
        ("item,b\nA,1\n\nB\n", ["A", "B"]),
        ("item\nItem 1\n\nItem 2\n", ["Item 1", "Item 2"]),
        ("item\nGrade 4 item 1\n\nGrade 4 item 2\n", ["Grade 4 item 1", "Grade 4 item 2"]),
        ("rule,type\nx,items\n\nno old items,exclude\n", ["x", "no old items"]),
        ("group,speed\nslow,-1\nfast,1\naverage,0\n", ["slow", "fast", "average"]),
        ("Spring form A,Spring form B\nA,B\nC,D\n", ["A", "C"]),
        ("Spring form A\nA\nC\n", ["A", "C"]),
        ("Spring test\n\nitem\nA\nC\n", ["A", "C"]),
        ("1,2\nA,B\nC\n", ["A", "C"]),
        ("item,b\n", []),
    ],
)
def test_no_data_row_is_taken_for_a_title_or_a_note(read, content, first_column):
    table = read(content)
    assert table.text(table.columns[0]).tolist() == first_column


def test_expected_headers_find_the_header_under_a_full_row(read):
    table = read("Exported,today\nsetting,value\nforms,2\n", expect=["setting", "value"])
    assert table.columns == ("setting", "value")
    assert table.notes == ("bank.csv: the header is taken from row 2.",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item,enemies\nA,B, C\nB,A\nC,A\n", "row 2: the row has more cells"),
        ("item,b\n" + "A,1\n" * 60_000 + "B,1,2\n", "row 60002: the row has more cells"),
        ("item,b\n" + "A,1\n" * 60_000 + "B,1,2,3\n", "row 60002: the row has more cells"),
        ("rule,min,\nx,1,5\n", "column C holds '5' but has no header"),
        ("item,b,B\nA,1,2\n", "two columns are called 'B'"),
        ('item,b\nA,1\n"B,2\nC,3\n', "row 3: a cell opens a double quote"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "not a text file"),
    ],
    ids=range(8),
)
def test_broken_files_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_names_its_neighbour(read, tmp_path):
    read(CLEAN)
    with pytest.raises(InputError, match="Did you mean 'bank.csv'"):
        read_table(tmp_path / "bnak.csv")


def test_separators_of_thousands_are_not_guessed(read):
    assert read("a;b\n1,152;0,5\n").numbers("a").tolist() == [1.152]
    assert read("a;b\n1.152;0.5\n").numbers("a").tolist() == [1.152]
    for content in ("a;b\n1.152;0,5\n", "a;b\n1,152;0.5\n", "a;b\n1,152;3\n", 'a\n"1,152"\n7\n'):
        for typed in ("numbers", "typed"):
            with pytest.raises(InputError, match="could be 1.152 or 1152"):
                getattr(read(content), typed)("a")


@pytest.mark.parametrize("odd_cell", ["", "NA", "slow"])
def test_long_files_read_like_short_ones(read, monkeypatch, odd_cell):
    lines = [f"{n % 300:04},{n / 7:.6f}" for n in range(1000)]
    content = "\n".join(["person,time", *lines, "", f"0001,{odd_cell}", "0002,1"])
    short = read(content)
    monkeypatch.setattr(delimited, "_LARGE_BYTES", 0)
    monkeypatch.setattr(delimited, "_CELLS_AT_ONCE", 200)
    long = read(content)
    pd.testing.assert_frame_equal(long.frame(), short.frame())
    assert np.array_equal(long.rows, short.rows)


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_TEXT_BYTES", "a\n" * 100),
        ("MAX_TEXT_BYTES", gzip.compress(b"a\n" * 1000)),
        ("MAX_ROWS", "a\n" * 101),
        ("MAX_COLUMNS", "a," * 101),
        ("MAX_CELLS", "a,b,c\n" * 40),
    ],
    ids=range(5),
)
def test_limits(read, monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match="limit"):
        read(content)


def test_a_folder_gives_its_text_files_by_name(tmp_path):
    for name in ("Max_Use.CSV", "bank.tsv", "~$bank.csv", "readme.md"):
        (tmp_path / name).write_text("item\nA\n")
    assert set(read_sheets(tmp_path)) == {"max use", "bank"}
    (tmp_path / "bank.csv").write_text("item\nB\n")
    with pytest.raises(InputError, match="both 'bank'"):
        read_sheets(tmp_path)


def test_text_files_do_not_wait_for_workbook_libraries(tmp_path):
    (tmp_path / "bank.csv").write_text("item\nA\n")
    script = (
        "import sys; from ata_speed.tables.reader import read_sheets; read_sheets(sys.argv[1]);"
        "assert not {'openpyxl', 'python_calamine'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


@given(content=st.binary(max_size=60) | st.text('a1,;"\n\r\t -.', max_size=40).map(str.encode))
def test_any_bytes_give_a_table_or_a_clear_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content)
    try:
        table = read_table(path)
        assert table.frame().shape == (len(table), len(table.columns))
    except InputError as error:
        assert str(error).startswith("any.csv")


@given(
    rows=st.lists(
        st.tuples(*[st.text('ab1,;"\né', min_size=1).map("x{}x".format)] * 2), max_size=5
    ),
    delimiter=st.sampled_from(",;\t"),
)
def test_what_a_spreadsheet_writes_comes_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("item", "stem"), *rows])
    assert [tuple(cells.values()) for _, cells in read_table(path).records()] == rows
