"""What a bank and a spec are once they have been read and checked.

Rules and targets speak of *units*: the bank's items, numbered from 0, followed by its sets.
A set is on a form when at least one of its items is.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ata_speed.errors import Origin
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.irt import ItemResponses
from ata_speed.models.times import ItemTimes


@dataclass(frozen=True, eq=False)
class Bank:
    """Items and the sets they belong to."""

    ids: tuple[str, ...]
    attributes: pd.DataFrame  # one row per item, every column, under its recognised name;
    # numbers as numbers, everything else as text, blanks as NaN
    responses: ItemResponses | None  # per item
    times: ItemTimes | None  # per unit: a set's entry is its reading time
    scored: Flags
    set_names: tuple[str, ...]
    set_of: Ints  # per item; -1 for one that stands alone
    enemies: Ints  # pairs of items, each pair once
    origin: Origin = Origin()
    rows: Ints | None = None  # per item: its spreadsheet row
    aliases: Mapping[str, str] = field(default_factory=dict)  # the bank's header to ours
    set_attributes: frozenset[str] = frozenset()  # those handed down from the sets sheet
    seconds_per_unit: float = 1.0  # the unit of the time columns in `attributes`
    # What to tell the user if a job needs parameters that are missing; see spec.measures.
    why_no_responses: str = ""
    why_no_times: str = "the bank has no time parameters."
    why_no_variances: str = "the bank has mean times only."
    notes: tuple[str, ...] = ()  # how headers were read, and defaults applied

    @property
    def unit_count(self) -> int:
        return len(self.ids) + len(self.set_names)

    @cached_property
    def position_of(self) -> Mapping[str, int]:
        return {item: position for position, item in enumerate(self.ids)}

    def unit_name(self, unit: int) -> str:
        return self.ids[unit] if unit < len(self.ids) else self.set_names[unit - len(self.ids)]

    def origin_of(self, item: int) -> Origin:
        return replace(self.origin, row=None if self.rows is None else int(self.rows[item]))

    def units(self, items: Ints) -> Ints:
        """The items followed by the sets they bring with them."""
        if not self.set_names:
            return items
        sets = np.unique(self.set_of[items])
        return np.concatenate([items, len(self.ids) + sets[sets >= 0]])


class Shape(Enum):
    """How a rule's achieved value follows from the units on a form."""

    TOTAL = auto()  # the sum of `values` over those of `units` that are on the form
    MEAN = auto()  # their mean; a form that has none of them passes
    TOGETHER = auto()  # all of `units` or none
    PER_SET = auto()  # for each used set in `units`, how many of its items in `units` it gives
    WHOLE_SETS = auto()  # each used set in `units` gives all its items
    SHARED = auto()  # how many of `units` are also on `other_form`, itself being assembled


@dataclass(frozen=True, eq=False)
class Rule:
    """One requirement or preference, with its condition resolved.

    A blueprint row with `for each` becomes several rules of one origin. Settings that bound a
    single form are rules too, of type `length`, `max reference overlap`, `whole sets` or `keep`.
    `enemies`, `include`, `exclude` and `keep` are counts with the obvious bounds.
    """

    name: str  # with its `for each` value: "format mix [choice]"
    type: str  # the blueprint's word
    shape: Shape
    units: Ints  # ascending
    values: Floats  # one per entry of `units`; ones for counts
    low: float  # -inf when open
    high: float  # inf when open
    forms: tuple[int, ...]  # positions in Spec.forms
    origin: Origin
    row_name: str  # the spreadsheet row's own name: "format mix"
    where: str = ""  # the condition as typed, `for each` value included
    weight: float | None = None  # set for a preference
    other_form: int | None = None
    of: str = ""  # for `overlap`: the other form's normalised name
    column: str = ""  # for sums and means: what is added up


class Aim(StrEnum):
    MATCH = auto()
    EQUAL = auto()
    MAXIMIZE = auto()
    MINIMIZE = auto()


@dataclass(frozen=True, eq=False)
class Target:
    """A measure to match or optimize, with its goal worked out.

    A row whose goal differs between forms, as `bank average` does with length, becomes several
    targets of one origin.
    """

    name: str  # "information at -1"
    measure: str  # information, score, mean time, time variance, out of time, sum of COLUMN
    at: float | None
    values: Floats | None  # per unit, 0 outside `where`; None for `out of time`
    aim: Aim
    goal: float | None  # set for MATCH
    tolerance: float | None  # set for MATCH and EQUAL
    forms: tuple[int, ...]
    origin: Origin
    relative: bool = False  # EQUAL only: the tolerance is a fraction of the common value
    where: str = ""


@dataclass(frozen=True)
class FormPlan:
    """One named form. Its length is bounded by a rule of type `length`; these repeat it."""

    name: str
    min_length: int
    max_length: int | None
    time_limit_seconds: float | None
    parts: tuple[int, ...] = ()  # forms without parts; no item or set repeats among them
    origin: Origin = Origin()


@dataclass(frozen=True)
class Group:
    """Test takers with normally distributed speeds. The shares of a spec's groups sum to 1."""

    name: str
    share: float
    speed_mean: float
    speed_sd: float
    limit_multiplier: float = 1.0
    max_out_of_time: float | None = None
    origin: Origin = Origin()


@dataclass(frozen=True, eq=False)
class KeptItem:
    form: int
    item: int
    position: int | None  # from 1


@dataclass(frozen=True, eq=False)
class Spec:
    """Everything the user asked for.

    Use and overlap limits concern forms without parts. An anchor's appearances on the forms
    that must include it do not count as uses, and an anchor never counts as overlap. Items
    that no form may hold are exempt from `min_item_use`.
    """

    bank: Bank
    forms: tuple[FormPlan, ...]  # those without parts first
    rules: tuple[Rule, ...] = ()
    targets: tuple[Target, ...] = ()
    min_item_use: int = 0
    max_item_use: int | None = 1
    max_overlap: int | None = None
    reference: Ints | None = None
    groups: tuple[Group, ...] = ()  # one group from `speed sd` alone; none without either
    kept: tuple[KeptItem, ...] = ()  # also present among the rules
    existing: Mapping[str, Ints] = field(default_factory=dict)  # every form on that sheet
    order_by: tuple[str, ...] = ()
    descending: tuple[str, ...] = ()  # those of `order_by` that run from high to low
    time_limit_seconds: float | None = None
    ability_speed_correlation: float | None = None
    setting_origins: Mapping[str, Origin] = field(default_factory=dict)  # of those the user gave
    notes: tuple[str, ...] = ()  # every default applied, and how headers were read
    files: tuple[Path, ...] = ()  # everything that was read

    @property
    def form_count(self) -> int:
        """How many forms hold items of their own."""
        return sum(not form.parts for form in self.forms)
