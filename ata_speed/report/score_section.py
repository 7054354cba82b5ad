"""How hard finished forms are and how well they measure, beside the reference and the targets."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ata_speed.analysis.profiles import Profiles
from ata_speed.analysis.score_profiles import ScoreProfiles
from ata_speed.models.arrays import Floats
from ata_speed.problem.verdict import Verdict
from ata_speed.report import charts
from ata_speed.report.document import Block, Chart, Section, Table
from ata_speed.report.wording import count, span, tenths

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 40
TITLE = "Difficulty and precision"
# The name of each curve, and its attribute of `ScoreProfiles`.
_CURVES = {
    "information": "information",
    "expected score": "score",
    "standard error": "standard_error",
}


def score_section(profiles: Profiles, verdict: Verdict, errors: bool = False) -> Section:
    """`errors` adds the standard error of ability, and the curves in numbers."""
    scores, bank, targets = profiles.scores, profiles.bank, verdict.target_table
    if scores is None:
        why = (
            "not every scored item has IRT parameters." if bank.responses else bank.why_no_responses
        )
        return Section(TITLE, [f"Not shown: {why}"])
    # A target with a condition concerns part of a form, so it is not on the form's curve.
    goals = targets[(targets["where"] == "") & targets["goal"].notna()]
    chart = partial(_chart, profiles, len(verdict.forms))
    blocks: list[Block] = [
        f"Among standard normal abilities the mean score is {span(scores.mean_score, tenths)} "
        f"out of {span(scores.top_score)}, and marginal reliability is "
        f"{span(scores.reliability, '{:.3f}'.format)}.",
        chart("information", goals[goals["measure"] == "information"]),
        chart("expected score", goals[goals["measure"] == "score"]),
    ]
    if errors:
        blocks += [chart("standard error", goals[:0]), _table(profiles.names, scores)]
    return Section(TITLE, blocks)


def _table(names: tuple[str, ...], scores: ScoreProfiles) -> Table:
    whole = np.isin(scores.abilities.round(6), range(-3, 4))
    rows = pd.MultiIndex.from_product([names, scores.abilities[whole].round().astype(int)])
    columns = {name: getattr(scores, curve)[:, whole].ravel() for name, curve in _CURVES.items()}
    frame = pd.DataFrame(columns, rows).reset_index(names=["form", "ability"])
    formats = dict.fromkeys(_CURVES, ".3f")
    return Table(
        frame, "The curves in numbers", "", formats, sheet="curves", most_rows=21, folded=True
    )


def _chart(profiles: Profiles, plain: int, name: str, goals: pd.DataFrame) -> Chart:
    """The first `plain` forms hold items of their own; the rest are made of them."""
    goals = goals[["at", "goal", "tolerance"]].drop_duplicates().sort_values("at")
    is_error = name == "standard error"

    def draw(axes: Axes) -> None:
        abilities, heights = ScoreProfiles.abilities, getattr(profiles.scores, _CURVES[name])
        bundles = charts.bundles(profiles.names, heights)
        if len(bundles) == 1 and plain < len(heights):
            made = f"{len(heights) - plain:,} made of them"
            bundles = {count(plain, "form"): heights[:plain], made: heights[plain:]}
        charts.keyed_curves(axes, abilities, {key: _some(own) for key, own in bundles.items()})
        reference = None
        if profiles.reference and profiles.reference.scores:
            reference = getattr(profiles.reference.scores, _CURVES[name])[0]
            charts.comparison(axes, abilities, reference, "Reference")
        if len(goals):
            _draw_goals(axes, goals, abilities, reference)
        axes.set(xlabel="Ability", ylabel=name.capitalize(), xlim=abilities[[0, -1]])
        # Errors grow without bound at the extremes.
        smallest = heights.min(axis=1)[np.isfinite(heights).any(axis=1)].max(initial=0.1)
        axes.set_ylim(0, 4 * smallest if is_error else None)
        charts.legend(axes)

    caption = "Rings mark the goals, in a green band of tolerance." if len(goals) else ""
    if len(goals) and goals["tolerance"].max() < 0.03 * goals["goal"].max():
        caption = "Rings mark the goals. The narrow tolerances are magnified under Targets."
    if len(profiles.names) > MOST_CURVES:
        caption += f" Drawn for {MOST_CURVES} forms, evenly from the lowest to the highest."
    height = 2.5 if is_error else 3.0
    return Chart(name, name.capitalize(), draw, caption, wide=is_error, height=height)


def _some(curves: Sequence[Floats]) -> Floats:
    return np.array(curves)[charts.spread(np.mean(curves, axis=1), MOST_CURVES)]


def _draw_goals(
    axes: Axes, goals: pd.DataFrame, abilities: Floats, reference: Floats | None
) -> None:
    at, goal, tolerance = goals.to_numpy(float).T
    axes.vlines(at, goal - tolerance, goal + tolerance, color="#6cc3a5", linewidth=9, zorder=1.9)
    axes.plot(at, goal, "o", color=charts.INK, fillstyle="none", markersize=6.5, zorder=4)
    # Between the goals, a band means something only where a reference shows the way.
    if reference is not None and np.allclose(np.interp(at, abilities, reference), goal, rtol=0.01):
        width = np.interp(abilities, at, tolerance)
        between = (abilities >= at[0]) & (abilities <= at[-1])
        band = reference - width, reference + width
        axes.fill_between(abilities, *band, between, color="#b9e2d3", linewidth=0)
