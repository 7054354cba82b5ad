"""How many items forms have in common, and how often items are used."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ata_speed.problem.verdict import Verdict
from ata_speed.report import charts
from ata_speed.report.document import Block, Chart, Section
from ata_speed.report.wording import count, number, percent, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ata_speed.models.arrays import Ints

MOST_FORMS_IN_GRID = 12


def overlap_section(verdict: Verdict) -> Section:
    spec, uses = verdict.spec, verdict.uses
    used = np.count_nonzero(uses)
    sentences = [
        f"{'The form uses' if len(verdict.forms) == 1 else 'The forms use'} {used:,} of the "
        f"bank's {count(len(uses), 'item')} ({percent(used / len(uses))})."
    ]
    pictures: list[Block] = []
    if uses.max() > 1:
        pairs = verdict.overlap[np.triu_indices(len(verdict.forms), 1)]
        limit = f" The limit, which leaves anchors out, is {spec.max_overlap}."
        sentences.append(
            f"Two forms share {span(pairs)} items, {number(round(pairs.mean(), 1))} on average."
            + limit * (spec.max_overlap is not None)
        )
        sentences.append(f"No item is on more than {count(uses.max(), 'form')}.")
        pictures = [_overlap_chart(verdict, pairs), _use_chart(uses)]
    elif len(verdict.forms) > 1:
        sentences.append("No two forms share an item.")
    if spec.reference is not None:
        shared = [len(np.intersect1d(items, spec.reference)) for items in verdict.forms]
        sentences.append(
            f"Items in common with the reference: {span(shared)}."
            if any(shared)
            else "No item comes from the reference."
        )
    if len(spec.bank.enemies) and not any(each.rule == "enemies" for each in verdict.findings):
        pairs_known = count(len(spec.bank.enemies), "enemy pair")
        sentences.append(f"The bank names {pairs_known}; no form holds one.")
    return Section("Overlap and item use", [" ".join(sentences), *pictures])


def _overlap_chart(verdict: Verdict, pairs: Ints) -> Chart:
    title = "Items that two forms share"
    if len(verdict.forms) > MOST_FORMS_IN_GRID:
        return Chart(
            "overlap",
            title,
            lambda ax: _tally(ax, pairs, "Items shared", "Pairs of forms"),
            left=0.85,
        )
    names = [plan.name for plan in verdict.spec.forms[: len(verdict.forms)]]
    rows = columns = [charts.label(name) for name in names]
    if max(map(len, rows)) * len(rows) > 40:  # too long to stand side by side
        columns = [str(rank) for rank in range(1, len(names) + 1)]
        rows = [f"{name} ({rank})" for name, rank in zip(rows, columns, strict=True)]

    def draw(axes: Axes) -> None:
        shared = np.ma.masked_where(np.eye(len(names), dtype=bool), verdict.overlap)
        darkest, edges = max(pairs.max(), 1), np.arange(len(names) + 1) - 0.5
        axes.grid(False)
        axes.pcolormesh(edges, edges, shared, cmap="Blues", vmin=0, vmax=1.25 * darkest, ec="white")
        for row, column in np.argwhere(~shared.mask):
            color = "white" if shared[row, column] > 0.7 * darkest else charts.INK
            axes.text(column, row, str(shared[row, column]), ha="center", va="center", color=color)
        axes.set_xticks(range(len(names)), columns)
        axes.set_yticks(range(len(names)), rows)
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)

    return Chart("overlap", title, draw, left=0.25 + 0.072 * max(map(len, rows)))


def _use_chart(uses: Ints) -> Chart:
    title = "How often items are used"
    return Chart("item use", title, lambda axes: _tally(axes, uses, "Forms per item", "Items"))


def _tally(axes: Axes, values: Ints, across: str, up: str) -> None:
    seen, times = np.unique(values, return_counts=True)
    if np.ptp(seen) < 40:
        axes.bar(seen, times, width=0.8, color=charts.BLUE)
    else:
        axes.stairs(
            np.bincount(values), np.arange(seen[-1] + 2) - 0.5, fill=True, color=charts.BLUE
        )
    axes.locator_params(integer=True, min_n_ticks=1)
    axes.grid(False, axis="x")
    axes.set(xlabel=across, ylabel=up)
