"""Finishing a form by meeting in the middle.

Scaled by its tolerances, a form is a point that must land in a unit box, and a swap that keeps
the rules is a vector. One swap is far too coarse, but among the millions of ways to combine
four short ones some land inside. They are found by listing short pairs of swaps on a grid and
looking up, for each pair, the pairs that complete it.
"""

import numpy as np

from ata_speed.solvers.search.compiling import inlined, kernel
from ata_speed.solvers.search.moves import draw, faults, is_allowed, is_spoilt, keep, move
from ata_speed.solvers.search.panel import partner_for, price_counts
from ata_speed.solvers.search.state import (
    FORCED,
    GRID_COLUMNS,
    GRID_STEPS,
    MOST_DIMENSIONS,
    NONE,
    Panel,
    Sieve,
    State,
)

QUICK_DIMENSIONS = 12  # those tested in the vector loop; the tightest come first
SAMPLE = 1024
MOST_TRIALS = 400


@kernel
def frame_box(s: State, p: Panel, v: Sieve, form: int) -> int:
    """Find the box that the form's change must land in, and count its dimensions."""
    here, dimensions = s.forms[form], 0
    for slot in range(p.shape[0].counts, p.shape[0].slots):
        number = p.slot_rows[slot]
        row, low, high = s.rows[number], -1e30, 1e30
        for place in range(here.within_from, here.within_to):
            cell = s.cells[s.related[place], number]
            if cell.weight > 0 and row.spread > 0:
                low, high = max(low, row.low - cell.total), min(high, row.high - cell.total)
        reach = 4 * row.spread
        if (low <= -reach and high >= reach) or dimensions == MOST_DIMENSIONS:
            continue
        low, high = max(low, min(high, 0.0) - reach), min(high, max(low, 0.0) + reach)
        half = max((high - low) / 2, min(row.high - row.low, reach) / 8, reach * 1e-4)
        v.slots[dimensions] = slot
        v.scale[dimensions] = 1 / half
        v.centre[dimensions] = (low + high) / 2 / half
        dimensions += 1
    return dimensions


@kernel
def cut_off(v: Sieve, count: int, wanted: int) -> float:
    """A length that at most `wanted` of the first `count` lengths fall below, and not far fewer."""
    low, high = 1e-3, 1e9
    for _ in range(14):
        middle, below = np.float32((low * high) ** 0.5), 0
        for index in range(count):
            below += v.lengths[index] < middle
        if below > wanted:
            high = float(middle)
        else:
            low = float(middle)
    return low


@kernel
def list_swaps(s: State, p: Panel, v: Sieve, form: int, dimensions: int) -> int:
    """List the swaps that leave the counts no worse, each with its squared length."""
    count, size = 0, s.forms[form].size
    first = draw(s, size)
    for place in range(size):
        out = s.members[form, (first + place) % size]
        if s.marks[form, out] == FORCED or count + p.shape[0].width > len(v.swaps):
            continue
        out_column = p.column_of[out]
        move(s, form, out, NONE, NONE)
        price_counts(s, p, form)
        move(s, form, NONE, out, NONE)
        for column in range((p.shape[0].width + 63) & ~63):
            p.scores[column] = 0.0
        for dimension in range(dimensions):
            slot, scale = v.slots[dimension], v.scale[dimension]
            ideal = p.values[slot, out_column] * scale + v.centre[dimension] * np.float32(0.25)
            for column in range((p.shape[0].width + 63) & ~63):
                gap = p.values[slot, column] * scale - ideal
                p.scores[column] += gap * gap
        ceiling = p.costs[out_column] + np.float32(0.5)
        for column in range(p.shape[0].width):
            # Written for every column but kept for few: a branch here would be unpredictable.
            v.swaps[count].out_column, v.swaps[count].into_column = out_column, column
            v.lengths[count] = p.scores[column]
            count += (p.costs[column] < ceiling) & (column != out_column)
    return count


@kernel
def keep_shortest(
    s: State, p: Panel, v: Sieve, form: int, dimensions: int, listed: int, longest: float
) -> int:
    """Keep, as vectors, the short swaps that pass an exact trial. The last is no swap at all."""
    count = 0
    for index in range(listed):
        out_column, into_column = v.swaps[index].out_column, v.swaps[index].into_column
        out, into = p.units[out_column], p.units[into_column]
        if v.lengths[index] >= longest:
            continue
        partner = partner_for(s, into, draw(s, 1 << 20))
        if not is_allowed(s, form, out, into, partner):
            continue
        harm = move(s, form, out, into, partner)[0] + is_spoilt(s, partner)
        move(s, form, into, out, partner)
        if harm < 1e-6:
            v.swaps[count].out, v.swaps[count].into, v.swaps[count].partner = out, into, partner
            for dimension in range(dimensions):
                slot = v.slots[dimension]
                change = p.values[slot, into_column] - p.values[slot, out_column]
                v.vectors[dimension, count] = change * v.scale[dimension] - v.centre[dimension] / 4
            count += 1
    v.swaps[count].out = v.swaps[count].into = v.swaps[count].partner = NONE
    for dimension in range(dimensions):
        v.vectors[dimension, count] = -v.centre[dimension] / 4
    return count + 1


@kernel
def grid_place(value: float, per_unit: float, count: int) -> int:
    return int(min(max(value * per_unit + count / 2, 0.0), count - 1.0))


@kernel
def pair_up(s: State, v: Sieve, dimensions: int, swaps: int, wanted: int) -> int:
    """Lay about `wanted` short pairs of swaps out as points, sorted by grid cell."""
    longest = 1e30
    if swaps * swaps > 2 * wanted:
        for index in range(SAMPLE):
            one, two, length = draw(s, swaps), draw(s, swaps), 0.0
            for dimension in range(dimensions):
                length += (v.vectors[dimension, one] + v.vectors[dimension, two]) ** 2
            v.lengths[index] = length
        longest = cut_off(v, SAMPLE, 2 * wanted * SAMPLE // (swaps * swaps))

    for cell in range(len(v.cell_starts)):
        v.cell_starts[cell] = 0
    count = 0
    for one in range(swaps - 1, -1, -1):
        for two in range((one + 64) & ~63):
            v.lengths[two] = 0.0
        for dimension in range(dimensions):
            own = v.vectors[dimension, one]
            for two in range((one + 64) & ~63):
                total = own + v.vectors[dimension, two]
                v.lengths[two] += total * total
        swap = v.swaps[one]
        for two in range(one + (one == swaps - 1)):
            if v.lengths[two] < longest and count < len(v.pairs):
                if two < one and (swap.out == v.swaps[two].out or swap.into == v.swaps[two].into):
                    continue
                across = grid_place(v.vectors[0, one] + v.vectors[0, two], 1.0, GRID_COLUMNS)
                along = v.vectors[1, one] + v.vectors[1, two] if dimensions > 1 else 0.0
                cell = across * GRID_STEPS + grid_place(along, 3.0, GRID_STEPS)
                v.pairs[count, 0], v.pairs[count, 1], v.pairs[count, 2] = one, two, cell
                v.cell_starts[cell + 2] += 1
                count += 1

    for cell in range(2, len(v.cell_starts)):
        v.cell_starts[cell] += v.cell_starts[cell - 1]
    for pair in range(count):
        v.sorted_pairs[v.cell_starts[v.pairs[pair, 2] + 1]] = pair
        v.cell_starts[v.pairs[pair, 2] + 1] += 1
    for dimension in range(max(dimensions, QUICK_DIMENSIONS)):
        for point in range(count):
            pair = v.sorted_pairs[point]
            total = v.vectors[dimension, v.pairs[pair, 0]] + v.vectors[dimension, v.pairs[pair, 1]]
            v.points[dimension, point] = total if dimension < dimensions else 0.0
    s.shared[0].work += swaps * swaps // 128 + count // 2
    return count


@kernel
def try_swaps(s: State, v: Sieve, form: int, one: int, two: int) -> bool:
    """Make the swaps of two points, and keep them if they finish the form and harm no rule."""
    harm, made = 0.0, 0
    for step in range(4):
        v.chosen[step] = v.pairs[v.sorted_pairs[two if step > 1 else one], step & 1]
        swap = v.swaps[v.chosen[step]]
        if not is_allowed(s, form, swap.out, swap.into, swap.partner):
            break
        harm += move(s, form, swap.out, swap.into, swap.partner)[0]
        made += 1
    finished = made == 4 and harm < 1e-6 and faults(s, form)[1] == 0
    for step in range(made):
        finished = finished and not is_spoilt(s, v.swaps[v.chosen[step]].partner)
    for step in range(made):
        swap = v.swaps[v.chosen[step if finished else made - 1 - step]]
        if not finished:
            move(s, form, swap.into, swap.out, swap.partner)
        elif swap.out != NONE:
            keep(s, form, swap.out, swap.into)
            keep(s, swap.partner, swap.into, swap.out)
    return finished


@inlined
def finish(s: State, p: Panel, v: Sieve, form: int, swaps: int, pairs: int) -> bool:
    """Look for up to four swaps that bring all of the form's aims within bounds."""
    dimensions = frame_box(s, p, v, form)
    if dimensions == 0:
        return False
    listed = list_swaps(s, p, v, form, dimensions)
    swaps = keep_shortest(s, p, v, form, dimensions, listed, cut_off(v, listed, swaps - 1))
    count = pair_up(s, v, dimensions, swaps, pairs)
    trials = 0
    # Of two points that cancel, one lies at or above the middle of the grid.
    for one in range(v.cell_starts[(GRID_COLUMNS // 2 - 1) * GRID_STEPS], count):
        lowest = grid_place(-v.points[1, one] - 1, 3.0, GRID_STEPS)
        highest = grid_place(-v.points[1, one] + 1, 3.0, GRID_STEPS)
        for across in range(
            grid_place(-v.points[0, one] - 1, 1.0, GRID_COLUMNS),
            grid_place(-v.points[0, one] + 1, 1.0, GRID_COLUMNS) + 1,
        ):
            first = v.cell_starts[across * GRID_STEPS + lowest]
            last = v.cell_starts[across * GRID_STEPS + highest + 1]
            hits = np.int32(0)
            for offset in range((last - first + 15) & ~15):
                two, gap = np.uint64(first) + np.uint64(offset), np.float32(0)
                for dimension in range(QUICK_DIMENSIONS):
                    gap = max(gap, abs(v.points[dimension, one] + v.points[dimension, two]))
                hits = np.int32(hits + (gap <= np.float32(1)))
            s.shared[0].work += (last - first + 64) >> 7
            for other in range(first, last if hits else first):
                gap = np.float32(0)
                for dimension in range(dimensions):
                    gap = max(gap, abs(v.points[dimension, one] + v.points[dimension, other]))
                if gap <= 1:
                    if try_swaps(s, v, form, one, other):
                        return True
                    trials += 1
                    if trials > MOST_TRIALS:
                        return False
    return False
