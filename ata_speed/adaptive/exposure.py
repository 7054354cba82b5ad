"""A maximum exposure rate, kept by deciding before each test which items are eligible for it.

An item's quota for the next few people is what it may gain without passing the rate. It is
eligible for that many of them, drawn by lot, so the rate holds even if they all get it.
"""

import math

import numpy as np

from ata_speed.adaptive.pool import Pool
from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags, Ints

# Quota that is not taken up is what popular items fall short of the rate by: at most this share.
WAVE_SHARE = 0.08


def allowance(rate: float, tests: int, out_of: int | None = None) -> int:
    """On how many of so many tests an item may be, if there will be `out_of` in the end.

    On the way it is rounded up, or the first few tests would have to use up the whole bank.

    >>> allowance(0.25, 5), allowance(0.25, 10, 10), allowance(0.29, 100, 100)
    (2, 2, 29)
    """
    so_far = math.ceil(rate * tests - 1e-9)
    return max(so_far if out_of is None else min(so_far, int(rate * out_of + 1e-9)), 1)


def ineligible(pool: Pool, quota: Ints, people: int, rng: np.random.Generator) -> Flags:
    """People by items, given on how many of their tests each item may be."""
    # The items of a set share their lots, or hardly anyone would be eligible for all of them.
    turns = rng.permuted(np.tile(np.arange(people)[:, None], pool.bundles.max() + 1), axis=0)
    return (turns[:, pool.bundles] >= quota) & ~pool.anchors


def check_rate(pool: Pool, rate: float) -> None:
    """Refuse a rate that the bank is plainly too small for."""
    length = pool.spec.forms[0].min_length - pool.anchors.sum()
    items = (pool.usable & ~pool.anchors).sum()
    if length > rate * items:
        raise InputError(
            f"--max-exposure: {length} items a test from {items:,} means a mean exposure of "
            f"{length / items:.1%}. Allow well over that, or add items."
        )
