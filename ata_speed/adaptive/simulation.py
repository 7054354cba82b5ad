"""Giving the same simulated people an adaptive test under each design."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from ata_speed.adaptive import exposure
from ata_speed.adaptive.ability import posterior
from ata_speed.adaptive.pool import Design, Policy, Pool
from ata_speed.adaptive.sitting import FINISHED, NO_SET, Sitting
from ata_speed.adaptive.takers import Takers
from ata_speed.assembly.ordering import splits_a_set
from ata_speed.models.arrays import Flags, Ints
from ata_speed.problem.verdict import judge_each

# People who take each step together: enough to share Python's overhead, few enough for the cache.
WAVE = 64
JUDGED_AT_ONCE = 2000
# Where the bank is too small for the exposure rate, CBC would be asked in vain for everyone.
SOLVER_MISSES = 5

Progress = Callable[[int, int], None]
Wave = tuple[pd.DataFrame, Ints]


@dataclass(frozen=True, eq=False)
class Simulation:
    """What happened.

    Attributes
    ----------
    persons
        A row per design and person.
    tests
        For each of those rows, the items in the order given, padded with FINISHED.
    """

    pool: Pool
    designs: tuple[Design, ...]
    takers: int
    risk: float
    max_exposure: float | None
    persons: pd.DataFrame
    tests: Ints


def run_simulation(
    pool: Pool,
    designs: Sequence[Design],
    takers: int,
    *,
    risk: float,
    max_exposure: float | None = None,
    seed: int = 0,
    workers: int = -1,
    progress: Progress | None = None,
) -> Simulation:
    """The waves and their random numbers are fixed beforehand, so `workers` changes only time."""
    done, counting, abandoned = 0, threading.Lock(), threading.Event()

    def run_chain(design: Design, waves: list[range]) -> list[Wave]:
        nonlocal done
        results = []
        for result in _sit_in_turn(pool, Policy(design, risk), waves, max_exposure, seed):
            results.append(result)
            with counting:
                done += len(result[1])
                if progress:
                    progress(done, takers * len(designs))
            if abandoned.is_set():
                break
        return results

    # Under a maximum exposure each wave depends on those before it, so only designs run apart.
    waves = list(_waves(takers, growing=max_exposure is not None))
    chains = [[wave] for wave in waves] if max_exposure is None else [waves]
    try:
        # The search releases the interpreter lock, and threads need not load it again.
        results = Parallel(workers, require="sharedmem")(
            delayed(run_chain)(design, chain) for design in designs for chain in chains
        )
    finally:
        abandoned.set()
    frames, orders = zip(*(wave for chain in results for wave in chain), strict=True)
    persons, tests = pd.concat(frames, ignore_index=True), np.concatenate(orders)
    persons["violation"] = violations(pool, tests)
    return Simulation(pool, tuple(designs), takers, risk, max_exposure, persons, tests)


def violations(pool: Pool, tests: Ints) -> Flags:
    """Per test, whether it fails the verdict that `audit` uses, or splits a set."""
    met = [
        judge_each(pool.spec, tuple(test[test != FINISHED] for test in some)).form_rules_met
        for some in np.array_split(tests, 1 + len(tests) // JUDGED_AT_ONCE)
    ]
    split = np.array([splits_a_set(pool.bank, test[test != FINISHED]) for test in tests], bool)
    return ~np.concatenate(met) | split


def _waves(takers: int, growing: bool) -> Iterator[range]:
    start = 0
    while start < takers:
        size = min(max(int(exposure.WAVE_SHARE * start), 1), WAVE) if growing else WAVE
        yield range(start, min(start + size, takers))
        start += size


def _sit_in_turn(
    pool: Pool, policy: Policy, waves: list[range], max_exposure: float | None, seed: int
) -> Iterator[Wave]:
    counts, misses = np.zeros(len(pool.bank.ids), int), SOLVER_MISSES
    for wave in waves:
        takers = Takers(pool, seed, wave)
        sitting = Sitting(pool, policy, takers.groups, takers.lots)
        if max_exposure is not None:
            rng = np.random.default_rng([seed, 1, wave.start])
            quota = exposure.allowance(max_exposure, wave.stop, waves[-1].stop) - counts
            misses = sitting.restrict(exposure.ineligible(pool, quota, len(wave), rng), misses)
        yield _sit(sitting, takers, wave)
        counts += sitting.given.sum(axis=0)


def answer(sitting: Sitting, takers: Takers, chosen: Ints) -> None:
    """Let everyone who has not finished answer their item, reading its passage if that is new."""
    bank, people = sitting.pool.bank, np.flatnonzero(chosen != FINISHED)
    items = chosen[people]
    sets = bank.set_of[items]
    reading = (sets != NO_SET) & (sets != sitting.current_set[people])
    for who, units in ((people[reading], len(bank.ids) + sets[reading]), (people, items)):
        if len(who):
            seconds = takers.seconds(who, units)
            sitting.seconds[who] += seconds
            sitting.learn_speed(who, units, seconds)
    sitting.record(people, items, takers.scores(people, items))


def _sit(sitting: Sitting, takers: Takers, numbers: range) -> Wave:
    """Everyone finishes, in overtime if need be; what they had done at the limit is noted."""
    longest = sitting.pool.spec.forms[0].max_length or 0
    tests = np.full((len(numbers), longest), FINISHED)
    reached, at_limit = np.zeros(len(numbers), int), np.zeros(len(numbers))
    hurried = np.zeros(len(numbers), bool)
    for position in range(longest):
        tests[:, position] = chosen = sitting.choose()
        hurried |= sitting.cannot_fit & (chosen != FINISHED)
        answer(sitting, takers, chosen)
        in_time = (sitting.seconds <= sitting.limit) & (chosen != FINISHED)
        reached += in_time
        at_limit = np.where(in_time, sitting.ability().mean, at_limit)
    ability = sitting.ability()
    columns = {
        "design": sitting.design.value,
        "person": np.array(numbers) + 1,
        "group": [group.name for group in takers.groups],
        "ability": takers.ability,
        "speed": takers.speed,
        "estimate": ability.mean,
        "standard_error": np.sqrt(ability.variance),
        "estimate_from_scores": posterior(sitting.log_likelihood).mean,
        "estimate_at_limit": at_limit,
        "items": sitting.given.sum(axis=1),
        "items_in_time": reached,
        "seconds": sitting.seconds,
        "out_of_time": sitting.seconds > sitting.limit,
        "quickest_taken": hurried,
    }
    return pd.DataFrame(columns), tests
