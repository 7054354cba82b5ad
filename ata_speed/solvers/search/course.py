"""The course of a search: what to ask of the engine next, and the best forms so far.

The engine only ever looks for forms that meet its present levels. Better forms come from
tightening a level after each success and easing it after each stall.
"""

from typing import NamedTuple

import numpy as np

from ata_speed.models.arrays import Flags, Forms
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.search.deal import deal
from ata_speed.solvers.search.engine import Engine, Standing
from ata_speed.solvers.search.layout import lay_out, needs_planning
from ata_speed.solvers.search.sets import SetPlanner
from ata_speed.solvers.search.visits import FAILURES_BEFORE_EXCHANGES

SECOND = 7_000_000  # about this much work takes a second
WORK_PER_PLACE = 2000
PATIENCE = 24  # rounds without fewer unfinished forms that count as a stall
PATIENCE_WITH_SETS = 4  # failed visits before a form is given other sets
MOST_WISH_PRESSURE = 30.0  # on preferences, as a multiple of a rule's first weight
FORMS_PER_CALL = 32  # the deadline is looked at between calls
FIRST_TIGHTENING = 0.8
REVISITED = 0.15  # the share of finished forms asked each round to give way, once others starve


class Position(NamedTuple):
    forms: Forms  # as they stand, valid or not
    unfinished: Flags
    has_valid_forms: bool  # whether any were found so far


class Search:
    """A search that can be paused and resumed. Its course depends on the seed, never on time.

    Parameters
    ----------
    best
        Go on lowering the deviation after a match.
    enough
        An objective value at which to aim first; without `best`, reaching it ends the search.
    start
        Forms to start from.
    """

    def __init__(
        self,
        problem: Problem,
        seed: int,
        *,
        best: bool = False,
        enough: float | None = None,
        start: Forms | None = None,
    ) -> None:
        self._rng = rng = np.random.default_rng(seed)
        layout, self._choice_of = lay_out(problem)
        self._items = np.argsort(self._choice_of, kind="stable")
        self._first_item = np.searchsorted(
            self._choice_of[self._items], np.arange(len(layout.size) + 1)
        )
        self._engine = engine = Engine(layout, rng)
        self._optimizes, self._best = problem.has(Role.OBJECTIVE), best
        self._enough = np.inf if enough is None else enough * (1 if problem.maximize else -1)
        self._asked = -np.inf if enough is None else self._enough
        self._step, self._tightening = engine.objective_spread, FIRST_TIGHTENING
        self._fewest, self._waited = np.inf, 0
        self._wish_pressure, self._last_saving = 1.0, 0
        self._replans = np.zeros(layout.form_count, int)
        self._overhead, self._starving = 0, False
        self.best: Standing | None = None
        self.best_forms: Forms | None = None
        self.settled = False  # nothing more is asked of the search

        engine.demand(self._asked)
        self._planner = SetPlanner(engine, rng) if needs_planning(layout) else None
        if start is not None:
            choices = [np.unique(self._choice_of[items]) for items in start]
            for form, own in enumerate(choices):
                engine.place(form, own)
            if self._planner:
                self._planner.adopt(choices)
        elif self._planner:
            self._planner.start()
        else:
            deal(engine, rng)

    @property
    def work(self) -> int:
        """A clock that runs the same on every machine."""
        return (
            self._engine.work + self._overhead + (self._planner.coarse.work if self._planner else 0)
        )

    @property
    def usual_work(self) -> int:
        """The work within which most problems of this size are matched."""
        return SECOND // 100 + WORK_PER_PLACE * int(self._engine.state.forms["size"].sum())

    def position(self) -> Position:
        engine = self._engine
        level, engine.level = engine.level, 1.0
        unfinished, engine.level = engine.failing(), level
        return Position(self._forms(), unfinished, self.best is not None)

    def run(self, deadline: Deadline, until: float) -> None:
        """Search until settled, until `work` reaches `until`, or until the deadline."""
        engine = self._engine
        while True:
            pending = engine.unfinished()
            standing = engine.standing()
            self._record(standing)
            if self.settled or self.work >= until or deadline.expired:
                return
            self._overhead += 2000 + engine.state.cells.size // 8
            if engine.underused().any():
                engine.press_for_use()
                pending |= self._rng.random(len(pending)) < 0.5
                pending[self._rng.integers(len(pending))] = True
            if pending.any():
                self._watch_for_stall(int(pending.sum()), standing)
                if self._starving:
                    engine.share_drift(pending)
                    pending |= self._rng.random(len(pending)) < REVISITED
                self._visit(pending, deadline)
            else:
                self._after_success(standing, deadline)

    def _visit(self, pending: Flags, deadline: Deadline) -> None:
        engine = self._engine
        if self._planner:
            stuck = engine.state.forms["failures"] >= PATIENCE_WITH_SETS + self._replans // 4
            if stuck.any():
                self._replans += stuck
                self._planner.replan(stuck)
        for form in np.flatnonzero(engine.copies()).tolist():
            own = self._rng.permutation(engine.choices(form))
            engine.place(form, own[1:], max(engine.layout.size[own].sum(), 1))
        forms = self._rng.permutation(np.flatnonzero(pending))
        for first in range(0, len(forms), FORMS_PER_CALL):
            if not deadline.expired:
                engine.visit(forms[first : first + FORMS_PER_CALL])

    def _record(self, standing: Standing) -> None:
        if not standing.valid or (self._optimizes and standing.deviation > 1 + SLACK):
            return
        if self.best is None or standing.rank < self.best.rank:
            if self.best is None or standing.shortfall < self.best.shortfall - SLACK:
                self._last_saving = self.work
            self.best, self.best_forms = standing, self._forms()

    def _after_success(self, standing: Standing, deadline: Deadline) -> None:
        engine = self._engine
        self._fewest, self._waited = np.inf, 0
        self._starving &= standing.deviation > 1
        if self._optimizes and (self._best or standing.objective < self._enough):
            self._step *= 1.5
            self._ask_for_more()
        elif standing.deviation > 1 + SLACK:
            self._tighten()
        elif standing.shortfall > SLACK and self.work < self._last_saving + self.usual_work:
            self._press_wishes(1.5)
            wishing = engine.wishing()
            engine.state.forms["failures"][wishing] = FAILURES_BEFORE_EXCHANGES
            self._visit(wishing, deadline)
        elif self._best and standing.deviation > SLACK:
            self._tighten()
        else:
            self.settled = True

    def _watch_for_stall(self, unfinished: int, standing: Standing) -> None:
        if unfinished < 0.95 * self._fewest:
            self._fewest, self._waited = unfinished, 0
        self._waited += 1
        if self._waited < PATIENCE:
            return
        engine = self._engine
        self._fewest, self._waited = np.inf, 0
        self._starving = self._planner is None and not (self.best and self.best.deviation <= 1)
        self._press_wishes(0.3)
        if self._optimizes:
            self._step /= 3
            if self.best is None:
                self._asked = min(self._asked, standing.objective) - engine.objective_spread
                engine.demand(self._asked)
            else:
                self._ask_for_more()
        elif self.best is None:
            engine.level = max(engine.level, standing.deviation) * 1.2
        else:
            self._tightening = min(self._tightening**0.5, 0.97)
            self._tighten()
        engine.forget_drift()

    def _press_wishes(self, factor: float) -> None:
        if self._wish_pressure * factor > MOST_WISH_PRESSURE:
            factor = 1 / self._wish_pressure  # start again, in the hope of another valley
        self._wish_pressure *= factor
        self._engine.scale_wishes(factor)

    def _tighten(self) -> None:
        reached = self._engine.standing().deviation
        reached = min(reached, self.best.deviation) if self.best else reached
        self._engine.level = max(reached * self._tightening, 0.0 if self._best else 1.0)

    def _ask_for_more(self) -> None:
        reached = self.best.objective if self.best else self._engine.standing().objective
        self._step = max(self._step, self._engine.objective_spread * 1e-3)
        if reached < self._enough:
            self._step = min(
                self._step, (self._enough - reached) * 0.7 + self._engine.objective_spread * 0.01
            )
        self._asked = reached + self._step
        self._engine.demand(self._asked)

    def _forms(self) -> Forms:
        forms = [self._engine.choices(form) for form in range(self._engine.layout.form_count)]
        if len(self._first_item) > len(self._items):  # each choice is a single item
            return tuple(np.sort(self._items[choices]) for choices in forms)
        spans = [[np.arange(*self._first_item[c : c + 2]) for c in choices] for choices in forms]
        return tuple(
            np.sort(self._items[np.concatenate([np.zeros(0, int), *own])]) for own in spans
        )
