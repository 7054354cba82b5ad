"""Preferences that let kept items stay in place when sets are taken in part.

A set's items are adjacent, so a kept set can grow only into the gaps inside and beside it.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, groupby

import numpy as np

from ata_speed.errors import Origin
from ata_speed.spec.implied import count_rule
from ata_speed.spec.model import KeptItem, Rule
from ata_speed.spec.scope import Scope

NAME = "kept positions"
MOST_SETS_IN_A_ROW = 4


@dataclass(frozen=True)
class _Block:
    """The kept items of one set, or a run of those that stand alone (set -1)."""

    set: int
    first: int
    last: int


def position_rules(kept: Sequence[KeptItem], scope: Scope, at: Origin) -> Iterator[Rule]:
    placed = defaultdict(list)
    for entry in kept:
        if entry.position:
            placed[entry.form].append((entry.position, int(scope.bank.set_of[entry.item])))
    for form, places in placed.items():
        runs = [list(run) for _, run in groupby(sorted(places), lambda place: place[1])]
        blocks = [_Block(run[0][1], run[0][0], run[-1][0]) for run in runs]
        for sets, bounds in _room(blocks, scope.plans[form].max_length or math.inf):
            items = np.flatnonzero(np.isin(scope.bank.set_of, sets))
            names = ", ".join(scope.bank.set_names[own] for own in sets)
            rule = count_rule(NAME, items, bounds, (form,), at, kind="items")
            yield replace(rule, name=f"{NAME} [{names}]", weight=1.0)


def _room(blocks: list[_Block], length: float) -> Iterator[tuple[list[int], tuple[float, float]]]:
    """The least and most items of each set, and of neighbouring sets that share a gap."""
    ends = [0, *(block.last for block in blocks)]
    starts = [*(block.first for block in blocks[1:]), length + 1]
    for left, right in combinations_with_replacement(range(len(blocks)), 2):
        row = blocks[left : right + 1]
        linked = all(starts[place] > blocks[place].last + 1 for place in range(left, right))
        if linked and len(row) <= MOST_SETS_IN_A_ROW and min(block.set for block in row) >= 0:
            least = sum(block.last - block.first + 1 for block in row)
            yield [block.set for block in row], (least, starts[right] - ends[left] - 1)
