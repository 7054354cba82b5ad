"""The default method: the compiled search, with the solver beside it when that is not enough.

Work proceeds in stages of growing size. The search's stages are counted in steps and the
solver's in nodes, and matches are accepted in a fixed order: search stage 0, solver stage 0,
search stage 1, and so on. The two run side by side, but which of them wins does not depend on
which is quicker, so a seed gives the same forms on any number of cores.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count

from ata_speed.assembly.incumbent import Incumbent
from ata_speed.assembly.options import CLOSE_ENOUGH, Options
from ata_speed.assembly.sharing import can_share, share_out
from ata_speed.assembly.solver_stages import POOLED_STAGES, STAGE_GROWTH, SolverStages
from ata_speed.models.arrays import Forms
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.outcome import Outcome, Proof
from ata_speed.solvers.search.course import SECOND, Search

GLANCE = SECOND // 100  # the search's work between two looks at the solver
WORK_PER_VARIABLE = 20_000  # up to a second, before the solver's first match is accepted
CLOSE_MISS = 0.02  # a proven miss this close to its bound, as a fraction, ends the run


def solve_fast(
    problem: Problem,
    incumbent: Incumbent,
    deadline: Deadline,
    options: Options,
    start: Forms | None,
) -> None:
    """Offer forms and proofs to the incumbent until it is good enough or time is up."""
    solver = SolverStages(problem, options, deadline.within())
    enough = None
    if problem.has(Role.OBJECTIVE):
        incumbent.learn(solver.pooled(deadline.within(deadline.remaining / 3), lp_only=True))
        if incumbent.infeasible:
            return
        if incumbent.bound is not None:
            margin = 0.97 * CLOSE_ENOUGH * abs(incumbent.bound)
            enough = incumbent.bound - margin if problem.maximize else incumbent.bound + margin
            if can_share(problem) and not solver.small:
                sharing = deadline.within(0.8 * deadline.remaining)
                start = share_out(problem, enough, incumbent, sharing, options) or start

    search = Search(problem, options.seed, best=options.best, enough=enough, start=start)
    with ThreadPoolExecutor(1) as executor:
        try:
            _Stages(search, solver, incumbent, deadline).run(executor)
        finally:
            solver.deadline.cancel()


class _Stages:
    def __init__(
        self, search: Search, solver: SolverStages, incumbent: Incumbent, deadline: Deadline
    ) -> None:
        self.search, self.solver, self.options = search, solver, solver.options
        self.incumbent, self.deadline = incumbent, deadline
        self.settled = False  # the search's, as of its last turn

    def run(self, executor: ThreadPoolExecutor) -> None:
        incumbent, search = self.incumbent, self.search
        alone = search.usual_work
        horizon = max(STAGE_GROWTH * alone, min(WORK_PER_VARIABLE * self.solver.variables, SECOND))
        self._search(alone)
        if self._is_over() or self.deadline.expired:
            return
        position = search.position()
        for stage in count():
            before = incumbent.value
            job = executor.submit(self.solver.solve, stage, position)
            self._search(horizon, job)
            if self._is_over():
                return
            position = search.position()
            horizon *= STAGE_GROWTH
            self._search(horizon, job, in_turn=False)
            incumbent.learn(job.result())
            if self._is_over(after_solver=True):
                return
            if stage >= POOLED_STAGES and self._is_spent(before):
                return
            if self.deadline.expired:
                incumbent.offer(search.best_forms)
                return

    def _search(
        self, until: float, job: Future[Outcome] | None = None, *, in_turn: bool = True
    ) -> None:
        """In its turn the search stops only for a final answer; out of turn, for any."""
        search = self.search
        while True:
            search.run(self.deadline, min(until, search.work + GLANCE * (1 if job else 20)))
            # Forms that miss end nothing, so they may be shown out of turn.
            missing = search.best is not None and search.best.deviation > 1 + SLACK
            if in_turn or missing or self.options.best or self.incumbent.optimizes:
                self.incumbent.offer(search.best_forms)
            if in_turn:
                self.settled = search.settled
            self.options.progress(self.incumbent.describe())
            answered = job and job.done() and (not in_turn or self._is_final(job.result()))
            if answered or search.work >= until or search.settled or self.deadline.expired:
                return

    def _is_final(self, outcome: Outcome) -> bool:
        """Whether the solver has ended the run in some other way than by a match."""
        no_race = self.incumbent.optimizes or self.options.best or (outcome.bound or 0) > 1 + SLACK
        return outcome.proof is Proof.INFEASIBLE or (outcome.proof is Proof.OPTIMAL and no_race)

    def _is_over(self, *, after_solver: bool = False) -> bool:
        incumbent = self.incumbent
        if incumbent.infeasible or incumbent.optimal:
            return True
        if self.options.best or incumbent.verdict is None:
            return False
        # A small model is worth the solver's attempt to prove the optimum.
        may_stop = after_solver or not self.solver.small
        preferred = incumbent.verdict.shortfall <= SLACK
        if incumbent.optimizes:
            return may_stop and incumbent.gap <= CLOSE_ENOUGH and (preferred or self.settled)
        if incumbent.passed:
            return preferred or (may_stop and self.settled)
        return may_stop and incumbent.gap <= CLOSE_MISS

    def _is_spent(self, before: float) -> bool:
        """Whether a long stage gained next to nothing, and no match is left to hope for."""
        incumbent = self.incumbent
        if self.solver.small:
            return False
        hopeless = not incumbent.optimizes and (incumbent.bound or 0) > 1 + SLACK
        worthwhile = CLOSE_ENOUGH / 3 if incumbent.optimizes else CLOSE_MISS
        stalled = before - incumbent.value <= worthwhile * abs(incumbent.value) < float("inf")
        finished = stalled and (incumbent.passed or hopeless) and not self.options.best
        return self.settled or finished
