"""A fairness analysis from start to end, and its tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ata_speed.analysis.fairness import classical
from ata_speed.analysis.fairness.design import Design
from ata_speed.analysis.fairness.responses import Responses
from ata_speed.analysis.fairness.stopping import Stopping, judge_stopping
from ata_speed.errors import InputError

if TYPE_CHECKING:
    from ata_speed.analysis.fairness.fit import Fit

FEWEST_ITEMS = 4
NAMES = ["term", "level", "baseline"]
INTERVAL = ["mean", "low", "high"]
ESTIMATES = ["mean", "sd", "low", "high", "rhat", "ess", "tail_ess", "mcse"]


@dataclass(frozen=True, eq=False)
class Study:
    """Tables that need the model have no rows when it was not fitted."""

    responses: Responses
    design: Design
    stopping: Stopping
    fit: "Fit | None"
    fixed_tau0: float | None
    notes: tuple[str, ...]

    @property
    def converged(self) -> bool | None:
        return None if self.fit is None else not self.fit.problems

    @cached_property
    def groups(self) -> pd.DataFrame:
        return classical.group_table(self.responses, self.design.groups)

    @cached_property
    def differences(self) -> pd.DataFrame:
        return classical.difference_table(self.responses, self.design.groups)

    @cached_property
    def positions(self) -> pd.DataFrame:
        return classical.position_table(self.responses, self.design.groups)

    @cached_property
    def effects(self) -> pd.DataFrame:
        raw = self._estimates("effect").rename(columns={"name": "trait"})
        standardized = _interval(self._estimates("standardized effect"), "standardized")
        return raw[[*NAMES, "trait", *ESTIMATES]].join(standardized)

    @cached_property
    def latent(self) -> pd.DataFrame:
        estimates = self._estimates("latent")
        columns = ["name", "mean", "median", *ESTIMATES[1:]]  # a variance's posterior is skewed
        return estimates[columns].rename(columns={"name": "parameter"})

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """Each group against its baseline: as observed, without the limit, and on both traits."""
        seen = self.differences.query("measure == 'correct'").reset_index(drop=True)
        gaps = seen[NAMES].assign(observed=seen["difference"], observed_d=seen["d"])
        parts = {
            "remaining": self._estimates("gap without limit", "points"),
            "remaining_d": self._estimates("gap without limit", "d"),
            "ability": self._estimates("group gap", "ability"),
            "completion": self._estimates("group gap", "completion"),
        }
        gaps = gaps.join([_interval(part, name) for name, part in parts.items()], how="inner")
        # A share of a gap that may be nothing but chance would mean nothing.
        clear = gaps["observed"].where(seen["low"] * seen["high"] > 0)
        ends = gaps[["remaining_low", "remaining_high"]].div(clear, axis=0)
        return gaps.assign(
            share_remaining=gaps["remaining"] / clear,
            share_remaining_low=ends.min(axis=1),
            share_remaining_high=ends.max(axis=1),
        )

    @cached_property
    def items(self) -> pd.DataFrame:
        responses = self.responses
        counts = {
            name: responses.by_item(getattr(responses, name)).sum(axis=0)
            for name in ("reached", "attempted", "correct")
        }
        items = pd.DataFrame({"item": responses.item_ids, **counts})
        if self.fit is None:
            return items
        difficulty = self._estimates("difficulty")[ESTIMATES]
        return items.join(difficulty.rename(columns={"mean": "difficulty"}))

    @cached_property
    def persons(self) -> pd.DataFrame:
        responses = self.responses
        persons = pd.DataFrame(
            {
                "person": responses.person_ids,
                "reached": responses.num_reached,
                "correct": responses.score,
            }
        )
        return persons if self.fit is None else persons.join(self.fit.persons)

    @property
    def reach_misfit(self) -> float:
        """The largest difference between the observed and modelled proportion reaching an item."""
        assert self.fit is not None
        return float(np.abs(self.responses.reached.mean(axis=0) - self.fit.expected_reach).max())

    def _estimates(self, kind: str, name: str | None = None) -> pd.DataFrame:
        if self.fit is None:
            return pd.DataFrame(columns=["name", "median", *NAMES, *ESTIMATES], dtype=float)
        rows = self.fit.of_kind(kind)
        return (rows if name is None else rows[rows["name"] == name]).reset_index(drop=True)


def _interval(estimates: pd.DataFrame, name: str) -> pd.DataFrame:
    return estimates[INTERVAL].set_axis([name, f"{name}_low", f"{name}_high"], axis=1)


def study_fairness(
    responses: Responses,
    design: Design,
    notes: tuple[str, ...],
    *,
    fixed_tau0: float | None,
    fit_anyway: bool,
    most_draws: int,
    seed: int,
    progress: Callable[[str], None],
) -> Study:
    stopping, fit = judge_stopping(responses, design.groups), None
    if stopping is Stopping.SPEEDED or (fit_anyway and stopping is not Stopping.NOBODY):
        from ata_speed.analysis.fairness.fit import fit_model

        _refuse_unfittable(responses)
        fit = fit_model(responses, design, fixed_tau0, most_draws, seed, progress)
    return Study(responses, design, stopping, fit, fixed_tau0, notes)


def _refuse_unfittable(responses: Responses) -> None:
    lengths, total = responses.num_reached, responses.score.sum()
    if len(responses.item_ids) < FEWEST_ITEMS:
        raise InputError(
            f"the model needs at least {FEWEST_ITEMS} items to tell how people differ from how "
            f"stopping rises, and there are {len(responses.item_ids)}. Check --items.",
            at=responses.at,
        )
    if lengths.min() == lengths.max():
        raise InputError(
            f"everyone stops after exactly {lengths[0]} of the {len(responses.item_ids)} items, "
            "which is not how time runs out. If the empty columns are not items, name the items "
            "with --items.",
            at=responses.at,
        )
    if total in (0, responses.attempted.sum()):
        raise InputError(
            f"every answer is {'correct' if total else 'wrong'}, so ability cannot be measured. "
            "Check the codes given by --correct and --wrong.",
            at=responses.at,
        )
