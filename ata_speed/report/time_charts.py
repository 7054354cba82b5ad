"""Pictures of total time, after Figures 8 and 9 of van der Linden (2011)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from ata_speed.models.arrays import Floats
from ata_speed.models.distribution import TotalTime
from ata_speed.report import charts
from ata_speed.report.document import Chart
from ata_speed.report.wording import minutes, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 30  # under one key; more would only thicken the same band
POINTS = 120


@dataclass(frozen=True, eq=False)
class TimeCurves:
    """Distributions of total time to draw.

    Attributes
    ----------
    bundles
        Each key gets a colour: a form with its one curve, or a group with a curve per form.
        `charts.bundles(names, totals)` makes them from forms.
    dashed
        Curves to compare with, such as {"Reference": total}.
    limits_seconds
        Time limits to mark.
    observed_seconds
        Total times from a log.
    """

    bundles: Mapping[str, Sequence[TotalTime]]
    dashed: Mapping[str, TotalTime] = field(default_factory=dict)
    limits_seconds: Sequence[float] = ()
    observed_seconds: Floats | None = None

    def density_chart(
        self, caption: str = "", name: str = "time density", title: str = "Total time"
    ) -> Chart:
        return Chart(name, title, self._draw_density, self._caption(caption))

    def risk_chart(
        self,
        caption: str = "",
        name: str = "out of time",
        title: str = "Proportion out of time at each limit",
        mark: float | None = None,
    ) -> Chart:
        """`mark` is a proportion to draw a line at."""
        return Chart(name, title, lambda axes: self._draw_risk(axes, mark), self._caption(caption))

    def _caption(self, caption: str) -> str:
        if all(len(totals) <= MOST_CURVES for totals in self.bundles.values()):
            return caption
        return f"{caption} Drawn for {MOST_CURVES} forms, evenly from the shortest to the longest."

    @cached_property
    def _drawn(self) -> dict[str, list[TotalTime]]:
        drawn = {}
        for key, totals in self.bundles.items():
            long_limit = totals[0].limit(0.05)
            risks = [total.risk(long_limit) for total in totals]
            drawn[key] = [totals[form] for form in charts.spread(risks, MOST_CURVES)]
        return drawn

    def _grid(self, first_risk: float, last_risk: float) -> Floats:
        extremes = [total for totals in self._drawn.values() for total in {totals[0], totals[-1]}]
        ends = [t.limit([first_risk, last_risk]) for t in [*extremes, *self.dashed.values()]]
        if self.observed_seconds is not None:
            ends.append(np.quantile(self.observed_seconds, [1 - first_risk, 1 - last_risk]))
        low, high = np.min(ends), np.max(ends)
        # A limit far from everyone's time would squeeze the curves into a spike.
        reach = 1.5 * (high - low)
        near = [limit for limit in self.limits_seconds if low - reach < limit < high + reach]
        margin = 0.05 * (high - low)
        low = min([low, *(limit - margin for limit in near)])
        high = max([high, *(limit + margin for limit in near)])
        return np.linspace(max(low, 0), high, POINTS)

    def _draw_density(self, axes: Axes) -> None:
        grid = self._grid(0.9995, 0.002)
        if self.observed_seconds is not None:
            counts, edges = np.histogram(self.observed_seconds, np.linspace(grid[0], grid[-1], 41))
            per_minute = counts / len(self.observed_seconds) / np.diff(edges / 60)
            axes.stairs(per_minute, edges / 60, fill=True, color="#c9d1d9", label="Observed")
        elif len(self._drawn) == 1:
            (totals,) = self._drawn.values()
            typical = 60 * totals[len(totals) // 2].density(grid)
            axes.fill_between(grid / 60, typical, color=charts.SKY, alpha=0.14, linewidth=0)
        self._draw(axes, grid, lambda total: 60 * total.density(grid))
        axes.set_xlabel("Total time (minutes)")
        axes.set_ylabel("Test takers per minute")

    def _draw_risk(self, axes: Axes, mark: float | None) -> None:
        grid = self._grid(max(0.5, (1 + (mark or 0)) / 2), min(0.002, (mark or 1) / 2))
        if (observed := self.observed_seconds) is not None:
            longer = 1 - np.searchsorted(np.sort(observed), grid, "right") / len(observed)
            axes.fill_between(grid / 60, longer, color="#c9d1d9", linewidth=0, label="Observed")
        if mark is not None:
            axes.axhline(mark, color=charts.GREY, linewidth=0.9, linestyle=":")
            where = axes.get_yaxis_transform()
            axes.text(1, mark, percent(mark), transform=where, ha="right", va="bottom")
        self._draw(axes, grid, lambda total: total.risk(grid))
        axes.set_xlabel("Time limit (minutes)")
        axes.set_ylabel("Out of time")

    def _draw(self, axes: Axes, grid: Floats, height: Callable[[TotalTime], Floats]) -> None:
        heights = {key: [*map(height, totals)] for key, totals in self._drawn.items()}
        charts.keyed_curves(axes, grid / 60, heights)
        for (key, total), dashes in zip(self.dashed.items(), cycle(["--", ":", "-."])):
            charts.comparison(axes, grid / 60, height(total), key, dashes)
        in_view = sorted({limit for limit in self.limits_seconds if grid[0] <= limit <= grid[-1]})
        for rank, limit in enumerate(in_view[:4]):
            axes.axvline(limit / 60, color=charts.RED, linewidth=1)
            on_right = limit > grid[-POINTS // 5]
            axes.text(
                limit / 60 + (-1 if on_right else 1) * float(np.ptp(grid)) / 6000,
                0.97 - 0.08 * rank,
                minutes(limit),
                transform=axes.get_xaxis_transform(),
                ha="right" if on_right else "left",
                va="top",
                color=charts.RED,
            )
        axes.set_xlim(grid[0] / 60, grid[-1] / 60)
        axes.set_ylim(bottom=0)
        axes.locator_params(axis="x", steps=[1, 2, 5, 10])
        charts.percent_axis(axes.yaxis)
        charts.legend(axes)
