"""Delivering an adaptive test to one person."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from ata_speed.adaptive.ability import posterior
from ata_speed.adaptive.exposure import allowance, check_rate, ineligible
from ata_speed.adaptive.pool import Design, Policy, Pool, parse_design, require_timing
from ata_speed.adaptive.saved import Answer, SavedTest, fingerprints
from ata_speed.adaptive.sitting import FINISHED, NO_SET, Sitting
from ata_speed.api import adaptive_options as options
from ata_speed.api.options import Duration
from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags
from ata_speed.problem.verdict import judge_each
from ata_speed.spec.load import SpecSource, load_spec
from ata_speed.tables.names import listed, quoted
from ata_speed.tables.reader import Source

_ONE = np.zeros(1, int)
LARGEST_COUNT = 2**53 - 1  # what survives any reader of JSON


@dataclass(frozen=True)
class Estimate:
    """Posterior means and SDs. Speed is None if the spec has no time parameters or no speed sd."""

    ability: float
    standard_error: float
    ability_from_scores: float  # under the standard normal prior, whatever the design
    standard_error_from_scores: float
    speed: float | None
    speed_standard_error: float | None


class AdaptiveTest:
    """One person's test: ask for `next_item`, `record` the answer, and read the `estimate`.

    Parameters
    ----------
    spec
        A spec, or what `prepare` made of one; that spares each test the loading.
    design
        `plain`, `time-prior`, `time-control` or `both`. With the time prior, speed counts
        towards the score, so the default leaves it out.
    risk
        The chance of running out of time that time control plans for.
    group
        The person's group, if the spec has several.
    max_exposure, exposure, earlier_tests
        The highest share of tests that an item may be on; on how many each item has been so far;
        and how many tests those are.
    seed
        Decides which unscored items are given, and when. Nothing else is left to chance.
    """

    def __init__(
        self,
        spec: SpecSource | Pool,
        *,
        bank: Source | None = None,
        design: str = "time-control",
        risk: float | str = options.DEFAULT_RISK,
        group: str | None = None,
        max_exposure: float | str | None = None,
        exposure: Mapping[str, int] | None = None,
        earlier_tests: int | None = None,
        seed: int | None = None,
    ) -> None:
        rate = options.exposure_option(max_exposure)
        if len({rate is None, exposure is None, earlier_tests is None}) > 1:
            raise InputError(
                "max_exposure, exposure and earlier_tests go together. For the first test, give "
                "exposure={} and earlier_tests=0."
            )
        seed = secrets.randbits(32) if seed is None else seed
        self._begin(_pool_of(spec, bank), design, risk, group, seed)
        if rate is not None and exposure is not None:
            self._sitting.restrict(self._ineligible(rate, dict(exposure), earlier_tests))
        (self._next,) = self._sitting.choose()

    @staticmethod
    def prepare(
        spec: SpecSource,
        *,
        bank: Source | None = None,
        limit: Duration | None = None,
        correlation: float | None = None,
    ) -> Pool:
        """Load a spec once for many tests. `limit` and `correlation` replace its settings."""
        return Pool(options.with_overrides(load_spec(spec, bank), limit, correlation))

    def next_item(self) -> str | None:
        """The id of the item to show, the same until it is answered; None once the test is over."""
        return None if self.finished else self._pool.bank.ids[self._next]

    def record(
        self,
        item: str,
        score: int | None,
        seconds: float | None = None,
        *,
        reading_seconds: float | None = None,
        seconds_used: float | None = None,
    ) -> None:
        """Take the answer to the item that `next_item` gave, and choose the next.

        Parameters
        ----------
        score
            From 0 to the item's top score; it may be None for an unscored item.
        seconds
            Spent on the item; only the plain design can do without.
        reading_seconds
            With a set's first item, the time spent on the passage. If it is not given apart,
            `seconds` is taken to include it, and says nothing about the person's speed.
        seconds_used
            The test's own clock, if it differs from the sum of the times recorded.
        """
        if self.finished:
            raise InputError("the test is over, so there is nothing to answer.")
        if str(item) != self.next_item():
            raise InputError(f"the item to answer is '{self.next_item()}', not {quoted(item)}.")
        self._take(self._next, score, seconds, reading_seconds, seconds_used)
        (self._next,) = self._sitting.choose()

    @property
    def finished(self) -> bool:
        return bool(self._next == FINISHED)

    @property
    def estimate(self) -> Estimate:
        sitting = self._sitting
        ability = sitting.ability()
        normals = [ability, posterior(sitting.log_likelihood), sitting.speed(ability)]
        own, from_scores, speed = ((mean.item(), spread.item() ** 0.5) for mean, spread in normals)
        return Estimate(*own, *from_scores, *(speed if self._timed else (None, None)))

    @property
    def answers(self) -> tuple[Answer, ...]:
        return tuple(self._answers)

    @property
    def shadow_test(self) -> list[str]:
        """The full test as now planned, in the bank's order."""
        return self._ids(self._sitting.shadow)

    @property
    def seconds_left(self) -> float:
        """Negative in overtime. Stopping the test at the limit is the caller's job."""
        return (self._sitting.limit - self._sitting.seconds).item()

    @property
    def cannot_fit(self) -> bool:
        """Whether time control has found no test that fits, and has taken the quickest."""
        return bool(self._sitting.cannot_fit[0]) and not self.finished

    @property
    def notes(self) -> tuple[str, ...]:
        """What of the spec is left out, and the defaults applied."""
        return (*self._pool.left_out, *self._pool.notes)

    def to_json(self) -> str:
        """The state, for `resume`. It names the items to come, so keep it from the test taker."""
        return SavedTest(
            fingerprints=fingerprints(self._pool),
            design=self._policy.design.value,
            risk=self._policy.risk,
            group=self._group.name or None,
            seed=self._seed,
            ineligible=self._ids(self._sitting.ineligible),
            answers=self._answers,
            shadow_test=self.shadow_test,
            next_item=self.next_item(),
            cannot_fit=self.cannot_fit,
        ).to_json()

    @classmethod
    def resume(
        cls, spec: SpecSource | Pool, state: str | bytes, *, bank: Source | None = None
    ) -> Self:
        """Carry on from `to_json`, with the same items as if the test had never stopped."""
        pool, test = _pool_of(spec, bank), cls.__new__(cls)
        try:
            test._restore(pool, SavedTest.from_json(state))
        except (KeyError, TypeError) as error:
            raise InputError(f"the saved test is damaged ({error}). Use another copy.") from None
        return test

    def __repr__(self) -> str:
        estimate, then = self.estimate, "finished" if self.finished else f"next {self.next_item()}"
        return (
            f"<AdaptiveTest: {len(self._answers)} answered, ability {estimate.ability:z.2f} "
            f"(SE {estimate.standard_error:.2f}), {then}>"
        )

    def _begin(
        self, pool: Pool, design: str, risk: float | str, group: str | None, seed: int
    ) -> None:
        self._pool, self._policy = pool, Policy(parse_design(design), options.risk_option(risk))
        if self._policy.design is not Design.PLAIN:
            require_timing(pool.spec, limit=self._policy.design.has_control)
        self._timed = self._policy.design is not Design.PLAIN or pool.is_timed
        self._group = options.group_option(pool.spec, group)
        self._seed = options.whole_number("seed", seed, 0, LARGEST_COUNT)
        lots = np.random.default_rng(self._seed).random((1, len(pool.bank.ids)))
        self._sitting = Sitting(pool, self._policy, [self._group], lots)
        self._answers: list[Answer] = []

    def _ineligible(self, rate: float, exposure: Mapping[str, int], earlier: object) -> Flags:
        check_rate(self._pool, rate)
        tests = options.whole_number("earlier_tests", earlier, 0, LARGEST_COUNT)
        counts = np.zeros(len(self._pool.bank.ids), int)
        for place, (item, count) in zip(self._places(exposure), exposure.items(), strict=True):
            counts[place] = options.whole_number(f"the exposure of {item}", count, 0, tests)
        quota = allowance(rate, tests + 1) - counts
        return ineligible(self._pool, quota, 1, np.random.default_rng(self._seed))

    def _take(
        self, item: int, score: object, seconds: object, reading: object, used: object
    ) -> None:
        """Check an answer and, only if all of it is sound, take it in."""
        sitting, bank = self._sitting, self._pool.bank
        points = self._points(item, score)
        spent = options.seconds_option("seconds", seconds)
        read = options.seconds_option("reading_seconds", reading)
        clock = options.seconds_option("seconds_used", used, zero=True)
        if spent is None and self._policy.design is not Design.PLAIN:
            raise InputError(f"the design '{self._policy.design}' needs each answer's seconds.")
        if clock is not None and clock < sitting.seconds.item() - (spent or 0.0):
            raise InputError(
                f"seconds_used is {clock:g}, but was already {sitting.seconds.item():g}. Give the "
                "time since the test began."
            )
        own_set = bank.set_of[item]
        opens_set = own_set not in (NO_SET, sitting.current_set[0])
        if read is not None and not opens_set:
            raise InputError("reading_seconds belongs with the first item of a set.")

        if self._timed:
            passage = len(bank.ids) + own_set
            mixed = opens_set and read is None and self._pool.times.q[passage] > 0
            for unit, time in ((passage, read), (item, None if mixed else spent)):
                if time is not None:
                    sitting.learn_speed(_ONE, np.array([unit]), np.array([time]))
        sitting.record(_ONE, np.array([item]), np.array([points or 0]))
        if clock is None:
            clock = sitting.seconds.item() + (read or 0.0) + (spent or 0.0)
        sitting.seconds[0] = clock
        self._answers.append(Answer(bank.ids[item], points, spent, read, clock))

    def _points(self, item: int, score: object) -> int | None:
        bank = self._pool.bank
        if not bank.scored[item]:
            return None
        top = int(np.isfinite(self._pool.responses.steps[item]).sum())
        if not isinstance(score, Real | np.bool_) or score not in range(top + 1):
            raise InputError(
                f"the score on {bank.ids[item]} must be a whole number from 0 to {top}, "
                f"not {score!r}."
            )
        return int(float(score))

    def _restore(self, pool: Pool, saved: SavedTest) -> None:
        own = fingerprints(pool)
        if changed := [part for part in own if saved.fingerprints[part] != own[part]]:
            raise InputError(
                f"the {changed[0]} has changed since this test was saved. "
                "Resume it with the spec and bank that it began with."
            )
        self._begin(pool, saved.design, saved.risk, saved.group, saved.seed)
        sitting, given = self._sitting, self._places(answer.item for answer in saved.answers)
        for item, old in zip(given, saved.answers, strict=True):
            self._take(item, old.score, old.seconds, old.reading_seconds, old.seconds_used)
        shadow = self._places(saved.shadow_test)
        sitting.shadow[0] = False
        sitting.shadow[0, shadow] = sitting.ineligible[0, self._places(saved.ineligible)] = True
        sitting.cannot_fit[0] = bool(saved.cannot_fit)
        (self._next,) = [FINISHED] if saved.next_item is None else self._places([saved.next_item])
        to_come = set(shadow) - set(given)
        if not (
            isinstance(saved.cannot_fit, bool)
            and len(to_come) == len(shadow) - len(given)
            and self._next in (to_come or {FINISHED})
            and not (sitting.shadow & sitting.barred()).any()
            and judge_each(pool.spec, (np.array(shadow, int),)).rules_met
        ):
            raise InputError("the saved test is damaged: its items do not fit. Use another copy.")

    def _places(self, items: Iterable[str]) -> list[int]:
        names, position_of = [str(item) for item in items], self._pool.bank.position_of
        if unknown := [name for name in names if name not in position_of]:
            raise InputError(f"the bank has no item {listed(unknown)}.")
        return [position_of[name] for name in names]

    def _ids(self, flags: Flags) -> list[str]:
        return [self._pool.bank.ids[item] for item in np.flatnonzero(flags)]


def _pool_of(spec: SpecSource | Pool, bank: Source | None) -> Pool:
    if not isinstance(spec, Pool):
        return AdaptiveTest.prepare(spec, bank=bank)
    if bank is not None:
        raise InputError("a prepared spec has its bank already. Give the bank to prepare().")
    return spec
