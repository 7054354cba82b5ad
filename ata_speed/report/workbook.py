"""A document's tables as one workbook for people. Text is always written as text."""

import io
import math
import re
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from ata_speed.report.document import Document, Table
from ata_speed.report.wording import cell

MOST_ROWS = 1_048_575  # Excel's limit, below the header
WIDEST_COLUMN = 60
_NUMBER = (float, int, np.number)
_HEADER = {"bold": True, "font_color": "#ffffff", "bg_color": "#1c2733", "valign": "vcenter"}
_FAILED = {"font_color": "#8a3405", "bg_color": "#fde3d3", "bold": True}


def render_workbook(document: Document) -> bytes:
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        for table in document.worksheets:
            for page, start in enumerate(range(0, max(len(table.frame), 1), MOST_ROWS), 1):
                name = table.sheet if page == 1 else f"{table.sheet[:26]} ({page})"
                _write_sheet(book, name, table, slice(start, start + MOST_ROWS))
    return stream.getvalue()


def _write_sheet(book: Any, name: str, table: Table, rows: slice) -> None:
    frame, failed = table.frame.iloc[rows], table.failed_cells[rows]

    @cache
    def style(
        is_number: bool, shown_as: str = "", marked: bool = False, header: bool = False
    ) -> Any:
        # The indent on the right keeps a header clear of its filter button.
        right = {"align": "right", "indent": 2 if header else 0}
        look = right if is_number else {"align": "left", "indent": 1}
        colors = _HEADER if header else _FAILED if marked else {}
        return book.add_format({**look, **colors, "num_format": _excel_format(shown_as)})

    sheet = book.add_worksheet(name)
    for column, (header, series) in enumerate(frame.items()):
        values, is_number = series.tolist(), series.dtype.kind in "iuf"
        formats = _formats(series, table.formats.get(str(header), ""))
        sheet.set_column(column, column, _width(str(header), values, set(formats)))
        sheet.write_string(0, column, str(header), style(is_number, header=True))
        styles = map(partial(style, is_number), formats, failed[:, column].tolist())
        _write_column(sheet, column, values, styles)
    sheet.set_row(0, 21)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(frame), max(frame.shape[1] - 1, 0))
    sheet.set_landscape()
    sheet.set_header("&L&A&R&P / &N")  # when printed: the sheet's name, and the page
    sheet.fit_to_pages(1 + frame.shape[1] // 25, 0)
    sheet.repeat_rows(0)


def _write_column(sheet: Any, column: int, values: list[Any], styles: Iterable[Any]) -> None:
    for row, (value, style) in enumerate(zip(values, styles, strict=True), 1):
        if isinstance(value, str):
            sheet.write_string(row, column, value, style)
        elif isinstance(value, _NUMBER) and not isinstance(value, bool) and math.isfinite(value):
            sheet.write_number(row, column, value, style)
        elif text := cell(value):
            sheet.write_string(row, column, text, style)
        else:
            sheet.write_blank(row, column, None, style)


def _formats(series: pd.Series, given: str) -> list[str]:
    """Per cell. Unless told otherwise, counts get no decimals and measures at most four.

    >>> _formats(pd.Series([7, 0.25, 1.5, 1e-7]), "")
    ['', '.2f', '.2f', '.1e']
    """
    if given or series.dtype.kind != "f":
        return [given] * len(series)
    values = series.to_numpy(float, na_value=np.nan)
    measured = (values != values.round()) & (abs(values) >= 0.001)
    known = values[measured]
    exact = (places for places in range(4) if (abs(known - known.round(places)) < 1e-9).all())
    tiny = (values != 0) & (abs(values) < 0.001)
    return np.select([measured, tiny], [f".{next(exact, 4)}f", ".1e"], "").tolist()


def _excel_format(style: str) -> str:
    """Excel's spelling of a Python format.

    >>> [_excel_format(style) for style in (",.0f", ".1%", ".1e", "")]
    ['#,##0', '0.0%', '0.0E+00', 'General']
    """
    if found := re.search(r"\.(\d+)([ef%])", style):
        decimals = ("." + "0" * int(found[1])).rstrip(".")
        ending = {"e": "E+00", "f": "", "%": "%"}[found[2]]
        return ("#,##0" if "," in style else "0") + decimals + ending
    return "General"


def _width(header: str, values: list[Any], styles: set[str]) -> float:
    """Every value counts: Excel shows a number that does not fit as ####."""
    numbers = [value for value in values if isinstance(value, _NUMBER) and math.isfinite(value)]
    lengths = [len(value) for value in values if isinstance(value, str)]
    ends = (min(numbers), max(numbers)) if numbers else ()
    lengths += [len(cell(end, style)) + 1 for end in ends for style in styles]
    room_for_filter_button = 5
    return min(
        max(len(header) + room_for_filter_button, max(lengths, default=0) + 4), WIDEST_COLUMN
    )
