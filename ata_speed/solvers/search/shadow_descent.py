"""Improving shadow tests by crossing and recrossing the edge of what the rules allow.

Penalties fall until breaking a rule pays, and then rise until it is mended, often in a better
way. The best test that meets every rule is kept. Nothing carries over from one person to the
next, so a result depends only on what was asked for that person.
"""

from ata_speed.solvers.search.compiling import entry, kernel
from ata_speed.solvers.search.moves import draw, keep
from ata_speed.solvers.search.shadow_moves import (
    NEVER,
    replace_choice,
    replace_set,
    toggle,
)
from ata_speed.solvers.search.shadow_state import Shadows
from ata_speed.solvers.search.state import BARRED, FORCED, NONE, OPEN, Panel, State

FIRST_PRICE = 0.5  # an overload of one typical item, in typical gains; a broken rule starts at 1
WEIGHT_RISE, WEIGHT_FALL = 1.6, 2.0
PRICE_RISE, PRICE_FALL = 1.3, 1.5
SWEEPS_PER_PATIENCE = 16


@kernel
def take_request(s: State, p: Panel, b: Shadows, person: int) -> None:
    """Clear the last person's test and set this one's gains, loads and marks."""
    while s.forms[0].size:
        out = s.members[0, s.forms[0].size - 1] + 0
        toggle(s, b, out)
        keep(s, 0, out, NONE)
    # Rounding errors would otherwise tell of who came before.
    for number in range(len(s.rows)):
        s.cells[0, number].total = 0.0
    for slot in range(len(p.prices)):
        p.prices[slot] = 0.0
    for column in range(len(p.costs)):
        p.costs[column] = 0.0
    s.shared[0].random = 1

    for unit in range(len(b.gain)):
        b.gain[unit] = b.load[unit] = 0.0
        s.marks[0, unit] = b.standing_marks[unit]
    for unit in range(len(b.unit_of)):
        b.gain[b.unit_of[unit]] += b.gains[person, unit]
        b.load[b.unit_of[unit]] += b.loads[person, unit]
    for item in range(b.marks.shape[1]):
        if b.marks[person, item] != OPEN:
            s.marks[0, b.unit_of[item]] = b.marks[person, item]


@kernel
def start(s: State, b: Shadows, person: int) -> bool:
    """Begin from the person's test, with penalties on its scale. False if nothing can change."""
    tally = b.tally[0]
    tally.gain = tally.load = 0.0
    items = gain = size = load = 0.0
    for item in range(b.tests.shape[1]):
        unit = b.unit_of[item]
        if b.tests[person, item] and not s.held[0, unit]:
            toggle(s, b, unit)
            keep(s, 0, NONE, unit)
            if s.marks[0, unit] != FORCED:
                items, load = items + b.sizes[unit], load + b.load[unit]
                gain, size = gain + b.gain[unit], size + abs(b.gain[unit])
    if not items and tally.fixed_length:
        return False
    if not size:
        for unit in range(len(b.sizes)):
            size, items = size + abs(b.gain[unit]), items + b.sizes[unit]
            load += b.load[unit]
    tally.scale = size / items
    tally.cap = max(b.caps[person], tally.load + 1e-9 * abs(tally.load))
    tally.price = FIRST_PRICE * size / load if load > 0 else 0.0
    tally.binding = tally.load > 0.8 * tally.cap
    tally.best_gain = tally.gain

    # At a fixed length only differences count. Without the common part, a set is not worth more
    # for being larger, and the length needs no heavier a penalty than any other rule.
    common = gain / items if tally.fixed_length else 0.0
    for unit in range(len(b.sizes)):
        b.gain[unit] -= common * b.sizes[unit]
        b.quick[0, unit] = NEVER if s.marks[0, unit] == BARRED else -b.gain[unit]
        b.quick[1, unit] = b.load[unit]
    for number in range(len(s.rows)):
        s.cells[0, number].weight = tally.scale
    s.forms[0].clash_weight = tally.scale
    return tally.scale > 1e-30


@kernel
def sweep(s: State, p: Panel, b: Shadows) -> None:
    """Try to improve on each choice and each set, and to add some."""
    here = s.forms[0]
    place = draw(s, here.size)
    for _ in range(here.size):
        place = place + 1 if place + 1 < here.size else 0
        if s.marks[0, s.members[0, place]] != FORCED:
            replace_choice(s, p, b, s.members[0, place])
    if not b.tally[0].swaps_only:
        for _ in range(here.size):
            if not replace_choice(s, p, b, NONE):
                break
    set_count = len(b.set_starts) - 1
    if set_count:
        number, used, given = draw(s, set_count), 0, 0
        for _ in range(set_count):
            number = number + 1 if number + 1 < set_count else 0
            if s.held[0, len(b.sizes) + number]:
                used, given = used + 1, given + s.held[0, len(b.sizes) + number]
                replace_set(s, p, b, number, 1)
        replace_set(s, p, b, NONE, given // used if used else 1)


@kernel
def jittered(s: State, factor: float) -> float:
    """Uneven steps keep the search from going round in a circle."""
    return 1 + (factor - 1) * (0.5 + draw(s, 1024) / 1024)


@kernel
def tighten(s: State, b: Shadows) -> bool:
    """Raise the penalty on whatever is broken, and say whether anything is."""
    tally, broken = b.tally[0], False
    for number in range(len(s.rows)):
        row, cell = s.rows[number], s.cells[0, number]
        if not row.low <= cell.total <= row.high:
            cell.weight *= jittered(s, WEIGHT_RISE)
            broken = True
    if s.forms[0].clashes:
        s.forms[0].clash_weight *= jittered(s, WEIGHT_RISE)
        broken = True
    if tally.load > tally.cap:
        tally.price *= jittered(s, PRICE_RISE)
        tally.binding, broken = 1.0, True
    return broken


@kernel
def loosen(s: State, b: Shadows) -> None:
    tally = b.tally[0]
    for number in range(len(s.rows)):
        cell = s.cells[0, number]
        cell.weight = max(cell.weight / jittered(s, WEIGHT_FALL), 1e-3 * tally.scale)
    s.forms[0].clash_weight /= jittered(s, WEIGHT_FALL)
    tally.price /= jittered(s, PRICE_FALL)


@entry
def improve_tests(s: State, p: Panel, b: Shadows) -> None:
    """Replace each person's test by the one of most gain that is found within their cap."""
    tally = b.tally[0]
    for person in range(len(b.tests)):
        take_request(s, p, b, person)
        if not start(s, b, person):
            continue
        idle, unimproved = 0, tally.improvements + 0
        for _ in range(SWEEPS_PER_PATIENCE * tally.patience):
            before = tally.improvements + 0
            sweep(s, p, b)
            if tally.improvements > before:
                idle = 0
            if not tighten(s, b):
                idle += 1
                loosen(s, b)
            if idle > tally.patience or tally.best_gain >= b.enough[person]:
                break
        if tally.improvements > unimproved:
            for item in range(b.tests.shape[1]):
                b.tests[person, item] = b.best[b.unit_of[item]] == tally.improvements
