"""A problem's rows as a linear model, for one step of the ranking."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ata_speed.models.arrays import Floats, Ints
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.choices import Choices
from ata_speed.solvers.layout import Layout, Scope, longest
from ata_speed.solvers.linear import LinearModel, Terms


class Goal(StrEnum):
    DEVIATION = "largest deviation"
    LOSS = "worst objective"  # negated if the objective is maximized
    COST = "cost of preferences"


@dataclass(frozen=True)
class Stage:
    """What to minimize, and the limits on the other two goals."""

    goal: Goal
    # Where the goal is the deviation, the lowest that is of interest; otherwise its limit.
    deviation: float = 1.0
    loss: float = np.inf
    cost: float = np.inf
    # Relative tolerances are not linear. The model's deviation is above, at or below this level
    # exactly when the true one is.
    level: float = 1.0


class Formulation(Choices):
    """Adds every row of the problem to the columns that choose units."""

    def __init__(self, problem: Problem, layout: Layout, stage: Stage) -> None:
        super().__init__(problem, layout)
        self.stage = stage
        self.prefers = stage.goal is Goal.COST or stage.cost < np.inf
        self._penalties: list[Terms] = []
        self._lowers_deviation = stage.goal is Goal.DEVIATION
        if self._lowers_deviation:
            self._deviation = self.builder.add_column(Goal.DEVIATION, stage.deviation)
        if problem.has(Role.OBJECTIVE):
            least = -abs(problem.matrix[np.flatnonzero(problem.role == Role.OBJECTIVE)]).sum()
            self._loss = self.builder.add_column(Goal.LOSS, least, stage.loss)

        for scope in layout.scopes:
            if scope.blocks and scope.complete:
                rows = self._rows(scope, Role.REQUIRED)
                self._add(scope, rows, "", problem.low[rows], problem.high[rows])
                self._add_targets(scope)
                self._add_objective(scope)
                self._add_preferences(scope)
        for row in np.flatnonzero(np.isin(problem.role, (Role.EQUAL, Role.EQUAL_RELATIVE))):
            self._add_equal(int(row))

    def penalize(self, columns: ArrayLike, weights: ArrayLike) -> None:
        self._penalties.append((0, columns, weights))

    def finish(self) -> LinearModel:
        """The model. Nothing can be added after this."""
        if self.prefers:
            cost = self.builder.add_column(Goal.COST, 0, self.stage.cost)
            self.builder.add_row("preferences", [*self._penalties, (0, cost, -1.0)], high=0)
            if self.stage.goal is Goal.COST:
                return self.builder.build(cost)
        return self.builder.build(self._deviation if self._lowers_deviation else self._loss)

    def _rows(self, scope: Scope, role: Role) -> Ints:
        return np.flatnonzero(self.problem.applies[scope.form] & (self.problem.role == role))

    def _add(
        self,
        scope: Scope,
        rows: Ints,
        suffix: str,
        low: Floats | float = -np.inf,
        high: Floats | float = np.inf,
        extra: Iterable[tuple[ArrayLike, Floats | float]] = (),
    ) -> None:
        """For each row: low <= the mean total of the scope's forms + extra columns <= high."""
        if not len(rows):
            return
        matrix, label = self.problem.matrix[rows], self.label(scope.form, scope.count)
        held = matrix @ np.bincount(scope.held, minlength=matrix.shape[1])
        entries, each = matrix.tocoo(), np.arange(len(rows))
        self.builder.add_rows(
            lambda: (f"{self.problem.row_names[row]} {suffix} {label}" for row in rows),
            len(rows),
            [
                *self.terms(scope, entries.row, entries.col, entries.data),
                *((each, columns, values * scope.count) for columns, values in extra),
            ],
            low * scope.count - held,
            high * scope.count - held,
        )

    def _add_targets(self, scope: Scope) -> None:
        rows = self._rows(scope, Role.TARGET)
        low, high = self.problem.low[rows], self.problem.high[rows]
        goal, tolerance = (high + low) / 2, (high - low) / 2
        if self._lowers_deviation:
            self._add(scope, rows, "min", low=goal, extra=[(self._deviation, tolerance)])
            self._add(scope, rows, "max", high=goal, extra=[(self._deviation, -tolerance)])
        else:
            reach = tolerance * self.stage.deviation
            self._add(scope, rows, "", goal - reach, goal + reach)

    def _add_objective(self, scope: Scope) -> None:
        rows = self._rows(scope, Role.OBJECTIVE)
        if len(rows) and self.problem.maximize:
            self._add(scope, rows, "", low=0.0, extra=[(self._loss, 1.0)])
        elif len(rows):
            self._add(scope, rows, "", high=0.0, extra=[(self._loss, -1.0)])

    def _add_preferences(self, scope: Scope) -> None:
        rows = self._rows(scope, Role.PREFERRED)
        if not self.prefers or not len(rows):
            return
        problem, label = self.problem, self.label(scope.form, scope.count)
        misses = self.builder.add_columns(
            lambda: (
                f"{side} {problem.row_names[row]} {label}"
                for side in ("under", "over")
                for row in rows
            ),
            2 * len(rows),
        ).reshape(2, -1)
        self.penalize(misses, problem.weight[rows] * scope.count)
        extra = [(misses[0], 1.0), (misses[1], -1.0)]
        self._add(scope, rows, "", problem.low[rows], problem.high[rows], extra)

    def _add_equal(self, row: int) -> None:
        """|total - common value| <= the allowance, on every form of the row."""
        problem, rows = self.problem, np.array([row])
        scopes = [s for s in self.layout.scopes if s.complete and problem.applies[s.form, row]]
        if len(scopes) < 2 or not any(scope.blocks for scope in scopes):
            return
        name, tolerance = problem.row_names[row], problem.high[row]
        common = self.builder.add_column(f"common {name}", -np.inf)
        allowance: list[tuple[int, float]] = []
        if problem.role[row] == Role.EQUAL_RELATIVE:
            level = self.stage.level if self._lowers_deviation else self.stage.deviation
            allowance += ((part, tolerance * level) for part in self._magnitude(common, row))
            constant = 0.0
            if self._lowers_deviation:
                # Any positive size is exact at the level; a realistic one is nearly so elsewhere.
                size = abs(problem.matrix[rows]).mean() * self._longest[scopes[0].form] or 1.0
                allowance.append((self._deviation, tolerance * size))
                constant = -tolerance * size * level
        elif self._lowers_deviation:
            allowance, constant = [(self._deviation, tolerance)], 0.0
        else:
            constant = tolerance * self.stage.deviation
        negated = [(column, -value) for column, value in allowance]
        for scope in scopes:
            self._add(scope, rows, "min", low=-constant, extra=[(common, -1.0), *allowance])
            self._add(scope, rows, "max", high=constant, extra=[(common, -1.0), *negated])

    @cached_property
    def _longest(self) -> Ints:
        return longest(self.problem)

    def _magnitude(self, common: int, row: int) -> list[int]:
        """Columns that sum to the absolute value of a row's common value."""
        values, name, builder = (
            self.problem.matrix[[row]].data,
            self.problem.row_names[row],
            self.builder,
        )
        if (values >= 0).all():
            return [common]
        most = float(np.abs(values).sum())
        above, below = (builder.add_column(f"{side} zero {name}") for side in ("above", "below"))
        positive = builder.add_column(f"positive {name}", 0, 1, integer=True)
        builder.add_row(f"sign of {name}", [(0, [common, above, below], [1.0, -1.0, 1.0])], 0, 0)
        builder.add_row(f"if positive {name}", [(0, [above, positive], [1.0, -most])], high=0)
        builder.add_row(f"if negative {name}", [(0, [below, positive], [1.0, most])], high=most)
        return [above, below]
