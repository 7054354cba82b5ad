"""The options that `simulate` and `AdaptiveTest` share."""

import math
from dataclasses import replace
from numbers import Integral, Real

from ata_speed.api.options import Duration, limit_option, option
from ata_speed.errors import InputError
from ata_speed.spec.model import Group, Spec
from ata_speed.tables.durations import parse_proportion
from ata_speed.tables.names import listed
from ata_speed.tables.numbers import parse_number

DEFAULT_RISK = 0.05
LEAST_RISK = 0.0001
_UNTIMED = Group("", 1.0, 0.0, 1.0)  # for the plain design, under a spec without a speed sd


def risk_option(risk: float | str) -> float:
    value = option("--risk", risk, parse_proportion)
    if value is None or not LEAST_RISK <= value <= 0.5:
        raise InputError("--risk must be from 0.01% to 50%, such as 5%.")
    return value


def exposure_option(rate: float | str | None) -> float | None:
    value = option("--max-exposure", rate, parse_proportion)
    if value == 0:
        raise InputError("--max-exposure must be above 0, such as 25%.")
    return value


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(
            f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}."
        )
    return int(value)


def with_overrides(spec: Spec, limit: Duration | None, correlation: float | str | None) -> Spec:
    if (seconds := limit_option(limit)) is not None:
        forms = tuple(replace(form, time_limit_seconds=seconds) for form in spec.forms)
        spec = replace(spec, forms=forms, time_limit_seconds=seconds)
    value = option("--correlation", correlation, lambda given: parse_number(str(given)))
    if value is not None:
        if abs(value) > 0.99:
            raise InputError("--correlation must be from -0.99 to 0.99.")
        spec = replace(spec, ability_speed_correlation=value)
    return spec


def group_option(spec: Spec, name: str | None) -> Group:
    groups = {group.name: group for group in spec.groups}
    if name is None and len(groups) <= 1:
        return next(iter(groups.values()), _UNTIMED)
    if name is None or name not in groups:
        raise InputError(f"group must be one of the spec's groups: {listed(groups) or 'none'}.")
    return groups[name]


def seconds_option(name: str, value: object, *, zero: bool = False) -> float | None:
    if value is None:
        return None
    number = float(value) if isinstance(value, Real) else math.nan
    if not (0 < number < math.inf or (zero and number == 0)):
        raise InputError(f"{name} must be a number of seconds above 0, not {value!r}.")
    return number
