"""The targets sheet, and the time targets that a reference brings with it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ata_speed.errors import InputError, Mistakes, Origin
from ata_speed.models.arrays import Floats, Ints
from ata_speed.spec.goals import bank_average, reference_out_of_time
from ata_speed.spec.measures import (
    TIME_MEASURES,
    require_times,
    unit_values,
)
from ata_speed.spec.model import Aim, Target
from ata_speed.spec.scope import Scope
from ata_speed.spec.sheets import placed, rows_of
from ata_speed.spec.wishes import DEFAULT_TOLERANCES, GOALS, OUT_OF_TIME, SUM_OF, Wish, read_wish
from ata_speed.tables.names import quoted
from ata_speed.tables.table import Table

_SPEED_SPAN_WITHOUT_SD = 0.5


def read_targets(
    table: Table | None, scope: Scope, reference_at: Origin, mistakes: Mistakes
) -> list[Target]:
    wishes, targets = list[Wish](), list[Target]()
    for row in rows_of(table, scope.notes):
        with mistakes.collect(), placed(row.at):
            wishes.append(read_wish(row, scope))
    if {"maximize", "minimize"} <= (goals := {wish.goal: wish for wish in wishes}).keys():
        mistakes.add(
            f"this row minimizes and row {goals['maximize'].origin.row} maximizes. Keep one "
            "direction, and give the other row a goal and a tolerance.",
            goals["minimize"].origin,
        )
    for wish in [*wishes, *_reference_time_wishes(wishes, scope, reference_at)]:
        if wish.forms and not (wish.goal == "reference" and scope.reference_is_unreadable):
            with mistakes.collect():
                targets += _targets(wish, scope)
    return targets


def _reference_time_wishes(wishes: list[Wish], scope: Scope, at: Origin) -> Iterator[Wish]:
    """The reference's sums of q and r, as far as the targets sheet leaves them open."""
    bank, whole = scope.bank, [wish for wish in wishes if not wish.where]
    if scope.reference is None:
        return
    if bank.times is None:
        scope.notes.append("The bank has no times, so the reference's time is not matched.")
        return
    speeds = _speeds(scope, bank.times.phi[bank.times.q > 0])
    if any(wish.measure == OUT_OF_TIME for wish in whole):
        scope.notes.append("The out of time target takes the place of the reference's time.")
    with_variances = not np.isnan(bank.times.log_variance[: len(bank.ids)]).all()
    for measure in TIME_MEASURES if with_variances else TIME_MEASURES[:1]:
        named = [wish for wish in whole if wish.measure == measure]
        # A new level of speededness is a wish not to take the reference's time.
        taken = {f for wish in whole if wish.measure in (measure, OUT_OF_TIME) for f in wish.forms}
        forms = tuple(form for form in scope.delivered if form not in taken)
        tolerance = DEFAULT_TOLERANCES[measure]
        if forms:
            scope.notes.append(
                f"The reference's {measure} is matched within {tolerance} (default)."
            )
            yield (default := Wish(measure, 0.0, "reference", 1.0, tolerance, forms, at))
            yield from (replace(default, at=speed) for speed in speeds)
        for wish in named:
            if wish.goal == "reference" and not any(other.at for other in named):
                yield from (replace(wish, at=speed) for speed in speeds)


def _speeds(scope: Scope, phi: Floats) -> tuple[float, ...]:
    """A slow and a fast speed, if items differ in how much speed matters."""
    if len(np.unique(phi[~np.isnan(phi)])) < 2:
        return ()
    spans = [(group.speed_mean, 2 * group.speed_sd) for group in scope.groups if group.speed_sd]
    spans = spans or [(0.0, _SPEED_SPAN_WITHOUT_SD)]
    slow = round(min(mean - span for mean, span in spans), 2)
    fast = round(max(mean + span for mean, span in spans), 2)
    scope.notes.append(f"With rt_phi, the reference is matched at speeds {slow:g}, 0 and {fast:g}.")
    return tuple(speed for speed in (slow, fast) if speed)


def _targets(wish: Wish, scope: Scope) -> Iterator[Target]:
    items = scope.candidates(wish.forms)
    if wish.goal == "reference" and scope.reference is not None:
        items = np.union1d(items, scope.reference)
    elif wish.goal == "bank average":
        items = np.union1d(items, np.flatnonzero(scope.eligible(wish.forms)))
    values = _values(wish, scope, items)
    aim = Aim(wish.goal) if wish.goal in GOALS[2:] else Aim.MATCH
    target = Target(
        wish.name, wish.measure, wish.at, values, aim, None, None, wish.forms, wish.origin
    )
    target, tolerance = replace(target, where=wish.where), wish.tolerance
    if aim is Aim.EQUAL:
        yield replace(target, tolerance=tolerance.amount, relative=tolerance.relative)
    elif aim is not Aim.MATCH:
        yield target
    else:
        with placed(wish.origin):
            for goal, forms in _goals(wish, values, scope).items():
                width = tolerance.amount * (abs(goal) if tolerance.relative else 1)
                if width < 1e-12:
                    raise InputError(f"the goal of {wish.name} is 0. Give an absolute tolerance.")
                yield replace(target, goal=goal, tolerance=width, forms=tuple(forms))


def _values(wish: Wish, scope: Scope, items: Ints) -> Floats | None:
    bank = scope.bank
    if wish.measure == OUT_OF_TIME:
        require_times(bank, items)
        return None
    with placed(wish.origin):
        matched = scope.columns.matching(wish.where)
        items = items[matched[items]]
        if not matched.any():
            raise InputError(f"no item meets the condition {quoted(wish.where)}.")
        if summed := wish.measure.startswith(SUM_OF):
            scope.columns.refuse_set_attribute(wish.measure[len(SUM_OF) :])
            column = scope.columns.complete_numbers(wish.measure[len(SUM_OF) :], items)
            values = np.pad(column, (0, len(bank.set_names)))
    if not summed:
        values = unit_values(bank, wish.measure, wish.at or 0.0, items)
    inside = np.zeros(bank.unit_count, bool)
    inside[bank.units(np.flatnonzero(matched))] = True
    return values * inside


def _goals(wish: Wish, values: Floats | None, scope: Scope) -> dict[float, list[int]]:
    """The forms that share each goal."""
    if not wish.goal:
        goals = [1.0] * len(wish.forms)
    elif values is None:
        goals = reference_out_of_time(wish.forms, scope)
    elif wish.goal == "bank average":
        goals = bank_average(values, wish.forms, scope)
    else:
        assert scope.reference is not None
        goals = [values[scope.bank.units(scope.reference)].sum()] * len(wish.forms)
    forms_of = defaultdict(list)
    for form, goal in zip(wish.forms, goals, strict=True):
        forms_of[float(goal * wish.amount)].append(form)
    return forms_of
