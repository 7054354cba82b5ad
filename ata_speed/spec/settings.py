"""The settings sheet."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ata_speed.errors import InputError, Mistakes, Origin
from ata_speed.spec.sheets import Row, keyword, placed, rows_of, split_list
from ata_speed.tables.durations import parse_duration, parse_time_unit
from ata_speed.tables.names import normalise, quoted
from ata_speed.tables.numbers import parse_number
from ata_speed.tables.table import Table

MOST_FORMS = 10_000
_LARGEST_COUNT = 1_000_000
_UNLIMITED = ("unlimited", "no limit", "any")

Length = tuple[int, int]


@dataclass(frozen=True)
class Settings:
    """The settings that the user gave; None where blank or absent."""

    bank: str | None = None
    forms: int | None = None
    length: Length | None = None
    min_item_use: int | None = None
    max_item_use: int | None = None  # None with an origin means unlimited
    max_overlap: int | None = None
    max_reference_overlap: int | None = None
    scaling_constant: float | None = None
    time_unit: float | None = None  # in seconds
    time_limit: float | None = None
    speed_sd: float | None = None
    ability_speed_correlation: float | None = None
    order_by: tuple[str, ...] = ()
    origins: Mapping[str, Origin] = field(default_factory=dict)


def parse_count(text: str, least: int = 0, most: int = _LARGEST_COUNT) -> int:
    number = parse_number(text)
    if not number.is_integer() or not least <= number <= most:
        raise InputError(f"{quoted(text)} must be a whole number from {least} to {most:,}.")
    return int(number)


def parse_length(text: str) -> Length:
    """The least and most items.

    >>> parse_length("40"), parse_length("38 to 42")
    ((40, 40), (38, 42))
    """
    ends = re.fullmatch(r"(\d+) *(?:[-–—]|to|\.\.+) *(\d+)", text.lower())
    low, high = (parse_count(end, least=1) for end in (ends.groups() if ends else (text, text)))
    if low > high:
        raise InputError(f"the range {quoted(text)} runs backwards. Write {high} to {low}.")
    return low, high


def parse_speed_sd(text: str) -> float:
    return _number_between(text, 0, 3, "Speeds are on the log scale; 0.15 to 0.4 is usual.")


def _number_between(text: str, low: float, high: float, hint: str = "") -> float:
    # None of these settings reaches a thousand, so a comma is a decimal mark.
    number = parse_number(text, decimal="," if "," in text else ".")
    if not low <= number <= high:
        raise InputError(f"{quoted(text)} must be from {low:g} to {high:g}. {hint}".strip())
    return number


def _limit(text: str, least: int = 0) -> int | None:
    return None if normalise(text) in _UNLIMITED else parse_count(text, least)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "bank": str,
    "forms": partial(parse_count, least=1, most=MOST_FORMS),
    "length": parse_length,
    "min item use": parse_count,
    "max item use": partial(_limit, least=1),
    "max overlap": _limit,
    "max reference overlap": _limit,
    "scaling constant": partial(_number_between, low=0.1, high=10, hint="It is usually 1 or 1.7."),
    "time unit": parse_time_unit,
    "time limit": parse_duration,
    "speed sd": parse_speed_sd,
    "ability speed correlation": partial(_number_between, low=-0.99, high=0.99),
    "order by": lambda text: tuple(split_list(text)),
}
SETTINGS = tuple(_PARSERS)
_SPELLINGS = {
    "d": "scaling constant",
    "scaling constant d": "scaling constant",
    "number of forms": "forms",
    "test length": "length",
    "form length": "length",
    "item bank": "bank",
}


def read_settings(table: Table | None, given: Mapping[str, object], mistakes: Mistakes) -> Settings:
    """The sheet's settings, but for those in `given`, which come from options."""
    values: dict[str, Any] = {}
    origins: dict[str, Origin] = {}
    for row in rows_of(table, []):
        with mistakes.collect(), placed(row.at):
            name = _setting_name(row)
            if not row["value"]:
                continue
            if name in origins:
                raise InputError(f"'{name}' is also set in row {origins[name].row}. Keep one.")
            with placed(Origin(), f"setting '{name}': "):
                values[name.replace(" ", "_")] = _PARSERS[name](row["value"])
            origins[name] = row.at
    for name, value in given.items():
        if value is not None:
            with mistakes.collect(), placed(Origin(), f"{name}: "):
                values[name.replace(" ", "_")] = _PARSERS[name](str(value))
    return Settings(**values, origins=origins)


def _setting_name(row: Row) -> str:
    typed = row["setting"]
    return keyword(_SPELLINGS.get(normalise(typed), typed), SETTINGS, "setting")
