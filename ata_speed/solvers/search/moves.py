"""Exact changes to the forms, and what they do to the penalty.

A move takes a unit `out` of a form and puts a unit `into` it; either may be NONE. With a
`partner`, that form makes the opposite change. Penalties come in two parts, that of the aims
and that of everything else.
"""

from ata_speed.solvers.search.compiling import kernel
from ata_speed.solvers.search.state import BARRED, FORCED, LIMIT, NONE, RULE, WISH, State


@kernel
def next_random(state: int) -> int:
    """Knuth's 64-bit congruential generator, of which only the top bits are used."""
    return state * 6364136223846793005 + 1442695040888963407


@kernel
def draw(s: State, count: int) -> int:
    """A random whole number below `count`."""
    s.shared[0].random = next_random(s.shared[0].random)
    return ((s.shared[0].random >> 33) & 0x7FFFFFFF) * count >> 31


@kernel
def penalty(total: float, low: float, high: float, linear: float, square: float) -> float:
    excess = max(low - total, total - high, 0.0)
    return excess * (linear + square * excess)


@kernel
def shift(s: State, form: int, unit: int, sign: int) -> tuple[float, float]:
    """Add (1) or remove (-1) a unit, and its set if that opens or closes."""
    rules = aims = 0.0
    here = s.forms[form]
    this = s.units[unit]

    if sign < 0:
        this.use -= 1
        place = this.holders_from
        while s.holders[place] != form:
            place += 1
        s.holders[place] = s.holders[this.holders_from + this.use]
    if this.use < this.min_use:
        rules -= sign * this.need
    if s.shared[0].max_overlap >= 0:
        for place in range(this.holders_from, this.holders_from + this.use):
            other = s.holders[place]
            before = s.overlap[form, other]
            after = s.overlap[form, other] = s.overlap[other, form] = before + sign * this.size
            limit = s.shared[0].max_overlap
            clashes = max(after, limit) - max(before, limit)
            if clashes:
                here.clashes += clashes
                s.forms[other].clashes += clashes
                rules += clashes * (here.clash_weight + s.forms[other].clash_weight)
    if sign > 0:
        s.holders[this.holders_from + this.use] = form
        this.use += 1

    while unit != NONE:
        this = s.units[unit]
        s.held[form, unit] += sign
        if s.held[form, unit] != (sign > 0):
            break  # the set was open and stays open
        for place in range(here.mates_from, here.mates_to):
            mate = s.related[place]
            clashes = sign * (mate != form and s.held[mate, unit] > 0)
            for enemy in range(this.enemies_from, this.enemies_to):
                clashes += sign * s.held[mate, s.enemies[enemy]]
            here.clashes += clashes
            s.forms[mate].clashes += clashes
            rules += clashes * (here.clash_weight + s.forms[mate].clash_weight)
        for place in range(here.within_from, here.within_to):
            whole = s.related[place]
            for index in range(this.entries_from, this.entries_to):
                number = s.entries[index].row
                row, cell = s.rows[number], s.cells[whole, number]
                if cell.weight == 0:
                    continue
                old, new = cell.total, cell.total + sign * s.entries[index].value
                weight = cell.weight + 0.0
                if row.pair != NONE:
                    if not s.held[row.pair - form, unit]:
                        continue
                    s.cells[row.pair - form, number].total = new
                    weight += s.cells[row.pair - form, number].weight
                cell.total = new
                old, new = old + cell.bias, new + cell.bias
                change = penalty(new, row.pull_low, row.pull_high, row.linear, row.square)
                change -= penalty(old, row.pull_low, row.pull_high, row.linear, row.square)
                if row.kind >= LIMIT:
                    aims += weight * change
                else:
                    rules += weight * change
        unit = this.set
    return rules, aims


@kernel
def is_allowed(s: State, form: int, out: int, into: int, partner: int) -> bool:
    if out != NONE and (not s.held[form, out] or s.marks[form, out] == FORCED):
        return False
    if into == NONE:
        return True
    if s.held[form, into] or s.marks[form, into] == BARRED:
        return False
    if partner == NONE:
        return s.units[into].use < s.units[into].max_use
    if not s.held[partner, into] or s.marks[partner, into] == FORCED:
        return False
    return out == NONE or not (s.held[partner, out] or s.marks[partner, out] == BARRED)


@kernel
def move(s: State, form: int, out: int, into: int, partner: int) -> tuple[float, float]:
    """Try a move. The same call with `out` and `into` exchanged undoes it; `keep` keeps it."""
    rules = aims = 0.0
    for step in range(4):  # removals first, so that no unit exceeds its use
        where = partner if step & 1 else form
        unit = out if step in (0, 3) else into
        if where != NONE and unit != NONE:
            rule_change, aim_change = shift(s, where, unit, 1 if step > 1 else -1)
            rules += rule_change
            aims += aim_change
    s.shared[0].work += 1
    return rules, aims


@kernel
def keep(s: State, form: int, out: int, into: int) -> None:
    """Bring a form's list of members up to date with a move."""
    if form == NONE:
        return
    here = s.forms[form]
    for unit in (out, into):
        if unit != NONE:
            mixed = next_random(unit + 1)
            here.signature ^= next_random(mixed ^ (mixed >> 29))
    place = here.size + 0
    if out == NONE:
        here.size += 1
    else:
        place = 0
        while s.members[form, place] != out:
            place += 1
    if into == NONE:
        here.size -= 1
        into = s.members[form, here.size]
    s.members[form, place] = into


@kernel
def faults(s: State, form: int) -> tuple[int, int]:
    """How many rules and how many aims fail, on the form and on those it is a part of."""
    here = s.forms[form]
    rules, aims = here.clashes + 0, 0
    for place in range(here.within_from, here.within_to):
        for number in range(len(s.rows)):
            row, cell = s.rows[number], s.cells[s.related[place], number]
            if cell.weight > 0 and row.kind != WISH and not row.low <= cell.total <= row.high:
                aims += row.kind >= LIMIT
                rules += row.kind == RULE
    return rules, aims


@kernel
def is_spoilt(s: State, partner: int) -> bool:
    """Whether the other form of an exchange was finished and no longer is."""
    if partner == NONE or not s.forms[partner].finished:
        return False
    rules, aims = faults(s, partner)
    return rules + aims > 0
