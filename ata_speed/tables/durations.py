"""Durations and proportions as people type them."""

import datetime
import re

from ata_speed.errors import InputError, Origin
from ata_speed.tables.names import normalise, quoted, tidy
from ata_speed.tables.numbers import parse_number

SECONDS_PER = {
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 0.001),
}
_LONGEST_TEXT = 80
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)", re.ASCII)
_PART = re.compile(r"([\d.,]*\d) ?([a-z]+)\.?,? ?(?:and )?", re.ASCII)


def parse_duration(value: object, at: Origin | None = None, *, zero: bool = False) -> float:
    """Seconds in a duration, which must name its units. It is positive, unless `zero` is allowed.

    >>> [parse_duration(text) for text in ("110min", "1h50m", "1:50:00", "1,5 hours")]
    [6600.0, 6600.0, 6600.0, 5400.0]
    """
    if isinstance(value, datetime.timedelta):
        seconds = value.total_seconds()
    else:
        seconds = _seconds(normalise(value), at)
    if seconds < 0 or (seconds == 0 and not zero):
        raise InputError(f"the duration {quoted(value)} must be longer than zero.", at=at)
    return seconds


def _seconds(text: str, at: Origin | None) -> float:
    remedy = "Write a duration such as 110min, 1h50m, 90s or 1:50:00."
    if len(text) > _LONGEST_TEXT:
        raise InputError(f"{quoted(text)} is not a duration. {remedy}", at=at)
    if clock := _CLOCK.fullmatch(text):
        if int(clock[1]) >= 10 and clock[3] == "00":
            # Far likelier than a test this long: a spreadsheet stores a typed 45:00 as 45:00:00.
            raise InputError(
                f"'{text}' means {clock[1]} hours. Write {clock[1]}m{clock[2]}s if minutes were "
                f"meant, or else {clock[1]}h{clock[2]}m.",
                at=at,
            )
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if short := re.fullmatch(r"(\d+):(\d\d)", text):
        raise InputError(
            f"'{text}' could be hours and minutes, or minutes and seconds. "
            f"Write {short[1]}h{short[2]}m or {short[1]}m{short[2]}s.",
            at=at,
        )
    if re.fullmatch(r"[\d.,]*\d", text):
        raise InputError(f"the duration '{text}' has no unit. Write {text}min or {text}s.", at=at)
    text = re.sub(r"^(\d+ ?h ?[0-5]\d)$", r"\1m", text)  # 1h50
    parts = _PART.findall(text)
    units = [SECONDS_PER.get(unit, 0.0) for _, unit in parts]
    in_order = units == sorted(set(units), reverse=True)
    if not parts or _PART.sub("", text) or not all(units) or not in_order:
        raise InputError(f"{quoted(text)} is not a duration. {remedy}", at=at)
    return sum(parse_number(amount, at) * SECONDS_PER[unit] for amount, unit in parts)


def parse_time_unit(text: object, at: Origin | None = None) -> float:
    """Seconds in one of the unit named.

    >>> parse_time_unit("Minutes")
    60.0
    """
    if (unit := normalise(text)) not in SECONDS_PER:
        raise InputError(
            f"{quoted(text)} is not a time unit. Write milliseconds, seconds, minutes or hours.",
            at=at,
        )
    return SECONDS_PER[unit]


def parse_proportion(value: object, at: Origin | None = None) -> float:
    """A fraction from 0 to 1, ends included.

    >>> parse_proportion("5%"), parse_proportion("0,05"), parse_proportion(0.05)
    (0.05, 0.05, 0.05)
    """
    text = tidy(str(value))
    proportion = parse_number(text, at, percent=True)
    if not 0 <= proportion <= 1:
        meant = f"{text}%" if 1 < proportion <= 100 and "%" not in text else "5% or 0.05"
        raise InputError(
            f"{quoted(text)} is not a proportion from 0 to 1. Write it as in {meant}.", at=at
        )
    return proportion
