"""The order of the items on each form.

In order of precedence: a set's items are adjacent; kept items stand at their positions; the rest
follow the `order by` columns; and among items that those leave tied, which are otherwise
shuffled, long runs of one answer key are broken up. Ties within a set keep the bank's order.
"""

import re
from collections import defaultdict
from itertools import groupby

import numpy as np
import pandas as pd

from ata_speed.assembly.positions import Block, around_kept
from ata_speed.models.arrays import Forms, Ints
from ata_speed.spec.model import Bank, KeptItem, Spec

LONGEST_KEY_RUN = 3


def order_forms(spec: Spec, forms: Forms, rng: np.random.Generator) -> Forms:
    """The same forms, each in the order in which it is to be given."""
    bank = spec.bank
    used = np.unique(np.concatenate(forms)).astype(int)
    rank = _by_item(used, _ranks(spec, used))
    set_of = _by_item(used, bank.set_of[used])
    key = _by_item(used, _answer_keys(bank, used)) if "key" in bank.attributes else None
    positions: dict[int, dict[int, int]] = defaultdict(dict)
    for kept in spec.kept:
        if kept.position is not None:
            positions[kept.form][kept.item] = kept.position

    ordered = []
    for form, items in enumerate(forms):
        blocks = _blocks(sorted(items.tolist()), set_of, rank)
        shuffled = [blocks[index] for index in rng.permutation(len(blocks))]
        shuffled.sort(key=lambda block: _block_rank(block, rank))
        order = around_kept(shuffled, positions[form])
        if key is not None:
            free = [block for block in shuffled if positions[form].keys().isdisjoint(block)]
            _break_key_runs(order, free, rank, key)
        ordered.append(np.array(order, np.int64))
    return tuple(ordered)


def displaced(spec: Spec, forms: Forms) -> list[KeptItem]:
    """Kept items that could not stay in place, since a set needed the room or the form is short."""
    return [
        kept
        for kept in spec.kept
        if kept.position and kept.item not in forms[kept.form][kept.position - 1 : kept.position]
    ]


def splits_a_set(bank: Bank, items: Ints) -> bool:
    """Whether, in this order, a set that has been left comes up again."""
    opened = [own for own, _ in groupby(bank.set_of[items].tolist()) if own >= 0]
    return len(opened) > len(set(opened))


def _by_item(items: Ints, values: Ints) -> dict[int, int]:
    return dict(zip(items.tolist(), values.tolist(), strict=True))


def _ranks(spec: Spec, items: Ints) -> Ints:
    """Where the `order by` columns put each item; equal for ties. Blanks come last."""
    ranks = np.zeros(len(items), int)
    for column in spec.order_by:
        codes, values = pd.factorize(spec.bank.attributes[column].take(items))
        keys = list(values if pd.api.types.is_numeric_dtype(values) else map(_natural, values))
        order = sorted(range(len(keys)), key=keys.__getitem__, reverse=column in spec.descending)
        places = np.append(np.argsort(order), len(keys))
        ranks = np.unique(ranks * len(places) + places[codes], return_inverse=True)[1]
    return ranks


def _natural(text: object) -> list[str | int]:
    """
    >>> sorted(["Unit 10", "unit 2"], key=_natural)
    ['unit 2', 'Unit 10']
    """
    pieces = re.split(r"([0-9]{1,18})", str(text).casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _answer_keys(bank: Bank, items: Ints) -> Ints:
    """A code per key. An item without one gets a code of its own, so that it ends a run."""
    codes = pd.factorize(bank.attributes["key"].take(items))[0]
    return np.where(codes < 0, -1 - items, codes)


def _blocks(items: list[int], set_of: dict[int, int], rank: dict[int, int]) -> list[Block]:
    members = sorted((i for i in items if set_of[i] >= 0), key=lambda i: (set_of[i], rank[i]))
    sets = [list(block) for _, block in groupby(members, set_of.__getitem__)]
    return [[item] for item in items if set_of[item] < 0] + sets


def _block_rank(block: Block, rank: dict[int, int]) -> int:
    """A set stands where its middle item would."""
    return rank[block[(len(block) - 1) // 2]]


def _break_key_runs(
    order: list[int], free: list[Block], rank: dict[int, int], key: dict[int, int]
) -> None:
    """Exchange tied blocks of one size, which moves no other item, where that shortens runs."""
    keys = [key[item] for item in order]
    place = {item: position for position, item in enumerate(order)}
    alike: dict[tuple[int, int], list[int]] = defaultdict(list)
    swappable = {}  # by position: its block's start and size, and the starts of those like it
    for block in free:
        start, size = place[block[0]], len(block)
        starts = alike[_block_rank(block, rank), size]
        starts.append(start)
        for position in range(start, start + size):
            swappable[position] = start, size, starts

    for end in range(LONGEST_KEY_RUN, len(keys)):
        if keys[end] != keys[end - 1] or not _too_long(keys, end):
            continue
        run = range(end, end - LONGEST_KEY_RUN - 1, -1)
        options = (swappable[position] for position in run if position in swappable)
        swaps = ((start, other, size) for start, size, starts in options for other in starts)
        if swap := next((swap for swap in swaps if _shortens_runs(keys, *swap)), None):
            _swap(keys, *swap)
            _swap(order, *swap)


def _too_long(keys: list[int], end: int) -> bool:
    return keys[end - LONGEST_KEY_RUN : end].count(keys[end]) == LONGEST_KEY_RUN


def _shortens_runs(keys: list[int], first: int, second: int, size: int) -> bool:
    if keys[first : first + size] == keys[second : second + size]:
        return False
    ends = {
        end
        for start in (first, second)
        for end in range(
            max(start, LONGEST_KEY_RUN), min(start + size + LONGEST_KEY_RUN, len(keys))
        )
    }
    before = sum(_too_long(keys, end) for end in ends)
    _swap(keys, first, second, size)
    after = sum(_too_long(keys, end) for end in ends)
    _swap(keys, first, second, size)
    return after < before


def _swap(values: list[int], first: int, second: int, size: int) -> None:
    one, other = slice(first, first + size), slice(second, second + size)
    values[one], values[other] = values[other], values[one]
