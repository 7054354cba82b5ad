"""TestDesign's constraints file, as blueprint rows and settings."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ata_speed.errors import InputError, Mistakes
from ata_speed.spec.conditions import Columns
from ata_speed.spec.sheets import Row, keyword, placed
from ata_speed.spec.testdesign.expressions import Term, evaluate, find_column
from ata_speed.spec.testdesign.files import Level
from ata_speed.tables.column import cell_text
from ata_speed.tables.names import normalise, quoted

STIMULUS_WORDS = ("stimulus", "passage", "set", "testlet")
_TYPES = {
    **dict.fromkeys(("number", "count"), "number"),
    "sum": "sum",
    **dict.fromkeys(("average", "mean"), "average"),
    "include": "include",
    **dict.fromkeys(("exclude", "not", "not include"), "exclude"),
    **dict.fromkeys(("enemy", "mutuallyexclusive", "mutually exclusive", "xor"), "enemies"),
    **dict.fromkeys(("allornone", "all or none", "iif"), "together"),
    "order": "order",
}
_WHOLE_TEST = ("", "test", "per test")
_PER_STIMULUS = tuple(f"per {word}" for word in STIMULUS_WORDS)

Bounds = tuple[float, float]


@dataclass(frozen=True)
class Constraint:
    """One row of the file."""

    row: Row
    name: str
    type: str  # a value of _TYPES
    on_stimuli: bool
    active: bool

    @classmethod
    def of(cls, row: Row, number: int) -> "Constraint":
        kind = _TYPES[keyword(row["type"], _TYPES, "TYPE")]
        what = keyword(row["what"], ("item", *STIMULUS_WORDS), "WHAT")
        name = row["constraint id"] or f"C{number}"
        return cls(row, name, kind, what != "item", normalise(row["onoff"]) != "off")

    @property
    def condition(self) -> str:
        return self.row["condition"]

    @property
    def counts_whole_test(self) -> bool:
        return self.type == "number" and normalise(self.condition) in _WHOLE_TEST

    @property
    def is_per_stimulus(self) -> bool:
        per_stimulus = normalise(self.condition) in _PER_STIMULUS
        return self.type == "number" and per_stimulus and not self.on_stimuli

    @property
    def bounds(self) -> Bounds:
        low, high = self.row.number("lb"), self.row.number("ub")
        if low is None or high is None or low > high:
            raise InputError("give both LB and UB, with LB no larger than UB.")
        rounded = self.counts_whole_test or self.is_per_stimulus
        return (round(low), round(high)) if rounded else (low, high)


@dataclass(eq=False)
class Translator:
    """Collects the blueprint. Each condition is checked to select the units that R's selects."""

    items: Level
    stimuli: Level | None
    columns: Columns  # of the converted bank
    notes: list[str]
    length: int
    stimulus_count: Bounds | None
    rules: list[dict[str, object]] = field(default_factory=list)
    order_by: dict[bool, str] = field(default_factory=dict)  # keyed by `on_stimuli`

    def translate(self, constraints: list[Constraint], mistakes: Mistakes) -> None:
        for constraint in constraints:
            with mistakes.collect(), placed(constraint.row.at, f"{constraint.name}: "):
                if constraint.active and normalise(constraint.row["onoff"]) not in ("", "on"):
                    self._note(constraint, "it is active, since only OFF switches a row off.")
                by_type = {"number": self._count, "order": self._order}
                by_type |= {"sum": self._total, "average": self._total}
                by_type.get(constraint.type, self._group)(constraint)
        if self.stimuli and not any(c.is_per_stimulus and c.active for c in constraints):
            with mistakes.collect():
                self._bounds_of_each_stimulus(self.stimuli, constraints)

    def _level(self, constraint: Constraint) -> Level:
        return self.stimuli if constraint.on_stimuli and self.stimuli else self.items

    def _note(self, constraint: Constraint, text: str) -> None:
        self.notes.append(f"{constraint.name}: {text}")

    def _add(
        self, of: Constraint, kind: str, bounds: tuple = (None, None), /, **cells: str
    ) -> None:
        typed = " ".join(of.row[column] for column in ("type", "what", "condition"))
        self.rules.append(
            {"rule": of.name, "type": kind, "min": bounds[0], "max": bounds[1]}
            | {"active": "yes" if of.active else "no", "notes": f"TestDesign: {typed[:300]}"}
            | {name.replace("_", " "): text for name, text in cells.items()}
        )

    def _count(self, constraint: Constraint) -> None:
        kind = "sets" if constraint.on_stimuli else "items"
        level, bounds = self._level(constraint), constraint.bounds
        if constraint.is_per_stimulus:
            if self.stimuli is None:
                raise InputError("Per Stimulus needs a row whose WHAT is Stimulus. Add one.")
            if bounds[0] == 0:
                self._note(constraint, "a stimulus counts as used only if it gives an item.")
            self._add(constraint, "items per set", bounds)
        elif constraint.counts_whole_test:
            if constraint.on_stimuli or bounds != (self.length, self.length):
                self._add(constraint, kind, bounds)
        elif constraint.condition.upper() in level.columns:
            self._count_each_value(
                constraint, kind, find_column(constraint.condition, level.columns)
            )
        else:
            where, _ = self._matching(constraint, constraint.condition, least=1)
            self._add(constraint, kind, bounds, where=where)

    def _count_each_value(self, constraint: Constraint, kind: str, column: Term) -> None:
        values = column.values.dropna().unique()
        if column.wording and len(self.columns.levels(_name(column))[1]) == len(values):
            self._add(constraint, kind, constraint.bounds, for_each=_name(column))
            return
        # R also counts empty text as a value, and tells values apart by their case.
        for value in values:
            test = f'= "{cell_text(value)}"' if value != "" else "is empty"
            term = Term(column.values == value, f"{column.wording} {test}")
            name = f"{constraint.name} [{cell_text(value) or 'blank'}]"
            where = self._where(constraint, term)
            self._add(constraint, kind, constraint.bounds, where=where, rule=name)

    def _total(self, constraint: Constraint) -> None:
        text = constraint.condition
        bracketed = re.fullmatch(r"([^\[]*)\[(.*)\]", text, re.DOTALL)
        name, expression = bracketed.groups() if bracketed else text.partition(",")[::2]
        column = self._numeric_column(constraint, name.strip())
        where, matched = self._matching(constraint, expression) if expression else ("", None)
        if matched is not None and matched.isna().any():
            self._note(
                constraint,
                f"{matched.isna().sum()} rows for which the condition is missing are left out of "
                "the sum. TestDesign adds them in.",
            )
        kind, (low, high) = "set sum" if constraint.on_stimuli else "sum", constraint.bounds
        if constraint.type == "average" and not (where or constraint.on_stimuli):
            kind = "mean"
        elif constraint.type == "average":
            low, high = self._average_as_total(constraint)
        self._add(constraint, kind, (low, high), where=where, of=column)

    def _average_as_total(self, constraint: Constraint) -> Bounds:
        counts = self.stimulus_count if constraint.on_stimuli else (self.length, self.length)
        if counts is None:
            raise InputError("an average over stimuli needs a row that gives their number.")
        (low, high), (fewest, most) = constraint.bounds, counts
        total = (low * (fewest if low == high else most), high * fewest)
        if total[0] > total[1]:
            raise InputError("no total meets this average for every number of stimuli. Widen it.")
        self._note(
            constraint,
            "TestDesign divides by the number of items or stimuli on the whole test, so this "
            "average is written as a sum. Change its bounds if that number changes.",
        )
        return total

    def _group(self, constraint: Constraint) -> None:
        kind = constraint.type
        least = 2 if kind in ("enemies", "together") else 1
        where, truth = self._matching(constraint, constraint.condition, least)
        matched = truth.fillna(False).to_numpy(bool)
        if kind == "exclude" or not constraint.on_stimuli:
            self._add(constraint, kind, where=where)
        elif kind == "together":
            # The first stimulus outweighs all the others, so the total is 0 for all or none.
            weights = -matched.astype(int)
            weights[matched.argmax()] = matched.sum() - 1
            self._add(constraint, "set sum", (0, 0), of=self._marker(constraint, weights))
        else:
            bounds = (int(matched.sum()), None) if kind == "include" else (None, 1)
            self._add(constraint, "sets", bounds, where=where)
        if kind == "include" and self.stimuli and not constraint.on_stimuli:
            self._note(
                constraint,
                "only the named items and their stimuli are required. For an item of a stimulus, "
                "TestDesign also forces in an unrelated item, so its forms may differ.",
            )

    def _order(self, constraint: Constraint) -> None:
        column = self._numeric_column(constraint, constraint.condition)
        if constraint.active:
            self.order_by[constraint.on_stimuli] = column
            if self.stimuli:
                self._note(constraint, "a stimulus's items stay together, whatever the order.")
        else:
            self._note(constraint, f"this order is off. To use it, set 'order by' to {column}.")

    def _bounds_of_each_stimulus(self, stimuli: Level, constraints: list[Constraint]) -> None:
        rule = {"type": "items per set", "active": "yes"}
        if not {"LB", "UB"} <= stimuli.columns.keys():
            if not any(constraint.is_per_stimulus for constraint in constraints):
                raise InputError(
                    "nothing says how many items a stimulus gives. Add a Per Stimulus row, or "
                    "LB and UB columns to the stimulus attributes.",
                    at=constraints[0].row.table.at,
                )
            self.notes.append("Per Stimulus is off, so a used stimulus gives one or more items.")
            self.rules.append(rule | {"rule": "items per stimulus", "min": 1})
            return
        bounds = pd.DataFrame({end: stimuli.columns[end].values for end in ("LB", "UB")})
        if (bounds.dtypes != "Float64").any() or bounds.isna().any(axis=None):
            raise InputError("LB and UB of the stimulus attributes must be numbers throughout.")
        used = bounds.iloc[stimuli.unit_of[stimuli.unit_of >= 0]].drop_duplicates()
        for low, high in used.itertuples(index=False):
            where = f"{stimuli.columns['LB'].wording} = {low:g} and "
            where += f"{stimuli.columns['UB'].wording} = {high:g}"
            name = f"{low:g} to {high:g} items per stimulus"
            self.rules.append(rule | {"rule": name, "where": where, "min": low, "max": high})

    def _numeric_column(self, constraint: Constraint, name: str) -> str:
        column = find_column(name, self._level(constraint).columns)
        if column.is_text:
            raise InputError(f"the attribute {quoted(name)} must hold numbers.")
        if column.wording and column.values.dtype == "Float64":
            return _name(column)
        return self._marker(constraint, column.values.to_numpy(float, na_value=np.nan))

    def _matching(self, constraint: Constraint, text: str, least: int = 0) -> tuple[str, pd.Series]:
        level, notes = self._level(constraint), list[str]()
        term = evaluate(text, level.columns, len(level.sheet), notes)
        for note in notes:
            self._note(constraint, note)
        if (count := term.truth.sum()) < least:
            raise InputError(
                f"the condition {quoted(text)} matches {count} rows, and needs at least {least}. "
                "Check its values, whose case matters."
            )
        return self._where(constraint, term), term.truth

    def _where(self, constraint: Constraint, term: Term) -> str:
        """The condition in a spec's words, or else a test of a column made for it."""
        matched = term.truth.fillna(False).to_numpy(bool)
        of_items = np.append(matched, False)[self._level(constraint).unit_of]
        with suppress(InputError):
            if term.wording and np.array_equal(self.columns.matching(term.wording), of_items):
                return term.wording
        return f"{self._marker(constraint, matched.astype(int))} > 0"

    def _marker(self, constraint: Constraint, values: np.ndarray) -> str:
        name, level = f"rule row {constraint.row.at.row}", self._level(constraint)
        while name in level.sheet or name in self.items.sheet:
            name += "b"
        level.sheet[name] = values
        self._note(
            constraint,
            f"a blueprint cannot say this in words, so it is worked out in the column '{name}'. "
            "Convert again if the attributes change.",
        )
        return name


def _name(column: Term) -> str:
    return (column.wording or "").strip('"')
