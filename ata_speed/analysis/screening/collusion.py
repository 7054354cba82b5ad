"""Pairs of people whose residual times rise and fall together (van der Linden, 2009).

In the bivariate lognormal model, the correlation of two people's log times given the items and
their speeds is that of their residuals. All pairs come from matrix products, a block at a time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ata_speed.analysis.calibration.design import as_dense, as_matrix
from ata_speed.analysis.logs.model import Log
from ata_speed.analysis.screening.null import Null, discoveries
from ata_speed.models.arrays import Flags, Floats, Ints

FEWEST_COMMON_ITEMS = 10
LARGEST_RESIDUAL = 2.5  # or one interruption that both happened to have would make a pair
BLOCK_CELLS = 2_000_000
PEOPLE_FOR_THE_NULL = 2000
PAIRS_LISTED = 100
MOST_PAIRS_KEPT = 200_000


@dataclass(frozen=True, eq=False)
class Pairs:
    table: pd.DataFrame  # every flagged pair and the next most alike
    tested: int
    null: Null


class _Correlations:
    def __init__(self, log: Log, residuals: Floats, counted: Flags, patterns: int) -> None:
        z = np.where(counted, np.clip(residuals, -LARGEST_RESIDUAL, LARGEST_RESIDUAL), 0)
        z -= (log.per_person(z) / np.maximum(log.per_person(counted), 1))[log.person]
        self.values = as_matrix(log, counted, z.astype(np.float32))
        self.squares = self.values * self.values
        self.met = as_matrix(log, counted, np.ones(len(z), np.float32))
        self.lost_freedom = 2.5 + patterns

    def block(self, rows: slice | Ints, columns: slice | Ints) -> tuple[Floats, Floats]:
        """Correlations over the items that both people have, and how many those are."""
        values, squares, met = (
            np.ascontiguousarray(as_dense(matrix[columns]).T)
            for matrix in (self.values, self.squares, self.met)
        )
        spread = self.squares[rows] @ met
        spread *= self.met[rows] @ squares
        spread += np.float32(1e-12)
        r = self.values[rows] @ values
        r /= np.sqrt(spread, out=spread)
        return r, self.met[rows] @ met

    def z(self, r: Floats, common: Floats) -> Floats:
        """Wallace's normal approximation to the t-test of r, which holds far into the tail."""
        freedom = np.maximum(common - np.float32(self.lost_freedom), 0)
        z = np.copysign(np.sqrt(-freedom * np.log(np.maximum(1 - r * r, np.float32(1e-6)))), r)
        return np.where(common < FEWEST_COMMON_ITEMS, np.nan, z)

    def least_r(self, z: float, common: float) -> float:
        """A little below the correlation that has this z-value."""
        return 0.999 * math.sqrt(-math.expm1(-(z**2) / max(common - self.lost_freedom, 1e-9)))

    def blocks(self) -> Iterator[tuple[int, Floats, Floats]]:
        """Each pair once: a block's columns are people from `start`, its rows all from there on."""
        people = self.met.shape[0]
        width = max(64, BLOCK_CELLS // people)
        for start in range(0, people, width):
            r, common = self.block(slice(start, people), slice(start, start + width))
            common[np.triu_indices(common.shape[1])] = 0
            yield start, r, common

    def null(self) -> Null:
        people = self.met.shape[0]
        sample = np.random.default_rng(0).permutation(people)[:PEOPLE_FOR_THE_NULL]
        once = ~np.tri(len(sample), dtype=bool)
        z = self.z(*(matrix[once] for matrix in self.block(sample, sample)))
        # As far out as leaves room for a real pair per person: the tail is what matters.
        beyond = np.clip(len(sample) / max(np.isfinite(z).sum(), 1), 0.001, 0.1)
        return Null.of(z, upper=1 - beyond)


def find_pairs(
    log: Log, residuals: Floats, counted: Flags, patterns: int, rate: float, textbook: bool
) -> Pairs:
    correlations = _Correlations(log, residuals, counted, patterns)
    null = Null() if textbook else correlations.null()
    # Enough to hold every pair that can be flagged, short of thousands, and some runners-up.
    possible = log.shape[0] * (log.shape[0] - 1) / 2
    bar = -float(ndtri(min(0.5, max(0.001, 10 * PAIRS_LISTED / max(possible, 1)))))
    kept, tested = np.empty((5, 0)), 0
    for start, r, common in correlations.blocks():
        enough = common >= FEWEST_COMMON_ITEMS
        tested += int(np.count_nonzero(enough))
        # Few pairs come near the bar, and only those are worth a z-value.
        near = enough & (r > correlations.least_r(bar, float(common.max())))
        at = np.unravel_index(np.flatnonzero(near), r.shape)
        z = correlations.z(r[at], common[at])
        found = np.array([at[1] + start, at[0] + start, common[at], r[at], z])
        kept = np.hstack([kept, found[:, z > bar]])
        if kept.shape[1] > 2 * MOST_PAIRS_KEPT:
            bar = float(np.partition(kept[4], -MOST_PAIRS_KEPT)[-MOST_PAIRS_KEPT])
            kept = kept[:, kept[4] >= bar]
    first, second, common, r, z = kept[:, np.argsort(-kept[4], kind="stable")]
    p = ndtr(-null.standardized(z))
    flagged = discoveries(p, rate, tested)
    ids, shown = np.array(log.person_ids, dtype=object), slice(flagged.sum() + PAIRS_LISTED)
    table = {
        "person_1": ids[first[shown].astype(int)],
        "person_2": ids[second[shown].astype(int)],
        "flagged": flagged[shown],
        "common_items": common[shown].astype(int),
        "correlation": r[shown],
        "p": p[shown],
    }
    return Pairs(pd.DataFrame(table), tested, null)
