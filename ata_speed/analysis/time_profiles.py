"""How long forms take. Unscored items count in full, and a set's reading time once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ata_speed.analysis.takers import Takers, main_group, name_for_everyone, together
from ata_speed.models.arrays import Floats, Forms, Ints
from ata_speed.models.distribution import risks_of
from ata_speed.models.total_time import FormTimes, Speeds, TotalTime
from ata_speed.spec.measures import has_times, require_times
from ata_speed.spec.model import Bank

# Where in the main group the slow, the average and the fast test taker stand.
SPEED_PERCENTILES = {"slow": 0.1, "average": 0.5, "fast": 0.9}


class TimeProfiles:
    """Arrays have one row per form. A risk is NaN on a form that has no limit.

    Attributes
    ----------
    has_spread
        False if only mean times are known: then there are no SDs, densities or risks.
    has_limit
        Whether any form has a time limit.
    has_risk
        Whether a population's risk can be quoted: that takes both, and a speed SD.
    """

    def __init__(
        self,
        bank: Bank,
        names: Sequence[str],
        items: Forms,
        limit_seconds: Floats,
        takers: Sequence[Takers],
    ) -> None:
        self.bank, self.names, self.items = bank, names, items
        self.limit_seconds, self.takers = limit_seconds, takers
        used = np.unique(np.concatenate(items))
        self._times = require_times(bank, used, variances=False)
        self._units = [bank.units(form) for form in items]
        self.mean_seconds = np.array([self._times.q[units].sum() for units in self._units])
        self.has_spread = has_times(bank, used) and bool((self.mean_seconds > 0).all())
        self.has_limit = not np.isnan(limit_seconds).all()
        self.has_risk = self.has_spread and self.has_limit and bool(takers)
        self._totals: dict[tuple[Speeds, bool], list[TotalTime]] = {}

    @cached_property
    def sd_seconds(self) -> Floats:
        """At speed 0, like `mean_seconds`."""
        variance = self._times.variance()
        return np.sqrt([variance[units].sum() for units in self._units])

    @cached_property
    def form_times(self) -> FormTimes:
        return FormTimes(self._times, self._units, populations=[g.speeds for g in self.takers])

    def totals(self, speeds: Speeds, exact: bool = True) -> list[TotalTime]:
        """Each form's distribution of total time among test takers of these speeds."""
        if (speeds, exact) not in self._totals:
            method = self.form_times.exact if exact else self.form_times.lognormal
            self._totals[speeds, exact] = method(speeds)
        return self._totals[speeds, exact]

    def totals_together(self, exact: bool = True) -> list[TotalTime]:
        """The same for all groups, each with its own multiple of the limit."""
        each = [self.totals(group.speeds, exact) for group in self.takers]
        return [together(totals, self.takers) for totals in zip(*each, strict=True)]

    def _risks(self, speeds: Speeds, multiplier: float, exact: bool = True) -> Floats:
        return risks_of(self.totals(speeds, exact), self.limit_seconds * multiplier)

    @cached_property
    def group_risks(self) -> Floats:
        """Shape: forms by groups."""
        return np.column_stack([self._risks(g.speeds, g.limit_multiplier) for g in self.takers])

    @cached_property
    def out_of_time(self) -> Floats:
        """Of all groups together."""
        return self.group_risks @ [group.share for group in self.takers]

    @cached_property
    def lognormal_out_of_time(self) -> Floats:
        each = [g.share * self._risks(g.speeds, g.limit_multiplier, False) for g in self.takers]
        return np.sum(each, axis=0)

    @cached_property
    def risks(self) -> pd.DataFrame:
        """A row per timed form and group: form, group, limit_seconds (the group's own),
        out_of_time, lognormal_out_of_time, max_out_of_time. Empty unless `has_risk`.
        """
        if not self.has_risk:
            return pd.DataFrame()
        tables = [
            pd.DataFrame(
                {
                    "form": self.names,
                    "group": group.name,
                    "limit_seconds": self.limit_seconds * group.limit_multiplier,
                    "out_of_time": risks,
                    "lognormal_out_of_time": self._risks(
                        group.speeds, group.limit_multiplier, exact=False
                    ),
                    "max_out_of_time": np.array(group.max_out_of_time, float),
                }
            )
            for group, risks in zip(self.takers, self.group_risks.T, strict=True)
        ]
        table = pd.concat(tables).sort_index(kind="stable")
        return table.dropna(subset="limit_seconds").reset_index(drop=True)

    @cached_property
    def typical_speeds(self) -> dict[str, Speeds]:
        """A slow, an average and a fast test taker; without a speed SD, one of speed 0."""
        speeds = main_group(self.takers).speeds if self.takers else Speeds()
        if speeds.sd == 0:
            return {"average": Speeds(speeds.mean)}
        return {name: Speeds(speeds.quantile(p)) for name, p in SPEED_PERCENTILES.items()}

    @cached_property
    def speed_risks(self) -> dict[str, Floats]:
        """The risk of each of `typical_speeds`. Empty without limits or without spread."""
        if not (self.has_spread and self.has_limit):
            return {}
        multiplier = main_group(self.takers).limit_multiplier if self.takers else 1.0
        return {name: self._risks(at, multiplier) for name, at in self.typical_speeds.items()}

    @cached_property
    def risks_by_taker(self) -> dict[str, Floats]:
        """Every risk that can be quoted, under a label that says whose it is."""
        risks = {}
        if self.has_risk:
            risks[name_for_everyone(self.takers)] = self.out_of_time
            if len(self.takers) > 1:
                risks |= {g.name: r for g, r in zip(self.takers, self.group_risks.T, strict=True)}
        for name, risk in self.speed_risks.items():
            risks[f"{name} test taker (speed {self.typical_speeds[name].mean:z.2f})"] = risk
        return risks

    @cached_property
    def costliest(self) -> pd.DataFrame:
        """The forms' items, the slowest first: item, mean_seconds and sd_seconds at speed 0, the
        largest share_of_form (of its mean time) and share_of_variance on any form, forms (how
        many hold it) and scored.
        """
        items, lengths = np.concatenate(self.items), [len(form) for form in self.items]
        mean, variance = self._times.q[items], self._times.variance()[items]
        with np.errstate(invalid="ignore"):
            table = pd.DataFrame(
                {
                    "mean_seconds": mean,
                    "sd_seconds": np.sqrt(variance),
                    "share_of_form": mean / np.repeat(self.mean_seconds, lengths),
                    "share_of_variance": variance / np.repeat(self.sd_seconds**2, lengths),
                }
            )
        table = table.groupby(items).max()
        used = table.index.to_numpy()
        table.insert(0, "item", [self.bank.ids[item] for item in used])
        table["forms"], table["scored"] = np.bincount(items)[used], self.bank.scored[used]
        return table.sort_values("mean_seconds", ascending=False, kind="stable", ignore_index=True)

    def not_reached(self, group: Takers, limit_seconds: Floats) -> Floats:
        """The expected number of items left when time runs out, the one in hand included."""
        share_left = risks_of(self._progress.exact(group.speeds), limit_seconds)
        return share_left * [len(form) for form in self.items]

    @cached_property
    def _progress(self) -> FormTimes:
        is_item = np.arange(self.bank.unit_count) < len(self.bank.ids)
        forms = [self._in_order(form) for form in self.items]
        return FormTimes(self._times, forms, is_item, [group.speeds for group in self.takers])

    def _in_order(self, items: Ints) -> Ints:
        """The form's units as they are met: a set is read before its first item."""
        sets, firsts = np.unique(self.bank.set_of[items], return_index=True)
        return np.insert(items, firsts[sets >= 0], len(self.bank.ids) + sets[sets >= 0])
