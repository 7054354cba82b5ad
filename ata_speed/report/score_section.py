"""How hard finished forms are and how well they measure, beside the reference and the targets."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ata_speed.analysis.profiles import Profiles
from ata_speed.analysis.score_profiles import ScoreProfiles
from ata_speed.models.arrays import Floats
from ata_speed.report import charts
from ata_speed.report.document import Block, Chart, Section
from ata_speed.report.wording import span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 60
TITLE = "Difficulty and precision"


def score_section(profiles: Profiles, targets: pd.DataFrame, errors: bool = False) -> Section:
    """`targets` is a verdict's target table; `errors` adds the standard error of ability."""
    scores = profiles.scores
    if scores is None:
        return Section(TITLE, ["Nothing is shown: not every scored item has IRT parameters."])
    # A target with a condition concerns part of a form, so it is not on the form's curve.
    goals = targets[(targets["where"] == "") & targets["goal"].notna()]
    information, score = (goals[goals["measure"] == name] for name in ("information", "score"))
    blocks: list[Block] = [
        _chart(profiles, "information", lambda each: each.information, information),
        _chart(profiles, "expected score", lambda each: each.score, score),
    ]
    if errors:
        blocks.append(_chart(profiles, "standard error", lambda s: s.standard_error, goals[:0]))
    blocks.append(
        f"Among standard normal abilities the mean score is {span(scores.mean_score, _tenths)} "
        f"out of {span(scores.top_score)}, and marginal reliability is "
        f"{span(scores.reliability, '{:.3f}'.format)}."
    )
    return Section(TITLE, blocks)


def _tenths(value: float) -> str:
    return f"{value:,.1f}"


def _chart(
    profiles: Profiles, name: str, curve: Callable[[ScoreProfiles], Floats], goals: pd.DataFrame
) -> Chart:
    goals = goals[["at", "goal", "tolerance"]].drop_duplicates().sort_values("at")
    is_error = name == "standard error"

    def draw(axes: Axes) -> None:
        assert profiles.scores is not None
        abilities, heights = profiles.scores.abilities, curve(profiles.scores)
        bundles = charts.bundles(profiles.names, list(heights))
        for (key, own), color in zip(bundles.items(), charts.PALETTE, strict=False):
            drawn = charts.spread([height.mean() for height in own], MOST_CURVES)
            charts.curves(axes, abilities, np.array(own)[drawn], key, color)
        reference = None
        if profiles.reference and profiles.reference.scores:
            reference = curve(profiles.reference.scores)[0]
            charts.comparison(axes, abilities, reference, "Reference")
        if len(goals):
            _draw_goals(axes, goals, abilities, reference)
        axes.set(xlabel="Ability", ylabel=name.capitalize(), xlim=abilities[[0, -1]])
        # Errors grow without bound at the extremes.
        smallest = heights.min(axis=1)[np.isfinite(heights).any(axis=1)].max(initial=0.2)
        axes.set_ylim(0, 4 * smallest if is_error else None)
        charts.legend(axes)

    caption = "Rings mark the goals, and orange their tolerances." if len(goals) else ""
    if len(profiles.names) > MOST_CURVES:
        caption += f" Drawn for {MOST_CURVES} forms, evenly from the lowest to the highest."
    return Chart(
        name, name.capitalize(), draw, caption, wide=is_error, height=2.5 if is_error else 3
    )


def _draw_goals(
    axes: Axes, goals: pd.DataFrame, abilities: Floats, reference: Floats | None
) -> None:
    at, goal, tolerance = goals.to_numpy(float).T
    axes.vlines(
        at, goal - tolerance, goal + tolerance, color=charts.ORANGE, linewidth=5, zorder=1.9
    )
    axes.plot(at, goal, "o", color=charts.INK, fillstyle="none", markersize=7, zorder=4)
    # Between the goals, a band means something only where a reference shows the way.
    if reference is not None and np.allclose(np.interp(at, abilities, reference), goal, rtol=0.01):
        width, between = (
            np.interp(abilities, at, tolerance),
            (abilities >= at[0]) & (abilities <= at[-1]),
        )
        band = reference - width, reference + width
        axes.fill_between(abilities, *band, between, color=charts.ORANGE, alpha=0.45, linewidth=0)
