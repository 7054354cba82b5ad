"""Reading the options that several jobs share, from text or from Python values."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from ata_speed.errors import InputError
from ata_speed.spec.settings import parse_speed_sd
from ata_speed.tables.durations import parse_duration

Duration = str | timedelta


def option(name: str, value: Any, parse: Callable[[Any], float]) -> float | None:
    """The parsed value, or None if none was given. A mistake is put down to the option."""
    try:
        return None if value is None else parse(value)
    except InputError as error:
        raise InputError(*(f"{name}: {message}" for message in error.messages)) from None


def limit_option(limit: Duration | None) -> float | None:
    return option("--limit", limit, parse_duration)


def speed_sd_option(speed_sd: float | str | None) -> float | None:
    return option("--speed-sd", speed_sd, lambda value: parse_speed_sd(str(value)))
