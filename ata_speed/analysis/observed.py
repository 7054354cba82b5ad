"""Observed total times beside the projected ones.

The model has people work at a steady speed whatever the clock says. Real candidates pace
themselves, so a projected limit can be far off even when every item is well calibrated.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc

from ata_speed.analysis.takers import Takers
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.times import ItemTimes
from ata_speed.models.total_time import FormTimes, Mixture, TotalTime

CHECKPOINTS = np.array([0.9, 0.5, 0.25, 0.1, 0.05, 0.01])
FALSE_ALARM_RATE = 0.001
SMALLEST_ODDS_RATIO = 1.25  # in a huge log, a gap can be beyond chance and yet not matter
FEWEST_PEOPLE = 30
PEOPLE_PROJECTED = 200


@dataclass(frozen=True, eq=False)
class Comparison:
    """People's total times, and what the model projects for the items that they took.

    Attributes
    ----------
    checkpoints
        Per `projected_beyond`, a proportion: the `projected_seconds` that it should pass, the
        proportion `observed_beyond` that did, the `observed_seconds` that it did pass, and
        whether the two `disagree`.
    limit_seconds
        The time limit that these people had, if it is known.
    """

    name: str
    observed_seconds: Floats  # ascending
    projected: TotalTime
    checkpoints: pd.DataFrame
    limit_seconds: float | None = None

    @property
    def people(self) -> int:
        return len(self.observed_seconds)

    @property
    def agrees(self) -> bool | None:
        """None if too few people were observed to tell."""
        if self.checkpoints["disagree"].any():
            return False
        return True if self.people >= FEWEST_PEOPLE else None

    @property
    def worst(self) -> pd.Series:
        """The checkpoint at which the observed proportion is the most surprising."""
        table = self.checkpoints
        projected = table["projected_beyond"]
        gap = (table["observed_beyond"] - projected).abs() / np.sqrt(projected * (1 - projected))
        return table.loc[(gap + 100 * table["disagree"]).idxmax()]

    @property
    def at_limit(self) -> dict[str, float]:
        """The projected and the observed proportion who take longer than the limit, if any."""
        if self.limit_seconds is None:
            return {}
        return {
            "limit_seconds": self.limit_seconds,
            "projected_beyond": float(self.projected.risk(self.limit_seconds)),
            "observed_beyond": float(np.mean(self.observed_seconds > self.limit_seconds)),
        }

    def to_dict(self) -> dict[str, object]:
        summary = {"form": self.name, "people": self.people, "agrees": self.agrees}
        return summary | self.at_limit | {"checkpoints": self.checkpoints.to_dict("records")}


def compare_totals(
    times: ItemTimes,
    person: Ints,
    item: Ints,
    seconds: Floats,
    takers: Sequence[Takers],
    *,
    name: str = "",
    limit_seconds: float | None = None,
    units: Callable[[Ints], Ints] = lambda items: items,
    comparisons: int = 1,
) -> Comparison:
    """Compare a log's total times with the model's.

    Parameters
    ----------
    person, item, seconds
        One entry per response; `item` is a position in `times`. Responses without a time, or to
        an item without parameters, are left out of both the observed and the projected total.
        At least one must remain. People need not have taken the same items.
    units
        Adds reading times to a person's items: `Bank.units`.
    comparisons
        How many are being made, to keep the rate of false alarms over all of them.
    """
    timed = np.flatnonzero((seconds > 0) & (times.variance()[item] >= 0))
    timed = timed[np.argsort(person[timed], kind="stable")]
    starts = np.flatnonzero(np.diff(person[timed], prepend=-1))
    observed = np.sort(np.add.reduceat(seconds[timed], starts))
    projected = _projection(times, item[timed], starts, takers, units)

    limits = projected.limit(CHECKPOINTS)
    beyond = (observed[:, None] > limits).mean(axis=0)
    table = pd.DataFrame(
        {
            "projected_beyond": CHECKPOINTS,
            "projected_seconds": limits,
            "observed_beyond": beyond,
            "observed_seconds": np.quantile(observed, 1 - CHECKPOINTS),
            "disagree": _disagree(beyond, len(observed), FALSE_ALARM_RATE / comparisons),
        }
    )
    return Comparison(name, observed, projected, table, limit_seconds)


def _projection(
    times: ItemTimes,
    item: Ints,
    starts: Ints,
    takers: Sequence[Takers],
    units: Callable[[Ints], Ints],
) -> TotalTime:
    """The mixture over groups and over people's items.

    Evenly spaced people, in order of the expected length of their test, stand for all of them.
    """
    order = np.argsort(np.add.reduceat(times.q[item], starts))
    count = min(len(order), PEOPLE_PROJECTED)
    chosen = order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]
    ends = np.append(starts[1:], len(item))
    tests = pd.Series([tuple(np.sort(item[starts[at] : ends[at]])) for at in chosen]).value_counts()
    met = [units(np.array(test)) for test in tests.index]
    forms = FormTimes(times, met, populations=[group.speeds for group in takers])
    totals = [total for group in takers for total in forms.exact(group.speeds)]
    shares = [group.share * people for group in takers for people in tests]
    return Mixture(totals, shares, [1.0] * len(totals))


def _disagree(observed: Floats, people: int, false_alarm_rate: float) -> Flags:
    """Exact two-sided binomial tests with Bonferroni's correction, and a gap that matters."""
    count = np.rint(observed * people).astype(int)
    tail = np.minimum(bdtr(count, people, CHECKPOINTS), bdtrc(count - 1, people, CHECKPOINTS))
    odds_ratio = (count + 0.5) / (people - count + 0.5) * (1 - CHECKPOINTS) / CHECKPOINTS
    matters = np.abs(np.log(odds_ratio)) > np.log(SMALLEST_ODDS_RATIO)
    return matters & (2 * tail * len(CHECKPOINTS) < false_alarm_rate)
