"""The default method: the compiled search, with the solver beside it when that is not enough.

Work proceeds in stages of growing size. The search's stages are counted in steps and the
solver's in nodes, and matches are accepted in a fixed order: search stage 0, solver stage 0,
search stage 1, and so on. The two run side by side, but which of them wins does not depend on
which is quicker, so a seed gives the same forms on any number of cores.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count

import numpy as np

from ata_speed.assembly.incumbent import Incumbent
from ata_speed.assembly.options import CLOSE_ENOUGH, Options
from ata_speed.assembly.sharing import can_share, pool_value, sharing_problem, with_margins
from ata_speed.models.arrays import Flags, Forms
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.milp import fits, solve_milp
from ata_speed.solvers.outcome import Outcome, Proof
from ata_speed.solvers.pooled import solve_pooled
from ata_speed.solvers.search.course import Search

SMALL_MODEL = 3000  # variables; the solver is given all forms at once up to this size
SMALL_FORM = 20_000  # the same for a single form, which it handles far better
SECOND = 7_000_000  # about this much of the search's work takes a second
GLANCE = SECOND // 100  # its work between two looks at the solver
WORK_PER_PLACE = 2000  # for each item on a form, before the solver is started
WORK_PER_VARIABLE = 20_000  # up to a second, before the solver's match is accepted
STAGE_GROWTH = 3
FIRST_NODES = 400
MOST_STUCK_FORMS = 8
SHARING_ATTEMPTS = 5
CLOSE_MISS = 0.02  # a proven miss this close to its bound, as a fraction, ends the run


def solve_fast(
    problem: Problem,
    incumbent: Incumbent,
    deadline: Deadline,
    options: Options,
    start: Forms | None,
) -> None:
    """Offer forms and proofs to the incumbent until it is good enough or time is up."""
    solving = deadline.within()
    with ThreadPoolExecutor(1) as executor:
        try:
            _FastPath(problem, incumbent, deadline, options, start).run(executor, solving)
        finally:
            solving.cancel()


class _FastPath:
    def __init__(
        self,
        problem: Problem,
        incumbent: Incumbent,
        deadline: Deadline,
        options: Options,
        start: Forms | None,
    ) -> None:
        self.problem, self.incumbent = problem, incumbent
        self.deadline, self.options = deadline, options
        self.variables = problem.form_count * problem.unit_count
        self.small = self.variables <= (SMALL_FORM if problem.form_count == 1 else SMALL_MODEL)
        enough = self._close_to_bound()
        if enough is not None and can_share(problem) and not self.small:
            start = self._share_out(enough) or start
        self.search = Search(problem, options.seed, best=options.best, enough=enough, start=start)

    def run(self, executor: ThreadPoolExecutor, solving: Deadline) -> None:
        incumbent, search = self.incumbent, self.search
        alone = GLANCE + WORK_PER_PLACE * sum(map(len, search.present()[0]))
        horizon = max(STAGE_GROWTH * alone, min(WORK_PER_VARIABLE * self.variables, SECOND))
        self._search(alone)
        position = search.present()
        for stage in count():
            if self._is_over() or self.deadline.expired:
                return
            before = incumbent.value
            job = executor.submit(self._solve, stage, *position, solving)
            while self._may_search(horizon) and not (job.done() and self._is_final(job)):
                self._search(min(horizon, search.work + GLANCE))
            if self._is_over():
                return
            if search.work >= horizon:
                position = search.present()
            horizon *= STAGE_GROWTH
            while self._may_search(horizon) and not job.done():
                self._search(min(horizon, search.work + GLANCE), in_turn=False)
            incumbent.learn(job.result())
            if self._is_over(after_solver=True):
                return
            incumbent.offer(search.best_forms)
            if stage >= 2 and self._is_spent(before):
                return

    def _may_search(self, horizon: float) -> bool:
        return self.search.work < horizon and not (self.search.settled or self.deadline.expired)

    def _is_final(self, job: Future[Outcome]) -> bool:
        """Whether the solver has ended the run in some other way than by a match."""
        outcome = job.result()
        no_race = self.incumbent.optimizes or self.options.best or (outcome.bound or 0) > 1 + SLACK
        return outcome.proof is Proof.INFEASIBLE or (outcome.proof is Proof.OPTIMAL and no_race)

    def _search(self, until: float, *, in_turn: bool = True) -> None:
        search = self.search
        while True:
            search.run(self.deadline, min(until, search.work + 10 * GLANCE))
            # Forms that miss end nothing, so they may be shown out of turn.
            if in_turn or (search.best and search.best.deviation > 1 + SLACK):
                self.incumbent.offer(search.best_forms)
            self.options.progress(self.incumbent.describe())
            if not self._may_search(until):
                return

    def _is_over(self, *, after_solver: bool = False) -> bool:
        incumbent = self.incumbent
        if incumbent.infeasible or incumbent.optimal:
            return True
        if self.options.best or incumbent.verdict is None:
            return False
        # A small model is worth the solver's attempt to prove the optimum.
        may_stop = after_solver or not self.small
        if incumbent.optimizes:
            return may_stop and incumbent.gap <= CLOSE_ENOUGH and self._has_had_preferences()
        if incumbent.passed:
            return incumbent.verdict.shortfall <= SLACK or (may_stop and self.search.settled)
        return may_stop and incumbent.gap <= CLOSE_MISS

    def _has_had_preferences(self) -> bool:
        return self.search.settled or not self.problem.has(Role.PREFERRED)

    def _is_spent(self, before: float) -> bool:
        """Whether a long stage gained next to nothing, and no match is left to hope for."""
        incumbent = self.incumbent
        if self.search.settled and not self.small:
            return True
        hopeless = not incumbent.optimizes and (incumbent.bound or 0) > 1 + SLACK
        worthwhile = CLOSE_ENOUGH / 3 if incumbent.optimizes else CLOSE_MISS
        stalled = before - incumbent.value <= worthwhile * abs(incumbent.value) < np.inf
        return not (self.options.best or self.small) and (incumbent.passed or hopeless) and stalled

    def _close_to_bound(self) -> float | None:
        """An objective value that is close enough to the pooled bound."""
        problem, incumbent = self.problem, self.incumbent
        if not problem.has(Role.OBJECTIVE):
            return None
        incumbent.learn(self._pooled(self.deadline.within(self.deadline.remaining / 3), True))
        if incumbent.bound is None:
            return None
        margin = 0.97 * CLOSE_ENOUGH * abs(incumbent.bound)
        return incumbent.bound - margin if problem.maximize else incumbent.bound + margin

    def _share_out(self, enough: float) -> Forms | None:
        problem, options, incumbent = self.problem, self.options, self.incumbent
        deadline = self.deadline.within(0.8 * self.deadline.remaining)
        uses = solve_pooled(
            with_margins(problem),
            deadline.within(deadline.remaining / 2),
            solver=options.solver,
            node_limit=FIRST_NODES // 4,
            gap=CLOSE_ENOUGH / 6,
        ).uses
        if uses is None:
            return None
        sign, value = 1 if problem.maximize else -1, pool_value(problem, uses)
        allowance = max(sign * (value - enough), CLOSE_ENOUGH / 4 * abs(value))
        forms = shared = None
        for _ in range(SHARING_ATTEMPTS):
            sharing = sharing_problem(problem, uses, value - sign * allowance)
            search = Search(sharing, options.seed, start=forms)
            search.run(deadline, SECOND + WORK_PER_PLACE * uses.sum())
            incumbent.offer(search.best_forms)
            options.progress(incumbent.describe())
            forms = search.best_forms
            shared = forms if search.settled else shared
            if shared and not (options.best and search.settled):
                break
            allowance *= 0.6 if search.settled else 3
        return shared

    def _pooled(self, deadline: Deadline, lp_only: bool) -> Outcome:
        return solve_pooled(
            self.problem,
            deadline,
            solver=self.options.solver,
            lp_only=lp_only,
            best=self.options.best,
            node_limit=FIRST_NODES,
        )

    def _solve(self, stage: int, forms: Forms, stuck: Flags, deadline: Deadline) -> Outcome:
        """The solver's stage. It runs in another thread, so it touches nothing but its inputs."""
        problem, options = self.problem, self.options
        nodes = FIRST_NODES * STAGE_GROWTH ** min(stage, 12)

        def solve(start: Forms | None = None, free: list[int] | None = None) -> Outcome:
            return solve_milp(
                problem,
                deadline,
                solver=options.solver,
                seed=options.seed + stage,
                best=options.best,
                node_limit=nodes,
                start=start,
                free=free,
            )

        if self.small:
            return solve()
        if stage < 2:
            return self._pooled(deadline, lp_only=stage == 0)
        if options.best or not 0 < stuck.sum() <= MOST_STUCK_FORMS:
            return Outcome()
        if stage > 2 and stuck.all() and fits(problem):
            return solve()
        mended = [
            np.zeros(0, int) if own else items for own, items in zip(stuck, forms, strict=True)
        ]
        for form in np.flatnonzero(stuck):
            outcome = solve(tuple(mended), [form])
            if outcome.forms is None:
                whole = outcome.proof is Proof.INFEASIBLE and fits(problem)
                return solve() if whole else Outcome(failure=outcome.failure)
            mended[form] = outcome.forms[form]
        return Outcome(tuple(mended))
