"""A spec as a workbook to edit, with drop-down lists and help notes."""

import io
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import pandas as pd

from ata_speed.errors import InputError, Origin
from ata_speed.spec.template_sheets import BANK_COLUMN_CHOICES, CHOICES, COLUMN_HELP, Sheets

_ROWS_WITH_CHOICES = 2000
_LONGEST_LIST = 255  # Excel's limit, in characters
_LONGEST_CELL = 32_767
_MAIN_SHEETS = ("settings", "blueprint", "targets")
_LEAST_WIDTH = {"where": 34, "rule": 22, "type": 14, "measure": 16, "value": 14, "item": 12}


def refuse_existing(path: Path) -> None:
    """Refuse a place where a new workbook cannot be written."""
    at = Origin(str(path))
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"a spec is written as a workbook. Call it {path.stem}.xlsx.", at=at)
    if path.exists():
        raise InputError("this file exists, and is never overwritten. Choose a new name.", at=at)


def write_workbook(sheets: Sheets, path: Path, bank_columns: Sequence[str]) -> None:
    import xlsxwriter

    stream = io.BytesIO()
    choices = CHOICES | dict.fromkeys(BANK_COLUMN_CHOICES, tuple(bank_columns))
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        styles = _styles(book)
        for name, frame in sheets.items():
            sheet = book.add_worksheet(name)
            _lay_out(sheet, name in _MAIN_SHEETS)
            for place, column in enumerate(frame.columns):
                _write_column(sheet, place, frame[column], styles)
                if note := COLUMN_HELP.get(name, {}).get(column):
                    size = {"width": 320, "height": 30 + 16 * (len(note) // 48), "font_size": 10}
                    sheet.write_comment(0, place, note, size)
                _offer(sheet, place, choices.get((name, column), ()))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
        try:
            path.write_bytes(stream.getvalue())
        except BaseException:  # half a workbook would block the next attempt
            path.unlink()
            raise
    except OSError as error:
        message = f"this cannot be written: {error.strerror}. Choose another place."
        raise InputError(message, at=Origin(str(path))) from None


def _styles(book: Any) -> dict[str, Any]:
    # In a cell formatted as text, 9-11 does not become a date, nor 007 the number 7.
    cell = {"num_format": "@", "align": "left", "valign": "top"}
    header = {"bold": True, "font_color": "white", "bg_color": "#1F3A5F", "align": "left"}
    return {
        "header": book.add_format(header),
        "text": book.add_format(cell),
        "number": book.add_format(cell | {"num_format": "General"}),
        "note": book.add_format(cell | {"font_color": "#5F6B7A", "italic": True}),
    }


def _lay_out(sheet: Any, is_main: bool) -> None:
    sheet.freeze_panes(1, 0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    if is_main:
        sheet.set_tab_color("#1F3A5F")


def _write_column(sheet: Any, place: int, values: pd.Series, styles: dict[str, Any]) -> None:
    header = str(values.name)
    style = styles["note" if header == "notes" else "text"]
    longest = max((len(str(value)) for value in values.dropna().head(500)), default=0)
    width = max(longest + 2, len(header) + 4, _LEAST_WIDTH.get(header, 8))
    sheet.set_column(place, place, min(width, 90 if header == "notes" else 50), style)
    sheet.write_string(0, place, header, styles["header"])
    for row, (value, blank) in enumerate(zip(values.tolist(), values.isna(), strict=True), 1):
        if blank or value == "":
            continue
        if not isinstance(value, str):
            sheet.write_number(row, place, value, styles["number"])
        elif len(value) > _LONGEST_CELL:
            raise InputError(
                f"row {row + 1} of '{sheet.name}' has a '{header}' too long for a workbook's cell. "
                "Shorten it, or use a folder of CSV files."
            )
        else:
            sheet.write_string(row, place, value, style)  # never a formula or a link


def _offer(sheet: Any, place: int, choices: Sequence[str]) -> None:
    """A drop-down list that still accepts other entries, such as numbers."""
    choices = [choice for choice in choices if "," not in choice and '"' not in choice]
    ends = accumulate(len(choice) + 1 for choice in choices)
    if shown := [choice for choice, end in zip(choices, ends, strict=True) if end < _LONGEST_LIST]:
        rule = {"validate": "list", "source": shown, "show_error": False}
        sheet.data_validation(1, place, _ROWS_WITH_CHOICES, place, rule)
