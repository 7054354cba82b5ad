"""Whether a problem's requirements can be met, and a smallest set of them that cannot."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from ata_speed.models.arrays import Floats
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.arithmetic import unreachable_source
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.formulation import Goal, Stage
from ata_speed.solvers.layout import Layout, separate, units_of
from ata_speed.solvers.linear import Settings
from ata_speed.solvers.milp import fits, solve_milp
from ata_speed.solvers.outcome import Proof
from ata_speed.solvers.pooled import counts_conflict, pool, solve_counts
from ata_speed.solvers.relaxing import counts_only, requirements, with_sources

# How many solves may go into finding a smaller conflict than an irreducible one.
MOST_TRIALS = 30
# The time for showing with actual forms that each member of a conflict is needed.
CONFIRM_SECONDS = 1.0
# A full model of this size is as quick as the pooled one.
FEW_COLUMNS = 100

Sources = frozenset[int]


class Rigour(IntEnum):
    """Infeasible at one is infeasible at those after it. Only the last shows feasibility."""

    FRACTIONS = 0  # the pooled model's linear relaxation
    COUNTS = 1  # the pooled model
    FORMS = 2  # the full model


class Feasibility:
    """Tests subsets of a problem's sources, and remembers what the solutions left broken."""

    def __init__(self, problem: Problem, solver: str | None = None) -> None:
        self.problem, self._solver = requirements(problem), solver
        self._pooled, self._layout = pool(self.problem)
        # Each holds the sources that some solution broke, so any conflict has one of each.
        self.broken: dict[Rigour, list[Sources]] = {rigour: [] for rigour in Rigour}

    def possible(
        self, rigour: Rigour, deadline: Deadline, kept: Collection[int] | None = None
    ) -> bool | None:
        """Whether the sources in `kept`, or all of them, can be met; None if that stays unknown."""
        kept = range(len(self.problem.sources)) if kept is None else kept
        problem = with_sources(self.problem, kept)
        if unreachable_source(problem) is not None:
            return False
        counts: Floats | None = None
        if rigour is Rigour.FORMS:
            if not fits(problem):
                return None
            outcome = solve_milp(problem, deadline, solver=self._solver)
            proof, layout = outcome.proof, separate(problem, None, None)
            if outcome.forms is not None:
                counts = np.zeros((problem.form_count, problem.unit_count))
                for form, items in enumerate(outcome.forms):
                    counts[form, units_of(problem, items)] = 1
        else:
            layout, lp_only = self._layout, rigour is Rigour.FRACTIONS
            problem = _elastic(self._pooled, kept) if lp_only else with_sources(self._pooled, kept)
            solution, counts = solve_counts(
                problem, layout, Stage(Goal.COST), deadline, Settings(self._solver), lp_only
            )
            proof = solution.proof
        if counts is None:
            return False if proof is Proof.INFEASIBLE else None
        self.broken[rigour].append(self._broken_by(layout, counts) - set(kept))
        return True

    def surely_possible(
        self, deadline: Deadline, kept: Collection[int] | None = None
    ) -> bool | None:
        """The same with actual forms, after the pooled model, which refutes far sooner."""
        large = self.problem.form_count * self.problem.unit_count > FEW_COLUMNS
        half = deadline.within(deadline.remaining / 2)
        if large and self.possible(Rigour.COUNTS, half, kept) is False:
            return False
        return self.possible(Rigour.FORMS, deadline, kept)

    def _broken_by(self, layout: Layout, counts: Floats) -> Sources:
        problem = self.problem if len(layout.blocks) == self.problem.form_count else self._pooled
        totals, broken = problem.matrix @ counts.T, np.zeros(len(problem.role), bool)
        for scope in layout.scopes:
            mean = totals[:, list(scope.blocks)] @ list(scope.blocks.values()) / scope.count
            outside = (mean < problem.low - SLACK) | (mean > problem.high + SLACK)
            broken |= outside & problem.applies[scope.form]
        return frozenset(problem.source[broken & (problem.role == Role.REQUIRED)].tolist())


def _elastic(problem: Problem, kept: Collection[int]) -> Problem:
    """Rows of the other sources become preferences, so that a solution breaks few of them."""
    soft = (problem.role == Role.REQUIRED) & ~np.isin(problem.source, list(kept))
    sizes = abs(problem.matrix).sum(axis=1) / np.maximum(np.diff(problem.matrix.indptr), 1)
    softened = replace(
        problem,
        role=np.where(soft, Role.PREFERRED, problem.role),
        weight=1 / np.where(sizes > 0, sizes, 1),
        source=np.where(soft, -1, problem.source),
    )
    return with_sources(softened, {*kept, -1})


@dataclass(frozen=True)
class Core:
    sources: Sources
    rigour: Rigour  # the least that shows them to conflict
    irreducible: bool  # false if time ran out before each had been shown to matter


def smallest_conflict(
    problem: Problem, background: Sequence[int], deadline: Deadline, solver: str | None = None
) -> Core | None:
    """As few sources as can be found that conflict; None if nothing is proved.

    Those in `background` do not count towards the size, and are dropped last, in that order.
    """
    whole = Feasibility(problem, solver)
    in_counts = counts_conflict(whole.problem, deadline, solver)
    test = Feasibility(counts_only(whole.problem), solver) if in_counts else whole
    problem = test.problem
    rigour = next((r for r in Rigour if test.possible(r, deadline) is False), None)
    if rigour is None:
        return None
    # Only plain rows can be told broken or not, so the rest stays in force until the end.
    rows = set(problem.source[problem.role == Role.REQUIRED].tolist()) - set(background)
    others = [s for s in _binding_sources(problem) if s not in rows and s not in background]
    rest = [*others, *(s for s in background if s in _binding_sources(problem))]
    search = _Search(test, rigour, deadline, frozenset(rest))

    lone = unreachable_source(problem)
    found = search.gather(frozenset(rows)) if lone is None else frozenset({lone} & rows)
    found = search.fewest(search.shrink(sorted(found))) | set(rest)
    for source in rest:
        if search.refutes(found - {source}):
            found -= {source}
    if rigour is not Rigour.FORMS:
        brief = deadline.within(CONFIRM_SECONDS)
        for source in sorted(found, key=lambda own: (own in background, own)):
            if test.surely_possible(brief, found - {source}) is False:
                found, rigour = found - {source}, Rigour.FORMS
    return Core(found, rigour, search.decided)


def _binding_sources(problem: Problem) -> list[int]:
    limits = {
        problem.enemies_source: len(problem.enemies) > 0,
        problem.max_overlap_source: problem.max_overlap is not None,
        problem.min_use_source: problem.min_use.any(),
        problem.max_use_source: (problem.max_use < problem.form_count).any(),
    }
    rows = problem.source[problem.role != Role.OBJECTIVE].tolist()
    links = [link.source for link in problem.links]
    return sorted({*rows, *links, *(source for source, binds in limits.items() if binds)})


@dataclass
class _Search:
    test: Feasibility
    rigour: Rigour
    deadline: Deadline
    always: Sources
    decided: bool = True

    def refutes(self, sources: Sources) -> bool:
        turn = self.deadline.within(self.deadline.remaining / 3)
        possible = self.test.possible(self.rigour, turn, sources)
        self.decided &= possible is not None
        return possible is False

    def gather(self, rows: Sources) -> Sources:
        """Chinneck's elastic filter: enforce whatever was broken until nothing is possible."""
        found: Sources = frozenset()
        while possible := self.test.possible(self.rigour, self.deadline, found | self.always):
            if not (broken := self.test.broken[self.rigour][-1] & rows):
                return rows
            found |= broken
        return rows if possible is None else found

    def shrink(
        self, suspects: list[int], given: Sources = frozenset(), grew: bool = True
    ) -> Sources:
        """Junker's QuickXplain: an irreducible part of `suspects` that conflicts with `given`."""
        if not suspects or (grew and self.refutes(given | self.always)):
            return frozenset()
        if len(suspects) == 1 or self.deadline.expired:
            return frozenset(suspects)
        first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        needed = self.shrink(second, given | set(first))
        return needed | self.shrink(first, given | needed, bool(needed))

    def fewest(self, found: Sources) -> Sources:
        """Try the smallest sets that every solution so far breaks, while they beat `found`."""
        for _ in range(MOST_TRIALS):
            broken = [own - self.always for own in self.test.broken[self.rigour]]
            broken = sorted(filter(None, set(broken)), key=lambda own: (len(own), sorted(own)))
            candidates = (
                _hitting_set(broken, size, self.deadline) for size in range(1, len(found))
            )
            trial = next((own for own in candidates if own is not None), None)
            if trial is None:
                break
            possible = self.test.possible(self.rigour, self.deadline, trial | self.always)
            if not possible:
                return found if possible is None else self.shrink(sorted(trial))
        return found


def _hitting_set(sets: list[Sources], size: int, deadline: Deadline) -> Sources | None:
    """At most `size` elements with one in every set, if there are such."""
    if not sets:
        return frozenset()
    disjoint, covered = 0, set[int]()
    for own in sets:
        if covered.isdisjoint(own):
            disjoint, covered = disjoint + 1, covered | own
    if disjoint > size or deadline.expired:
        return None
    for element in sorted(sets[0]):
        rest = _hitting_set([own for own in sets if element not in own], size - 1, deadline)
        if rest is not None:
            return rest | {element}
    return None
