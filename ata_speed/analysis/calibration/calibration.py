"""A whole calibration: the fit, its checks, and the spec that it makes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ata_speed.analysis.calibration.checks import Checks, check_fit
from ata_speed.analysis.calibration.fit import Fit, fit_model
from ata_speed.analysis.calibration.groups import speed_groups
from ata_speed.analysis.calibration.known import KnownBank, filled_bank
from ata_speed.analysis.calibration.residuals import time_residuals
from ata_speed.analysis.calibration.setup import Choices, bank_places, set_up, without_idle_times
from ata_speed.analysis.logs.forms import common_forms, sample_forms
from ata_speed.analysis.logs.model import Log
from ata_speed.analysis.observed import Comparison, compare_totals
from ata_speed.analysis.takers import EVERYONE, Takers
from ata_speed.errors import Caution
from ata_speed.models.speeds import Speeds
from ata_speed.tables.durations import SECONDS_PER
from ata_speed.tables.names import group_key, listed

_GROUP_COLUMNS = ["group", "share", "speed mean", "speed sd"]


@dataclass(frozen=True, eq=False)
class Calibration:
    log: Log
    known: KnownBank | None
    scaling_constant: float | None  # None if the bank's is unknown and was not needed
    by: str | None
    fit: Fit

    @classmethod
    def of(
        cls,
        log: Log,
        known: KnownBank | None,
        choices: Choices,
        scaling_constant: float | None = None,
        by: str | None = None,
    ) -> "Calibration":
        if by:
            log.groups(by)  # too many groups are refused before the work
        if known and log.scored.any() and choices.model != "times":
            known.require_readable_responses()
        constant = known.scaling_constant if known else scaling_constant
        if not known or "a" not in known.bank.attributes or known.bank.attributes["a"].isna().all():
            constant = constant or 1.0
        log = without_idle_times(log)
        setup = set_up(log, known.bank if known else None, choices)
        pretest = None
        if known:
            pretest = ~np.append(known.bank.scored, True)[bank_places(log, known.bank)]
        return cls(log, known, constant, by, fit_model(log, setup, pretest))

    @property
    def knows_population(self) -> bool:
        """False if a few people were scored, and the bank's spec says nothing of speeds."""
        return not self.fit.setup.held_population or bool(self.known and self.known.population)

    @cached_property
    def bank(self) -> pd.DataFrame:
        fit = self.fit
        return filled_bank(fit.items, self.known, fit.setup.model, self.scaling_constant or 1.0)

    @cached_property
    def groups(self) -> pd.DataFrame:
        people = self.fit.population
        if not self.by:
            everyone = [EVERYONE, 1.0, round(float(people.speed_mean), 12) + 0.0, people.speed_sd]
            return pd.DataFrame([everyone], columns=_GROUP_COLUMNS)
        members = self.log.groups(self.by)
        group = np.argmax(list(members.values()), axis=0)
        return speed_groups(group, list(members), self.fit.evidence, people)

    @cached_property
    def checks(self) -> Checks:
        fit = self.fit
        residuals = time_residuals(self.log, fit.times, fit.population).standardized
        speed = fit.population.speed_given_times(fit.evidence).mean
        return check_fit(self.log, residuals, speed, fit.predictions)

    @cached_property
    def totals(self) -> Comparison | None:
        if not self.knows_population:
            return None
        log, rows = self.log, self.groups[_GROUP_COLUMNS].itertuples(index=False)
        takers = [Takers(name, Speeds(mean, sd), share) for name, share, mean, sd in rows]
        assert log.seconds is not None
        return compare_totals(self.fit.times, log.person, log.item, log.seconds, takers)

    @cached_property
    def item_correlations(self) -> pd.DataFrame:
        """Between the estimated parameters (eq. 12), with each one's error variance taken out."""
        items = self.fit.items
        names = [n for n in ("a", "b", "c", "rt_alpha", "rt_beta") if f"{n}_se" in items]
        names = [name for name in names if items[name].count() >= 5]
        spread = items[names].cov()
        # Errors add to the spread of unshrunk estimates; the prior has already shrunk a, b and c.
        noise = [(items[f"{n}_se"] ** 2).mean() if n.startswith("rt") else 0 for n in names]
        sd = np.sqrt(np.maximum(np.diag(spread) - noise, np.diag(spread) / 2))
        correlations = (
            (spread / np.outer(sd, sd)).clip(-1, 1).mask(np.eye(len(names), dtype=bool), 1)
        )
        summary = pd.DataFrame({"mean": items[names].mean(), "sd": sd}, index=names)
        for column in {"a"} & set(names):
            summary.loc[column] /= self.scaling_constant or 1.0
        return summary.join(correlations).reset_index(names="parameter")

    @cached_property
    def forms(self) -> pd.DataFrame:
        """The forms that were delivered. If each person had their own, a few typical ones."""
        log, common = self.log, common_forms(self.log)
        name, ids = "observed" if common else "sample", np.array(log.item_ids, dtype=object)
        forms = [
            pd.DataFrame({"form": f"{name} {number}", "item": ids[items]})
            for number, items in enumerate(common or sample_forms(log), 1)
        ]
        if log.position is not None:
            forms = [form.assign(position=form.index + 1) for form in forms]
        return pd.concat(forms, ignore_index=True).assign(role="past")

    @cached_property
    def spec_sheets(self) -> dict[str, pd.DataFrame]:
        people, has_scores = self.fit.population, bool(self.fit.setup.width)
        unit = self.known.bank.seconds_per_unit if self.known else 1.0
        settings: dict[str, object] = {
            "bank": "bank.csv",
            "scaling constant": self.scaling_constant and f"{self.scaling_constant:g}",
            "time unit": max((name for name, size in SECONDS_PER.items() if size == unit), key=len),
        }
        sheets = {"bank": self.bank, "existing": self.forms}
        if self.knows_population:
            correlation = np.clip(people.correlation, -0.99, 0.99)
            settings["speed sd"] = f"{people.speed_sd:.6f}"
            settings["ability speed correlation"] = f"{correlation:.6f}" if has_scores else None
            sheets["groups"] = groups = self.groups[_GROUP_COLUMNS]
            multipliers = (
                groups["group"].map(group_key).map(self.known.multipliers if self.known else {})
            )
            if multipliers.notna().any():
                sheets["groups"] = groups.assign(**{"limit multiplier": multipliers.fillna(1.0)})
        if self.known and self.known.reading_times is not None:
            sheets["sets"] = self.known.reading_times
        given = [(name, value) for name, value in settings.items() if value]
        return sheets | {"settings": pd.DataFrame(given, columns=["setting", "value"])}

    @property
    def notes(self) -> list[str]:
        notes = [*self.log.notes, *self.fit.setup.notes]
        if self.known is None:
            return notes
        if new := [item for item in self.log.item_ids if item not in self.known.bank.position_of]:
            added = f"Not in the bank, and added without attributes: {listed(new, 3)}."
            notes.append(Caution(added))
        if lost := self.known.multipliers.keys() - set(map(group_key, self.groups["group"])):
            remedy = "Give --by to keep those groups."
            notes.append(
                Caution(f"The extra time for {listed(sorted(lost))} is not carried over. {remedy}")
            )
        return [*notes, *self.known.notes]
