"""Rounds of compiled work on one layout, and how the forms stand between them."""

from dataclasses import dataclass

import numpy as np

from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.problem.model import Role
from ata_speed.solvers.outcome import ranking
from ata_speed.solvers.search import visits
from ata_speed.solvers.search.descent import HEAVIEST_RULE
from ata_speed.solvers.search.layout import Layout
from ata_speed.solvers.search.loading import new_state, set_bounds
from ata_speed.solvers.search.state import FORCED, WISH, new_sieve


@dataclass(frozen=True)
class Standing:
    """The search's own view of its forms. Only the verdict is believed."""

    valid: bool
    deviation: float
    objective: float  # oriented so that more is better; 0 without one
    shortfall: float

    @property
    def rank(self) -> tuple[float, ...]:
        return ranking(self.deviation, -self.objective, self.shortfall)


class Engine:
    """The forms under search, with adjustable levels for their targets and objective."""

    def __init__(self, layout: Layout, rng: np.random.Generator) -> None:
        self.layout = layout
        self.state, self.panel = new_state(layout, rng)
        self.sieve = new_sieve()
        self.level = 1.0
        role = layout.rows.role
        self._matched = np.flatnonzero((role >= Role.TARGET) & (role < Role.OBJECTIVE))
        self._optimized = np.flatnonzero(role == Role.OBJECTIVE)
        self._wished = np.flatnonzero(role == Role.PREFERRED)
        self._sign = 1.0 if layout.maximize else -1.0
        self.demand(-np.inf)

    @property
    def work(self) -> int:
        """A clock that, unlike time, reads the same on every machine."""
        return int(self.state.shared["work"][0])

    @property
    def objective_spread(self) -> float:
        """How far a typical swap moves the objective."""
        return float(self.state.rows["spread"][self._optimized].max(initial=1e-9))

    def choices(self, form: int) -> Ints:
        return self.state.members[form, : self.state.forms["size"][form]].astype(np.int64)

    def place(self, form: int, choices: Ints, length: float = 0) -> None:
        """Start a form from its forced choices and these, topped up at random to `length`."""
        forced = np.flatnonzero(self.state.marks[form, : self.layout.choice_count] == FORCED)
        wanted = np.concatenate([forced, choices]).astype(np.int64)
        size = min(round(length / self.layout.size.mean()), self.state.members.shape[1])
        visits.place(self.state, self.panel, form, wanted, size)

    def demand(self, objective: float) -> None:
        """Ask every objective row to reach this value, oriented as in `Standing`."""
        self.demanded = objective
        bounds = np.sort(self._sign * np.array([max(objective, -1e25), np.inf]))
        low, high = (np.full(len(self._optimized), bound) for bound in bounds)
        set_bounds(self.state.rows, self._optimized, low, high)

    def forget_drift(self) -> None:
        """Fade the biases, which grow without end on an aim that is out of reach."""
        self.state.cells["bias"] *= 0.5

    def share_drift(self, pending: Flags) -> None:
        """Pass the pending forms' biases on, so that finished forms give up what is scarce."""
        count = len(pending)
        bias, applies = self.state.cells["bias"][:count], self.layout.rows.applies[:count]
        wanting = applies[pending].sum(axis=0)
        mean = bias[pending].sum(axis=0) / np.maximum(wanting, 1)
        bias += 0.3 * (mean - bias) * (applies & ~pending[:, None] & (wanting > 0))
        failures = self.state.forms["failures"]
        failures[:] = np.maximum(failures, visits.FAILURES_BEFORE_EXCHANGES)

    def scale_wishes(self, factor: float) -> None:
        self.state.rows["linear"][self._wished] *= factor

    def failing(self) -> Flags:
        """Per form without parts: whether it fails at the present levels."""
        s = self.state
        goal, tolerance = self._goals(steering=True)
        reach = self.level * tolerance
        set_bounds(s.rows, self._matched, goal - reach, goal + reach)
        failing = self._parts_of(self._outside()[:, s.rows["kind"] != WISH])
        return failing | (s.forms["clashes"] > 0) | self.copies()

    def unfinished(self) -> Flags:
        """The failing forms, with the others marked as finished for the next visits."""
        failing = self.failing()
        self.state.forms["finished"] = ~failing
        self.state.forms["failures"][~failing] = 0
        return failing

    def wishing(self) -> Flags:
        """Per form without parts: whether it falls short on a preference."""
        return self._parts_of(self._outside()[:, self._wished])

    def underused(self) -> Flags:
        return self.state.units["use"] < self.state.units["min_use"]

    def press_for_use(self) -> None:
        """Raise all needs, or one unused item would just take turns with another."""
        need, underused = self.state.units["need"], self.underused()
        if underused.any():
            need[:] = np.minimum(need * np.where(underused, 3, 1.5), HEAVIEST_RULE)

    def visit(self, forms: Ints) -> None:
        visits.visit(self.state, self.panel, self.sieve, forms.astype(np.int64))

    def standing(self) -> Standing:
        s, rows = self.state, self.layout.rows
        broken = self._outside()[:, rows.role == Role.REQUIRED].any() or s.forms["clashes"].any()
        goal, tolerance = self._goals(steering=False)
        gaps = np.abs(self._totals(self._matched) - goal) / np.maximum(tolerance, 1e-12)
        wished = self._totals(self._wished)
        short = np.fmax(
            np.fmax(rows.low[self._wished] - wished, wished - rows.high[self._wished]), 0
        )
        worst = np.fmin.reduce(self._sign * self._totals(self._optimized), None, initial=np.inf)
        return Standing(
            valid=not (broken or self.underused().any() or self.copies().any()),
            deviation=float(np.fmax.reduce(gaps, None, initial=0.0)),
            objective=float(worst) if len(self._optimized) else 0.0,
            shortfall=float((short * rows.weight[self._wished]).sum()),
        )

    def mean_objective(self) -> float:
        totals = self._totals(self._optimized)
        return self._sign * float(np.nanmean(totals)) if totals.size else 0.0

    def _totals(self, rows: Ints) -> Floats:
        """Forms by these rows; NaN where one does not apply."""
        return np.where(
            self.layout.rows.applies[:, rows], self.state.cells["total"][:, rows], np.nan
        )

    def _goals(self, *, steering: bool) -> tuple[Floats, Floats]:
        """Goal and tolerance of each target row.

        An `equal` row is judged by the middle of its totals but steered towards their mean, which
        is the only common value there can be when the forms share out a fixed stock of items.
        Through its bias, a form that cannot move draws that mean to itself.
        """
        rows, matched = self.layout.rows, self._matched
        low, high = rows.low[matched], rows.high[matched]
        goal, tolerance = (high + low) / 2, (high - low) / 2
        equal = rows.role[matched] != Role.TARGET
        if equal.any():
            totals = self._totals(matched[equal])
            middle = (np.fmax.reduce(totals) + np.fmin.reduce(totals)) / 2
            # A bias takes several steps in one visit; undamped, the mean would swing ever wider.
            pulled = totals + self.state.cells["bias"][:, matched[equal]] / 4
            goal[equal] = np.nanmean(pulled, axis=0) if steering else middle
            relative = rows.role[matched] == Role.EQUAL_RELATIVE
            tolerance[relative] *= np.abs(goal[relative])
        return goal, tolerance

    def _outside(self) -> Flags:
        rows, totals = self.state.rows, self.state.cells["total"]
        return self.layout.rows.applies & ((totals < rows["low"]) | (totals > rows["high"]))

    def _parts_of(self, cells: Flags) -> Flags:
        """Per form without parts: whether it, or a form it is part of, has one of these cells."""
        forms = np.count_nonzero(cells, axis=1) > 0
        own = forms[: self.layout.form_count].copy()
        for whole in self.layout.form_count + np.flatnonzero(forms[len(own) :]):
            own[list(self.layout.parts[whole])] = True
        return own

    def copies(self) -> Flags:
        """Per form without parts: whether it is empty or repeats an earlier one."""
        copies = np.ones(self.layout.form_count, bool)
        copies[np.unique(self.state.forms["signature"], return_index=True)[1]] = False
        return copies | (self.state.forms["size"] == 0)
