"""Sheets of an xlsx workbook.

Calamine reads the values. It does not tell how a cell is shown, nor that a formula lacks its
value, so those are looked up in the sheet's XML.
"""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, CellError

from ata_speed.errors import InputError, Origin
from ata_speed.tables import limits
from ata_speed.tables.column import ERRORS, UNCALCULATED, Column, cell_text
from ata_speed.tables.layout import TOP_ROWS, Grid, column_letters, find_header

_CELL = rb"<(?:\w+:)?c "
_FILLED = re.compile(_CELL + rb'[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_FORMULA = re.compile(
    _CELL + rb"([^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[^>]*>)\s*(<(?:\w+:)?v\b[^>]*>([^<]*))?"
)
_REFERENCE = re.compile(rb'\br="([A-Z]+)(\d+)"')
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"')
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}


class Workbook:
    """An open workbook, whose sheets are read on demand."""

    def __init__(self, path: Path) -> None:
        self.at = Origin(path.name)
        self.path = path
        with self._archive() as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
            limits.check_bytes(unpacked, limits.MAX_WORKBOOK_BYTES, self.at)
            self.parts = _sheet_parts(archive)
            # Libraries that cannot calculate store 0 for every formula, and ask for this.
            self.zeros_are_stand_ins = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            self.shown_as = _telling_styles(archive)

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except (zipfile.BadZipFile, zlib.error, KeyError, ElementTree.ParseError, CalamineError):
            raise InputError(
                "this is not an xlsx workbook, or it is damaged or locked with a password. "
                "Open it in a spreadsheet program and save it as xlsx or CSV.",
                at=self.at,
            ) from None

    def read(self, sheet: str, expect: Collection[str]) -> Grid:
        with self._archive() as archive:
            xml = archive.read(self.parts[sheet])
            _check_extent(xml, Origin(self.at.file, sheet))
            with CalamineWorkbook.from_path(self.path) as book:
                source = book.get_sheet_by_name(sheet, load_merged_cells=True)
                rows: list = source.to_python(skip_empty_area=False, preserve_errors=True)
                merged = source.merged_cell_ranges
        self._show_as_formatted(rows, xml)
        _mark_uncalculated(rows, xml, self.zeros_are_stand_ins)
        if b't="e"' in xml:
            rows = [list(map(_error_as_text, row)) for row in rows]
        if not rows:
            return Grid([], [])
        top = [list(map(cell_text, row)) for row in rows[:TOP_ROWS]]
        _spread_merged_headers(top, rows, merged)
        header_row = find_header(top, expect)
        for (first, left), (last, _) in merged:
            # A value merged down a column belongs to each of its rows.
            if left < len(rows[0]) and header_row < first < len(rows):
                for row in rows[first + 1 : last + 1]:
                    row[left] = rows[first][left]
            elif left < len(rows[0]) and first < header_row <= last:
                top[header_row][left] = top[first][left]
        body = rows[header_row + 1 :]
        columns = [Column.of([row[place] for row in body]) for place in range(len(rows[0]))]
        hidden = len(_HIDDEN_ROW.findall(xml)) if b"hidden=" in xml else 0
        notes = (f"hidden rows ({hidden:,}) are read like the others.",) if hidden else ()
        return Grid(top[header_row], columns, header_row + 2, notes)

    def _show_as_formatted(self, rows: list[list], xml: bytes) -> None:
        if not self.shown_as:
            return
        styled = _CELL + rb'([^>]*?\bs="(' + b"|".join(self.shown_as) + rb')"[^>]*)(?<!/)>'
        for attributes, style in re.findall(styled, xml):
            row, column = _position(attributes)
            if row < len(rows) and column < len(rows[row]):
                value = rows[row][column]
                if type(value) in (int, float):
                    rows[row][column] = self.shown_as[style](value)


def _spread_merged_headers(top: list[list[str]], rows: list[list], merged: list) -> None:
    """Name the columns under a header merged across them: `Slope`, `Slope (E)` for column E."""
    for (row, left), (_, right) in merged:
        if row + 1 >= len(top) or left >= len(top[row]) or sum(map(bool, top[row])) < 2:
            continue
        is_data = [any(isinstance(value, float) for value in rows[r]) for r in (row, row + 1)]
        if is_data == [False, True] and (title := top[row][left]):
            for place in range(left + 1, min(right + 1, len(top[row]))):
                top[row][place] = f"{title} ({column_letters(place)})"
            if right > left and not any(cells[left] for cells in top[row + 1 :]):
                top[row][left] = ""


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each worksheet's name, and the part of the archive that holds it."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    part_of = {
        link.attrib["Id"]: posixpath.normpath(posixpath.join("/xl", link.attrib["Target"]))[1:]
        for link in links
        if link.attrib["Type"].endswith("/worksheet")
    }
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    return {
        sheet.attrib["name"]: part_of[link]
        for sheet in sheets
        for key, link in sheet.items()
        if key.endswith("}id") and link in part_of
    }


def _telling_styles(archive: zipfile.ZipFile) -> dict[bytes, Callable[[float], str]]:
    """The styles that change what a number means: percentages, and ids padded with zeros."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = _BUILT_IN_FORMATS | {
        entry.attrib["numFmtId"]: entry.attrib["formatCode"]
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    shown_as: dict[bytes, Callable[[float], str]] = {}
    for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        code = formats.get(style.get("numFmtId", ""), "")
        if "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^]]*\]', "", code):
            shown_as[b"%d" % index] = _percent
        elif re.fullmatch("00+", code):
            shown_as[b"%d" % index] = _padded(len(code))
    return shown_as


def _percent(value: float) -> str:
    return f"{Decimal(repr(value)).scaleb(2).normalize():f}%"


def _padded(digits: int) -> Callable[[float], str]:
    return lambda value: cell_text(value).zfill(digits)


def _check_extent(xml: bytes, at: Origin) -> None:
    """Calamine holds the whole rectangle, so one stray cell far away could exhaust memory."""
    letters, last_row = set(), b"0"
    for match in _FILLED.finditer(xml):
        column, last_row = match.groups()
        letters.add(column)
    width = max(map(_column_index, letters), default=0) + 1
    limits.check_shape(int(last_row), width, at, limits.MAX_SHEET_CELLS)


def _mark_uncalculated(rows: list[list], xml: bytes, zeros_too: bool) -> None:
    if not re.search(rb"[<:]f[ >/]", xml):
        return
    for attributes, element, value in _FORMULA.findall(xml):
        gives_empty_text = element and b't="str"' in attributes
        if gives_empty_text or (value and not (zeros_too and value == b"0")):
            continue
        row, column = _position(attributes)
        width = max(column + 1, len(rows[0]) if rows else 0)
        rows.extend([""] * width for _ in range(row + 1 - len(rows)))
        if width > len(rows[0]):
            for cells in rows:
                cells.extend([""] * (width - len(cells)))
        rows[row][column] = UNCALCULATED


def _error_as_text(value: object) -> object:
    if isinstance(value, CellError):
        return value.value if value.value in ERRORS else "#ERROR!"
    return value


def _position(attributes: bytes) -> tuple[int, int]:
    if not (reference := _REFERENCE.search(attributes)):
        raise InputError(
            "the workbook has cells without addresses. Save it from a spreadsheet program."
        )
    return int(reference[2]) - 1, _column_index(reference[1])


def _column_index(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1
