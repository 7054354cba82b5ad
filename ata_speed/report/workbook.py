"""A document's tables as one workbook for people. Text is always written as text."""

import io
import math
import re
from functools import cache
from typing import Any

import numpy as np
import xlsxwriter

from ata_speed.models.arrays import Floats
from ata_speed.report.document import Document, Table
from ata_speed.report.wording import cell

MOST_ROWS = 1_048_575  # Excel's limit, below the header
WIDEST_COLUMN = 60
_NUMBER = (float, int, np.number)
_HEADER = {
    "bold": True,
    "font_color": "#ffffff",
    "bg_color": "#1c2733",
    "valign": "vcenter",
    "align": "left",
    "indent": 1,
}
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
    style = cache(lambda **properties: book.add_format(properties))
    sheet = book.add_worksheet(name)
    for column, (header, series) in enumerate(frame.items()):
        values, shown_as = series.tolist(), table.formats.get(str(header), "")
        if not shown_as and series.dtype.kind == "f":
            shown_as = _decimals(series.to_numpy(float, na_value=np.nan))
        # The indent keeps text clear of the numbers to its left.
        look: dict[str, Any] = (
            {"align": "right"} if series.dtype.kind in "iuf" else {"align": "left", "indent": 1}
        )
        look["num_format"] = _excel_format(shown_as)
        sheet.set_column(column, column, _width(str(header), values, shown_as))
        sheet.write_string(0, column, str(header), style(**_HEADER))
        plain, marked = style(**look), style(**look, **_FAILED)
        styles = [marked if flag else plain for flag in failed[:, column].tolist()]
        _write_column(sheet, column, values, styles)
    sheet.set_row(0, 21)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(frame), max(frame.shape[1] - 1, 0))
    sheet.set_landscape()
    sheet.fit_to_pages(1 + frame.shape[1] // 25, 0)
    sheet.repeat_rows(0)


def _write_column(sheet: Any, column: int, values: list[Any], styles: list[Any]) -> None:
    for row, (value, style) in enumerate(zip(values, styles, strict=True), 1):
        if isinstance(value, str):
            sheet.write_string(row, column, value, style)
        elif isinstance(value, _NUMBER) and not isinstance(value, bool) and math.isfinite(value):
            sheet.write_number(row, column, value, style)
        elif text := cell(value):
            sheet.write_string(row, column, text, style)
        else:
            sheet.write_blank(row, column, None, style)


def _decimals(values: Floats) -> str:
    """One format for a column: as few decimals as show every value, and at most four."""
    known = values[np.isfinite(values)]
    exact = (places for places in range(4) if (abs(known - known.round(places)) < 1e-9).all())
    return f".{next(exact, 4)}f"


def _excel_format(style: str) -> str:
    """Excel's spelling of a Python format.

    >>> [_excel_format(style) for style in (",.0f", ".1%", "")]
    ['#,##0', '0.0%', 'General']
    """
    if found := re.search(r"\.(\d+)([f%])", style):
        decimals = ("." + "0" * int(found[1])).rstrip(".")
        return ("#,##0" if "," in style else "0") + decimals + found[2].strip("f")
    return "General"


def _width(header: str, values: list[Any], style: str) -> float:
    """Every value counts: Excel shows a number that does not fit as ####."""
    numbers = [value for value in values if isinstance(value, _NUMBER) and math.isfinite(value)]
    lengths = [len(value) for value in values if isinstance(value, str)]
    lengths += [len(cell(end(numbers), style)) for end in (min, max) if numbers]
    room_for_filter_button = 5
    return min(
        max(len(header) + room_for_filter_button, max(lengths, default=0) + 3), WIDEST_COLUMN
    )
