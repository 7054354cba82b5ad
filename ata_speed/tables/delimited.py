"""Text files with commas, semicolons or tabs between cells, gzipped or not."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

from ata_speed.errors import InputError, Origin
from ata_speed.tables import limits
from ata_speed.tables.column import Column, cell_text
from ata_speed.tables.layout import QUOTE_COMMAS, TOP_ROWS, Grid, find_header

_ENCODINGS = ["utf-8", "windows-1252"]  # in this order, unless a byte order mark names another
_DELIMITERS = ",;\t|"
_TOP_BYTES = 4_000_000
_SMALL_BYTES = 200_000
_LARGE_BYTES = 20_000_000
_CELLS_AT_ONCE = 2_000_000
_MEASUREMENT = re.compile(r"-?\d+\.\d{5,}")
_TIME_HEADER = re.compile(r"(?<![a-z])(time|rt|i?dur|duration|latency|seconds)(?![a-z])", re.I)
_DECIMAL = re.compile(r"\d+\.\d+")


def read_delimited(path: Path, at: Origin, expect: Collection[str]) -> tuple[Grid, str]:
    """The file's cells, and the character between them."""
    data = _unpacked(path, at)
    data = data and _utf8(data, at)
    start = data[:_TOP_BYTES].decode(errors="ignore")
    try:
        delimiter = _delimiter(start)
        records = _records(start, delimiter, None if len(data) < _SMALL_BYTES else TOP_ROWS)
        width = max(map(len, records), default=0)
        limits.check_shape(max(data.count(b"\n"), data.count(b"\r")), width, at)
        top = [list(map(cell_text, record)) for record in records[:TOP_ROWS]]
        if not any(map(any, top)):
            if data.strip(b" \r\n" + delimiter.encode()):
                raise InputError(f"the first {TOP_ROWS} rows are empty. Delete them.", at=at)
            return Grid([], []), delimiter
        skip = find_header(top, expect) + 1
        # The spare column catches a row that overruns, which pandas may otherwise cut short.
        body = _Body(data, delimiter, skip, width + 1)
        is_large = len(data) > _LARGE_BYTES
        columns = body.columns(_measurements(top[skip - 1 :], delimiter) if is_large else [])
    except (csv.Error, pd.errors.ParserError) as error:
        raise _unreadable(str(error), at) from None
    return Grid(top[skip - 1], columns, skip + 1), delimiter


@dataclass(frozen=True)
class _Body:
    """The rows under the header."""

    data: bytes
    delimiter: str
    skip: int
    width: int

    def columns(self, measurements: list[int]) -> list[Column]:
        if measurements:
            with suppress(ValueError):  # then some cell is no number, and is reported as text
                return self._read(measurements)
        return self._read([])

    def _read(self, floats: list[int]) -> list[Column]:
        """In chunks, so that only each column's distinct texts are ever held."""
        chunks = pd.read_csv(
            io.BytesIO(self.data),
            sep=self.delimiter,
            names=range(self.width),
            skiprows=self.skip,
            index_col=False,
            dtype={place: float if place in floats else object for place in range(self.width)},
            na_filter=bool(floats),
            na_values={place: ["", "NA"] for place in floats},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            chunksize=max(_CELLS_AT_ONCE // self.width, 1),
        )
        parts: list[list] = [[] for _ in range(self.width)]
        seen: list[dict[str, int]] = [{} for _ in range(self.width)]
        for chunk in chunks:
            for place, cells in chunk.items():
                values = cells.to_numpy()
                parts[place].append(values if place in floats else _codes(values, seen[place]))
        return [
            Column.of(pd.Series(np.concatenate(part)))
            if place in floats
            else Column(np.concatenate(part), np.array([*map(cell_text, seen[place])], object))
            for place, part in enumerate(parts)
        ]


def _codes(texts: NDArray[np.object_], seen: dict[str, int]) -> NDArray[np.integer]:
    """Each text's place in `seen`, which grows by the new ones."""
    codes, distinct = pd.factorize(texts, use_na_sentinel=False)
    places = [seen.setdefault(text, len(seen)) for text in distinct.tolist()]
    return np.array(places, dtype=np.min_scalar_type(-len(seen) - 1))[codes]


def _measurements(top: list[list[str]], delimiter: str) -> list[int]:
    """Columns of times or unrounded numbers: too many distinct ones to hold as text, never ids."""
    header, *rows = top
    # Between other delimiters, 1.234 may hold a thousands separator.
    times = {n for n, name in enumerate(header) if delimiter == "," and _TIME_HEADER.search(name)}
    counts = Counter(
        place
        for row in rows
        for place, text in enumerate(row)
        if (_DECIMAL if place in times else _MEASUREMENT).fullmatch(text)
    )
    return [place for place, count in counts.items() if 2 * count > len(rows)]


def _unreadable(reason: str, at: Origin) -> InputError:
    if overrun := re.search(r"fields in line (\d+)", reason):
        message = f"the row has more cells than the header. {QUOTE_COMMAS}"
        return InputError(message, at=replace(at, row=int(overrun[1])))
    if unclosed := re.search(r"starting at row (\d+)", reason):
        at = replace(at, row=int(unclosed[1]) + 1)
        return InputError("a cell opens a double quote and never closes it. Close it.", at=at)
    if "field limit" in reason:
        return InputError(
            f"a cell is longer than the limit of {csv.field_size_limit():,} characters. "
            "Look for a double quote that is opened and never closed.",
            at=at,
        )
    return InputError(f"this cannot be read as a table ({reason.strip()}). Save it as CSV.", at=at)


def _unpacked(path: Path, at: Origin) -> bytes:
    limits.check_bytes(path.stat().st_size, limits.MAX_TEXT_BYTES, at)
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as file:
            # Seeking measures the contents without holding them.
            limits.check_bytes(file.seek(limits.MAX_TEXT_BYTES + 1), limits.MAX_TEXT_BYTES, at)
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error):
        raise InputError("the gzip file is damaged or cut short. Pack it again.", at=at) from None


def _utf8(data: bytes, at: Origin) -> bytes:
    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise InputError("this is not a text file. Save it as CSV UTF-8 or as xlsx.", at=at)
    return text.encode()


def _records(text: str, delimiter: str, most: int | None) -> list[list[str]]:
    lines = io.StringIO(text, newline="")
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), most))


def _delimiter(start: str) -> str:
    """The character that cuts the most rows into the same number of cells."""
    if declared := re.match(r'"?sep=(.)"?\s', start):
        return declared[1]

    lines = re.sub(r'"[^"]*"', "", start[:_SMALL_BYTES]).splitlines()[:TOP_ROWS]

    def regularity(delimiter: str) -> tuple[int, int]:
        cuts = Counter(line.count(delimiter) for line in lines)
        return max(((rows, count) for count, rows in cuts.items() if count), default=(0, 0))

    return max(_DELIMITERS, key=regularity)
