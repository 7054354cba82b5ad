"""A row of the targets sheet as typed: its measure, goal and tolerance."""

import re
from dataclasses import dataclass, replace

from ata_speed.errors import InputError, Origin
from ata_speed.spec.measures import (
    RESPONSE_MEASURES,
    TIME_MEASURES,
)
from ata_speed.spec.scope import FormNumbers, Scope
from ata_speed.spec.sheets import Row, keyword
from ata_speed.tables.durations import parse_duration, parse_proportion
from ata_speed.tables.names import closest, listed, normalise, quoted
from ata_speed.tables.numbers import decimal_mark, is_date, parse_number

OUT_OF_TIME, SUM_OF = "out of time", "sum of"
MEASURES = (*RESPONSE_MEASURES, *TIME_MEASURES, OUT_OF_TIME, f"{SUM_OF} COLUMN")
GOALS = ("reference", "bank average", "equal", "maximize", "minimize")
_SPELLINGS = {
    "maximise": "maximize",
    "minimise": "minimize",
    "expected score": "score",
    "test information": "information",
}
_TWO_ABILITIES = re.compile(r"(-?[0-4]),([0-4])")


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


def read_wish(row: Row, scope: Scope) -> Wish:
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
    _refuse_two_abilities(row)
    if measure in RESPONSE_MEASURES and at is None:
        raise InputError(f"'at' is blank. Give the ability at which {measure} is taken, such as 0.")
    if measure in TIME_MEASURES:
        if at and abs(at) > 5:
            raise InputError("'at' is a speed on the log scale: -0.2 takes 22% longer than 0.")
        return at or 0.0
    if measure not in RESPONSE_MEASURES and at is not None:
        raise InputError(f"{measure} takes no 'at'. Clear the cell.")
    return at


def _refuse_two_abilities(row: Row) -> None:
    """Unless the sheet has other decimal commas, -1,1 may as well be -1 and 1."""
    pair = _TWO_ABILITIES.fullmatch(row["at"])
    if not pair or int(pair[1]) >= int(pair[2]) or not row.table.points_are_decimal:
        return
    texts = (text for cells in row.table.cells.values() for text in cells.texts)
    if decimal_mark(text for text in texts if not _TWO_ABILITIES.fullmatch(text)) != ",":
        raise InputError(
            f"'at' could be {pair[1]}.{pair[2]}, or both {pair[1]} and {pair[2]}. Write a decimal "
            "point, or give each a row of its own."
        )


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
    if wish.goal == "bank average":
        raise InputError("out of time has no bank average. Give a proportion, such as 5%.")
    if wish.where:
        raise InputError("out of time concerns the whole form. Clear 'where'.")
    if not wish.goal and not 0 < wish.amount < 1:
        raise InputError("the goal of out of time must lie between 0% and 100%.")
    if not scope.timed or not set(wish.forms) <= set(scope.timed):
        raise InputError("out of time needs a 'time limit', in the settings or the forms sheet.")
    if not scope.groups:
        raise InputError("out of time needs a 'speed sd' in the settings, or a groups sheet.")
