"""Take out of the residuals what many people have in common.

Slow readers linger on the same wordy items, and those short of time rush the same last ones. That
is neither preknowledge nor collusion, but it would look like both.
"""

import numpy as np

from ata_speed.analysis.calibration.design import Matrix, as_dense, as_matrix
from ata_speed.analysis.logs.model import Log
from ata_speed.analysis.screening.null import FEWEST_FOR_A_NULL
from ata_speed.models.arrays import Floats

MOST_PATTERNS = 10
ITEMS_PER_PATTERN = 8
MOST_ITEMS = 2000
# A pattern is widespread if it widens the middle 80% of people's scores on it by this factor.
WIDESPREAD = 1.15


def without_shared_patterns(log: Log, residuals: Floats) -> tuple[Floats, int]:
    """Residuals of variance 1 per item, less their widespread principal components; how many.

    A pattern that only a few people share stays in: it is what screening looks for.
    """
    z = _per_item_standardized(log, residuals)
    most = min(MOST_PATTERNS, int(log.timed.sum() / log.shape[0] / ITEMS_PER_PATTERN))
    if not most or log.shape[1] > MOST_ITEMS or log.shape[0] < FEWEST_FOR_A_NULL:
        return z, 0
    met, values = as_matrix(log, log.timed), as_matrix(log, log.timed, z)
    loadings = _widespread(met, values, most)
    if not (count := loadings.shape[1]):
        return z, 0
    pairs = (loadings[:, :, None] * loadings[:, None, :]).reshape(len(loadings), -1)
    cross = (met @ pairs).reshape(-1, count, count) + 0.02 * np.eye(count)
    scores = np.linalg.solve(cross, (values @ loadings)[..., None])[..., 0]
    for score, loading in zip(scores.T, loadings.T, strict=True):
        z -= score[log.person] * loading[log.item]
    return _per_item_standardized(log, z), count


def _widespread(met: Matrix, values: Matrix, most: int) -> Floats:
    """Items by patterns."""
    from scipy.linalg import eigh

    people, items = met.shape
    root = np.sqrt(np.maximum(np.ones(people) @ met, 1))
    sizes, vectors = eigh(
        as_dense(values.T @ values) / np.outer(root, root),
        subset_by_index=(items - most, items - 1),
    )
    noise = (1 + np.sqrt(items / people)) ** 2  # Marchenko and Pastur's edge
    kept = []
    for vector in vectors.T[sizes > noise]:
        reach = met @ vector**2
        concerned = reach > reach.mean() / 2
        scores = (values @ vector)[concerned] / np.sqrt(reach[concerned])
        if np.ptp(np.quantile(scores, [0.1, 0.9])) / 2.563 > WIDESPREAD * np.sqrt(noise):
            kept.append(vector)
    return np.reshape(kept, (-1, items)).T


def _per_item_standardized(log: Log, residuals: Floats) -> Floats:
    z, count = np.nan_to_num(residuals), log.per_item(log.timed)
    enough, count = count >= FEWEST_FOR_A_NULL, np.maximum(count, 1)
    mean = log.per_item(z) / count
    sd = np.sqrt(np.maximum(log.per_item(z * z) / count - mean**2, 0.01))
    return (residuals - np.where(enough, mean, 0)[log.item]) / np.where(enough, sd, 1)[log.item]
