"""What the solver is asked while the search runs. Each stage is limited by nodes, not by time."""

from dataclasses import dataclass

import numpy as np

from ata_speed.assembly.options import Options
from ata_speed.models.arrays import Forms
from ata_speed.problem.model import Problem
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.milp import fits, solve_milp
from ata_speed.solvers.outcome import Outcome
from ata_speed.solvers.pooled import solve_pooled
from ata_speed.solvers.search.course import Position

SMALL_MODEL = 3000  # variables; the solver is given all forms at once up to this size
SMALL_FORM = 20_000  # the same for a single form, which it handles far better
MEDIUM_MODEL = 10_000  # up to this size, whole and form by form in turns
FIRST_NODES = 400
STAGE_GROWTH = 3
POOLED_STAGES = 2
MOST_STUCK_FORMS = 8


@dataclass(frozen=True)
class SolverStages:
    """Called from another thread, so it holds nothing that changes."""

    problem: Problem
    options: Options
    deadline: Deadline

    @property
    def variables(self) -> int:
        return self.problem.form_count * self.problem.unit_count

    @property
    def small(self) -> bool:
        return self.variables <= (SMALL_FORM if self.problem.form_count == 1 else SMALL_MODEL)

    def solve(self, stage: int, position: Position) -> Outcome:
        """A small model whole; of a large one first the bounds, then the forms that are stuck."""
        if self.small:
            return self._model(stage)
        if stage < POOLED_STAGES:
            return self.pooled(self.deadline, lp_only=stage == 0)
        stage -= POOLED_STAGES
        if self.options.best and position.has_valid_forms:
            return Outcome()
        affordable = self.variables <= MEDIUM_MODEL or not position.has_valid_forms
        if stage % 2 and affordable and fits(self.problem):
            return self._model(stage - 1)
        if 0 < position.unfinished.sum() <= MOST_STUCK_FORMS:
            mended = self._mend(stage, position)
            return Outcome(mended.forms, failure=mended.failure)  # its proofs are only local
        return Outcome()

    def pooled(self, deadline: Deadline, *, lp_only: bool) -> Outcome:
        return solve_pooled(
            self.problem,
            deadline,
            solver=self.options.solver,
            lp_only=lp_only,
            best=self.options.best,
            node_limit=FIRST_NODES,
        )

    def _mend(self, stage: int, position: Position) -> Outcome:
        """Solve the unfinished forms one at a time, around the others."""
        stuck = np.flatnonzero(position.unfinished).tolist()
        forms = [items[:0] if form in stuck else items for form, items in enumerate(position.forms)]
        for form in stuck:
            outcome = self._model(stage, tuple(forms), [form])
            if outcome.forms is None:
                return outcome
            forms[form] = outcome.forms[form]
        return Outcome(tuple(forms))

    def _model(
        self, stage: int, start: Forms | None = None, free: list[int] | None = None
    ) -> Outcome:
        return solve_milp(
            self.problem,
            self.deadline,
            solver=self.options.solver,
            seed=self.options.seed + stage,
            best=self.options.best,
            node_limit=FIRST_NODES * STAGE_GROWTH ** min(stage, 12),
            start=start,
            free=free,
        )
