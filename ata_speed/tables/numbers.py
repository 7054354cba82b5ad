"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from ata_speed.errors import InputError, Origin
from ata_speed.tables.names import quoted, tidy

# What statistics packages write for a missing number. In a column of text these are categories.
NO_NUMBER = frozenset({"", "na", "n/a", "nan", "null", "none", "<na>", "."})

_DASHES = str.maketrans(dict.fromkeys("\u2212\u2010\u2011\u2012\u2013\u2014", "-"))
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d{1,3})?", re.ASCII)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_GROUPED = re.compile(
    r"([+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", re.ASCII
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?|\d\d?-[A-Z][a-z]{2}|[A-Z][a-z]{2}-\d\d")


def is_date(text: str) -> bool:
    """Whether a cell holds a date, which the reader writes as 2024-09-11."""
    return bool(_DATE.fullmatch(text))


def number_text(value: float) -> str:
    """A number as a spreadsheet shows it: 7.0 is "7"."""
    if math.isnan(value):
        return ""
    return str(int(value)) if value.is_integer() and abs(value) < 1e18 else repr(value)


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark that some cells prove: 0,25 proves a comma, where 1,250 proves nothing."""
    point = False
    for text in texts:
        if "," not in text and (point or "." not in text):
            continue
        text = text.translate(_DASHES).removesuffix("%").rstrip()
        if _EITHER.fullmatch(text):
            continue
        if _COMMA.fullmatch(text):
            return ","
        point = point or bool(_PLAIN.fullmatch(text))
    return "." if point else None


def parse_number(
    text: object,
    at: Origin | None = None,
    *,
    percent: bool = False,
    decimal: str | None = None,
) -> float:
    """One number. With `percent`, 15% is 0.15. `decimal` is the mark its neighbours prove.

    >>> parse_number("−0,25"), parse_number("12.5%", percent=True), parse_number("1 200")
    (-0.25, 0.125, 1200.0)
    """
    typed = tidy(str(text))
    digits = typed.translate(_DASHES)
    if is_percent := percent and digits.endswith("%"):
        digits = digits[:-1].rstrip()
    if (either := _EITHER.fullmatch(digits)) and either[1] != (decimal or "."):
        raise InputError(
            f"{quoted(typed)} could be {digits.replace(',', '.')} or "
            f"{digits.replace(either[1], '')}. Write numbers without thousands separators, "
            "and with one kind of decimal mark.",
            at=at,
        )
    if _PLAIN.fullmatch(digits) or _COMMA.fullmatch(digits):
        digits = digits.replace(",", ".")
    elif grouped := _GROUPED.fullmatch(digits):
        digits = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    else:
        raise InputError(_why_no_number(typed), at=at)
    value = float(Decimal(digits).scaleb(-2) if is_percent else digits)
    if not math.isfinite(value):
        raise InputError(f"{quoted(typed)} is too large a number.", at=at)
    return value


def _why_no_number(text: str) -> str:
    if is_date(text):
        return (
            f"{quoted(text)} is a date. Spreadsheets turn entries such as 9-11 or 1.5 into dates: "
            "format the cell as text and type it again."
        )
    if text.endswith("%"):
        return f"{quoted(text)} is a percentage, where a plain number is needed."
    return f"{quoted(text)} is not a number. Type the number alone."
