"""The search for shadow tests: one form's rules, and gains that change with every item."""

import numpy as np

from ata_speed.models.arrays import Flags, Floats
from ata_speed.problem.model import Problem
from ata_speed.solvers.search.layout import lay_out, needs_planning
from ata_speed.solvers.search.loading import new_state
from ata_speed.solvers.search.shadow_descent import improve_tests
from ata_speed.solvers.search.shadow_state import TALLY, Shadows
from ata_speed.solvers.search.state import BARRED, FORCED, LIMIT, NONE, OPEN, RULE, State, new_panel

PATIENCE = 3


class ShadowSearch:
    """For a problem of one form whose rows are all requirements. Threads may share it.

    Attributes
    ----------
    choice_of
        Per item, a number that it shares with the items that it can only be taken with.
    required
        Per item, whether a rule puts it on every test.
    """

    def __init__(self, problem: Problem) -> None:
        layout, self.choice_of = lay_out(problem)
        self.required = layout.marks[0, self.choice_of] == FORCED
        rows, choices = layout.rows, layout.choice_count
        state, panel = new_state(layout, np.random.default_rng(0))
        self._state = state._replace(members=np.zeros((1, choices + 1), np.int32))

        # Every penalty is linear, and 1 for about one item too many.
        records = state.rows
        typical = rows.per_row(np.abs(rows.matrix.data)) / np.diff(rows.matrix.indptr).clip(1)
        step = np.where(records["kind"] == LIMIT, records["spread"], typical)
        records["kind"], records["linear"], records["square"] = RULE, 1 / step.clip(1e-9), 0.0
        records["pull_low"], records["pull_high"] = rows.low, rows.high
        records["low"], records["high"] = rows.low - 1e-8, rows.high + 1e-8

        # With a single form, the panel can hold every choice once and for all.
        order, counts = np.arange(choices), int(panel.shape["counts"][0])
        self._panel = new_panel(order, panel.slot_rows, counts, len(state.units), choices)
        self._panel.units[:] = order
        self._panel.shape["width"] = self._panel.shape["free"] = choices
        self._panel.values[:, :choices] = rows.matrix[panel.slot_rows][:, :choices].toarray()

        unit_of_set = np.zeros(problem.unit_count - problem.item_count, np.int64)
        in_sets = np.flatnonzero(problem.set_of >= 0)
        own = self.choice_of[in_sets]
        divisible = layout.set_of[own] != NONE
        unit_of_set[problem.set_of[in_sets]] = np.where(divisible, layout.set_of[own], own)
        by_set = np.argsort(layout.set_of, kind="stable")
        set_starts = np.searchsorted(
            layout.set_of[by_set], np.arange(choices, len(state.units) + 1)
        )
        unit_of = np.concatenate([self.choice_of, unit_of_set])
        self._constants = (unit_of, layout.size, layout.marks[0], set_starts, by_set)

        self._tally = tally = np.zeros(1, TALLY)
        tally["fixed_length"] = fixed = layout.lengths[0, 0] == layout.lengths[0, 1]
        tally["swaps_only"] = fixed and choices == problem.unit_count
        tally["bulky_sets"] = needs_planning(layout)

    def improve(
        self,
        tests: Flags,
        gains: Floats,
        *,
        forced: Flags,
        barred: Flags,
        loads: Floats | None = None,
        caps: Floats | float = np.inf,
        enough: Floats | float = np.inf,
        effort: int = 1,
    ) -> Flags:
        """For each person, a test whose sum of `gains` is no lower, and usually near the highest.

        Parameters
        ----------
        tests
            People by items. Each meets every rule, and holds what is `forced` and nothing `barred`.
        gains, loads
            People by units.
        caps
            Per person, the highest sum of `loads`. A test that is above it gets no higher.
        enough
            Per person, a sum of gains at which the search may stop.
        """
        people, s, p = len(tests), self._state, self._panel
        state = State(*(array.copy() for array in s))
        scratch = ("prices", "costs", "scores", "best")
        panel = p._replace(**{name: getattr(p, name).copy() for name in scratch})
        tally = self._tally.copy()
        tally["patience"] = PATIENCE * effort
        units = len(s.units)
        work = Shadows(
            np.ascontiguousarray(gains, float),
            np.zeros(gains.shape) if loads is None else np.ascontiguousarray(loads, float),
            np.full(people, caps, float),
            np.full(people, enough, float),
            np.where(forced, np.int8(FORCED), np.where(barred, np.int8(BARRED), np.int8(OPEN))),
            tests.copy(),
            *self._constants,
            tally,
            np.zeros(units),
            np.zeros(units),
            np.zeros((2, len(p.scores)), np.float32),
            np.zeros(units, np.int64),
            np.zeros(units, np.int64),
        )
        improve_tests(state, panel, work)
        return work.tests
