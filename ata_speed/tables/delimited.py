"""Text files with commas, semicolons or tabs between cells, gzipped or not."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import charset_normalizer
import pandas as pd

from ata_speed.errors import InputError, Origin
from ata_speed.tables import limits
from ata_speed.tables.column import Column, cell_text
from ata_speed.tables.layout import TOP_ROWS, Grid, find_header

_ENCODINGS = ["utf_8", "cp1252", "utf_16"]
_DELIMITERS = ",;\t|"
_TOP_BYTES = 4_000_000
_SMALL_BYTES = 200_000


def read_delimited(path: Path, at: Origin, expect: Collection[str]) -> tuple[Grid, str]:
    """The file's cells, and the character between them."""
    data = _utf8(_unpacked(path, at), at)
    start = data[:_TOP_BYTES].decode(errors="ignore")
    try:
        delimiter = _delimiter(start)
        top = _records(start, delimiter, TOP_ROWS)
        texts = [list(map(cell_text, record)) for record in top]
        header_row = find_header(texts, expect)
        width = max(map(len, top), default=0)
        limits.check_shape(max(data.count(b"\n"), data.count(b"\r")), width, at)
        if not any(map(any, texts)):
            return Grid([], [], 2), delimiter
        frame = pd.read_csv(
            io.BytesIO(data),
            sep=delimiter,
            names=range(width),
            skiprows=header_row + 1,
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"cannot be read as a table: {error}", at=at) from None
    header = texts[header_row] + [""] * (width - len(texts[header_row]))
    return Grid(header, [Column.of(frame[place]) for place in frame], header_row + 2), delimiter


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
    decoded = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()
    if decoded is None:
        raise InputError("this is not a text file. Save it as CSV UTF-8 or as xlsx.", at=at)
    return str(decoded).encode()


def _records(text: str, delimiter: str, most: int | None) -> list[list[str]]:
    lines = io.StringIO(text, newline="")
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), most))


def _delimiter(start: str) -> str:
    """The character that cuts the most rows into the same number of cells."""
    if declared := re.match(r'"?sep=(.)"?\s', start):
        return declared[1]

    def regularity(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(record) for record in _records(start, delimiter, TOP_ROWS) if record)
        return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))

    return max(_DELIMITERS, key=regularity)
