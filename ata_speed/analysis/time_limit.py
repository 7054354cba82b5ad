"""The time limit for a proportion out of time, or the proportion for a limit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ata_speed.analysis.takers import Takers, main_group, name_for_everyone
from ata_speed.analysis.time_profiles import TimeProfiles
from ata_speed.models.arrays import Floats
from ata_speed.models.distribution import TotalTime, limits_of, risks_of

SMALLEST_RISK = 1e-7  # the convolution vouches for nothing rarer
MOST_CURVE_POINTS = 80


@dataclass(frozen=True, eq=False)
class TimeLimits:
    """Limits and risks of forms, per group and for all groups together.

    Attributes
    ----------
    proportion
        The proportion out of time to find limits for. If None, the question is the reverse one,
        about the limits in `time`.
    cautions
        What the reader must know before using the figures; `notes` are the lesser defaults.
    """

    time: TimeProfiles
    proportion: float | None
    reference: TimeProfiles | None = None
    cautions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def takers(self) -> Sequence[Takers]:
        return self.time.takers

    @property
    def everyone(self) -> str:
        """The name of the rows about all test takers."""
        return self.takers[0].name if len(self.takers) == 1 else name_for_everyone(self.takers)

    @cached_property
    def forms(self) -> pd.DataFrame:
        """The answer per form and group.

        A group's `limit_seconds` is the time that it gets, multiplier included; that of all groups
        together is the limit before multipliers. `lognormal_limit_seconds` is the approximation's
        limit for `out_of_time`, and `lognormal_out_of_time` its risk at `limit_seconds`.
        """
        return self._answers(self.time)

    @cached_property
    def reference_forms(self) -> pd.DataFrame | None:
        """The same for the reference form."""
        if self.reference is None or (self.proportion is None and not self.reference.has_limit):
            return None
        return self._answers(self.reference)

    def _answers(self, time: TimeProfiles) -> pd.DataFrame:
        tables = []
        for name, multiplier, exact, lognormal in self._audiences(time):
            if self.proportion is None:
                limits = time.limit_seconds * multiplier
                risks = risks_of(exact, limits)
            else:
                risks = np.full(len(exact), self.proportion)
                limits = _limits(exact, risks)
            columns = {
                "form": time.names,
                "group": name,
                "limit_seconds": limits,
                "out_of_time": risks,
                "lognormal_limit_seconds": _limits(lognormal, risks),
                "lognormal_out_of_time": risks_of(lognormal, limits),
            }
            tables.append(pd.DataFrame(columns))
        return _by_form(tables)

    def _audiences(
        self, time: TimeProfiles
    ) -> Iterator[tuple[str, float, list[TotalTime], list[TotalTime]]]:
        for group in self.takers:
            totals = time.totals(group.speeds), time.totals(group.speeds, exact=False)
            yield group.name, group.limit_multiplier, *totals
        if len(self.takers) > 1:
            yield self.everyone, 1.0, time.totals_together(), time.totals_together(exact=False)

    @cached_property
    def needed_seconds(self) -> Floats:
        """Per form, the limit before multipliers that gives `proportion` over all groups."""
        limits = self.forms.loc[self.forms["group"] == self.everyone, "limit_seconds"].to_numpy()
        return limits / (self.takers[0].limit_multiplier if len(self.takers) == 1 else 1)

    @cached_property
    def required_seconds(self) -> dict[str, float]:
        """Per group with a `max out of time`, the limit before multipliers that keeps to it."""
        required = {}
        for group in self.takers:
            if group.max_out_of_time is not None:
                risks = np.full(len(self.time.names), group.max_out_of_time)
                risks = np.clip(risks, SMALLEST_RISK, 1 - SMALLEST_RISK)
                longest = _limits(self.time.totals(group.speeds), risks).max()
                required[group.name] = float(longest / group.limit_multiplier)
        return required

    @cached_property
    def common_seconds(self) -> float | None:
        """The one limit of all forms: as given, or the whole minutes that suffice for each."""
        if self.proportion is not None:
            longest = max([self.needed_seconds.max(), *self.required_seconds.values()])
            return 60.0 * math.ceil(longest / 60 * (1 - 1e-9))
        given = self.time.limit_seconds
        return float(given[0]) if (given == given[0]).all() else None

    @property
    def limits_in_force(self) -> Floats:
        if self.common_seconds is None:
            return self.time.limit_seconds
        return np.full(len(self.time.names), self.common_seconds)

    @cached_property
    def outcome(self) -> pd.DataFrame:
        """What happens at the common limit, or else at each form's own.

        Columns: form, group, limit_seconds, out_of_time and not_reached, the expected number of
        items unfinished per test taker.
        """
        tables, base = [], self.limits_in_force
        for group in self.takers:
            limits = base * group.limit_multiplier
            risks = risks_of(self.time.totals(group.speeds), limits)
            # Whoever runs out leaves an item; far in the tail, extrapolation can say otherwise.
            lengths = [len(form) for form in self.time.items]
            left = np.clip(self.time.not_reached(group, limits), risks, risks * lengths)
            tables.append(self._outcome_rows(group.name, limits, risks, left))
        if len(self.takers) > 1:
            each = [table[["out_of_time", "not_reached"]].to_numpy().T for table in tables]
            risks, left = np.average(each, axis=0, weights=[g.share for g in self.takers])
            tables.append(self._outcome_rows(self.everyone, base, risks, left))
        return _by_form(tables)

    def _outcome_rows(self, name: str, limits: Floats, risks: Floats, left: Floats) -> pd.DataFrame:
        columns = {"limit_seconds": limits, "out_of_time": risks, "not_reached": left}
        return pd.DataFrame({"form": self.time.names, "group": name, **columns})

    def outcome_of(self, group: str) -> pd.DataFrame:
        """One row per form."""
        return self.outcome[self.outcome["group"] == group].reset_index(drop=True)

    @property
    def tightest(self) -> int:
        """The form on which the most test takers run out of time."""
        return int(self.outcome_of(self.everyone)["out_of_time"].argmax())

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Per group: its description, its highest `out_of_time` on any form, and the
        `equal_risk_multiplier` at which, on no form, it runs more risk than the main group.
        """
        main = main_group(self.takers)
        main_risks = self.outcome_of(main.name)["out_of_time"].to_numpy()
        main_risks = np.clip(main_risks, SMALLEST_RISK, 1 - SMALLEST_RISK)
        main_limits = _limits(self.time.totals(main.speeds), main_risks)
        rows = []
        for group in self.takers:
            limits = (
                main_limits
                if group is main
                else _limits(self.time.totals(group.speeds), main_risks)
            )
            rows.append(
                {
                    "group": group.name,
                    "share": group.share,
                    "speed_mean": group.speeds.mean,
                    "speed_sd": group.speeds.sd,
                    "limit_multiplier": group.limit_multiplier,
                    "out_of_time": self.outcome_of(group.name)["out_of_time"].max(),
                    "max_out_of_time": group.max_out_of_time,
                    "equal_risk_multiplier": main.limit_multiplier * (limits / main_limits).max(),
                }
            )
        return pd.DataFrame(rows).astype({"max_out_of_time": float})

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The proportion of all test takers out of time: limits in seconds by forms."""
        totals = self.time.totals_together()
        shortest, longest = self.time.mean_seconds.argmin(), self.time.mean_seconds.argmax()
        proportion = self.proportion or 0.5
        low = totals[shortest].limit(max(0.9, proportion))
        high = max(totals[f].limit(min(0.001, proportion)) for f in (longest, self.tightest))
        step = _round_step((high - low) / MOST_CURVE_POINTS)
        limits = step * np.arange(max(1, math.floor(low / step)), math.ceil(high / step) + 1)
        risks = np.column_stack([total.risk(limits) for total in totals])
        return pd.DataFrame(risks, pd.Index(limits, name="limit_seconds"), self.time.names)


def _limits(totals: Sequence[TotalTime], risks: Floats) -> Floats:
    """NaN where a risk is too close to 0 or 1 to pin a limit down."""
    known = (risks >= SMALLEST_RISK) & (risks <= 1 - SMALLEST_RISK)
    return limits_of(totals, np.where(known, risks, np.nan))


def _by_form(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def _round_step(least_seconds: float) -> float:
    steps = (10, 30, 60, 120, 300, 600, 1800)
    return float(next((s for s in steps if s >= least_seconds), -(-least_seconds // 3600) * 3600))
