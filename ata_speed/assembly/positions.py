"""Fitting a form's new items into the gaps between those that keep their positions."""

from collections.abc import Mapping
from itertools import groupby

# An item that stands alone, or a set's items in their order.
Block = list[int]
GAP = -1


def around_kept(blocks: list[Block], positions: Mapping[int, int]) -> list[int]:
    """The blocks' items in one sequence, those in `positions` (counted from 1) at theirs.

    Kept items shift only where a set could not otherwise stay together, and never change order.

    >>> around_kept([[7], [8, 9], [1], [2]], {1: 3, 2: 5})
    [8, 9, 1, 7, 2]
    """
    items = [item for block in blocks for item in block]
    if not positions:
        return items
    slots = _pinned(items, positions)
    tied = [block for block in blocks if len(block) > 1 and any(i in positions for i in block)]
    for block in sorted(tied, key=lambda b: min(positions[i] for i in b if i in positions)):
        _complete_set(slots, block, positions)
    _fill_gaps(slots, [block for block in blocks if not any(i in positions for i in block)])
    return slots


def _pinned(items: list[int], positions: Mapping[int, int]) -> list[int]:
    slots, last = [GAP] * len(items), -1
    kept = sorted((item for item in items if item in positions), key=positions.__getitem__)
    for done, item in enumerate(kept):
        last = min(max(positions[item] - 1, last + 1), len(items) - len(kept) + done)
        slots[last] = item
    return slots


def _complete_set(slots: list[int], block: Block, positions: Mapping[int, int]) -> None:
    """Put a set's new items among or beside its kept ones, and leave no gap between them."""
    placed = [item for item in block if item in positions]

    def span() -> tuple[int, int]:
        places = [slots.index(item) for item in placed]
        return min(places), max(places) + 1

    for item in (item for item in block if item not in positions):
        start, stop = span()
        # Before rather than after, since the gap after may be the one that the next set needs.
        beside = [
            *range(start, stop),
            *range(max(start - 1, 0), start),
            *range(stop, len(slots))[:1],
        ]
        place = next((place for place in beside if slots[place] == GAP), None)
        slots[_pull_gap(slots, stop) if place is None else place] = item
        placed.append(item)
    start, stop = span()
    slots[start:stop] = sorted(slots[start:stop], key=GAP.__eq__)


def _pull_gap(slots: list[int], place: int, *, skip: range = range(0)) -> int:
    """Move the nearest gap outside `skip` to just before `place`, and say where it now is."""
    gaps = (index for index, item in enumerate(slots) if item == GAP and index not in skip)
    nearest = min(gaps, key=lambda index: abs(index + 0.5 - place))
    place -= nearest < place
    slots.insert(place, slots.pop(nearest))
    return place


def _gaps(slots: list[int]) -> list[range]:
    runs = groupby(range(len(slots)), lambda index: slots[index] == GAP)
    places = (list(run) for is_gap, run in runs if is_gap)
    return [range(run[0], run[-1] + 1) for run in places]


def _fill_gaps(slots: list[int], blocks: list[Block]) -> None:
    """Give each set the tightest gap that holds it, then deal out the single items in order."""
    gaps = _gaps(slots)
    room = [len(gap) for gap in gaps]
    given: list[list[int]] = [[] for _ in gaps]
    for index in sorted(range(len(blocks)), key=lambda index: -len(blocks[index])):
        size = len(blocks[index])
        fitting = [gap for gap, left in enumerate(room) if left >= size]
        if not fitting:
            _make_room(slots, blocks[index])
            _fill_gaps(slots, blocks[:index] + blocks[index + 1 :])
            return
        gap = min(fitting, key=room.__getitem__) if size > 1 else fitting[0]
        room[gap] -= size
        given[gap].append(index)
    for places, indices in zip(gaps, given, strict=True):
        slots[places.start : places.stop] = [i for index in sorted(indices) for i in blocks[index]]


def _make_room(slots: list[int], block: Block) -> None:
    """Put a set in the widest gap, widening that at the cost of the gaps nearest to it."""
    gap = max(_gaps(slots), key=len)
    while len(gap) < len(block):
        stop = _pull_gap(slots, gap.stop, skip=gap) + 1
        gap = range(stop - len(gap) - 1, stop)
    slots[gap.start : gap.start + len(block)] = block
