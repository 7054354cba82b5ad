"""The charts of a fairness study."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ata_speed.analysis.fairness.design import Covariate
from ata_speed.analysis.fairness.study import Study
from ata_speed.models.arrays import Flags, Floats
from ata_speed.report.charts import BLUE, GREY, ORANGE, PALETTE, comparison, label, legend
from ata_speed.report.charts import percent_axis as as_percent
from ata_speed.report.document import Chart
from ata_speed.report.fairness.verdict import effect_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_COVARIATES, MOST_LEVELS, MOST_DENSITIES, MOST_POINTS = 3, 5, 6, 1500


def _covariates(study: Study) -> Iterator[tuple[str, list[tuple[str, Flags]], str]]:
    """A suffix for titles, the groups to draw, and a caption for any groups left out."""
    size = len(study.responses.person_ids)
    everyone = Covariate("", ("Everyone",), np.zeros(size, int))
    for covariate in study.design.covariates[:MOST_COVARIATES] or [everyone]:
        largest = np.argsort(-np.bincount(covariate.level_of), kind="stable")[:MOST_LEVELS]
        groups = [(covariate.levels[code], covariate.level_of == code) for code in sorted(largest)]
        cut = len(covariate.levels) > MOST_LEVELS
        caption = f" The {MOST_LEVELS} largest groups are shown." if cut else ""
        yield covariate.name and f" by {covariate.name}", groups, caption


def position_charts(study: Study) -> list[Chart]:
    def draw(term: str, levels: list[str], *panels: Axes) -> None:
        for axes, measure in zip(panels, ("attempted", "correct"), strict=True):
            for level in levels:
                rows = study.positions.query("term == @term and level == @level")
                axes.plot(rows["position"], rows[measure], marker=".", ms=4, label=label(level))
            _by_position(axes, measure.capitalize())
        legend(panels[0])

    return [
        Chart(
            f"positions{by}",
            f"Attempted and correct at each position{by}",
            partial(draw, by.removeprefix(" by "), [level for level, _ in groups]),
            f"Proportions of the whole group, whether or not they got that far.{caption}",
            wide=True,
            panels=2,
        )
        for by, groups, caption in _covariates(study)
    ]


def _by_position(axes: Axes, measure: str) -> None:
    axes.set(xlabel="Position", ylabel=measure, ylim=(0, 1.03))
    axes.locator_params(axis="x", integer=True)
    as_percent(axes.yaxis)


def scatter_chart(study: Study) -> Chart:
    by, groups, caption = next(_covariates(study))
    traits = study.persons[["ability", "completion"]].to_numpy()
    shown = np.random.default_rng(0).permutation(len(traits)) < MOST_POINTS

    def draw(axes: Axes) -> None:
        for (level, members), colour in zip(groups, PALETTE, strict=False):
            style: dict[str, Any] = {"color": colour, "markeredgewidth": 0}
            on_top = 3 - members.mean()  # a small group would vanish under a large one
            axes.plot(*traits[members & shown].T, "o", ms=3.5, alpha=0.5, zorder=on_top, **style)
            axes.plot([], [], "o", ms=5, label=label(level), **style)
        axes.set(xlabel="Ability", ylabel="Completion")
        legend(axes)

    sample = "" if shown.all() else f" A random {MOST_POINTS:,} people are shown."
    caption = f"Posterior means, which are pulled towards the group's mean.{caption}{sample}"
    return Chart("traits", f"People's two traits{by}", draw, caption)


def reach_chart(study: Study) -> Chart:
    def draw(axes: Axes) -> None:
        assert study.fit is not None
        rows = study.positions.query("term == ''")
        axes.plot(rows["position"], rows["reached"], marker=".", label="Observed")
        comparison(axes, rows["position"], study.fit.expected_reach, "Model")
        _by_position(axes, "Reached")
        legend(axes)

    caption = f"The curves differ by at most {100 * study.reach_misfit:.1f} percentage points."
    return Chart("reach", "How well the model describes stopping", draw, caption)


def density_charts(study: Study) -> list[Chart]:
    assert study.fit is not None
    fit = study.fit

    def draw(rows: Any, xlabel: str, axes: Axes) -> None:
        for (place, row), colour in zip(rows.iterrows(), (BLUE, ORANGE), strict=False):
            x, y = _smoothed(fit.draws[place].ravel())
            inside = (x >= row["low"]) & (x <= row["high"])
            axes.plot(x, y, color=colour, label=row["name"].capitalize())
            axes.fill_between(x[inside], y[inside], color=colour, alpha=0.15, linewidth=0)
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set(xlabel=xlabel, yticks=[], ylim=(0, None))
        legend(axes)

    effects, charts = fit.of_kind("standardized effect"), []
    for start in range(0, min(len(effects), 2 * MOST_DENSITIES), 2):
        rows = effects.iloc[start : start + 2]
        name = effect_name(rows.iloc[0])
        drawing = partial(draw, rows, "Standardized effect")
        charts.append(
            Chart(f"posterior {name}", f"Effect of {name}", drawing, height=2.4, left=0.3)
        )
    drawing = partial(draw, fit.of_kind("latent").query("name == 'correlation'"), "Correlation")
    title = "Correlation of the traits"
    alone = len(charts) % 2 == 0
    last = Chart("posterior correlation", title, drawing, wide=alone, height=2.4, left=0.3)
    return [*charts, last]


def _smoothed(draws: Floats) -> tuple[Floats, Floats]:
    """A normal kernel density, from a fine histogram."""
    width = 1.3 * draws.std() * len(draws) ** -0.2
    span = np.quantile(draws, [0.0005, 0.9995]) + np.array([-2, 2]) * width
    counts, edges = np.histogram(draws, 120, tuple(span))
    x = (edges[1:] + edges[:-1]) / 2
    kernel = np.exp(-0.5 * ((x[:, None] - x) / width) ** 2) / (width * np.sqrt(2 * np.pi))
    return x, kernel @ counts / len(draws)
