"""Statistics for preknowledge, memorising and leaked items; standard normal under the model."""

from functools import cache

import numpy as np
from scipy.special import ndtr

from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.speed import TimeEvidence
from ata_speed.models.times import ItemTimes

# A residual counts by how far it passes the first bound, which is close to the likelihood ratio
# for "some items are known". The second bound keeps one stray click from flagging anyone.
COUNTS_FROM, COUNTS_UP_TO = 1.5, 4.0
FEWEST_SUSPECTS = 3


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


def guessers(log: Log, residuals: Floats) -> Flags:
    """People whose fast answers are more often wrong than right."""
    if log.score is None:
        return np.zeros(log.shape[0], bool)
    return log.per_person(np.nan_to_num(_beyond(-residuals) * np.sign(0.5 - log.score))) > 0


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
