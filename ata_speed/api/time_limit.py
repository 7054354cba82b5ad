"""Choose a time limit, or see what a given one does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ata_speed.analysis.profiles import Profiles
from ata_speed.analysis.takers import EVERYONE, Takers, takers_of
from ata_speed.analysis.time_limit import SMALLEST_RISK, TimeLimits
from ata_speed.api.options import Duration, limit_option, option, speed_sd_option
from ata_speed.api.result import Folder, Result, input_files
from ata_speed.errors import InputError, Mistakes, cautions
from ata_speed.models.arrays import Forms
from ata_speed.models.speeds import Speeds
from ata_speed.report.document import Document, Table
from ata_speed.report.time_limit import time_limit_document, time_limit_summary
from ata_speed.spec.load import SpecSource, load_spec_for_forms
from ata_speed.spec.measures import require_times
from ata_speed.spec.model import Spec
from ata_speed.tables.durations import parse_proportion
from ata_speed.tables.names import listed
from ata_speed.tables.numbers import parse_number
from ata_speed.tables.reader import Source, read_table

FASTEST = 5.0
NOTABLE_SPEED = 0.02
_LOG_SCALE = f"Speeds are on the log scale, within ±{FASTEST:g}: -0.2 takes 22% longer than 0."


@dataclass(frozen=True, eq=False)
class TimeLimitResult(Result):
    """Limits and proportions out of time. Times are in seconds, proportions fractions of 1."""

    command = "time-limit"
    limits: TimeLimits

    @property
    def forms(self) -> pd.DataFrame:
        """Per form and group: the exact limit and proportion, and their approximations."""
        return self.limits.forms

    @property
    def common_limit_seconds(self) -> float | None:
        """Whole minutes that suffice for every form, or the limit given; None if limits differ."""
        return self.limits.common_seconds

    @property
    def outcome(self) -> pd.DataFrame:
        """Per form and group at that limit: the proportion out of time and items not reached."""
        return self.limits.outcome

    @property
    def groups(self) -> pd.DataFrame:
        """Per group: its highest risk, and the multiplier that gives it the main group's."""
        return self.limits.groups

    @property
    def curve(self) -> pd.DataFrame:
        """The proportion out of time: limits by forms."""
        return self.limits.curve

    def _details(self) -> Mapping[str, Any]:
        return {
            "forms": self.forms,
            "common_limit_seconds": self.common_limit_seconds,
            "outcome": self.outcome,
            "groups": self.groups,
            "reference": self.limits.reference_forms,
            "curve": self.curve.max(axis="columns").rename("out_of_time").reset_index(),
            "notes": [*self.limits.cautions, *self.limits.notes],
        }

    def _document(self) -> Document:
        return time_limit_document(self.limits)

    def _summary(self) -> Sequence[str | Table]:
        return time_limit_summary(self.limits)


def time_limit(
    spec: SpecSource | None = None,
    *,
    bank: Source | None = None,
    forms: Source | None = None,
    speed_sd: float | str | None = None,
    speed: float | str | None = None,
    speeds: Source | Sequence[float] | np.ndarray | pd.Series | None = None,
    out_of_time: float | str | None = None,
    limit: Duration | None = None,
    bank_time_unit: str | None = None,
    out: Folder | None = None,
) -> TimeLimitResult:
    """The limit at which a proportion runs out of time, or the proportion at a limit.

    Parameters
    ----------
    spec, bank, forms
        Paths or DataFrames. Without `forms`, the spec's existing forms, or else the whole bank.
    speed_sd, speed, speeds
        At most one, in place of the spec's population: the SD of normal speeds around 0, a single
        speed, or observed speeds (numbers, or a table with a column `speed`).
    out_of_time, limit
        One of them, such as "5%" or "110min"; with neither, the spec's own time limits.
    bank_time_unit
        Of the bank's time parameters, if not seconds.
    out
        A folder for the report, the workbook and result.json. None writes nothing.
    """
    if out_of_time is not None and limit is not None:
        raise InputError("Give --out-of-time to get a limit, or --limit to get a proportion.")
    proportion = option("--out-of-time", out_of_time, _parse_risk)
    limit_seconds = limit_option(limit)
    population, notes = _population(speed_sd, speed, speeds)
    loaded, items = load_spec_for_forms(
        spec,
        bank,
        forms,
        limit_seconds=limit_seconds,
        speed_sd=population.sd if population and speed is None else None,
        time_unit=bank_time_unit,
        with_rules=False,
    )
    inputs = (*loaded.files, *input_files(speeds))
    with TimeLimitResult.saving(out, inputs) as save:
        limits = _limits(loaded, items, population, proportion, notes)
        return save(TimeLimitResult(limits, inputs=inputs))


def _limits(
    spec: Spec, forms: Forms, population: Speeds | None, proportion: float | None, notes: list[str]
) -> TimeLimits:
    takers = (Takers(EVERYONE, population),) if population else takers_of(spec)
    lead = cautions(spec.notes)
    notes = [note for note in (*spec.notes, *notes) if note not in lead]
    if population and any(str(group.origin) for group in spec.groups):
        lead.append("The speeds given replace the spec's speed SD and groups.")
    observed_times = "time mean" in spec.bank.attributes and "rt beta" not in spec.bank.attributes
    if population and population.sd and abs(population.mean) > NOTABLE_SPEED and observed_times:
        lead.append(
            f"The speeds average {population.mean:.2f}, taken against the people behind the bank's "
            "mean times. If these are the same people, give their SD with --speed-sd instead."
        )

    profiles = Profiles.of(spec, forms, takers)
    chosen = _chosen_forms(spec, proportion)
    if left_out := [name for form, name in enumerate(profiles.names) if form not in chosen]:
        notes.append(f"Left out, having no time limit of their own: {listed(left_out)}.")
    profiles = replace(
        profiles,
        names=tuple(profiles.names[form] for form in chosen),
        items=tuple(profiles.items[form] for form in chosen),
        limit_seconds=profiles.limit_seconds[chosen],
    )
    mistakes = Mistakes()
    with mistakes.collect():
        require_times(spec.bank, np.concatenate(profiles.items))
    if not takers:
        mistakes.add(
            "How many run out of time depends on how much speeds vary, and no speed SD was given. "
            "Give --speed-sd (calibrate estimates it from a log), --speeds with observed speeds, "
            "or 'speed sd' in the spec; or ask about one test taker with --speed 0."
        )
    mistakes.raise_any()
    assert profiles.time is not None
    reference = profiles.reference.time if profiles.reference else None
    reference = reference if reference and reference.has_spread else None
    return TimeLimits(profiles.time, proportion, reference, tuple(lead), tuple(notes))


def _chosen_forms(spec: Spec, proportion: float | None) -> list[int]:
    """The timed forms and, if limits are sought, all that are not just parts of others."""
    parts = {part for plan in spec.forms for part in plan.parts}
    chosen = [
        form
        for form, plan in enumerate(spec.forms)
        if plan.time_limit_seconds is not None or (proportion is not None and form not in parts)
    ]
    if not chosen:
        raise InputError(
            "Give a proportion to find the limit for, as in --out-of-time 5%, or a limit to find "
            "the proportion for, as in --limit 110min."
        )
    return chosen


def _parse_risk(value: float | str) -> float:
    proportion = parse_proportion(value)
    if not SMALLEST_RISK <= proportion <= 1 - SMALLEST_RISK:
        raise InputError(
            f"no limit gives {proportion * 100:.7g}%: under the model, some always finish and some "
            "never do. Give a proportion from 0.00001% to below 100%, such as 5%."
        )
    return proportion


def _parse_speed(value: float | str) -> float:
    if abs(speed := parse_number(value)) > FASTEST:
        raise InputError(f"the speed {speed:g} is out of range. {_LOG_SCALE}")
    return speed


def _population(speed_sd: Any, speed: Any, speeds: Any) -> tuple[Speeds | None, list[str]]:
    """The test takers that the options describe, if they do, and notes on reading them."""
    if sum(value is not None for value in (speed_sd, speed, speeds)) > 1:
        raise InputError(
            "Give only one of --speed-sd, --speed and --speeds. For a population whose mean speed "
            "is not 0, use the spec's groups sheet."
        )
    if (sd := speed_sd_option(speed_sd)) is not None:
        return Speeds(0.0, sd), []
    if (single := option("--speed", speed, _parse_speed)) is not None:
        return Speeds(single), []
    return (None, []) if speeds is None else _read_speeds(speeds)


def _read_speeds(source: Any) -> tuple[Speeds, list[str]]:
    if isinstance(source, list | tuple | np.ndarray | pd.Series):
        source = pd.DataFrame({"speed": np.ravel(source)})
    table = read_table(source, name="speeds", expect=("person", "speed"))
    table.require("speed")
    values, mistakes = table.numbers("speed"), Mistakes()
    for row in np.flatnonzero(np.abs(values) > FASTEST)[:10]:
        mistakes.add(f"the speed {values[row]:g} is out of range. {_LOG_SCALE}", table.origin(row))
    known = values[~np.isnan(values)]
    if len(known) < 2:
        mistakes.add("a sample needs at least two speeds. For one, use --speed.", table.at)
    mistakes.raise_any()
    notes = list(table.notes)
    if blank := len(values) - len(known):
        notes.append(f"{table.at}: {blank:,} of the rows have no speed and are left out.")
    if "speed se" in table and known.std():
        # Posterior means lie closer together than true speeds, and would understate the risk.
        unseen = np.mean(np.nan_to_num(table.numbers("speed se")[~np.isnan(values)]) ** 2)
        stretch = np.sqrt(1 + unseen / known.var())
        known = known.mean() + stretch * (known - known.mean())
        notes.append(
            f"{table.at}: speed and speed_se are read as posterior means and SDs, like "
            f"calibrate's, so the speeds' spread is widened by {stretch - 1:.1%} to the true one."
        )
    return Speeds.observed(known), notes
