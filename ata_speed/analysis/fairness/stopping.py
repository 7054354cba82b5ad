"""Whether people run out of time at all, and whether the model can say anything about it."""

from collections.abc import Sequence
from enum import StrEnum, auto

import numpy as np

from ata_speed.analysis.fairness.design import Group
from ata_speed.analysis.fairness.responses import UNANSWERED, Responses
from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags, Ints

FEWEST_STOPS = 10  # or a tenth of the people, if that is less
BOOKLET_SHARE, SHORTEST_BLOCK = 0.1, 4


class Stopping(StrEnum):
    NOBODY = auto()
    TOO_FEW = auto()
    LIKE_SKIPPING = auto()
    SPEEDED = auto()


def judge_stopping(responses: Responses, groups: Sequence[Group]) -> Stopping:
    """Where people skip, some skip the last items, which the coding takes for not reaching them.

    So in at least one group, unanswered runs of some length must be clearly commoner at the end
    than at any place inside the test.
    """
    unreached = ~responses.reached
    num_stops = unreached[:, -1].sum()
    needed = min(FEWEST_STOPS, len(unreached) / 10)
    if not num_stops:
        return Stopping.NOBODY
    if num_stops - unreached[:, 0].sum() < needed:  # a blank paper alone shows no lack of time
        return Stopping.TOO_FEW
    skipped_runs = _run_lengths((responses.cells == UNANSWERED) & responses.reached)
    trailing_runs, length = unreached.sum(axis=1), unreached.shape[1]
    for group in groups:
        inside = np.max([_at_least(runs, length) for runs in skipped_runs[group.members].T], 0)
        at_end = _at_least(trailing_runs[group.members], length)
        if (at_end - inside - 2 * np.sqrt(inside)).max() >= needed:
            return Stopping.SPEEDED
    return Stopping.LIKE_SKIPPING


def refuse_booklets(responses: Responses) -> None:
    """Items that were never put before someone would pass for skipped or not reached."""
    skipped = (responses.cells == UNANSWERED) & responses.reached
    runs = _run_lengths(skipped)[:, :-1] * ~skipped[:, 1:]
    least = max(FEWEST_STOPS, BOOKLET_SHARE * len(runs))
    for end, lengths in enumerate(runs.T):
        people = np.bincount(lengths[lengths >= SHORTEST_BLOCK], minlength=1)
        if people.max() >= least:
            first, last = responses.item_ids[end + 1 - people.argmax()], responses.item_ids[end]
            raise InputError(
                f"{people.max():,} people leave exactly the items '{first}' to '{last}' blank, as "
                "if they had another booklet. Take one at a time, with --where and its own "
                "--items. If they did see those items, mark them with a code for --omitted.",
                at=responses.at,
            )


def _run_lengths(flags: Flags) -> Ints:
    """The length of the run of flags that ends in each cell.

    >>> _run_lengths(np.array([[True, True, False, True]])).tolist()
    [[1, 2, 0, 1]]
    """
    positions = np.arange(1, flags.shape[1] + 1, dtype=np.int16)
    return positions - np.maximum.accumulate(positions * ~flags, axis=1)


def _at_least(runs: Ints, longest: int) -> Ints:
    """How many runs have a length of at least 1, 2, and so on."""
    return len(runs) - np.bincount(runs, minlength=longest + 1).cumsum()[:-1]
