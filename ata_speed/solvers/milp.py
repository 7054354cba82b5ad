"""The simultaneous 0-1 model: one column for each unit on each form."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ata_speed.errors import InputError
from ata_speed.models.arrays import Forms
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.backend import check_solver, solve_linear
from ata_speed.solvers.choices import coefficient_count
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.formulation import Formulation, Goal, Stage
from ata_speed.solvers.layout import Layout, separate
from ata_speed.solvers.linear import MOST_COEFFICIENTS, ModelTooLarge, Settings
from ata_speed.solvers.outcome import Outcome, Proof
from ata_speed.solvers.pairs import PairRows, all_pairs, broken_pairs, first_pairs
from ata_speed.solvers.relaxing import has_preferences
from ata_speed.solvers.standing import Standing, standing

# Of the time, what an objective leaves for preferences if it is not proved sooner.
PREFERENCE_SHARE = 0.15
# With relative tolerances, the least improvement that is looked for, as a fraction.
RELATIVE_STEP = 1e-4


def solve_milp(
    problem: Problem,
    deadline: Deadline,
    *,
    solver: str | None = None,
    seed: int = 0,
    best: bool = False,
    node_limit: int | None = None,
    start: Forms | None = None,
    free: Iterable[int] | None = None,
    gap: float = 0.0,
) -> Outcome:
    """The best forms that the solver finds by the deadline.

    Forms that miss their targets are returned too, so `infeasible` means that the requirements
    are impossible. `optimal` counts all deviations up to 1 as alike unless `best` is set.

    Parameters
    ----------
    best
        Go on lowering the deviation after a match, once preferences have had their turn.
    node_limit
        For each run of CBC or HiGHS. With it, only a time-out can make two calls differ.
    start, free
        Only the forms in `free` are chosen. The others stay as in `start`, or are not there yet
        if they are empty or missing in it; proofs and bounds then hold only given those. Free
        forms in `start` are a hint, which the solver may drop.
    gap
        Stop once the objective is within this fraction of its bound.

    Raises
    ------
    ModelTooLarge
        Before anything is built; `fits` tells beforehand.
    """
    layout = separate(problem, start, free)
    settings = Settings(check_solver(solver), seed, node_limit)
    return _Ranking(problem, layout, settings, start).solve(deadline, best, gap)


def fits(problem: Problem) -> bool:
    """Whether the model of all forms is small enough to build."""
    return coefficient_count(problem, separate(problem, None, None)) <= MOST_COEFFICIENTS


def export_model(problem: Problem, path: Path, *, best: bool = False) -> None:
    """Write the whole model, every pair of forms included, to an .lp or .mps file.

    It minimizes what ranks first: the deviation, down to 1 unless `best`, or the objective,
    negated if that is maximized. Preferences are its goal only if there is nothing else.
    """
    from ata_speed.solvers.pulp_bridge import write_model

    if path.suffix.lower() not in (".lp", ".mps"):
        raise InputError(f"Cannot tell the format of '{path.name}'. End the name in .lp or .mps.")
    if problem.has(Role.OBJECTIVE):
        stage = Stage(Goal.LOSS)
    elif has_preferences(problem) and not problem.has(Role.TARGET, Role.EQUAL, Role.EQUAL_RELATIVE):
        stage = Stage(Goal.COST)
    else:
        stage = Stage(Goal.DEVIATION, 0.0 if best else 1.0)
    layout = separate(problem, None, None)
    model = Formulation(problem, layout, stage)
    PairRows(model).add(all_pairs(problem, layout))
    write_model(model.finish(), *model.builder.names(), path)


class _Step(NamedTuple):
    proof: Proof = Proof.NONE
    bound: float = -np.inf


class _Ranking:
    """Minimizes one goal after another, each without spoiling those before it."""

    def __init__(
        self, problem: Problem, layout: Layout, settings: Settings, start: Forms | None
    ) -> None:
        self.problem, self.layout, self.settings, self.start = problem, layout, settings, start
        self.pairs, self.pairs_suffice = first_pairs(problem, layout)
        self.forms: Forms | None = None
        self.standing = Standing(np.inf, np.inf, np.inf)
        self.failure = ""

    def solve(self, deadline: Deadline, best: bool, gap: float) -> Outcome:
        problem = self.problem
        prefers, optimizes = has_preferences(problem), problem.has(Role.OBJECTIVE)
        if optimizes:
            share = 1 - PREFERENCE_SHARE * prefers
            first = self._minimize(
                Stage(Goal.LOSS), deadline.within(share * deadline.remaining), gap
            )
            if self.forms is None and prefers and first.proof is Proof.NONE:
                first = self._minimize(Stage(Goal.LOSS), deadline, gap)
        else:
            first = self._lower_deviation(0.0 if best and not prefers else 1.0, np.inf, deadline)
        bound = None
        if np.isfinite(first.bound):
            bound = -first.bound if optimizes and problem.maximize else first.bound
        if self.forms is None:
            return Outcome(None, first.proof, bound, failure=self.failure)

        steps = [first]
        if prefers and self.standing.cost > SLACK:
            deviation, loss, _ = self.standing
            limit = 1.0 if deviation <= 1 else deviation * (1 + 1e-8)
            stage = Stage(
                Goal.COST, limit, loss + 1e-8 * max(abs(loss), 1) if loss > -np.inf else np.inf
            )
            steps.append(self._minimize(stage, deadline))
        if best and prefers and not optimizes and self.standing.deviation <= 1 + SLACK:
            steps.append(self._lower_deviation(0.0, self.standing.cost + 1e-8, deadline))
        proved = all(step.proof is Proof.OPTIMAL for step in steps)
        proof = Proof.OPTIMAL if proved else Proof.NONE
        return Outcome(self.forms, proof, bound, failure=self.failure)

    def _lower_deviation(self, floor: float, cost: float, deadline: Deadline) -> _Step:
        stage = Stage(Goal.DEVIATION, floor, cost=cost)
        if not self.problem.has(Role.EQUAL_RELATIVE):
            proof, bound = self._minimize(stage, deadline)
            return _Step(
                proof, bound if bound > floor + SLACK else 0.0 if bound > -np.inf else bound
            )
        # Dinkelbach's method: ask for forms just better than the best, until there are none.
        bound = -np.inf
        while self.standing.deviation > floor + SLACK:
            before = self.standing.deviation
            if self.forms is not None:
                stage = replace(stage, level=max(floor, min(before, 1e6) * (1 - RELATIVE_STEP)))
            step = self._minimize(stage, deadline)
            if step.proof is Proof.INFEASIBLE:
                return step
            if step.bound > stage.level + 1e-8:
                bound = stage.level
            if self.standing.deviation >= before:
                return _Step(step.proof if bound == stage.level else Proof.NONE, bound)
        return _Step(Proof.OPTIMAL, 0.0)

    def _minimize(self, stage: Stage, deadline: Deadline, gap: float = 0.0) -> _Step:
        """Solve, adding the pairs of forms that a solution breaks, until one breaks none."""
        bound, cautious = -np.inf, not self.pairs_suffice
        while not deadline.expired:
            model = Formulation(self.problem, self.layout, stage)
            try:
                PairRows(model).add(self.pairs)
            except ModelTooLarge as error:
                self.failure = str(error)
                break
            linear = model.finish()
            hint = model.hint(self.forms or self.start or ())
            # A run that took all the time could end with nothing but forms that break a pair.
            seconds = deadline.remaining / (3 if cautious else 1)
            turn = deadline.within(seconds)
            solution = solve_linear(linear, turn, replace(self.settings, gap=gap, hint=hint))
            self.failure = solution.failure or self.failure
            if solution.proof is Proof.INFEASIBLE:
                return _Step(Proof.INFEASIBLE if self.forms is None else Proof.NONE)
            bound = max(bound, solution.bound)
            if solution.point is not None:
                forms = model.forms_at(solution.point)
                if broken := broken_pairs(self.problem, self.layout, forms):
                    self.pairs += broken
                    continue
                self._keep_if_better(forms, stage.goal)
            ended_by_itself = turn.remaining > seconds / 2 or seconds == np.inf
            if solution.proof is Proof.OPTIMAL or not cautious or ended_by_itself:
                return _Step(solution.proof, bound)
            cautious = False
        return _Step(Proof.NONE, bound)

    def _keep_if_better(self, forms: Forms, goal: Goal) -> None:
        found, place = standing(self.problem, self.layout, forms), list(Goal).index(goal)
        if self.forms is None or found[place] < self.standing[place]:
            self.forms, self.standing = forms, found
