"""Moves on a shadow test, judged by its cost: rule penalties, plus overload, less gain."""

import numpy as np

from ata_speed.solvers.search.compiling import kernel
from ata_speed.solvers.search.moves import faults, is_allowed, keep, move, penalty
from ata_speed.solvers.search.panel import rank, score_panel
from ata_speed.solvers.search.shadow_state import Shadows
from ata_speed.solvers.search.state import BARRED, FORCED, NONE, Panel, State

NEVER = 1e30


@kernel
def overload(b: Shadows, load: float) -> float:
    return b.tally[0].price * max(load - b.tally[0].cap, 0.0)


@kernel
def toggle(s: State, b: Shadows, unit: int) -> float:
    """Add a choice, or remove it if it is there. Returns the change in cost."""
    tally, adding = b.tally[0], not s.held[0, unit]
    rules, aims = move(s, 0, NONE if adding else unit, unit if adding else NONE, NONE)
    gain, load, own_set = b.gain[unit], b.load[unit], s.units[unit].set
    if own_set != NONE and s.held[0, own_set] == adding:
        gain, load = gain + b.gain[own_set], load + b.load[own_set]
    if not adding:
        gain, load = -gain, -load
    change = rules + aims - gain + overload(b, tally.load + load) - overload(b, tally.load)
    tally.gain += gain
    tally.load += load
    return change


@kernel
def remember(s: State, b: Shadows) -> None:
    """Note the test if it is the best so far that meets every rule and the cap."""
    tally = b.tally[0]
    better = tally.gain > tally.best_gain + 1e-9 * tally.scale and tally.load <= tally.cap
    if better and s.forms[0].size and faults(s, 0)[0] == 0:
        tally.best_gain = tally.gain
        tally.improvements += 1
        for place in range(s.forms[0].size):
            b.best[s.members[0, place]] = tally.improvements


@kernel
def score_choices(s: State, p: Panel, b: Shadows, price: float, room: float) -> float:
    """As `score_panel`, with gains, and with `price` for each unit of load beyond `room`."""
    offset = score_panel(s, p, 0)
    slope, spare = np.float32(price), np.float32(room)
    for column in range((p.shape[0].width + 63) & ~63):
        over = max(b.quick[1, column] - spare, np.float32(0))
        p.scores[column] += b.quick[0, column] + slope * over
    return offset + price * max(-room, 0.0)


@kernel
def allow_for_sets(s: State, p: Panel, b: Shadows, offset: float) -> None:
    """Add what the panel cannot see, which is much the same for all items of a set."""
    for number in range(len(b.set_starts) - 1):
        first, last = b.set_starts[number], b.set_starts[number + 1]
        own_set, extra = len(b.sizes) + number, NEVER
        if s.held[0, own_set]:
            least, probe = NEVER / 2, NONE
            for place in range(first, last):
                unit = b.set_choices[place]
                if p.scores[unit] < least and not s.held[0, unit]:
                    least, probe = p.scores[unit], unit
            if probe != NONE:
                clashes = s.forms[0].clashes + 0
                extra = toggle(s, b, probe) - (least - offset)
                extra -= s.forms[0].clash_weight * (s.forms[0].clashes - clashes)
                toggle(s, b, probe)
        elif not b.tally[0].bulky_sets:
            extra = -b.gain[own_set]
        for place in range(first, last):
            p.scores[b.set_choices[place]] += extra


@kernel
def replace_choice(s: State, p: Panel, b: Shadows, out: int) -> bool:
    """Replace or drop `out`, or add a choice if it is NONE, if that lowers the cost."""
    tally = b.tally[0]
    dropping = toggle(s, b, out) if out != NONE else 0.0
    may_drop = out != NONE and not tally.swaps_only
    goal = (min(dropping, 0.0) if may_drop else 0.0) - 1e-5 * tally.scale
    offset = score_choices(s, p, b, tally.price, tally.cap - tally.load)
    allow_for_sets(s, p, b, offset)
    if out != NONE:
        p.scores[out] = NEVER
    for place in range(rank(s, p, 0, 0, p.shape[0].width, offset + goal - dropping)):
        into = p.best[place] + 0
        if dropping + toggle(s, b, into) < goal:
            keep(s, 0, out, into)
            remember(s, b)
            return True
        toggle(s, b, into)
    if may_drop and dropping < -1e-5 * tally.scale and s.forms[0].size > 1:
        keep(s, 0, out, NONE)
        remember(s, b)
        return True
    if out != NONE:
        toggle(s, b, out)
    return False


@kernel
def promise(s: State, p: Panel, b: Shadows, number: int, take: int, offset: float) -> float:
    """Roughly what adding the `take` best items of a closed set does to the cost."""
    own_set, tally = len(b.sizes) + number, b.tally[0]
    cost, load, floor = -b.gain[own_set], b.load[own_set], -NEVER
    for taken in range(take):
        least, chosen = NEVER / 2, NONE
        for place in range(b.set_starts[number], b.set_starts[number + 1]):
            unit = b.set_choices[place]
            if floor < p.scores[unit] < least:
                least, chosen = p.scores[unit], unit
        if chosen == NONE:
            cost += NEVER * (taken == 0)
            break
        floor = least
        cost += least - offset - tally.price * tally.binding * b.load[chosen]
        load += b.load[chosen]
    for index in range(s.units[own_set].entries_from, s.units[own_set].entries_to):
        entry = s.entries[index]
        row, cell = s.rows[entry.row], s.cells[0, entry.row]
        if entry.value > 0:  # the rows that tie a set to its own items are negative here
            after = penalty(cell.total + entry.value, row.pull_low, row.pull_high, row.linear, 0.0)
            before = penalty(cell.total, row.pull_low, row.pull_high, row.linear, 0.0)
            cost += cell.weight * (after - before)
    return cost + overload(b, tally.load + load)


@kernel
def open_set(s: State, b: Shadows, number: int, moved: int) -> tuple[float, int]:
    """Add a set's best item, and more while that pays. They join the trail after `moved`."""
    cost, start = 0.0, moved
    while True:
        least, chosen = NEVER if moved == start else 0.0, NONE
        for place in range(b.set_starts[number], b.set_starts[number + 1]):
            unit = b.set_choices[place]
            if is_allowed(s, 0, NONE, unit, NONE):
                change = toggle(s, b, unit)
                toggle(s, b, unit)
                if change < least:
                    least, chosen = change, unit
        if chosen == NONE:
            return cost, moved
        cost += toggle(s, b, chosen)
        b.trail[moved] = chosen
        moved += 1


@kernel
def keep_trail(s: State, b: Shadows, removed: int, moved: int) -> None:
    for step in range(moved):
        unit = b.trail[step]
        keep(s, 0, unit if step < removed else NONE, NONE if step < removed else unit)
    remember(s, b)


@kernel
def replace_set(s: State, p: Panel, b: Shadows, out: int, usual: int) -> bool:
    """As `replace_choice`, for sets by their number. A new set gives about `usual` items."""
    tally, removed, dropping = b.tally[0], 0, 0.0
    if out != NONE:
        for place in range(b.set_starts[out], b.set_starts[out + 1]):
            if s.held[0, b.set_choices[place]] and s.marks[0, b.set_choices[place]] == FORCED:
                return False
        for place in range(b.set_starts[out], b.set_starts[out + 1]):
            if s.held[0, b.set_choices[place]]:
                b.trail[removed] = b.set_choices[place]
                dropping += toggle(s, b, b.trail[removed])
                removed += 1

    offset = score_choices(s, p, b, tally.price * tally.binding, 0.0)
    first, second, lowest, next_lowest = NONE, NONE, NEVER / 2, NEVER / 2
    for number in range(len(b.set_starts) - 1):
        own_set = len(b.sizes) + number
        if number != out and not s.held[0, own_set] and s.marks[0, own_set] != BARRED:
            cost = promise(s, p, b, number, removed or usual, offset)
            if cost < lowest:
                first, second, lowest, next_lowest = number, first, cost, lowest
            elif cost < next_lowest:
                second, next_lowest = number, cost

    goal = min(dropping, 0.0) - 1e-5 * tally.scale
    for number in (first + 0, second + 0):
        if number != NONE:
            adding, moved = open_set(s, b, number, removed)
            if dropping + adding < goal:
                keep_trail(s, b, removed, moved)
                return True
            for step in range(removed, moved):
                toggle(s, b, b.trail[step])
    if dropping < -1e-5 * tally.scale and removed < s.forms[0].size:
        keep_trail(s, b, removed, removed)
        return True
    for step in range(removed):
        toggle(s, b, b.trail[step])
    return False
