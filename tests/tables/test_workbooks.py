import datetime
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter

from ata_speed.errors import InputError
from ata_speed.tables import limits
from ata_speed.tables.durations import parse_duration
from ata_speed.tables.reader import read_sheets, read_table


@pytest.fixture
def save(tmp_path):
    def save(rows, change=lambda sheet: None):
        book = openpyxl.Workbook()
        book.active.title = "Bank"
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def rewrite_sheet(path, pattern, replacement):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet], count = re.subn(pattern, replacement, parts[sheet])
    assert count
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (7.0, "General", "7"),
        (7, "0000", "0007"),
        (0.15, "0%", "15%"),
        (0.07, "0.00%", "7%"),
        (0.125, "0.0\u00a0%", "12.5%"),
        (1, "0%", "100%"),
        (1.23456, "0.00", "1.23456"),
        (True, "General", "TRUE"),
        (datetime.date(2024, 9, 11), "d-mmm", "2024-09-11"),
        (datetime.timedelta(minutes=110), "[h]:mm:ss", "1:50:00"),
        (datetime.time(0, 15), "h:mm:ss", "00:15:00"),
        ("–", "General", ""),
    ],
)
def test_cells_come_through_as_they_are_meant(save, value, number_format, text):
    path = save(
        [("item", "value"), ("A", value)],
        lambda sheet: setattr(sheet["B2"], "number_format", number_format),
    )
    assert read_table(path).text("value").tolist() == [text]


def test_minutes_typed_as_a_clock_time_are_not_taken_for_hours(save):
    """Typing 45:00 for 45 minutes makes a spreadsheet store 45 hours."""
    table = read_table(save([("limit",), (datetime.timedelta(hours=45),)]))
    with pytest.raises(InputError, match="45 hours"):
        table.parsed("limit", parse_duration)


def test_a_date_is_no_number(save):
    with pytest.raises(InputError, match="sheet 'Bank', row 2.*is a date"):
        read_table(save([("length",), (datetime.date(2024, 9, 11),)])).numbers("length")


def test_formulas_need_their_stored_values(save):
    path = save([("rule", "max"), ("x", "=56*10"), ("y", "#DIV/0!"), ("z", "=1")])
    with pytest.raises(InputError) as error:
        read_table(path).numbers("max")
    assert ["no stored value" in message for message in error.value.messages] == [True, False, True]
    assert "row 3" in error.value.messages[1] and "#DIV/0!" in error.value.messages[1]

    path = save([("rule", "max"), ("x", "=56*10"), ("y", '=""')])
    rewrite_sheet(path, rb"10</f><v ?(/>|></v>)", b"10</f><v>560</v>")
    rewrite_sheet(path, rb'r="B3"', b'r="B3" t="str"')
    assert read_table(path).text("max").tolist() == ["560", ""]


def test_a_zero_that_stands_in_for_a_formulas_value_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["max", 0, "=56*10"])
    with pytest.raises(InputError, match="^book.xlsx, sheet 'Sheet1', row 3.*no stored value"):
        read_table(tmp_path / "book.xlsx").numbers("max")


def test_a_wrong_stated_size_loses_no_cells(save):
    path = save([("item", "b"), ("A", 1), ("B", 2)])
    rewrite_sheet(path, rb'ref="A1:B3"', b'ref="A1"')
    assert read_table(path).numbers("b").tolist() == [1, 2]


def test_merged_cells(save):
    def merge(sheet):
        for cells in ("A1:D1", "C2:D2", "B3:B4"):
            sheet.merge_cells(cells)

    rows = [("Title",), ("item", "domain", "Slope"), ("A", "X", 1, 0.1), ("B", None, 2, 0.2)]
    assert read_table(save(rows, merge)).frame().to_dict("list") == {
        "item": ["A", "B"],
        "domain": ["X", "X"],
        "slope": [1, 2],
        "slope (d)": [0.1, 0.2],
    }


def test_hidden_rows_count_and_are_mentioned(save):
    path = save([("item",), ("A",), ("B",)], lambda s: setattr(s.row_dimensions[2], "hidden", True))
    table = read_table(path)
    assert table.text("item").tolist() == ["A", "B"]
    assert "hidden rows (1)" in table.notes[0]


def test_choosing_a_sheet(save):
    path = save([("item",), ("A",)], lambda sheet: sheet.parent.create_sheet("Empty"))
    assert read_table(path, expect=["item"]).at.sheet == "Bank"
    assert list(read_sheets(path)) == ["bank"]

    path = save([("item",), ("A",)], lambda sheet: sheet.parent.create_sheet("Old").append(["x"]))
    assert read_table(path, name="bank").at.sheet == "Bank"
    assert read_table(f"{path}#old", name="bank").at.sheet == "Old"
    with pytest.raises(InputError, match="book.xlsx#Bank"):
        read_table(path, name="log", expect=["item", "x"])


def test_limits_are_checked_before_cells_are_loaded(save, monkeypatch):
    path = save([("item",), ("A",)], lambda sheet: sheet.cell(1_000_000, 16_000, "stray"))
    with pytest.raises(InputError, match="Delete stray cells"):
        read_table(path)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked"):
        read_table(path)


def test_a_damaged_workbook_is_refused(save):
    path = save([("item",), ("A",)])
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)
