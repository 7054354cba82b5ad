import io
import re
from html.parser import HTMLParser

import numpy as np
import openpyxl
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from ata_speed.report import charts, workbook
from ata_speed.report.document import Bullets, Callout, Chart, Document, KeyFigure, Section, Table
from ata_speed.report.page import render_page
from ata_speed.report.terminal import render_summary
from ata_speed.report.workbook import render_workbook

ABOUT = {"version": "1", "seed": None, "inputs": {}}
AWKWARD = ["=1+1", "<b>", "$\\nope^$", "{=A1}", "_first", "{{ 7 }}", "題目", "007", "<r>x</r>"]


class Page(HTMLParser):
    def __init__(self, *blocks, **parts):
        super().__init__()
        self.tags, self.texts = [], []
        document = Document("Job", "Fine", sections=[Section("All", blocks)], **parts)
        self.source = render_page(document, ABOUT, "job.xlsx")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text.strip("\n \N{ZERO WIDTH SPACE}"))


def book_of(*tables):
    return io.BytesIO(render_workbook(Document("Job", "Fine", sheets=tables)))


def test_users_text_stays_text_on_the_page_and_in_charts():
    def draw(axes):
        for name in AWKWARD:
            charts.curves(axes, [0, 1], [1, 2], name)
        axes.set_yticks(range(len(AWKWARD)), AWKWARD)
        charts.legend(axes)

    page = Page(
        *AWKWARD,
        *map(Callout, AWKWARD),
        Bullets(AWKWARD),
        Table(pd.DataFrame([AWKWARD], columns=AWKWARD)),
        Chart("chart", "Chart", draw),
        lead=AWKWARD,
        key_figures=[KeyFigure("name", text) for text in AWKWARD],
    )
    assert not {"b", "r", "script"} & set(page.tags)
    assert {text: page.texts.count(text) for text in AWKWARD} == dict.fromkeys(AWKWARD, 9)
    assert not re.search(r'(src|href)="(?!#|data:)', page.source)


def test_a_long_table_is_cut_but_keeps_its_failures():
    frame = pd.DataFrame({"form": [f"F{n}" for n in range(500)]})
    page = Page(Table(frame, failed=frame["form"] == "F499", sheet="forms", most_rows=3))
    assert [text for text in page.texts if re.fullmatch(r"F\d+", text)] == ["F0", "F1", "F499"]
    assert re.search(r"Showing 3 of 500 rows.\s+All are on the sheet “forms” of job", page.source)


def test_workbook_freezes_headers_marks_failures_and_keeps_precision():
    frame = pd.DataFrame({"rule": ["a" * 30, "b"], "risk": [1 / 3, np.inf], "met": [True, False]})
    table = Table(frame, formats={"risk": ".1%"}, failed=~frame["met"], sheet="rules")
    sheet = openpyxl.load_workbook(book_of(table))["rules"]
    assert list(sheet.values)[1:] == [("a" * 30, 1 / 3, "yes"), ("b", None, "no")]
    assert (sheet.freeze_panes, sheet["B2"].number_format) == ("B2", "0.0%")
    assert (sheet["A2"].fill.fill_type, sheet["A3"].fill.fill_type) == (None, "solid")
    assert 30 < sheet.column_dimensions["A"].width < 40


def test_users_text_stays_text_in_the_workbook():
    table = Table(pd.DataFrame([AWKWARD], columns=AWKWARD), sheet="items")
    for row in openpyxl.load_workbook(book_of(table))["items"].rows:
        assert [(cell.value, cell.data_type) for cell in row] == [(text, "s") for text in AWKWARD]


@settings(max_examples=25)
@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=1))
def test_any_id_comes_back_from_the_workbook(ids):
    book = openpyxl.load_workbook(book_of(Table(pd.DataFrame({"id": ids}), sheet="ids")))
    assert [text for (text,) in book["ids"].values] == ["id", *ids]


def test_rows_past_excels_limit_go_on_another_sheet(monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 2)
    book = openpyxl.load_workbook(book_of(Table(pd.DataFrame({"n": [1, 2, 3]}), sheet="n")))
    assert {sheet.title: [n for (n,) in sheet.values] for sheet in book} == {
        "n": ["n", 1, 2],
        "n (2)": ["n", 3],
    }


def test_terminal_tables_line_up():
    frame = pd.DataFrame({"form": ["A", "Longer"], "mean": [5.0, 110.26]})
    summary = render_summary(Document("Job", "Fine"), [Table(frame, formats={"mean": ".1f"})])
    assert summary.splitlines() == ["Fine", "", "form     mean", "A         5.0", "Longer  110.3"]


def test_a_notebook_gets_the_report_in_a_frame_of_its_own(toy):
    result = toy(("<b>",))
    assert result._repr_html_().count("<") == 2
    assert result.tables["forms"]["item"].tolist() == ["<b>"]
    assert repr(result) == "Holds ('<b>',)"
