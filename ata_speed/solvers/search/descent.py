"""Improving a form one move at a time, under pressure that grows on what stays wrong."""

import math

from ata_speed.solvers.search.compiling import inlined, kernel
from ata_speed.solvers.search.moves import draw, is_allowed, is_spoilt, keep, move
from ata_speed.solvers.search.panel import partner_for, rank, score_panel, score_partners
from ata_speed.solvers.search.state import AIM, FORCED, LIMIT, NONE, RULE, WISH, Panel, State

HEAVIEST_RULE = 1e8
RULE_GROWTH, LIMIT_GROWTH, FADING = 1.6, 1.15, 0.94
BIAS_STEP = 0.6


@kernel
def improve(s: State, p: Panel, form: int, out: int, heat: float, gentle: bool) -> bool:
    """Replace or drop `out`, or add a unit if it is NONE, under the Metropolis rule."""
    allowance = -heat * math.log((draw(s, 1 << 20) + 1) / (1 << 20)) - 1e-9
    rules, aims = move(s, form, out, NONE, NONE)
    dropping = rules + aims
    offset = score_panel(s, p, form) - dropping
    move(s, form, NONE, out, NONE)

    ceiling = offset + min(allowance, dropping if out != NONE else allowance)
    turn = draw(s, 1 << 20)
    dearest = (p.costs[p.column_of[out]] if out != NONE else 0.0) + max(allowance, 0.0) + 0.5
    score_partners(s, p, out, turn, dearest)
    first, last = 0, p.shape[0].free
    for _ in range(2):  # units with uses left, then exchanges
        for place in range(rank(s, p, form, first, last, ceiling)):
            into = p.units[p.best[place]]
            partner = partner_for(s, into, turn)
            if is_allowed(s, form, out, into, partner):
                rules, aims = move(s, form, out, into, partner)
                if rules + aims < allowance and not (gentle and is_spoilt(s, partner)):
                    keep(s, form, out, into)
                    keep(s, partner, into, out)
                    return True
                move(s, form, into, out, partner)
        first, last = last, p.shape[0].width
    if out != NONE and dropping < allowance and s.forms[form].size > 1:
        move(s, form, out, NONE, NONE)
        keep(s, form, out, NONE)
        return True
    return False


@inlined
def sweep(s: State, p: Panel, form: int, heat: float, gentle: bool) -> int:
    """Try to improve on each of the form's units, and to add units. Returns the moves made."""
    here, made = s.forms[form], 0
    place = draw(s, here.size)
    for _ in range(here.size):
        place = place + 1 if place + 1 < here.size else 0
        if s.marks[form, s.members[form, place]] != FORCED:
            made += improve(s, p, form, s.members[form, place], heat, gentle)
    while here.size < s.members.shape[1] and improve(s, p, form, NONE, 0.0, gentle):
        made += 1
    return made


@kernel
def reweigh(s: State, form: int) -> None:
    """Press harder on what is still wrong with the form.

    Broken requirements get heavier, and the others slowly lighter. Steered rows get a bias, the
    multiplier of an augmented Lagrangian: a goal far from the bank's average is then reached
    without making the penalty so steep that the search freezes.
    """
    here = s.forms[form]
    if here.clashes:
        here.clash_weight = min(here.clash_weight * RULE_GROWTH, HEAVIEST_RULE)
    for place in range(here.within_from, here.within_to):
        for number in range(len(s.rows)):
            row, cell = s.rows[number], s.cells[s.related[place], number]
            if cell.weight == 0 or row.kind == WISH:
                continue
            if row.kind >= LIMIT:
                total = cell.total + cell.bias
                excess = total - min(max(total, row.pull_low), row.pull_high)
                cell.bias += BIAS_STEP * (excess - cell.bias)
            if row.low <= cell.total <= row.high:
                cell.weight = max(cell.weight * FADING, 1.0)
            elif row.kind != AIM:
                growth = RULE_GROWTH if row.kind == RULE else LIMIT_GROWTH
                cell.weight = min(cell.weight * growth, HEAVIEST_RULE)
