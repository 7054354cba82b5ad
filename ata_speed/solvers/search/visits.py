"""The compiled functions that Python calls: filling forms and working on them."""

from ata_speed.models.arrays import Ints
from ata_speed.solvers.search.compiling import entry
from ata_speed.solvers.search.descent import reweigh, sweep
from ata_speed.solvers.search.moves import draw, faults, is_allowed, keep, move
from ata_speed.solvers.search.panel import open_panel
from ata_speed.solvers.search.sieve import finish
from ata_speed.solvers.search.state import MOST_PAIRS, MOST_SWAPS, NONE, Panel, Sieve, State

HOT_SWEEPS, MOST_SWEEPS = 2, 6
COOL = 0.3  # of the form's heat, in the sweeps after the hot ones
TURNOVER = 0.2  # the share of a form that a hot sweep should replace
HEAT_STEP, LEAST_HEAT, MOST_HEAT = 1.4, 0.05, 1e6

# A form that keeps failing is given more: first exchanges, then the right to unsettle finished
# forms, and all along longer lists of swaps.
FAILURES_BEFORE_EXCHANGES = 1
FAILURES_BEFORE_UNSETTLING = 20
FAILURES_PER_DOUBLING = 6
FIRST_SWAPS, FIRST_PAIRS = 120, 450


@entry
def place(s: State, p: Panel, form: int, units: Ints, size: int) -> None:
    """Empty the form, put on those of `units` that are available, then random ones up to `size`."""
    here, start = s.forms[form], draw(s, len(p.order))
    while here.size:
        out = s.members[form, here.size - 1]
        move(s, form, out, NONE, NONE)
        keep(s, form, out, NONE)
    for index in range(len(units) + len(p.order)):
        given = index < len(units)
        if here.size >= (s.members.shape[1] if given else size):
            break
        into = units[index] if given else p.order[(start + index) % len(p.order)]
        if is_allowed(s, form, NONE, into, NONE):
            move(s, form, NONE, into, NONE)
            keep(s, form, NONE, into)


@entry
def visit(s: State, p: Panel, v: Sieve, forms: Ints) -> None:
    """Work on each form in turn: shake it, let it settle within its rules, try to finish it."""
    for form in forms:
        here = s.forms[form]
        open_panel(s, p, form, here.failures >= FAILURES_BEFORE_EXCHANGES)
        gentle = here.failures < FAILURES_BEFORE_UNSETTLING
        rules = aims = 1
        for turn in range(MOST_SWEEPS):
            hot = turn < HOT_SWEEPS
            made = sweep(s, p, form, here.heat if hot else here.heat * COOL, gentle)
            rules, aims = faults(s, form)
            if hot:
                too_hot = made > TURNOVER * here.size or rules > 1
                here.heat = max(here.heat * (1 / HEAT_STEP if too_hot else HEAT_STEP), LEAST_HEAT)
                here.heat = min(here.heat, MOST_HEAT)
            if not (rules or aims):
                break
            reweigh(s, form)
            if not (rules or hot):
                break
        if aims and not rules:
            effort = 2.0 ** min(here.failures / FAILURES_PER_DOUBLING, 10)
            swaps = min(int(FIRST_SWAPS * effort**0.5), MOST_SWAPS)
            aims = 1 - finish(s, p, v, form, swaps, min(int(FIRST_PAIRS * effort), MOST_PAIRS))
        here.finished = not (rules or aims)
        here.failures = 0 if here.finished else here.failures + 1
