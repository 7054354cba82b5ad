"""Scored responses in the order of delivery, and the point at which each person stopped."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from ata_speed.errors import InputError, Origin
from ata_speed.models.arrays import Flags, Ints

# OMITTED is known to have been seen. UNANSWERED is not reached only in a trailing run.
WRONG, CORRECT, OMITTED, UNANSWERED = range(4)

MOST_PEOPLE, MOST_ITEMS = 500_000, 300


def check_size(num_people: int, num_items: int, at: Origin) -> None:
    if not 2 <= num_items <= MOST_ITEMS:
        raise InputError(
            f"the test must have 2 to {MOST_ITEMS} items, and has {num_items:,}. Name the item "
            "columns with --items, or take one form at a time with --where.",
            at=at,
        )
    if num_people > MOST_PEOPLE:
        raise InputError(
            f"there are {num_people:,} people; the limit is {MOST_PEOPLE:,}. Take a random sample.",
            at=at,
        )


@dataclass(frozen=True, eq=False)
class Responses:
    person_ids: tuple[str, ...]
    item_ids: tuple[str, ...]
    cells: Ints  # person by position
    position_of: Ints | None = None  # person by item, from 0; None if all have the same order
    at: Origin = Origin()
    num_left_out: int = 0  # people with a missing covariate

    @cached_property
    def reached(self) -> Flags:
        """Person by position."""
        return np.logical_or.accumulate(self.cells[:, ::-1] != UNANSWERED, axis=1)[:, ::-1]

    @cached_property
    def attempted(self) -> Flags:
        return self.cells < OMITTED

    @cached_property
    def correct(self) -> Flags:
        return self.cells == CORRECT

    @cached_property
    def num_reached(self) -> Ints:
        return self.reached.sum(axis=1)

    @cached_property
    def score(self) -> Ints:
        return self.correct.sum(axis=1)

    def by_item(self, by_position: Flags) -> Flags:
        if self.position_of is None:
            return by_position
        return np.take_along_axis(by_position, self.position_of, axis=1)

    def take(self, people: Flags) -> "Responses":
        return replace(
            self,
            person_ids=tuple(compress(self.person_ids, people)),
            cells=self.cells[people],
            position_of=None if self.position_of is None else self.position_of[people],
            num_left_out=int((~people).sum()),
        )
