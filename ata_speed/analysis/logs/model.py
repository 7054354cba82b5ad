"""What a delivery log is once it has been read and checked."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ata_speed.errors import InputError, Origin
from ata_speed.models.arrays import Flags, Floats, Ints

MOST_GROUPS = 100
STRAY_SHARE = 0.01
NOT_STATED = "not stated"


def filled_in(untimed: Flags, right: Flags) -> Flags:
    """Rows that an export scored 0 for want of an answer; lost times would hit right ones too."""
    return untimed & ~right & ((untimed & right).sum() <= STRAY_SHARE * untimed.sum())


@dataclass(frozen=True, eq=False)
class Log:
    """One entry per response, sorted by person and then item. No person meets an item twice."""

    person_ids: tuple[str, ...]
    item_ids: tuple[str, ...]
    person: Ints  # positions in person_ids
    item: Ints  # positions in item_ids
    seconds: Floats | None  # NaN where missing or zero
    score: Floats | None = None  # whole points; NaN where missing
    position: Ints | None = None  # from 1
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)  # text, one row per person
    origin: Origin = Origin()
    notes: tuple[str, ...] = ()  # how headers were read, and every default applied
    files: tuple[Path, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.person_ids), len(self.item_ids)

    @cached_property
    def timed(self) -> Flags:
        return self._known(self.seconds)

    @cached_property
    def scored(self) -> Flags:
        return self._known(self.score)

    @cached_property
    def log_seconds(self) -> Floats:
        return np.full(len(self.item), np.nan) if self.seconds is None else np.log(self.seconds)

    def per_person(self, values: Floats | Flags | None = None) -> Floats:
        """Sums of one value per response; counts by default."""
        return np.bincount(self.person, values, len(self.person_ids)).astype(float)

    def per_item(self, values: Floats | Flags | None = None) -> Floats:
        return np.bincount(self.item, values, len(self.item_ids)).astype(float)

    def total_seconds(self) -> Floats:
        """Each person's total time; NaN if any of their times is missing."""
        return self.per_person(np.exp(self.log_seconds))

    def groups(self, attribute: str) -> dict[str, Flags]:
        """The people with each value of an attribute, largest group first."""
        values = self.attributes[attribute].replace("", NOT_STATED)
        if len(names := values.value_counts().index) > MOST_GROUPS:
            raise InputError(
                f"'{attribute}' has {len(names):,} values; the limit for groups is {MOST_GROUPS}. "
                "Merge values, or choose another column.",
                at=self.origin,
            )
        # "all" is what reports call everyone together.
        return {
            f"{attribute} {name}" if name.lower() == "all" else name: (values == name).to_numpy()
            for name in names
        }

    def without_times(self, responses: Flags) -> "Log":
        assert self.seconds is not None
        return replace(self, seconds=np.where(responses, np.nan, self.seconds))

    def without_scores(self, responses: Flags) -> "Log":
        assert self.score is not None
        return replace(self, score=np.where(responses, np.nan, self.score))

    @cached_property
    def form_of(self) -> Ints:
        """Per person, a number for the set of items they met: 0 for the commonest, and so on."""
        # Two different sets have the same sum of random 64-bit keys with a chance of 2^-64.
        keys = np.random.default_rng(0).integers(2**64, size=len(self.item_ids), dtype=np.uint64)
        sums = np.zeros(len(self.person_ids), np.uint64)
        np.add.at(sums, self.person, keys[self.item])
        form, _ = pd.factorize(sums)
        return np.argsort(np.argsort(-np.bincount(form), kind="stable"))[form]

    def responses_of(self, person: int) -> slice:
        return slice(
            *np.searchsorted(self.person, np.array([person, person + 1], self.person.dtype))
        )

    def items_of(self, person: int) -> Ints:
        """The items a person met, in the order of delivery where the log gives it."""
        own = self.responses_of(person)
        if self.position is None:
            return self.item[own]
        return self.item[own][np.argsort(self.position[own], kind="stable")]

    def _known(self, values: Floats | None) -> Flags:
        return np.zeros(len(self.item), bool) if values is None else ~np.isnan(values)
