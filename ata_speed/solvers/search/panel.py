"""Scoring all of a form's candidates at once.

The scores ignore sets, enemies, overlap and the counts of the other form in an exchange. They
only decide which few moves are worth an exact trial.
"""

import math

import numpy as np

from ata_speed.solvers.search.compiling import kernel
from ata_speed.solvers.search.moves import draw, penalty
from ata_speed.solvers.search.state import BARRED, NONE, Panel, State


@kernel
def open_panel(s: State, p: Panel, form: int, exchanges: bool) -> None:
    """Lay out the form's own units, others with uses left, and those an exchange could bring."""
    shape, room = p.shape[0], len(p.units)
    width = s.forms[form].size + 0
    for column in range(width):
        p.units[column] = s.members[form, column]
    for spent in range(1 + exchanges):
        place = draw(s, len(p.order))
        limit = room - (room - width) // 3 if exchanges and not spent else room
        for _ in range(len(p.order)):
            place = place + 1 if place + 1 < len(p.order) else 0
            unit = p.order[place]
            if width == limit:
                break
            if s.held[form, unit] or s.marks[form, unit] == BARRED or not s.units[unit].max_use:
                continue
            if (s.units[unit].use >= s.units[unit].max_use) == spent:
                p.units[width] = unit
                width += 1
        if not spent:
            shape.free = width
    shape.width = width

    for slot in range(shape.slots):
        p.prices[slot] = 0.0
        for column in range(width):
            p.values[slot, column] = 0.0
    for column in range(width):
        unit = p.units[column]
        this = s.units[unit]
        p.column_of[unit] = column
        p.costs[column] = -this.need * (this.use < this.min_use)
        for index in range(this.entries_from, this.entries_to):
            number = s.entries[index].row
            row = s.rows[number]
            if row.slot == NONE:
                continue
            if row.pair == NONE or (s.cells[form, number].weight and s.held[row.pair - form, unit]):
                p.values[row.slot, column] = s.entries[index].value
    s.shared[0].work += width // 8


@kernel
def price_counts(s: State, p: Panel, form: int) -> None:
    """Bring `costs` up to date, touching only the counts whose price has changed."""
    here = s.forms[form]
    for slot in range(p.shape[0].counts):
        number = p.slot_rows[slot]
        row, price = s.rows[number], 0.0
        for place in range(here.within_from, here.within_to):
            cell = s.cells[s.related[place], number]
            more = penalty(cell.total + 1, row.pull_low, row.pull_high, row.linear, row.square)
            now = penalty(cell.total, row.pull_low, row.pull_high, row.linear, row.square)
            price += cell.weight * (more - now)
        if price != p.prices[slot]:
            change = np.float32(price - p.prices[slot])
            p.prices[slot] = price
            for column in range((p.shape[0].width + 63) & ~63):
                p.costs[column] += change * p.values[slot, column]
    s.shared[0].work += 2 + p.shape[0].width // 128


@kernel
def score_panel(s: State, p: Panel, form: int) -> float:
    """Score the candidates. Adding one changes the penalty by its score less the result."""
    price_counts(s, p, form)
    here, width = s.forms[form], (p.shape[0].width + 63) & ~63
    for column in range(width):
        p.scores[column] = p.costs[column]
    now = 0.0
    for slot in range(p.shape[0].counts, p.shape[0].slots):
        number = p.slot_rows[slot]
        row = s.rows[number]
        for place in range(here.within_from, here.within_to):
            cell = s.cells[s.related[place], number]
            if cell.weight == 0:
                continue
            linear, square = cell.weight * row.linear, cell.weight * row.square
            total = cell.total + cell.bias
            now += penalty(total, row.pull_low, row.pull_high, linear, square)
            # `penalty` again, in single precision: twice as many candidates fit a register.
            low, high = np.float32(row.pull_low - total), np.float32(row.pull_high - total)
            slope, curve = np.float32(linear), np.float32(square)
            for column in range(width):
                value = p.values[slot, column]
                excess = max(low - value, value - high, np.float32(0))
                p.scores[column] += excess * (slope + curve * excess)
    return now


@kernel
def rank(s: State, p: Panel, form: int, first: int, last: int, ceiling: float) -> int:
    """Put the lowest-scoring columns below `ceiling` into `best`, and count them."""
    count, limit = 0, np.float32(ceiling)
    for column in range(np.uint64(first), np.uint64(last)):
        score = p.scores[column]
        if score < limit and not s.held[form, p.units[column]]:
            count = min(count + 1, len(p.best))
            place = count - 1
            while place and p.scores[p.best[place - 1]] > score:
                p.best[place] = p.best[place - 1]
                place -= 1
            p.best[place] = column
            if count == len(p.best):
                limit = p.scores[p.best[count - 1]]
    return count


@kernel
def partner_for(s: State, unit: int, turn: int) -> int:
    """A form to take the unit from, picked by `turn`, or NONE while the unit has uses left."""
    this = s.units[unit]
    if this.use < this.max_use or this.use == 0:
        return NONE
    return s.holders[this.holders_from + turn % this.use] + 0


@kernel
def score_partners(s: State, p: Panel, out: int, turn: int, dearest: float) -> None:
    """Add what each exchange does to the other form's sums, unless its counts cost too much."""
    for column in range(p.shape[0].free, p.shape[0].width):
        if p.costs[column] > dearest:
            p.scores[column] = math.inf
            continue
        partner, change = partner_for(s, p.units[column], turn), 0.0
        for slot in range(p.shape[0].counts, p.shape[0].slots if partner != NONE else 0):
            row, cell = s.rows[p.slot_rows[slot]], s.cells[partner, p.slot_rows[slot]]
            old = cell.total + cell.bias
            new = old - p.values[slot, column]
            new += p.values[slot, p.column_of[out]] if out != NONE else 0.0
            after = penalty(new, row.pull_low, row.pull_high, row.linear, row.square)
            before = penalty(old, row.pull_low, row.pull_high, row.linear, row.square)
            change += cell.weight * (after - before)
        p.scores[column] += change
        s.shared[0].work += column & 1
