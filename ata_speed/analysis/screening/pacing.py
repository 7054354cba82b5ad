"""Residual time by position: do people warm up, and do they hurry at the end?

If everyone has the same order and the items are calibrated on the same log, a change of pace that
all share passes for a property of the items, and every mean residual is 0. Only differences
between people or groups can then show, and their absence clears nothing.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ata_speed.analysis.calibration.residuals import TimeResiduals
from ata_speed.analysis.logs.forms import took_a_whole_form
from ata_speed.analysis.logs.model import Log, filled_in
from ata_speed.analysis.takers import EVERYONE
from ata_speed.models.arrays import Flags, Floats, Ints

WINDOWS = (0.05, 0.1, 0.2)  # parts of the test at either end
MIDDLE = (0.2, 0.6)  # what they are compared with; hurrying can start well before the end
FEWEST_ITEMS = 5
FEWEST_PEOPLE = 10
BEYOND_CHANCE = 3.5  # standard errors; leaves room for several windows and groups
SMALLEST_CHANGE = 0.05  # in log seconds
LARGEST_ERROR = 0.1  # beyond this, finding nothing says nothing
SMALLEST_UNEVENNESS = 0.15
SMALLEST_VISIBLE_SHARE = 0.1
HURRIED_BELOW = -2.5
MOST_STOPPING_EARLY = 0.1


@dataclass(frozen=True, eq=False)
class Pacing:
    """Verdicts are None where the log cannot tell."""

    positions: pd.DataFrame  # group, position, people, mean_residual, se, log_ratio, extra_seconds
    changes: pd.DataFrame  # group, part (start, end), window, people, change, se, found
    unevenness: float  # SD between people of the change at the end, beyond that in mid-test
    uneven: bool
    confounded: bool
    hurrying: bool | None
    warm_up: bool | None
    stopping_early: dict[str, float]  # by group, the share who stop before the end
    cut_short: bool | None  # whether many do for lack of time; None if it may be by design

    @property
    def speeded(self) -> bool | None:
        if self.cut_short or self.hurrying:
            return True
        return None if self.cut_short is None else self.hurrying


def assess_pacing(
    log: Log, residuals: TimeResiduals, known: Flags, groups: dict[str, Flags]
) -> Pacing:
    """`known` marks the items with parameters from elsewhere; `groups` marks people."""
    assert log.position is not None
    groups = {EVERYONE: np.ones(log.shape[0], bool)} | groups
    last = listed_last = _last_position(log)
    if log.score is not None:
        last = np.maximum(_last_position(log, ~filled_in(~log.timed, log.score > 0)), 1)
    length, gaps = last[log.person], residuals.log_seconds
    usable = log.timed & (length >= FEWEST_ITEMS)
    progress = np.where(usable, log.position / length, np.nan)
    middle = (progress > MIDDLE[0]) & (progress <= MIDDLE[1])
    item_noise = _noise(log.item, gaps, middle & known[log.item])
    # A group may be slow on wordy items, and every fifth position may start with a passage.
    place_noise = {
        name: _noise(log.position, gaps, middle & members[log.person])
        for name, members in groups.items()
    }

    fixed = _has_fixed_order(log)
    rows = []
    for part, rank in (("start", log.position), ("end", length + 1 - log.position)):
        for window in WINDOWS:
            chosen = usable & (rank <= np.maximum(window * length, 1))
            for row in _changes(
                log, gaps, chosen, middle, known, fixed, item_noise, place_noise, groups
            ):
                rows.append(row | {"part": part, "window": window})
    changes = pd.DataFrame(rows)
    sign = np.where(changes["part"] == "end", -1, 1)
    strength = sign * changes["change"] / changes["se"]
    changes["found"] = (strength > BEYOND_CHANCE) & (sign * changes["change"] > SMALLEST_CHANGE)
    best = (strength.abs().fillna(0) + 1e6 * changes["found"]).groupby(
        [changes["part"], changes["group"]], sort=False
    )
    changes = changes.loc[best.idxmax()].reset_index(drop=True)

    def verdict(part: str) -> bool | None:
        own = changes[changes["part"] == part]
        return True if own["found"].any() else False if own["se"].iloc[0] < LARGEST_ERROR else None

    unevenness, uneven = _unevenness(log, gaps, progress, middle)
    # Where the mean change can be seen and is nil, those who speed up are matched by others.
    uneven = uneven and verdict("end") is not False
    whole = took_a_whole_form(log)
    early = _stopping_early(log, listed_last) & ~np.isin(listed_last, listed_last[whole])
    early |= last < listed_last
    cut_short: bool | None = _many_stop(last, early, groups)
    if cut_short and not (fixed or whole[~early].mean() > 0.5):
        cut_short = None
    return Pacing(
        pd.concat([_curve(log, residuals, *group) for group in groups.items()], ignore_index=True),
        changes,
        unevenness,
        uneven,
        confounded=bool(changes["relative"].any()),
        hurrying=uneven or verdict("end"),
        warm_up=verdict("start"),
        stopping_early={name: float(early[members].mean()) for name, members in groups.items()},
        cut_short=cut_short,
    )


def hurried_responses(log: Log, standardized: Floats) -> Flags:
    """Each person's responses from where, in the second half, they clearly sped up."""
    assert log.position is not None
    order = np.argsort(
        log.person.astype(np.int64) << 32 | (2**31 - 1 - log.position), kind="stable"
    )
    order = order[log.timed[order]]
    person, z = log.person[order], standardized[order]
    starts = np.flatnonzero(np.diff(person, prepend=-1))
    sizes = np.diff(starts, append=len(z))
    run = np.repeat(np.arange(len(starts)), sizes)
    z = z - (np.add.reduceat(z, starts) / sizes)[run]  # so that the running sum restarts at 0
    count, length = np.arange(len(z)) - starts[run] + 1, sizes[run]
    shift = z.cumsum() / np.sqrt(count * np.maximum(1 - count / length, 0.5))
    shift[2 * count > length] = 0
    sharpest = np.minimum.reduceat(shift, starts)[run]
    tail = np.maximum.reduceat(count * ((shift == sharpest) & (shift < HURRIED_BELOW)), starts)
    hurried = np.zeros(len(log.item), bool)
    hurried[order] = count <= tail[run]
    return hurried


def _last_position(log: Log, among: Flags | bool = True) -> Ints:
    assert log.position is not None
    starts = np.flatnonzero(np.diff(log.person, prepend=-1))
    return np.maximum.reduceat(log.position * among, starts)


def _has_fixed_order(log: Log) -> bool:
    """Whether nearly every item is always at one position."""
    assert log.position is not None
    usual = pd.Series(log.position).groupby(log.item).median().to_numpy()
    return bool(np.mean(log.position == usual[log.item]) > 0.95)


def _many_stop(last: Ints, early: Flags, groups: dict[str, Flags]) -> bool:
    """Of everyone, or of a group by more than chance."""
    most = MOST_STOPPING_EARLY
    for name, members in groups.items():
        chance = (
            0 if name == EVERYONE else BEYOND_CHANCE * np.sqrt(most * (1 - most) / members.sum())
        )
        # People run out of time at all sorts of places; a short form ends at one.
        if early[members].mean() > most + chance and len(np.unique(last[early & members])) > 2:
            return True
    return False


def _stopping_early(log: Log, last: Ints) -> Flags:
    """People whose last item was followed by more for a tenth or more of those who met it."""
    if last.min() == last.max():
        return np.zeros(len(last), bool)
    lengths = pd.Series(last[log.person]).groupby(log.item).quantile(0.9, interpolation="lower")
    return last < lengths.to_numpy()[log.item[log.position == last[log.person]]]


def _person_means(log: Log, values: Floats, chosen: Flags) -> Floats:
    person, people = log.person[chosen], log.shape[0]
    count = np.bincount(person, minlength=people)
    return np.bincount(person, values[chosen], people) / np.where(count > 0, count, np.nan)


def _noise(owner: Ints, gaps: Floats, chosen: Flags) -> float:
    """The variance between items' or positions' means, which no number of people averages out."""
    count = np.bincount(owner[chosen])
    if np.count_nonzero(count) < 2:
        return 0.0
    means = np.bincount(owner[chosen], gaps[chosen])[count > 0] / count[count > 0]
    return max(0.0, float(means.var(ddof=1) - gaps[chosen].var() * np.mean(1 / count[count > 0])))


def _changes(
    log: Log,
    gaps: Floats,
    chosen: Flags,
    middle: Flags,
    known: Flags,
    fixed: bool,
    item_noise: float,
    place_noise: dict[str, float],
    groups: dict[str, Flags],
) -> list[dict]:
    """Per group, how much longer the chosen responses take than those in the middle."""
    change = _person_means(log, gaps, chosen) - _person_means(log, gaps, middle)
    measured = np.isfinite(change)
    # Items calibrated on this log have absorbed part of any change; `visible` is what they leave.
    inside, outside = log.per_item(chosen), log.per_item(middle)
    weight = inside / max(inside.sum(), 1) - outside / max(outside.sum(), 1)
    visible = 1 - weight @ np.where(known, 0, inside / np.maximum(log.per_item(log.timed), 1))
    # In a fixed order, all that is left comes from who stops early, which is no change of pace.
    relative = bool(
        visible < SMALLEST_VISIBLE_SHARE or (fixed and inside @ known <= inside @ ~known)
    )
    assert log.position is not None
    shares = (np.bincount(log.position[part]) / max(part.sum(), 1) for part in (chosen, middle))
    few_places, rows = sum((share**2).sum() for share in shares), []
    for name, members in groups.items():
        own = change[members & measured]
        size = se = np.nan
        if len(own) >= FEWEST_PEOPLE and not (relative and name == EVERYONE):
            overall, scale = change[measured].mean(), 1.0 if relative else 1 / visible
            size = own.mean() - overall + (0 if relative else overall * scale)
            noise = max(item_noise * (weight**2)[known].sum(), place_noise[name] * few_places)
            variance = own.var(ddof=1) / len(own) + noise
            se = np.sqrt(variance + 1e-12) * scale
        rows.append(
            {"group": name, "people": len(own), "change": size, "se": se, "relative": relative}
        )
    return rows


def _unevenness(log: Log, gaps: Floats, progress: Floats, middle: Flags) -> tuple[float, bool]:
    """Whether some people change pace at the end far more than others.

    A change measured on odd positions shares no noise with the same change measured on even ones,
    so their covariance is the variance of the real change. Cutting off the outer 2% keeps a few
    people who know the last items from passing for a hurried group.
    """
    assert log.position is not None
    odd = log.position % 2 == 1

    def products(chosen: Flags, reference: Flags) -> Floats:
        halves = np.array(
            [
                _person_means(log, gaps, chosen & half) - _person_means(log, gaps, reference & half)
                for half in (odd, ~odd)
            ]
        )
        halves = halves[:, np.isfinite(halves).all(axis=0)]
        if halves.shape[1] < FEWEST_PEOPLE:
            return np.full(2, np.nan)
        halves = np.clip(halves, *np.quantile(halves, [0.02, 0.98], axis=1, keepdims=True))
        return (halves - halves.mean(axis=1, keepdims=True)).prod(axis=0)

    later = progress > np.mean(MIDDLE)
    end, control = (
        products(progress > 1 - WINDOWS[-1], middle),
        products(middle & later, middle & ~later),
    )
    excess = end.mean() - np.maximum(control.mean(), 0)
    se = np.sqrt(end.var() / len(end) + control.var() / len(control))
    found = excess > max(SMALLEST_UNEVENNESS**2, BEYOND_CHANCE * se)
    return float(np.sqrt(np.maximum(excess, 0))), bool(found)


def _curve(log: Log, residuals: TimeResiduals, name: str, members: Flags) -> pd.DataFrame:
    assert log.position is not None and log.seconds is not None
    chosen = log.timed & members[log.person]
    place, position = pd.factorize(log.position[chosen], sort=True)
    count, z = np.bincount(place), residuals.standardized[chosen]
    mean, square, ratio, typical = (
        np.bincount(place, values) / count
        for values in (z, z * z, residuals.log_seconds[chosen], log.log_seconds[chosen])
    )
    return pd.DataFrame(
        {
            "position": position,
            "mean_residual": mean,
            "se": np.sqrt(np.maximum(square - mean**2, 0) / np.where(count > 1, count - 1, np.nan)),
            "people": count,
            "log_ratio": ratio,
            "extra_seconds": np.exp(typical) * -np.expm1(-ratio),
            "group": name,
        }
    )
