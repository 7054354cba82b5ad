"""Whether the model fits: item by item, and its assumption of conditional independence.

A large log shows every flaw beyond chance, so a finding must also be large enough to matter.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, kolmogorov, ndtr

from ata_speed.analysis.calibration.design import as_dense, as_matrix
from ata_speed.analysis.calibration.residuals import ScorePredictions
from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Flags, Floats, Ints

FALSE_ALARM_RATE = 0.05  # per check, over all items
FEW_RESPONSES = 30
LARGE_TIME_MISFIT = 0.06
LARGE_SCORE_MISFIT = 0.08
LARGE_CORRELATION = 0.2
TIME_BINS = 20
ABILITY_BINS = 8
MOST_ITEMS_PAIRED = 2000
RESIDUAL_EDGES = np.linspace(-5, 5, 51)


@dataclass(frozen=True, eq=False)
class Checks:
    items: pd.DataFrame  # one row per item, ending in its `findings`
    residual_shares: Floats  # between RESIDUAL_EDGES; the outer bins hold the tails
    by_speed: pd.DataFrame  # the residuals' mean and SD in each tenth of the speeds
    dependent_pairs: pd.DataFrame | None  # None if there are too many items to pair
    score_time_correlation: float


def check_fit(
    log: Log, residuals: Floats, speed: Floats, predictions: ScorePredictions | None
) -> Checks:
    timed = log.per_item(log.timed)
    items = pd.DataFrame({"item": log.item_ids, "times": timed.astype(int)})
    items["time_misfit"], p = _time_misfit(log, residuals)
    items["mean_residual"] = _ratio(log.per_item(np.nan_to_num(residuals)), timed)
    findings = {
        "few times": timed < FEW_RESPONSES,
        "times misfit": _matters(items["time_misfit"].to_numpy() > LARGE_TIME_MISFIT, p),
    }
    overall = np.nan
    if predictions:
        assert log.score is not None
        gaps = log.score - predictions.score
        items["scores"] = log.per_item(log.scored).astype(int)
        items["score_misfit"], p = _score_misfit(log, gaps, predictions)
        findings["few scores"] = items["scores"].to_numpy() < FEW_RESPONSES
        findings["scores misfit"] = _matters(
            items["score_misfit"].to_numpy() > LARGE_SCORE_MISFIT, p
        )
        r, count = _correlations(log.item, log.score, predictions.ability, len(items))
        items["ability_correlation"] = r
        findings["check the key"] = r * np.sqrt(count) < -2
        r, count = _correlations(log.item, gaps, residuals, len(items))
        items["score_time_correlation"] = r
        items["score_depends_on_time"] = _correlated(r, count)
        overall = float(_ratio(np.nansum(r * count), count[np.isfinite(r)].sum()))
    names = np.array(list(findings))
    items["findings"] = ["; ".join(names[row]) for row in np.column_stack(list(findings.values()))]
    counts = np.histogram(np.clip(residuals[log.timed], -4.99, 4.99), 50, (-5, 5))[0]
    pairs = _dependent_pairs(log, residuals) if len(items) <= MOST_ITEMS_PAIRED else None
    return Checks(items, counts / counts.sum(), _by_speed(log, residuals, speed), pairs, overall)


def _ratio(above: ArrayLike, below: ArrayLike) -> Floats:
    return np.divide(above, np.where(np.greater(below, 0), below, np.nan))


def _matters(large: Flags, p: Floats) -> Flags:
    return large & (p * np.isfinite(p).sum() < FALSE_ALARM_RATE)


def _correlated(r: Floats, count: Floats) -> Flags:
    z = np.arctanh(np.minimum(np.abs(r), 0.999)) * np.sqrt(np.maximum(count - 3, 0))
    return _matters(np.abs(r) > LARGE_CORRELATION, 2 * ndtr(-z))


def _cells(
    log: Log, chosen: Flags, bin_of: Ints, bins: int, values: Floats | None = None
) -> Floats:
    """Sums over the chosen responses, items by bins."""
    sums = np.bincount(log.item[chosen] * bins + bin_of, values, log.shape[1] * bins)
    return sums.reshape(-1, bins).astype(float)


def _time_misfit(log: Log, residuals: Floats) -> tuple[Floats, Floats]:
    """The widest gap between the residuals' distribution and the standard normal; its p-value."""
    bin_of = np.minimum(ndtr(residuals[log.timed]) * TIME_BINS, TIME_BINS - 1).astype(np.int32)
    below = _cells(log, log.timed, bin_of, TIME_BINS).cumsum(axis=1)
    gap = np.abs(_ratio(below, below[:, -1:]) - np.arange(1, TIME_BINS + 1) / TIME_BINS).max(axis=1)
    return gap, kolmogorov(gap * np.sqrt(below[:, -1]))


def _score_misfit(log: Log, gaps: Floats, predicted: ScorePredictions) -> tuple[Floats, Floats]:
    """Root mean square gap between observed and predicted mean scores over bands of ability."""
    scored, ability = log.scored, predicted.ability[log.scored]
    sample = ability[:: len(ability) // 100_000 + 1]
    edges = np.quantile(sample, np.arange(1, ABILITY_BINS) / ABILITY_BINS)
    band = np.searchsorted(edges, ability)
    count, gap, variance = (
        _cells(log, scored, band, ABILITY_BINS, values)
        for values in (None, gaps[scored], predicted.variance[scored])
    )
    usable = variance > 1  # a band with hardly any expected misses is far from normal
    chi_squared = np.where(usable, _ratio(gap**2, variance), 0).sum(axis=1)
    size = np.sqrt(_ratio(np.nansum(_ratio(gap**2, count), axis=1), count.sum(axis=1)))
    return size, chdtrc(np.maximum(usable.sum(axis=1), 1), chi_squared)


def _correlations(item: Ints, x: Floats, y: Floats, items: int) -> tuple[Floats, Floats]:
    """Per item, with the number of responses behind each."""
    both = np.isfinite(x + y)
    item, x, y = item[both], x[both], y[both]
    count = np.bincount(item, minlength=items).astype(float)
    x, y = (np.asarray(v) - _ratio(np.bincount(item, v, items), count)[item] for v in (x, y))
    spread = np.sqrt(np.bincount(item, x * x, items) * np.bincount(item, y * y, items))
    return _ratio(np.bincount(item, x * y, items), spread), count


def _by_speed(log: Log, residuals: Floats, speed: Floats) -> pd.DataFrame:
    tenth = np.argsort(np.argsort(speed)) * 10 // len(speed)
    z = np.nan_to_num(residuals)
    count, squares = (np.bincount(tenth, log.per_person(v), 10) for v in (log.timed, z * z))
    middle = _ratio(np.bincount(tenth, speed, 10), np.bincount(tenth, minlength=10).astype(float))
    return pd.DataFrame({"speed": middle, "spread": np.sqrt(_ratio(squares, count))}).dropna()


def _dependent_pairs(log: Log, residuals: Floats) -> pd.DataFrame:
    """Items whose residual times go together, as those of one passage do."""
    met, values = as_matrix(log, log.timed), as_matrix(log, log.timed, residuals)
    count, squares = as_dense(met.T @ met), as_dense((values * values).T @ met)
    r = _ratio(as_dense(values.T @ values), np.sqrt(squares * squares.T))
    first, second = np.nonzero(np.triu(count >= FEW_RESPONSES, 1))
    r, count = r[first, second], count[first, second]
    # Sharing one estimate of speed makes a person's residuals correlate at -1 / (items - 1).
    r = r + 1 / max(log.timed.sum() / log.shape[0] - 1, 1)
    found = np.flatnonzero(_correlated(np.maximum(r, 0), count))
    found = found[np.argsort(-r[found])]
    ids = np.array(log.item_ids, dtype=object)
    pairs = {"item_1": ids[first[found]], "item_2": ids[second[found]]}
    return pd.DataFrame(pairs | {"people": count[found].astype(int), "correlation": r[found]})
