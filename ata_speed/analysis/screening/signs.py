"""Statistics for preknowledge, memorising and leaked items; standard normal under the model."""

from functools import cache

import numpy as np
from scipy.special import bdtrc, ndtr

from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.speed import TimeEvidence
from ata_speed.models.times import ItemTimes

# A residual counts by how far it passes the first bound, which is close to the likelihood ratio
# for "some items are known". The second bound keeps one stray click from flagging anyone.
COUNTS_FROM, COUNTS_UP_TO = 1.5, 4.0
FEWEST_SUSPECTS = 3
RAPID_BELOW, FEWEST_GUESSES = -2.5, 3
MANY_RIGHT, LEAST_LUCK, BEYOND_LUCK = 5, 0.25, 0.05


def excess(residuals: Floats, counted: Flags, owner: Ints, owners: int) -> Floats:
    """Per person or item, how far its counted residuals pile up in the upper tail.

    The sum is skewed, so its tail comes from the saddlepoint approximation, not the normal.
    """
    beyond = _beyond(residuals[counted])
    count = np.bincount(owner[counted], minlength=owners).astype(float)
    count[count == 0] = np.nan
    mean = np.bincount(owner[counted], beyond, owners) / count
    means, roots, corrections = _saddlepoints()
    root, correction = (np.interp(mean, means, table) for table in (roots, corrections))
    return root * np.sqrt(count) + correction / np.sqrt(count)


def maybe_right(log: Log) -> Flags:
    """Per response. A blank is a skip, unless its item has no scores at all."""
    if log.score is None:
        return np.ones(len(log.item), bool)
    return (log.score > 0) | (log.per_item(log.scored) == 0)[log.item]


def guessers(log: Log, residuals: Floats) -> Flags:
    """People whose fast answers are more often wrong than right."""
    return log.per_person(np.nan_to_num(_beyond(-residuals)) * (1 - 2 * maybe_right(log))) > 0


def rapid_guesses(log: Log, residuals: Floats) -> Flags:
    """The very fast responses of people who have several, and get a third of the quick wrong.

    Someone with more right than the other guessers' luck explains may know some items and guess
    others, so only their wrong ones count.
    """
    fast, right = residuals < RAPID_BELOW, maybe_right(log)
    quick = residuals < -COUNTS_FROM
    count, hits = log.per_person(quick), log.per_person(quick & right)
    guessing = (log.per_person(fast) >= FEWEST_GUESSES) & (3 * hits <= 2 * count)
    luck = max(hits[guessing].sum() / max(count[guessing].sum(), 1), LEAST_LUCK)
    knowing = (hits >= MANY_RIGHT) & (bdtrc(hits - 1, count.astype(int), luck) < BEYOND_LUCK)
    return fast & guessing[log.person] & ~(knowing[log.person] & right)


def against_average_speed(log: Log, times: ItemTimes) -> Floats:
    """Residuals as if everyone had the average speed.

    To someone who guesses half the test, an ordinary time is a long one; that is not memorising.
    """
    gaps = log.log_seconds - times.beta[log.item]
    return (gaps - np.nanmean(gaps)) / np.sqrt(times.log_variance)[log.item]


def _beyond(residuals: Floats) -> Floats:
    return np.clip(residuals, COUNTS_FROM, COUNTS_UP_TO) - COUNTS_FROM


@cache
def _saddlepoints() -> tuple[Floats, Floats, Floats]:
    """For tilts of one term's distribution: its mean, and the two parts of the r* statistic."""
    edges = np.linspace(COUNTS_FROM, COUNTS_UP_TO, 201)
    values = np.concatenate([[edges[0]], (edges[1:] + edges[:-1]) / 2, [edges[-1]]]) - COUNTS_FROM
    chances = np.diff(ndtr(edges), prepend=0, append=1)
    tilts = np.linspace(-6, 12, 720)  # an even count steps over 0, where r* is 0 / 0
    tilted = chances * np.exp(np.outer(tilts, values))
    total = tilted.sum(axis=1)
    mean = tilted @ values / total
    sd = np.sqrt(tilted @ values**2 / total - mean**2)
    root = np.sign(tilts) * np.sqrt(2 * (tilts * mean - np.log(total)))
    return mean, root, np.log(tilts * sd / root) / root


def faster_on_listed(log: Log, times: ItemTimes, listed: Flags) -> Floats:
    """Each person's speed on the listed items less that on the others (Sinharay, 2020)."""
    assert log.seconds is not None
    own = TimeEvidence.per_item(times.take(log.item), log.seconds)
    speeds, variances = [], []
    for part in (listed, ~listed):
        counted = log.timed & part[log.item]
        precision, pull = (log.per_person(np.where(counted, term, 0)) for term in own)
        precision[precision == 0] = np.nan
        speeds.append(pull / precision)
        variances.append(1 / precision)
    return (speeds[0] - speeds[1]) / np.sqrt(variances[0] + variances[1])


def faster_among_suspects(log: Log, residuals: Floats, suspects: Flags) -> Floats:
    """Per item, how much faster the suspects are on it than on their other items."""
    counted = log.timed & suspects[log.person]
    count = log.per_item(counted)
    count[count < FEWEST_SUSPECTS] = np.nan
    if not counted.any():
        return count
    # Ranks within a person are uniform whatever that person's own spread, if no item stands out.
    person, z = log.person[counted], residuals[counted]
    order = np.lexsort((-z, person))
    rank = np.arange(len(z)) - np.searchsorted(person, person)
    share = (rank + 0.5) / np.bincount(person)[person]
    total = np.bincount(log.item[counted][order], share - 0.5, log.shape[1])
    return total / np.sqrt(count / 12)
