"""The targets sheet, and the time targets that a reference brings with it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ata_speed.errors import InputError, Mistakes, Origin
from ata_speed.models.arrays import Floats, Ints
from ata_speed.spec.goals import bank_average, reference_out_of_time
from ata_speed.spec.measures import (
    RESPONSE_MEASURES,
    TIME_MEASURES,
    require_times,
    unit_values,
)
from ata_speed.spec.model import Aim, Target
from ata_speed.spec.scope import FormNumbers, Scope
from ata_speed.spec.sheets import Row, keyword, placed, rows_of
from ata_speed.tables.durations import parse_duration, parse_proportion
from ata_speed.tables.names import closest, listed, normalise, quoted
from ata_speed.tables.numbers import is_date, parse_number
from ata_speed.tables.table import Table

OUT_OF_TIME, SUM_OF = "out of time", "sum of"
MEASURES = (*RESPONSE_MEASURES, *TIME_MEASURES, OUT_OF_TIME, f"{SUM_OF} COLUMN")
GOALS = ("reference", "bank average", "equal", "maximize", "minimize")
_SPELLINGS = {
    "maximise": "maximize",
    "minimise": "minimize",
    "expected score": "score",
    "test information": "information",
}
_SPEED_SPAN_WITHOUT_SD = 0.5


@dataclass(frozen=True)
class Tolerance:
    amount: float
    relative: bool = True

    def __str__(self) -> str:
        return f"{self.amount * 100:g}%" if self.relative else f"{self.amount:g}"


DEFAULT_TOLERANCES = {
    "information": Tolerance(0.05),
    "score": Tolerance(0.5, relative=False),
    "mean time": Tolerance(0.005),
    "time variance": Tolerance(0.02),
    OUT_OF_TIME: Tolerance(0.1),
    SUM_OF: Tolerance(0.02),
}


@dataclass(frozen=True)
class Wish:
    """A row as typed, before the bank's numbers come in."""

    measure: str
    at: float | None
    goal: str  # one of GOALS, or "" for a number
    amount: float  # the number, or the multiple of the reference or bank average
    tolerance: Tolerance
    forms: FormNumbers
    origin: Origin
    where: str = ""

    @property
    def name(self) -> str:
        speed = self.measure in TIME_MEASURES
        at = f" at {'speed ' * speed}{self.at:g}" if self.at or self.at == 0 and not speed else ""
        return self.measure + at + (f" where {self.where}" if self.where else "")


def read_targets(
    table: Table | None, scope: Scope, reference_at: Origin, mistakes: Mistakes
) -> list[Target]:
    wishes, targets = [], []
    for row in rows_of(table, scope.notes):
        with mistakes.collect(), placed(row.at):
            wishes.append(_wish(row, scope))
    if {"maximize", "minimize"} <= (goals := {wish.goal: wish for wish in wishes}).keys():
        mistakes.add(
            f"this row minimizes and row {goals['maximize'].origin.row} maximizes. Keep one "
            "direction, and give the other row a goal and a tolerance.",
            goals["minimize"].origin,
        )
    for wish in [*wishes, *_reference_time_wishes(wishes, scope, reference_at)]:
        if wish.forms:
            with mistakes.collect():
                targets += _targets(wish, scope)
    return targets


def _wish(row: Row, scope: Scope) -> Wish:
    measure = _measure(row["measure"], scope)
    goal, amount = _goal(row, measure, scope)
    default = scope.delivered if goal == "reference" else scope.plain
    forms = scope.named(row["forms"], scope.timed if measure == OUT_OF_TIME else default)
    tolerance = DEFAULT_TOLERANCES.get(measure, DEFAULT_TOLERANCES[SUM_OF])
    wish = Wish(measure, _at(row, measure), goal, amount, tolerance, forms, row.at, row["where"])
    if goal == "reference" and scope.reference is None:
        raise InputError("the goal is the reference, but no reference sheet lists its items.")
    if measure == OUT_OF_TIME:
        _check_out_of_time(wish, scope)
    if goal in ("maximize", "minimize"):
        if row["tolerance"]:
            scope.notes.append(f"{row.at}: a tolerance has no effect on the goal {goal}.")
    elif row["tolerance"]:
        return replace(wish, tolerance=_tolerance(row, measure, scope))
    else:
        scope.notes.append(f"Tolerance of {wish.name}: {tolerance} (default).")
    return wish


def _measure(typed: str, scope: Scope) -> str:
    word = normalise(typed)
    if word.startswith(f"{SUM_OF} "):
        column = word.removeprefix(f"{SUM_OF} ").strip("\"'“”`")
        return f"{SUM_OF} {scope.columns.name(column)}"
    return keyword(_SPELLINGS.get(word, typed), MEASURES, "measure")


def _at(row: Row, measure: str) -> float | None:
    at = row.number("at")
    if measure in RESPONSE_MEASURES and at is None:
        raise InputError(f"'at' is blank. Give the ability at which {measure} is taken, such as 0.")
    if measure in TIME_MEASURES:
        if at and abs(at) > 5:
            raise InputError("'at' is a speed on the log scale: -0.2 takes 22% longer than 0.")
        return at or 0.0
    if measure not in RESPONSE_MEASURES and at is not None:
        raise InputError(f"{measure} takes no 'at'. Clear the cell.")
    return at


def _goal(row: Row, measure: str, scope: Scope) -> tuple[str, float]:
    text = normalise(row["goal"])
    if scaled := re.fullmatch(r"(.*%) ?(?:of )?(?:the )?([a-z][a-z ]*)", text):
        return keyword(scaled[2], GOALS[:2], "goal"), parse_number(scaled[1], percent=True)
    if not text or text[0].isalpha() and not is_date(row["goal"]):
        word = _SPELLINGS.get(text, text)
        if word not in GOALS and not closest(word, GOALS):
            raise InputError(
                f"the goal is {quoted(text)}. Give a number or one of {listed(GOALS)}."
            )
        return keyword(word, GOALS, "goal"), 1.0
    if measure == OUT_OF_TIME:
        return "", parse_proportion(text)
    return "", _quantity(row, "goal", measure, scope)


def _tolerance(row: Row, measure: str, scope: Scope) -> Tolerance:
    text = normalise(row["tolerance"]).removeprefix("±").removeprefix("+/-").strip()
    row = replace(row, cells={"tolerance": text})
    if text.endswith("%"):
        tolerance = Tolerance(row.number("tolerance", percent=True) or 0.0)
    else:
        tolerance = Tolerance(_quantity(row, "tolerance", measure, scope), relative=False)
    if tolerance.amount <= 0:
        raise InputError("a tolerance must be above 0. An exact total is a blueprint rule.")
    if measure == OUT_OF_TIME and not tolerance.relative and tolerance.amount >= 0.5:
        raise InputError("give the tolerance as a proportion: 0.005 is half a percentage point.")
    return tolerance


def _quantity(row: Row, column: str, measure: str, scope: Scope) -> float:
    """A goal or tolerance, with times in seconds. A bare time is in the bank's own unit."""
    if measure == "mean time" and re.search(r":|[a-z]\.?$|\dh", row[column].lower()):
        return parse_duration(row[column])
    power = {"mean time": 1, "time variance": 2}.get(measure, 0)
    return (row.number(column) or 0.0) * scope.bank.seconds_per_unit**power


def _check_out_of_time(wish: Wish, scope: Scope) -> None:
    if wish.goal not in ("", "reference"):
        raise InputError(
            f"out of time cannot have the goal {wish.goal}. Give a proportion such as 5%, or "
            "set that goal for mean time and time variance."
        )
    if wish.where:
        raise InputError("out of time concerns the whole form. Clear 'where'.")
    if not wish.goal and not 0 < wish.amount < 1:
        raise InputError("the goal of out of time must lie between 0% and 100%.")
    if not scope.timed or not set(wish.forms) <= set(scope.timed):
        raise InputError("out of time needs a 'time limit', in the settings or the forms sheet.")
    if not scope.groups:
        raise InputError("out of time needs a 'speed sd' in the settings, or a groups sheet.")


def _reference_time_wishes(wishes: list[Wish], scope: Scope, at: Origin) -> Iterator[Wish]:
    """The reference's sums of q and r, as far as the targets sheet leaves them open."""
    bank, whole = scope.bank, [wish for wish in wishes if not wish.where]
    if scope.reference is None:
        return
    if bank.times is None:
        scope.notes.append("The bank has no times, so the reference's time is not matched.")
        return
    speeds = _speeds(scope, bank.times.phi[: len(bank.ids)])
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
