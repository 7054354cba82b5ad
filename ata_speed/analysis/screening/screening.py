"""The steps of screening, in the order in which each protects the next from false flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ata_speed.analysis.calibration.estimator import Estimator
from ata_speed.analysis.calibration.parameters import Setup
from ata_speed.analysis.calibration.residuals import TimeResiduals, time_residuals
from ata_speed.analysis.calibration.setup import Choices, set_up
from ata_speed.analysis.logs.model import Log
from ata_speed.analysis.screening import signs
from ata_speed.analysis.screening.collusion import Pairs, find_pairs
from ata_speed.analysis.screening.null import FEWEST_FOR_A_NULL, Null, discoveries
from ata_speed.analysis.screening.pacing import Pacing, assess_pacing, hurried_responses
from ata_speed.analysis.screening.patterns import without_shared_patterns
from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags, Floats
from ata_speed.models.times import ItemTimes
from ata_speed.spec.model import Bank
from ata_speed.tables.names import listed

MOST_PEOPLE_PAIRED = 100_000
EXTREME = 3.0  # residuals beyond this are counted and listed for the reader
HURRY_ROUNDS = 3
CODE_GAP = 5


@dataclass(frozen=True, eq=False)
class Screening:
    log: Log
    persons: pd.DataFrame
    items: pd.DataFrame
    pairs: Pairs | None
    pacing: Pacing | None  # None without positions
    residuals: TimeResiduals
    hurried: Flags  # per response
    nulls: dict[str, Null]  # per test of people
    patterns: int
    rate: float
    textbook: bool
    can_flag: bool

    def responses(self, chosen: Flags | slice = slice(None)) -> pd.DataFrame:
        """Responses with their leave-one-out residuals."""
        log = self.log
        assert log.seconds is not None
        columns = {
            "position": log.position,
            "score": log.score,
            "seconds": log.seconds,
            "predicted_seconds": np.exp(log.log_seconds - self.residuals.log_seconds),
            "residual": self.residuals.standardized,
            "hurried": self.hurried,
        }
        ids = {
            "person": np.array(log.person_ids, dtype=object)[log.person[chosen]],
            "item": np.array(log.item_ids, dtype=object)[log.item[chosen]],
        }
        return pd.DataFrame(ids | {name: c[chosen] for name, c in columns.items() if c is not None})


def screen_log(
    log: Log,
    bank: Bank | None = None,
    *,
    by: str | None = None,
    compromised: Flags | None = None,
    rate: float = 0.05,
    textbook: bool = False,
    pairs: bool = True,
) -> Screening:
    """`compromised` marks the log's items that are known to have leaked."""
    _refuse_score_codes(log)
    setup = _setup(log, bank, pairs)
    times, residuals = _residuals(log, log, setup)
    pacing = None
    if log.position is not None:
        pacing = assess_pacing(log, residuals, setup.time_known, log.groups(by) if by else {})
    hurried, steady = np.zeros(len(log.item), bool), log
    for _ in range(HURRY_ROUNDS):
        # Hurried times distort the items' parameters, which in turn hides who hurried.
        found_now = _hurried(log, residuals.standardized, at_end=bool(pacing and pacing.hurrying))
        if np.array_equal(found_now, hurried):
            break
        hurried, steady = found_now, log.without_times(found_now)
        times, residuals = _residuals(log, steady, setup)

    own, patterns = without_shared_patterns(
        steady, np.where(hurried, np.nan, residuals.standardized)
    )
    right = steady.timed & signs.maybe_right(log)
    can_flag = textbook or log.shape[0] >= FEWEST_FOR_A_NULL
    level = rate if can_flag else -1.0
    p, nulls = _test_people(steady, times, own, right, compromised, textbook)
    found = dict(zip(p, discoveries(np.array(list(p.values())), level), strict=True))
    suspects = found["preknowledge"] | found.get("listed_items", False)
    # Racing through known items makes the rest look slow.
    found["memorising"] &= ~suspects

    items = _items(steady, residuals.standardized, right, suspects, level, textbook)
    alike = None
    if pairs:
        # Two people who bought the same answers are alike without having worked together.
        leaked = items["flagged"].to_numpy() | (False if compromised is None else compromised)
        explained = (own < -1) & right & (suspects[log.person] | (leaked[log.item] & (own < -2)))
        alike = find_pairs(log, own, steady.timed & ~explained, patterns, level, textbook)
        partners = alike.table.loc[alike.table["flagged"], ["person_1", "person_2"]]
        found["collusion"] = pd.Index(log.person_ids).isin(partners.to_numpy().ravel())
    persons = _persons(log, found, p, residuals.standardized, right, hurried)
    return Screening(
        log,
        persons,
        items,
        alike,
        pacing,
        residuals,
        hurried,
        nulls,
        patterns,
        rate,
        textbook,
        can_flag,
    )


def _setup(log: Log, bank: Bank | None, pairs: bool) -> Setup:
    if pairs and log.shape[0] > MOST_PEOPLE_PAIRED:
        raise InputError(
            f"the log has {log.shape[0]:,} people; pairs are compared for up to "
            f"{MOST_PEOPLE_PAIRED:,}. Screen each sitting alone, or give --no-pairs.",
            at=log.origin,
        )
    # Residuals are differences within a person, so it does not matter how forms are linked.
    setup = set_up(log, bank, Choices("times", equivalent_groups=True))
    if bank and not setup.time_known.any():
        raise InputError(
            f"none of the log's items ({listed(log.item_ids, 3)}) has time parameters here. Check "
            "that the ids agree, or leave out --bank to calibrate the items on the log.",
            at=bank.origin,
        )
    return setup


def _refuse_score_codes(log: Log) -> None:
    """A 9 for an omitted item would pass for a right answer, and a quick one."""
    if log.score is None:
        return
    values = np.sort(pd.unique(log.score[log.scored]))
    if len(codes := values[2:][np.diff(values)[1:] >= CODE_GAP]):
        raise InputError(
            f"the scores jump to {codes[0]:g}, which looks like a code. If it stands for no score, "
            "give it with --missing-score. If it is one, score those items 0 and 1.",
            at=log.origin,
        )


def _hurried(log: Log, z: Floats, *, at_end: bool) -> Flags:
    """Rapid guesses anywhere, and where people hurry at the end, each one's hurried last run."""
    last_run = hurried_responses(log, z) if at_end else np.zeros(len(z), bool)
    return last_run | signs.rapid_guesses(log, np.where(last_run, np.nan, z))


def _residuals(log: Log, steady: Log, setup: Setup) -> tuple[ItemTimes, TimeResiduals]:
    """Of all the log's responses, predicted from the `steady` ones."""
    estimates = Estimator(steady, setup).fit()[0]
    population = estimates.whole_population(setup.cohort_sizes)
    return estimates.times, time_residuals(log, estimates.times, population, steady.timed)


def _test_people(
    log: Log, times: ItemTimes, z: Floats, right: Flags, compromised: Flags | None, textbook: bool
) -> tuple[dict[str, Floats], dict[str, Null]]:
    """Each test's p-values, and the null distribution behind them."""
    people, statistics = log.shape[0], {}
    if compromised is not None:
        statistics["listed_items"] = signs.faster_on_listed(log, times, compromised)
    statistics["preknowledge"] = signs.excess(-z, right, log.person, people)
    statistics["memorising"] = signs.excess(z, log.timed, log.person, people)
    nulls = {name: Null() if textbook else Null.of(each) for name, each in statistics.items()}

    # Rapid guessing would pass for both. Allowing for it only ever lowers a statistic.
    statistics["preknowledge"][signs.guessers(log, z)] = 0
    slow = np.minimum(z, signs.against_average_speed(log, times))
    statistics["memorising"] = signs.excess(slow, log.timed, log.person, people)
    return {name: ndtr(-nulls[name].standardized(statistics[name])) for name in nulls}, nulls


def _items(
    log: Log, z: Floats, right: Flags, suspects: Flags, level: float, textbook: bool
) -> pd.DataFrame:
    overall = signs.excess(-z, right, log.item, log.shape[1])
    # The upper quartile leaves room for a fifth of the items to have leaked.
    overall = overall if textbook else Null.of(overall, upper=0.75).standardized(overall)
    p = ndtr(-np.array([overall, signs.faster_among_suspects(log, z, suspects)]))
    count = log.per_item(log.timed)
    return pd.DataFrame(
        {
            "item": log.item_ids,
            "flagged": discoveries(p, level).any(axis=0),
            "people": count.astype(int),
            "mean_residual": log.per_item(np.where(log.timed, z, 0)) / np.maximum(count, 1),
            "very_fast_and_right": log.per_item(right & (z < -EXTREME)).astype(int),
            "everyone_p": p[0],
            "flagged_people_p": p[1],
        }
    )


def _persons(
    log: Log, found: dict[str, Flags], p: dict[str, Floats], z: Floats, right: Flags, hurried: Flags
) -> pd.DataFrame:
    flags = np.column_stack(list(found.values()))
    flagged, reasons = flags.any(axis=1), np.full(len(flags), "", dtype=object)
    names = np.array([name.replace("_", " ") for name in found])
    reasons[flagged] = ["; ".join(names[row]) for row in flags[flagged]]
    counts = {
        "items": log.timed,
        "very_fast_and_right": right & (z < -EXTREME),
        "very_slow": z > EXTREME,
        "hurried": hurried,
    }
    return pd.DataFrame(
        {"person": log.person_ids, "flagged": flagged, "reasons": reasons}
        | {f"{name}_p": values for name, values in p.items()}
        | {name: log.per_person(marks).astype(int) for name, marks in counts.items()}
    )
