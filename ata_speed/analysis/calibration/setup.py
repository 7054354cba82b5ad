"""From a log, a bank and the user's choices to a model that the log can identify."""

from dataclasses import dataclass, replace

import numpy as np

from ata_speed.analysis.calibration.design import cohorts, linked_parts
from ata_speed.analysis.calibration.parameters import (
    FREE_CURVE_PARAMETERS,
    TYPICAL_SPEED_SD,
    Setup,
)
from ata_speed.analysis.logs.model import Log
from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.irt import ItemResponses
from ata_speed.models.speed import Population
from ata_speed.models.times import ItemTimes
from ata_speed.spec.model import Bank
from ata_speed.tables.ids import refuse_lookalikes
from ata_speed.tables.names import did_you_mean, listed, normalise

FEWEST_PEOPLE = 5
# With fewer people to score than this, the bank's own population serves better than theirs.
FEWEST_FOR_A_POPULATION = 30
MOST_ITEMS = 50_000
IDLE_FACTOR = 100
FIXED_TIME_SD = 0.1  # of log time


@dataclass(frozen=True)
class Choices:
    model: str | None = None
    sensitivity: bool = False
    separate: bool = False
    equivalent_groups: bool = False
    population: Population | None = None  # that of the bank, if its spec says


def set_up(log: Log, bank: Bank | None, choices: Choices) -> Setup:
    if log.shape[1] > MOST_ITEMS:
        raise InputError(
            f"the log has {log.shape[1]:,} items; the limit is {MOST_ITEMS:,}. Check that the "
            "right column is read as the item.",
            at=log.origin,
        )
    if bank:
        refuse_lookalikes(log.item_ids, bank.ids, "item", "the bank", log.origin)
    times, responses = _known(log, bank)
    setup = Setup(
        _model(log, responses, choices.model),
        times,
        responses,
        np.zeros(log.shape[0], int) if choices.equivalent_groups else cohorts(log),
        choices.sensitivity,
        choices.separate,
    )
    has_times = bool(bank and bank.times and (bank.times.variance() > 0).any())
    parts = [("times", log.timed, setup.time_known, has_times)]
    if setup.width:
        _check_scores(log, setup)
        has_curves = bool(bank and bank.responses and bank.responses.top_score.any())
        parts.append(("scores", log.scored, setup.curve_known, has_curves))
    if not log.timed.any():
        raise InputError("all times are missing or zero.", at=log.origin)
    if not choices.equivalent_groups:
        for part in parts:
            _check_links(log, *part)

    if all(known[log.item[present]].all() for _, present, known, _ in parts):
        if log.shape[0] >= FEWEST_FOR_A_POPULATION:
            return setup
        held = choices.population or Population(TYPICAL_SPEED_SD)
        return replace(setup, held_population=held)
    if (log.per_person(log.timed) > 1).sum() < FEWEST_PEOPLE:
        raise InputError(
            f"calibrating items takes at least {FEWEST_PEOPLE} people with two or more times "
            "each. Give a larger log, or a --bank that holds every item's parameters.",
            at=log.origin,
        )
    return _allowing_for_fixed_times(log, setup)


def without_idle_times(log: Log) -> Log:
    """One screen left open overnight would otherwise multiply its item's time variance."""
    logs = np.nan_to_num(log.log_seconds)
    typical = log.per_item(logs) / np.maximum(log.per_item(log.timed), 1)
    idle = log.log_seconds - typical[log.item] > np.log(IDLE_FACTOR)
    if not idle.any():
        return log
    note = f"Times over {IDLE_FACTOR} times their item's typical one ({idle.sum():,}) are left out."
    return replace(log.without_times(idle), notes=(*log.notes, note))


def _allowing_for_fixed_times(log: Log, setup: Setup) -> Setup:
    """If every item had to follow speed, one of fixed length would say that speeds do not vary."""
    logs, count = np.nan_to_num(log.log_seconds), log.per_item(log.timed)
    mean, square = (log.per_item(logs**power) / np.maximum(count, 1) for power in (1, 2))
    judged = (count >= 2 * FEWEST_PEOPLE) & ~setup.time_known
    fixed = judged & (square - mean**2 < FIXED_TIME_SD**2)
    if not fixed.any():
        return setup
    if fixed.sum() == np.count_nonzero(count):
        raise InputError(
            "each item takes everyone nearly the same time. Check that the right columns are read "
            "as times.",
            at=log.origin,
        )
    items = listed(log.item_ids[item] for item in np.flatnonzero(fixed))
    note = f"Speed sensitivity is estimated, since everyone takes nearly as long on {items}."
    return replace(setup, sensitivity=True, notes=(note,))


def bank_places(log: Log, bank: Bank | None) -> Ints:
    """Where each of the log's items is in the bank; -1 if it is not."""
    return np.array([bank.position_of.get(item, -1) if bank else -1 for item in log.item_ids])


def _known(log: Log, bank: Bank | None) -> tuple[ItemTimes, ItemResponses]:
    places, unknown = bank_places(log, bank), np.full(log.shape[1], np.nan)

    def given(values: Floats) -> Floats:
        return np.where(places >= 0, values[places].T, np.nan).T

    times, responses = (
        ItemTimes(unknown, unknown, unknown),
        ItemResponses.dichotomous(unknown, unknown),
    )
    if bank and (own := bank.times):
        times = ItemTimes(
            given(np.where(own.q > 0, own.q, np.nan)), given(own.log_variance), given(own.phi)
        )
    if bank and (curves := bank.responses):
        slope, steps, guessing = map(given, (curves.slope, curves.steps, curves.guessing))
        responses = ItemResponses(slope, steps, guessing, curves.graded[places])
    return times, responses


def _model(log: Log, known: ItemResponses, asked: str | None) -> str:
    """By default, the simplest model that covers the bank's items; without any, the 2PL."""
    if asked is not None:
        if (model := normalise(asked).replace("rasch", "1pl")) not in FREE_CURVE_PARAMETERS:
            raise InputError(
                f"there is no model '{asked}'. {did_you_mean('', FREE_CURVE_PARAMETERS)}"
            )
        if model != "times" and not log.scored.any():
            raise InputError(
                f"the {model.upper()} needs scores, and none were found. Name them with --score.",
                at=log.origin,
            )
        return model
    if not log.scored.any():
        return "times"
    calibrated = np.isfinite(known.slope + known.steps[:, 0])
    if (known.guessing[calibrated] > 0).any():
        return "3pl"
    return "1pl" if calibrated.sum() > 1 and np.ptp(known.slope[calibrated]) == 0 else "2pl"


def _check_scores(log: Log, setup: Setup) -> None:
    assert log.score is not None
    top = np.where(setup.curve_known, setup.known_responses.top_score, 1)
    if len(above := np.flatnonzero(log.score > top[log.item])):
        first, items = above[0], [log.item_ids[item] for item in np.unique(log.item[above])]
        raise InputError(
            f"person '{log.person_ids[log.person[first]]}' scores {log.score[first]:g} on item "
            f"'{log.item_ids[log.item[first]]}', whose top score is {top[log.item[first]]} "
            f"(items with such scores: {listed(items)}). New items must be scored 0 or 1. Recode "
            "them, name a code with --missing-score, or leave scores out with --model times.",
            at=log.origin,
        )


def _check_links(log: Log, what: str, present: Flags, known: Flags, is_anchored: bool) -> None:
    remedy = (
        "or, if people were assigned to items at random from one population, say so with "
        "--equivalent-groups."
    )
    if is_anchored and not known[log.item[present]].any():
        raise InputError(
            f"the log is disconnected from the bank: none of its items ({listed(log.item_ids, 3)}) "
            f"has parameters for {what} there, so nothing ties it to the bank's scale. Check that "
            f"the ids agree, {remedy}",
            at=log.origin,
        )
    if len(parts := linked_parts(log, present, known)) > 1:
        shown = "; ".join(listed([log.item_ids[item] for item in part], 3) for part in parts[:4])
        more = "; and others" if len(parts) > 4 else ""
        raise InputError(
            f"the design is disconnected: no person has {what} in more than one of "
            f"{len(parts):,} parts of the items ({shown}{more}). A gap between the parts could be "
            "in the items or in the people. Calibrate each part alone, give a --bank with known "
            f"items in each, {remedy}",
            at=log.origin,
        )
