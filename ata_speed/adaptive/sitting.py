"""People part-way through their tests. A live test is a sitting of one."""

import numpy as np

from ata_speed.adaptive.ability import GRID, STANDARD, posterior
from ata_speed.adaptive.blueprint import solve_without
from ata_speed.adaptive.pool import Policy, Pool
from ata_speed.adaptive.time_control import Forecast
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.speed import Normal, Population, TimeEvidence
from ata_speed.spec.model import Group

FINISHED = -1
NO_SET = -1
PRETEST_GAIN = 1e-3  # enough to vary which unscored items are given, too little to matter else
ELIGIBILITY_EFFORT = 30
SHORTENINGS = 2


class Sitting:
    """Everyone takes a step at the same time, but nobody's test depends on another's.

    Attributes
    ----------
    shadow, given, ineligible
        People by items. A shadow test meets every rule, and holds the items given.
    cannot_fit
        Per person, whether even the quickest test found needs more time than is left.
    """

    def __init__(self, pool: Pool, policy: Policy, groups: list[Group], lots: Floats) -> None:
        """`lots` is people by items, uniform: all the chance there is in anyone's test."""
        self.pool, self.design, self.lots = pool, policy.design, lots
        people = len(groups)
        speed_sd = np.array([max(group.speed_sd, 1e-6) for group in groups])
        speed_mean = np.array([group.speed_mean for group in groups])
        # Population broadcasts, so each person can have their own group's SD.
        self._population = Population(speed_sd, pool.correlation, speed_mean=speed_mean)  # type: ignore[arg-type]
        self._risk = np.array([min(policy.risk, g.max_out_of_time or 1) for g in groups])
        self.limit = np.array([(pool.limit or np.inf) * g.limit_multiplier for g in groups])

        self.shadow = np.tile(pool.opening, (people, 1))
        self.given, self.ineligible = np.zeros((2, *self.shadow.shape), bool)
        self.current_set = np.full(people, NO_SET)
        self.finished, self.cannot_fit = np.zeros((2, people), bool)
        self.seconds = np.zeros(people)
        self.log_likelihood = np.zeros((people, len(GRID)))
        self.evidence = TimeEvidence(np.zeros(people), np.zeros(people))

    def ability(self) -> Normal:
        with_times = self.design.has_prior
        prior = self._population.ability_given_times(self.evidence) if with_times else STANDARD
        return posterior(self.log_likelihood, prior)

    def speed(self, ability: Normal) -> Normal:
        if self.design.has_prior:
            return self._population.speed_given_both(self.evidence, ability)[0]
        return self._population.speed_given_times(self.evidence)

    def forecast(self, ability: Normal) -> Forecast:
        return Forecast(self.pool.times, self.speed(ability), self._risk, ~self.units(self.given))

    def units(self, items: Flags) -> Flags:
        """People by units: these items, and their sets."""
        bank = self.pool.bank
        if not bank.set_names:
            return items
        sets = np.zeros((len(items), len(bank.set_names)), bool)
        people, members = np.nonzero(items & (bank.set_of >= 0))
        sets[people, bank.set_of[members]] = True
        return np.hstack([items, sets])

    def barred(self) -> Flags:
        """People by items: what is ineligible, or in a set that the person has left."""
        bank = self.pool.bank
        if not bank.set_names:
            return self.ineligible
        begun = self.units(self.given)[:, len(bank.ids) + bank.set_of] & (bank.set_of >= 0)
        return self.ineligible | (begun & ~self.given & (bank.set_of != self.current_set[:, None]))

    def restrict(self, ineligible: Flags, misses: int = 1) -> int:
        """Before the first item, bar these items, except for the fewest that the rules need.

        Where the search cannot do without them, CBC tries, until it has had `misses` too.
        Returns how many of those are left.
        """
        gains = np.zeros((len(ineligible), self.pool.bank.unit_count))
        gains[:, : ineligible.shape[1]] -= ineligible
        everyone = ~self.finished
        self._improve(everyone, self.ineligible, gains, enough=-0.5, effort=ELIGIBILITY_EFFORT)
        for person in np.flatnonzero((self.shadow & ineligible).any(axis=1)):
            if not misses:
                break
            if (test := solve_without(self.pool.problem, ineligible[person])) is None:
                misses -= 1
            else:
                self.shadow[person] = test
        self.ineligible = ineligible & ~self.shadow
        return misses

    def choose(self) -> Ints:
        """Reassemble the shadow tests. Returns each person's next item, or FINISHED."""
        ability, barred, scored = self.ability(), self.barred(), self.pool.bank.scored
        gains = self.pool.tables.information(ability.mean)
        if not scored.all():
            gains[:, : len(scored)] += PRETEST_GAIN * self.lots * ~scored
        if self.design.has_control:
            self._improve_in_time(barred, gains, self.forecast(ability))
        else:
            self._improve(~self.finished, barred, gains)
        return self._next_items(gains[:, : len(scored)])

    def record(self, people: Ints, items: Ints, scores: Ints) -> None:
        self.given[people, items] = True
        self.current_set[people] = self.pool.bank.set_of[items]
        self.log_likelihood[people] += self.pool.tables.log_likelihood(items, scores)

    def learn_speed(self, people: Ints, units: Ints, seconds: Floats) -> None:
        """Take in the time spent on an item, or on reading a set's passage."""
        times = self.pool.times
        telling = (times.q[units] > 0) & (times.log_variance[units] > 0)
        terms = TimeEvidence.per_item(times.take(units[telling]), seconds[telling])
        for total, term in zip(self.evidence, terms, strict=True):
            total[people[telling]] += term

    def _improve_in_time(self, barred: Flags, gains: Floats, forecast: Forecast) -> None:
        left = self.limit - self.seconds
        self._shorten(barred, forecast, left)
        loads, constant = forecast.tangent(self.units(self.shadow))
        fitting = ~self.finished & ~self.cannot_fit
        self._improve(fitting, barred, gains, loads, left - constant)
        # The tangent nearly always overstates the need, but where items differ in phi it may not.
        self._shorten(barred, forecast, left, fitting)

    def _shorten(
        self, barred: Flags, forecast: Forecast, left: Floats, among: Flags | None = None
    ) -> None:
        """Make the tests that need too long quicker, until they fit or are the quickest."""
        among = ~self.finished if among is None else among
        for turn in range(SHORTENINGS + 1):
            units = self.units(self.shadow)
            over = among & (forecast.needed(units) > left)
            if turn == SHORTENINGS or not over.any():
                break
            loads, constant = forecast.tangent(units)
            self._improve(over, barred, -loads, enough=constant - left)
        self.cannot_fit[among] = over[among]

    def _improve(
        self,
        who: Flags,
        barred: Flags,
        gains: Floats,
        loads: Floats | None = None,
        caps: Floats | float = np.inf,
        enough: Floats | float = np.inf,
        effort: int = 1,
    ) -> None:
        if who.any():
            self.shadow[who] = self.pool.search.improve(
                self.shadow[who],
                gains[who],
                forced=self.given[who],
                barred=barred[who],
                loads=None if loads is None else loads[who],
                caps=np.full(len(who), caps)[who],
                enough=np.full(len(who), enough)[who],
                effort=effort,
            )

    def _next_items(self, gains: Floats) -> Ints:
        """The most informative item of the shadow test, of the current set while it has any."""
        bank, free = self.pool.bank, self.shadow & ~self.given
        self.finished = ~free.any(axis=1)
        if bank.set_names:
            same_set = free & (bank.set_of >= 0) & (bank.set_of == self.current_set[:, None])
            free = np.where(same_set.any(axis=1, keepdims=True), same_set, free)
        if not bank.scored.all():
            # By information alone, pretest items would all come last.
            unscored, step = free & ~bank.scored, self.given.sum(axis=1) % len(bank.ids)
            due = self.lots[np.arange(len(step)), step] * free.sum(axis=1) < unscored.sum(axis=1)
            free = np.where(due[:, None], unscored, free)
        return np.where(self.finished, FINISHED, np.where(free, gains, -1).argmax(axis=1))
