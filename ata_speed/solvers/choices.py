"""The columns that choose units, with the limits that hold whatever the blueprint says."""

from collections.abc import Iterator

import numpy as np

from ata_speed.models.arrays import Floats, Forms, Ints
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.layout import Layout, Scope, units_of
from ata_speed.solvers.linear import MOST_COEFFICIENTS, ModelBuilder, ModelTooLarge, Names, Terms


def coefficient_count(problem: Problem, layout: Layout) -> int:
    """Roughly how large the model will be, without building it."""
    two_sided = np.isin(problem.role, (Role.TARGET, Role.EQUAL, Role.EQUAL_RELATIVE))
    sizes = np.diff(problem.matrix.indptr) * (1 + two_sided)
    always = problem.unit_count + problem.enemies.size
    return sum(
        len(scope.blocks) * (int(sizes[problem.applies[scope.form]].sum()) + always)
        for scope in layout.scopes
    )


class Choices:
    """`columns[block, unit]` counts the block's forms that hold the unit."""

    def __init__(self, problem: Problem, layout: Layout) -> None:
        if coefficient_count(problem, layout) > MOST_COEFFICIENTS:
            raise ModelTooLarge
        self.problem, self.layout, self.builder = problem, layout, ModelBuilder()
        self._fixed_uses = np.bincount(
            np.concatenate([*layout.fixed.values(), np.empty(0, int)]), minlength=problem.item_count
        )
        self.uses_left = np.maximum(problem.max_use - self._fixed_uses, 0)
        self.columns = np.array([self._add_block(forms) for forms in layout.blocks])
        self._limit_use()
        for scope in layout.scopes:
            if scope.blocks:
                self._part_enemies(scope)
                self._forbid_repeats(scope)

    def label(self, form: int, count: int = 1) -> str:
        return self.problem.form_names[form] + (f" and {count - 1} more" if count > 1 else "")

    def terms(
        self, scope: Scope, rows: Ints, units: Ints, values: Floats | float
    ) -> Iterator[Terms]:
        """Coefficients on units, as coefficients on the columns that a scope adds up."""
        for block, times in scope.blocks.items():
            yield rows, self.columns[block, units], values * times

    def forms_at(self, point: Floats) -> Forms:
        """The forms that a solution stands for, when each block is one form."""
        forms = dict(self.layout.fixed)
        for (form,), columns in zip(self.layout.blocks, self.columns, strict=True):
            forms[form] = np.flatnonzero(point[columns[: self.problem.item_count]] > 0.5)
        return tuple(forms.get(form, np.empty(0, int)) for form in range(self.problem.form_count))

    def hint(self, forms: Forms) -> Floats | None:
        """The part of a point that follows from `forms`, if they cover every block."""
        point = np.full(self.builder.column_count, np.nan)
        for (form,), columns in zip(self.layout.blocks, self.columns, strict=True):
            if form >= len(forms) or not len(forms[form]):
                return None
            point[columns] = 0
            point[columns[units_of(self.problem, forms[form])]] = 1
        return point

    def _named(self, rule: str, units: Ints, label: str = "") -> Names:
        return lambda: (f"{rule} {self.problem.unit_names[unit]} {label}" for unit in units)

    def _add_block(self, forms: tuple[int, ...]) -> Ints:
        problem, size, label = self.problem, len(forms), self.label(forms[0], len(forms))
        units = np.arange(problem.unit_count)
        most = np.full(problem.unit_count, size)
        most[: problem.item_count] = np.minimum(self.uses_left, size)
        columns = self.builder.add_columns(
            self._named("x", units, label), len(units), 0, most, integer=True
        )
        self._tie_sets(columns, size, label)
        if not self._never_empty(forms[0]):
            terms = [(0, columns[: problem.item_count], 1.0)]
            self.builder.add_row(f"not empty {label}", terms, low=size)
        return columns

    def _never_empty(self, form: int) -> bool:
        problem = self.problem
        return bool(
            (problem.applies[form] & (problem.role == Role.REQUIRED) & (problem.low > 0)).any()
        )

    def _tie_sets(self, columns: Ints, size: int, label: str) -> None:
        """A set is on a form exactly when one of its items is."""
        problem, add_rows = self.problem, self.builder.add_rows
        members = np.flatnonzero(problem.set_of >= 0)
        sets = np.arange(problem.item_count, problem.unit_count)
        own, every = problem.set_of[members], np.arange(len(sets))
        items: Terms = (own, columns[members], 1.0)
        terms = [items, (every, columns[sets], -1.0)]
        add_rows(self._named("set gives an item", sets, label), len(sets), terms, low=0)
        if size == 1:
            terms = [items, (every, columns[sets], -np.bincount(own, minlength=len(sets)))]
            add_rows(self._named("items bring set", sets, label), len(sets), terms, high=0)
        else:  # counts need a row per item to say the same
            each = np.arange(len(members))
            terms = [(each, columns[members], 1.0), (each, columns[sets[own]], -1.0)]
            add_rows(self._named("item brings set", members, label), len(members), terms, high=0)

    def _limit_use(self) -> None:
        problem, blocks = self.problem, self.layout.blocks
        free = sum(map(len, blocks))
        still_to_come = problem.form_count - free - len(self.layout.fixed)
        low = problem.min_use - self._fixed_uses - still_to_come
        shared = (self.uses_left > 0) & (self.uses_left < free) & (len(blocks) > 1)
        items = np.flatnonzero((low > 0) | shared)
        self.builder.add_rows(
            self._named("item use", items),
            len(items),
            [(np.arange(len(items)), self.columns[:, items], 1.0)],
            np.where(low > 0, low, -np.inf)[items],
            self.uses_left[items],
        )

    def _part_enemies(self, scope: Scope) -> None:
        names, label = self.problem.unit_names, self.label(scope.form, scope.count)
        pairs = self.problem.enemies.reshape(-1, 2)
        self.builder.add_rows(
            lambda: (f"enemies {names[one]} {names[other]} {label}" for one, other in pairs),
            len(pairs),
            self.terms(scope, np.arange(len(pairs))[:, None], pairs, 1.0),
            high=scope.count - np.isin(pairs, scope.held).any(axis=1),
        )

    def _forbid_repeats(self, scope: Scope) -> None:
        """No item or set stands twice among a form's parts."""
        problem = self.problem
        if len(problem.parts[scope.form]) == 1:
            return
        could_repeat = np.ones(problem.unit_count, bool)
        could_repeat[: problem.item_count] = (problem.max_use > 1) & (problem.set_of < 0)
        units = np.flatnonzero(could_repeat)
        self.builder.add_rows(
            self._named("once only", units, self.label(scope.form, scope.count)),
            len(units),
            self.terms(scope, np.arange(len(units)), units, 1.0),
            high=scope.count - np.isin(units, scope.held),
        )
