"""What finished forms are like: how long they take and how well they measure.

Everything is worked out on first use. Arrays have one row per form, in the order of `names`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ata_speed.analysis.score_profiles import ScoreProfiles
from ata_speed.analysis.takers import Takers, takers_of
from ata_speed.analysis.time_profiles import TimeProfiles
from ata_speed.models.arrays import Floats, Forms
from ata_speed.spec.measures import has_responses, has_times
from ata_speed.spec.model import Bank, Spec


@dataclass(frozen=True, eq=False)
class Profiles:
    """Forms from one bank, including those made of parts. Make one with `Profiles.of`."""

    bank: Bank
    names: tuple[str, ...]
    items: Forms
    limit_seconds: Floats  # NaN for a form without a limit
    takers: tuple[Takers, ...]  # none without a speed SD
    reference: "Profiles | None" = None  # of the reference form alone

    @classmethod
    def of(cls, spec: Spec, forms: Forms, takers: Sequence[Takers] | None = None) -> "Profiles":
        """Profile the spec's forms, given the items of those without parts."""
        groups = takers_of(spec) if takers is None else tuple(takers)
        items = tuple(
            np.concatenate([forms[part] for part in plan.parts]) if plan.parts else forms[form]
            for form, plan in enumerate(spec.forms)
        )
        limits = np.array([plan.time_limit_seconds for plan in spec.forms], float)
        reference = None
        if spec.reference is not None:
            known = np.unique(limits[~np.isnan(limits)])
            limit = np.array([known[0] if len(known) == 1 else spec.time_limit_seconds], float)
            reference = cls(spec.bank, ("reference",), (spec.reference,), limit, groups)
        names = tuple(plan.name for plan in spec.forms)
        return cls(spec.bank, names, items, limits, groups, reference)

    @cached_property
    def time(self) -> TimeProfiles | None:
        """None unless every item on the forms has at least a mean time."""
        if not has_times(self.bank, np.concatenate(self.items), variances=False):
            return None
        return TimeProfiles(self.bank, self.names, self.items, self.limit_seconds, self.takers)

    @cached_property
    def scores(self) -> ScoreProfiles | None:
        """None unless every scored item on the forms has IRT parameters."""
        if not has_responses(self.bank, np.concatenate(self.items)):
            return None
        return ScoreProfiles(self.bank, self.items)

    @cached_property
    def overview(self) -> pd.DataFrame:
        """One row per form, with as many of these columns as the bank and the spec allow.

        form, items, scored_items; mean_seconds and sd_seconds at speed 0; limit_seconds;
        out_of_time and lognormal_out_of_time for all groups together; mean_score, top_score and
        reliability for standard normal abilities.
        """
        table = pd.DataFrame({"form": self.names, "items": [len(form) for form in self.items]})
        table["scored_items"] = [self.bank.scored[form].sum() for form in self.items]
        if time := self.time:
            table["mean_seconds"] = time.mean_seconds
            if time.has_spread:
                table["sd_seconds"] = time.sd_seconds
            if time.has_limit:
                table["limit_seconds"] = self.limit_seconds
            if time.has_risk:
                table["out_of_time"] = time.out_of_time
                table["lognormal_out_of_time"] = time.lognormal_out_of_time
        if scores := self.scores:
            table["mean_score"] = scores.mean_score
            table["top_score"] = scores.top_score
            table["reliability"] = scores.reliability
        return table

    @cached_property
    def risk_spread(self) -> pd.DataFrame:
        """How far the forms' risks differ, for each group and at slow, average and fast speed.

        Columns: who, lowest, highest, spread, lowest_form, highest_form; with a reference also
        reference and largest_gap, the signed gap of the form farthest from it. Empty if no risk
        can be quoted.
        """
        if not self.time:
            return pd.DataFrame()
        reference = self.reference and self.reference.time
        reference_risks = reference.risks_by_taker if reference else {}
        rows = []
        for who, risks in self.time.risks_by_taker.items():
            low, high = np.nanargmin(risks), np.nanargmax(risks)
            row = {"who": who, "lowest": risks[low], "highest": risks[high]}
            row |= {"spread": risks[high] - risks[low]}
            row |= {"lowest_form": self.names[low], "highest_form": self.names[high]}
            if who in reference_risks:
                gaps = risks[[low, high]] - reference_risks[who][0]
                row |= {"reference": reference_risks[who][0], "largest_gap": max(gaps, key=abs)}
            rows.append(row)
        return pd.DataFrame(rows)
