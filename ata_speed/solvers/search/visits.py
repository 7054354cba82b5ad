"""The compiled functions that Python calls: filling forms and working on them."""

from ata_speed.models.arrays import Ints
from ata_speed.solvers.search.compiling import entry
from ata_speed.solvers.search.descent import reweigh, sweep
from ata_speed.solvers.search.moves import draw, faults, is_allowed, keep, move
from ata_speed.solvers.search.panel import open_panel
from ata_speed.solvers.search.sieve import finish
from ata_speed.solvers.search.state import MOST_PAIRS, MOST_SWAPS, NONE, Panel, Sieve, State


@entry
def place(s: State, p: Panel, form: int, units: Ints, size: int) -> None:
    """Put those of `units` that are available on the form, then random ones up to `size`."""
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
def visit(s: State, p: Panel, v: Sieve, forms: Ints, tune: "Tune") -> None:
    """Work on each form in turn: repair its rules, descend, and try to finish it."""
    for form in forms:
        here = s.forms[form]
        open_panel(s, p, form, here.failures >= tune[0])
        rules = aims = 1
        gentle = here.failures < tune[9]
        for turn in range(int(tune[1])):
            hot = turn < tune[12]
            made = sweep(s, p, form, here.heat if hot else here.heat * tune[3], gentle)
            if hot:
                here.heat *= 0.8 if made > tune[2] * here.size else 1.25
            rules, aims = faults(s, form)
            if not (rules or aims):
                break
            reweigh(s, form, tune[4], tune[8], tune[5])
            if not rules and not hot:
                break
        if aims and not rules and tune[10] > 0:
            effort = 2.0 ** min(here.failures / tune[11], 8)
            swaps = min(int(tune[6] * effort**0.5), MOST_SWAPS)
            if finish(s, p, v, form, swaps, min(int(tune[7] * effort), MOST_PAIRS)):
                aims = 0
        here.finished = not (rules or aims)
        here.failures = 0 if here.finished else here.failures + 1
