"""How large an input may be. The limits lie well above real use and are checked before the work."""

from ata_speed.errors import InputError, Origin

MEGABYTE = 1_000_000
MAX_TEXT_BYTES = 1000 * MEGABYTE  # a CSV file, or a gzip file once unpacked
MAX_WORKBOOK_BYTES = 500 * MEGABYTE  # unpacked
MAX_ROWS = 20_000_000
MAX_COLUMNS = 16_384
MAX_CELLS = 200_000_000  # rows times columns
MAX_SHEET_CELLS = 20_000_000  # a sheet's cells each take far more memory than a text file's


def check_bytes(size: int, most: int, at: Origin) -> None:
    if size > most:
        raise InputError(
            f"the file holds more than the limit of {most // MEGABYTE:,} MB, unpacked. "
            "Leave out the columns that are not needed, or split it.",
            at=at,
        )


def check_shape(rows: int, columns: int, at: Origin, most_cells: int | None = None) -> None:
    for count, most, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, most_cells or MAX_CELLS, f"cells ({rows:,} rows by {columns:,} columns)"),
    ):
        if count > most:
            raise InputError(
                f"the table spans {count:,} {what}; the limit is {most:,}. "
                "Delete stray cells outside the table, or split it.",
                at=at,
            )
