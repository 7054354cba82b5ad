"""The arrays that the search for shadow tests adds to those of the search for forms."""

from typing import NamedTuple

import numba
import numpy as np

from ata_speed.solvers.search import compiling
from ata_speed.solvers.search.state import Array

TALLY = np.dtype(
    [
        ("gain", "f8"),  # of the test as it stands
        ("load", "f8"),
        ("cap", "f8"),
        ("price", "f8"),  # the penalty for each unit of load above the cap
        ("binding", "f8"),  # 1 if the cap is near enough to matter, or else 0
        ("scale", "f8"),  # the gain of a typical item
        ("best_gain", "f8"),
        ("improvements", "i8"),  # how often a better test has been found, for anyone
        ("patience", "i8"),  # how many sound tests in a row may bring nothing new
        ("fixed_length", "?"),
        ("swaps_only", "?"),  # no test has a choice more or fewer than another
        ("bulky_sets", "?"),  # a set cannot be opened by adding one item
    ],
    align=True,
)


class Shadows(NamedTuple):
    """What is asked for each of some people, and room to work on one of them at a time."""

    gains: Array  # people by the problem's units
    loads: Array
    caps: Array  # per person
    enough: Array  # per person: a gain at which to stop
    marks: Array  # people by items: OPEN, BARRED or FORCED
    tests: Array  # people by items; meets every rule, before and after

    unit_of: Array  # per unit of the problem, that of the search
    sizes: Array  # per choice: its items
    standing_marks: Array  # per unit of the search: the marks that the rules imply
    set_starts: Array  # per set that can be taken in part: into `set_choices`
    set_choices: Array

    tally: Array  # one TALLY
    gain: Array  # per unit of the search
    load: Array
    quick: Array  # -gain and load per choice, in single precision and padded like the panel
    best: Array  # per choice: the last of the `improvements` that held it
    trail: Array  # the choices that an exchange of sets has moved


def _blank() -> Shadows:
    table, floats, numbers = np.zeros((0, 0)), np.zeros(0), np.zeros(0, np.int64)
    return Shadows(
        *(table, table, floats, floats, table.astype(np.int8), table.astype(bool)),
        *(numbers, floats, floats.astype(np.int8), numbers, numbers),
        *(np.zeros(1, TALLY), floats, floats, table.astype(np.float32), numbers, numbers),
    )


compiling.NUMBA_TYPE[Shadows] = numba.typeof(_blank())
