"""Choosing the sets first, where a form takes only some of a set's items.

No single swap can open or close such a set. So a coarser problem is searched, in which a set
is one choice that brings its average items, and the item search then works within the result.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.problem.model import Role
from ata_speed.solvers.search.deal import starting_lengths
from ata_speed.solvers.search.engine import Engine
from ata_speed.solvers.search.layout import Layout, Rows
from ata_speed.solvers.search.state import BARRED, FORCED, NONE

LEEWAY = 0.6  # how far average items may miss a row, in SDs of what choosing items can change
PLANNING_ROUNDS = 4


class SetPlanner:
    """Decides which sets each form of the `fine` search may draw on."""

    def __init__(self, fine: Engine, rng: np.random.Generator) -> None:
        self.fine, self.rng = fine, rng
        layout = fine.layout
        self._alone = np.flatnonzero(layout.set_of == NONE)
        self._set_count = layout.rows.matrix.shape[1] - layout.choice_count
        self._coarse_of = layout.set_of - layout.choice_count  # sets first, then the rest
        self._coarse_of[self._alone] = self._set_count + np.arange(len(self._alone))
        self.coarse = Engine(self._coarsen(layout), rng)
        self._planned = [np.zeros(0, int)] * layout.form_count

    def start(self) -> None:
        lengths = starting_lengths(self.fine.layout)
        self.coarse.demand(self.fine.demanded)
        for form, length in enumerate(lengths):
            self.coarse.place(form, np.zeros(0, int), length)
        self._settle(np.ones(len(lengths), bool))

    def adopt(self, choices: list[Ints]) -> None:
        """Take the sets of forms that are already in the fine search."""
        for form, own in enumerate(choices):
            self.coarse.place(form, np.unique(self._coarse_of[own]))
        self._settle(np.zeros(len(choices), bool))

    def replan(self, forms: Flags) -> None:
        """Give these forms other sets."""
        coarse = self.coarse
        marks = coarse.state.marks.copy()
        # The best items of a set beat its average ones by about as much as they do now.
        coarse.demand(self.fine.demanded - self.fine.mean_objective() + coarse.mean_objective())
        for form in np.flatnonzero(forms).tolist():
            own = coarse.choices(form)
            loose = own[(own < self._set_count) & (marks[form, own] != FORCED)]
            coarse.state.marks[form, self.rng.permutation(loose)[:1]] = BARRED
            coarse.place(form, own, coarse.layout.size[own].sum())
        self._settle(forms)
        coarse.state.marks[:] = marks

    def _settle(self, forms: Flags) -> None:
        coarse = self.coarse
        for turn in range(5 * PLANNING_ROUNDS):
            pending = coarse.unfinished()
            if turn >= PLANNING_ROUNDS and coarse.standing().valid:
                break
            coarse.press_for_use()
            coarse.visit(np.flatnonzero(forms if turn == 0 else forms & pending))
            forms = forms | (pending & (turn >= PLANNING_ROUNDS))
        coarse.state.forms["failures"] = 0
        plans = [np.sort(coarse.choices(form)) for form in range(len(forms))]
        changed = [f for f, plan in enumerate(plans) if not np.array_equal(plan, self._planned[f])]
        self._planned = plans
        # Every form lets go before any takes, since a set may have passed from one to another.
        for form in changed:
            closed = ~np.isin(self._coarse_of, plans[form]) & (self._coarse_of < self._set_count)
            marks = self.fine.layout.marks[form, : len(closed)]
            self.fine.state.marks[form, : len(closed)] = np.where(
                closed & (marks != FORCED), BARRED, marks
            )
            self.fine.place(form, self.fine.choices(form))
        for form in changed:
            self._draw_items(form)

    def _draw_items(self, form: int) -> None:
        fine, own = self.fine, self.fine.choices(form)
        available = fine.state.units["use"] < fine.state.units["max_use"]
        drawn = [own]
        for choice in np.setdiff1d(self._planned[form], self._coarse_of[own]):
            members = np.flatnonzero(self._coarse_of == choice)
            members = self.rng.permutation(members[available[members]])
            drawn.append(members[: round(self.coarse.layout.size[choice])])
        fine.place(form, np.concatenate(drawn))
        fine.state.forms["failures"][form] = 0

    def _coarsen(self, layout: Layout) -> Layout:
        count, of = self._set_count + len(self._alone), self._coarse_of
        marks = np.zeros((layout.form_count, count), np.int8)
        marks[:, self._set_count :] = layout.marks[:, self._alone]
        open_choices = layout.marks[:, : len(of)] != BARRED
        by_set = csr_array((layout.size, (np.arange(len(of)), of)), (len(of), count))
        stock = by_set.sum(axis=0)
        least, most, local = self._items_per_set(layout, stock)
        marks[open_choices @ by_set < least] = BARRED
        forms, forced = np.nonzero(layout.marks[:, : len(of)] == FORCED)
        marks[forms, of[forced]] = FORCED

        take = np.minimum((least + most) / 2, stock)
        min_use = np.zeros(count, int)
        np.maximum.at(min_use, of, layout.min_use)
        room = (layout.max_use @ by_set) / take
        enemies = of[layout.enemies]
        return replace(
            layout,
            rows=self._coarse_rows(layout, local, take / stock, least, most),
            set_of=np.full(count, NONE),
            size=take,
            overlap_size=np.round(np.bincount(of, layout.overlap_size) * (take / stock) ** 2),
            min_use=min_use,
            max_use=np.clip(
                room.astype(int), np.maximum((marks == FORCED).sum(axis=0), 1), len(marks)
            ),
            marks=marks,
            enemies=enemies[(enemies >= self._set_count).all(axis=1)],
        )

    def _items_per_set(self, layout: Layout, stock: Floats) -> tuple[Floats, Floats, Flags]:
        """The least and most items that each coarse choice gives, and the rows about one set."""
        rows, sets = layout.rows, self._set_count
        on_sets = rows.matrix.indices >= layout.choice_count
        local = (rows.per_row(on_sets) == 1) & (rows.per_row(on_sets & (rows.matrix.data < 0)) == 1)
        local &= rows.role <= Role.PREFERRED
        least, most = stock.copy(), stock.copy()
        least[:sets] = 1
        last = rows.matrix.indptr[1:][local] - 1
        own_set, bound = rows.matrix.indices[last] - layout.choice_count, -rows.matrix.data[last]
        required = rows.role[local] == Role.REQUIRED
        whole = rows.per_row(rows.matrix.data * ~on_sets)[local] == stock[own_set]
        lower, upper = required & (rows.low[local] == 0), required & whole & (rows.high[local] == 0)
        np.maximum.at(least, own_set[lower], bound[lower])
        np.minimum.at(most, own_set[upper], bound[upper])
        return least, np.maximum(most, least), local

    def _coarse_rows(
        self, layout: Layout, local: Flags, share: Floats, least: Floats, most: Floats
    ) -> Rows:
        rows, of, sets = layout.rows.take(np.flatnonzero(~local)), self._coarse_of, self._set_count
        in_set = of < sets
        columns = np.concatenate([of, np.arange(sets)])
        shares = np.concatenate([share[of], np.ones(sets)])
        averaging = csr_array((shares, (np.arange(len(columns)), columns)))
        matrix = (rows.matrix @ averaging).toarray()
        take = share * np.bincount(of, layout.size)
        length = starting_lengths(layout).mean()

        # Choosing items moves a total as far as drawing them without replacement would.
        squares = (rows.matrix.power(2) @ averaging).toarray()
        within = np.maximum(squares - matrix**2 / take, 0)[:, :sets] * (1 - share[:sets])
        leeway = LEEWAY * np.sqrt(within.sum(axis=1) / take.sum() * length)
        padded = np.append(in_set, np.zeros(sets, bool))
        loose = rows.per_row(padded[rows.matrix.indices]) > 0
        few = np.diff(rows.matrix.indptr) <= 8
        counts_all = loose & np.isclose(matrix, take).all(axis=1)
        softened = loose & np.isin(rows.role, (Role.REQUIRED, Role.TARGET))
        role = np.where(softened, Role.TARGET, rows.role)
        leeway = np.where(loose & (rows.role != Role.EQUAL_RELATIVE), leeway, 0)
        low, high = rows.low - leeway, rows.high + leeway
        reach = np.abs(matrix).max(axis=1) * length
        low = np.where(softened, np.maximum(low, np.minimum(high, 0) - reach), low)
        high = np.where(softened, np.minimum(high, np.maximum(low, 0) + reach), high)

        # On forms of one fixed length, judge the mean item, whatever number each set will give.
        if (layout.lengths == length).all() and len(layout.parts) == layout.form_count:
            typical = np.clip(matrix.sum(axis=1) / take.sum() * length, low, high) * softened
            matrix -= np.outer(typical / length, take)
            low, high = low - typical, high - typical

        coarse = Rows(csr_array(matrix), role, low, high, rows.weight, rows.applies, rows.pair)
        kept = coarse.take(np.flatnonzero(~(loose & few) & ~counts_all))
        return _with_length_rows(
            kept, rows.take(np.flatnonzero(counts_all & (rows.role == Role.REQUIRED))), least, most
        )


def _with_length_rows(rows: Rows, lengths: Rows, least: Floats, most: Floats) -> Rows:
    """Add that a form's sets can give few enough items, and enough."""
    count = len(lengths.role)
    matrix = np.vstack([rows.matrix.toarray(), np.repeat([least, most], count, axis=0)])
    return Rows(
        csr_array(matrix),
        np.append(rows.role, np.full(2 * count, Role.REQUIRED)),
        np.concatenate([rows.low, np.full(count, -np.inf), lengths.low]),
        np.concatenate([rows.high, lengths.high, np.full(count, np.inf)]),
        np.append(rows.weight, np.zeros(2 * count)),
        np.hstack([rows.applies, lengths.applies, lengths.applies]),
        np.append(rows.pair, np.full(2 * count, NONE)),
    )
