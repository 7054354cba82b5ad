"""The one reader: workbooks, text files and DataFrames become tables."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from ata_speed.errors import InputError, Mistakes, Origin
from ata_speed.tables import limits
from ata_speed.tables.column import Column, cell_text
from ata_speed.tables.delimited import read_delimited
from ata_speed.tables.layout import Grid, build_table
from ata_speed.tables.names import closest, listed, normalise, squash
from ata_speed.tables.table import Table

if TYPE_CHECKING:
    from ata_speed.tables.workbook import Workbook

__all__ = ["Source", "Table", "is_workbook", "read_sheets", "read_table", "sheet_names"]

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Table

_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_OTHER_FORMATS = (".xls", ".sav", ".dta", ".rds", ".rda", ".rdata", ".parquet", ".pdf", ".json")


def read_table(source: Source, *, name: str = "table", expect: Collection[str] = ()) -> Table:
    """One table, from a text file, a workbook or a DataFrame.

    `name` says what it is, such as "bank". It labels a DataFrame in messages, and picks the sheet
    of a workbook that has several; "book.xlsx#Sheet" picks another. `expect` lists headers that
    the table may have, which helps to tell the header from a title.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, Origin(f"the {name} DataFrame"))
    path, sheet = Path(source), None
    if not os.path.exists(path) and "#" in path.name:  # noqa: PTH110 (never raises)
        file, _, sheet = path.name.partition("#")
        path = path.with_name(file or path.name)
    with _opening(path):
        if path.suffix.lower() in _OTHER_FORMATS and not is_workbook(path):
            raise InputError(
                f"{path.suffix} files are not read. Save it as xlsx or CSV.", at=Origin(path.name)
            )
        if path.suffix.lower() != ".xlsx" and not is_workbook(path):
            return _from_text(path, expect)
        book = _workbook(path)
        return _from_sheet(book, _choose_sheet(book, sheet, name, expect), expect)


def read_sheets(
    source: str | os.PathLike[str] | Mapping[str, Source],
    *,
    expect: Mapping[str, Collection[str]] | None = None,
) -> dict[str, Table]:
    """The tables of a workbook, a folder of text files or a mapping, by normalised name.

    Given `expect`, the headers that each wanted sheet may have, only those sheets are read;
    `sheet_names` lists them all. Sheets with nothing on them are left out.
    """
    tables, mistakes = dict[str, Table](), Mistakes()
    book, places = _contents(source)
    for title, place in places:
        name = normalise(title)
        if expect is not None and name not in expect:
            continue
        headers = expect[name] if expect else ()
        with mistakes.collect():
            if book:
                table = _from_sheet(book, title, headers)
            else:
                table = read_table(place, name=name, expect=headers)
            if name in tables:
                mistakes.add(f"this and {tables[name].at} are both '{name}'. Keep one.", table.at)
            if table.columns:
                tables[name] = table
    mistakes.raise_any()
    return tables


def sheet_names(source: str | os.PathLike[str] | Mapping[str, Source]) -> list[str]:
    """The normalised names of a workbook's sheets, or of a folder's text files."""
    return [normalise(title) for title, _ in _contents(source)[1]]


def is_workbook(path: Path) -> bool:
    """Judged by the contents, as exporters give workbooks and text each other's endings."""
    with _opening(path), path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _contents(
    source: str | os.PathLike[str] | Mapping[str, Source],
) -> tuple["Workbook | None", list[tuple[str, Source]]]:
    if isinstance(source, Mapping):
        return None, list(source.items())
    path = Path(source)
    with _opening(path):
        if path.is_dir():
            files = {file: Path(file.name.lower().removesuffix(".gz")) for file in path.iterdir()}
            return None, [
                (plain.stem, file)
                for file, plain in sorted(files.items())
                if plain.suffix in _TEXT_SUFFIXES and not plain.name.startswith((".", "~"))
            ]
        if not is_workbook(path):
            raise InputError(
                "this is not an xlsx workbook. Give a workbook, or a folder with one CSV file "
                "for each sheet.",
                at=Origin(path.name),
            )
        book = _workbook(path)
    return book, [(title, path) for title in book.parts]


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    at = Origin(str(path))
    try:
        yield
    except FileNotFoundError:
        beside = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
        near = closest(path.name, beside)
        remedy = f"Did you mean '{near}'?" if near else "Check its name and folder."
        raise InputError(f"there is no such file. {remedy}", at=at) from None
    except IsADirectoryError:
        raise InputError("this is a folder, where a file is needed.", at=at) from None
    except OSError as error:
        raise InputError(f"the file cannot be opened: {error.strerror}.", at=at) from None


def _workbook(path: Path) -> "Workbook":
    from ata_speed.tables.workbook import Workbook

    return Workbook(path)


def _choose_sheet(book: "Workbook", asked: str | None, name: str, expect: Collection[str]) -> str:
    for title in book.parts:
        if normalise(title) == normalise(asked or name):
            return title
    filled = [] if asked else list(book.parts)
    if len(filled) > 1:
        # Empty sheets and sheets of remarks do not compete with the one table.
        headers = {title: set(book.read(title, expect).header) - {""} for title in filled}
        known = set(map(squash, expect))
        tables = [t for t in filled if len(headers[t]) > 1 or known & set(map(squash, headers[t]))]
        filled = tables or [title for title in filled if headers[title]]
    if len(filled) == 1:
        return filled[0]
    example = next(iter(filled or book.parts), "Sheet1")
    raise InputError(
        f"no sheet is called '{asked or name}'. The sheets are {listed(book.parts)}. "
        f"Name the right one after the file, as in '{book.path.name}#{example}'.",
        at=book.at,
    )


def _from_sheet(book: "Workbook", title: str, expect: Collection[str]) -> Table:
    table = build_table(book.read(title, expect), Origin(book.at.file, title))
    return replace(table, path=book.path)


def _from_text(path: Path, expect: Collection[str]) -> Table:
    at = Origin(path.name)
    grid, delimiter = read_delimited(path, at, expect)
    return replace(build_table(grid, at), path=path, points_are_decimal=delimiter == ",")


def _from_frame(frame: pd.DataFrame, at: Origin) -> Table:
    """Rows are numbered as if the frame were saved under its header: the first is row 2."""
    limits.check_shape(len(frame), len(frame.columns), at)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    elif pd.api.types.is_string_dtype(frame.index) and not any(frame.index.names):
        frame = frame.reset_index(names="", allow_duplicates=True)
    columns = [Column.of(cells) for _, cells in frame.items()]
    return build_table(Grid(list(map(cell_text, frame.columns)), columns), at)
