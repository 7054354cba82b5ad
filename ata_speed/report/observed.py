"""The report section that sets observed total times beside the projected ones."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ata_speed.analysis.observed import FEWEST_PEOPLE, Comparison
from ata_speed.report.charts import BLUE, ORANGE, legend, percent_axis
from ata_speed.report.document import Callout, Chart, Section, Table, Tone
from ata_speed.report.wording import count, minutes, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def observed_verdict(comparisons: Sequence[Comparison]) -> Callout:
    """Whether log and model agree, in plain words fit for a report's lead."""
    comparison = _most_telling(comparisons)
    people = count(comparison.people, "person", "people")
    if comparison.agrees is None:
        return Callout(
            f"The log has times for only {people}; it takes {FEWEST_PEOPLE} to check the "
            "projected total times.",
            Tone.NEUTRAL,
        )
    if comparison.agrees:
        return Callout(
            f"The observed total times of {people} agree with the projection.", Tone.GOOD
        )
    worst = comparison.worst
    place = f" on form {comparison.name}" if comparison is not comparisons[0] else ""
    return Callout(
        f"Observed and projected total times disagree{place}. The model has "
        f"{percent(worst['projected_beyond'])} of test takers needing more than "
        f"{minutes(worst['projected_seconds'])}; of the {people} in the log, "
        f"{percent(worst['observed_beyond'])} did. Do not set a limit from the projection alone."
    )


def observed_section(comparisons: Sequence[Comparison]) -> Section:
    """The first comparison is of the whole log; any others are of single forms."""
    shown = _most_telling(comparisons)
    place = f", form {shown.name}" if shown is not comparisons[0] else ""
    reasons = (
        "People who pace themselves against a limit, or are cut off by it, finish closer together "
        "than the model expects: it projects the time that they would take without a clock. A gap "
        "all along the curve points instead to time parameters or speeds from another population."
    )
    return Section(
        "Observed against projected time",
        [
            observed_verdict(comparisons),
            *([reasons] if shown.agrees is False else []),
            Chart("observed_times", f"Total times{place}", partial(_draw_density, shown)),
            Chart("observed_beyond", f"Still working{place}", partial(_draw_beyond, shown)),
            _table(comparisons),
        ],
    )


def _most_telling(comparisons: Sequence[Comparison]) -> Comparison:
    return next((each for each in comparisons if each.agrees is False), comparisons[0])


def _table(comparisons: Sequence[Comparison]) -> Table:
    rows = pd.concat([c.checkpoints.assign(form=c.name, people=c.people) for c in comparisons])
    frame = pd.DataFrame(
        {
            "Form": rows["form"],
            "People": rows["people"],
            "Time (min)": rows["projected_seconds"] / 60,
            "Projected to take longer": rows["projected_beyond"],
            "Took longer": rows["observed_beyond"],
            "Observed time for the projected share (min)": rows["observed_seconds"] / 60,
        }
    )
    return Table(
        frame if len(comparisons) > 1 else frame.drop(columns=["Form", "People"]),
        caption="Totals are over the items for which a person has a time. Marked rows differ by "
        "more than chance, and by enough to matter.",
        formats={name: ".1f" if "min" in name else ".1%" for name in frame.columns[2:]},
        failed=rows["disagree"].to_numpy(),
        sheet="observed times",
        most_rows=18,
    )


def _span(comparison: Comparison) -> np.ndarray:
    ends = [
        *np.quantile(comparison.observed_seconds, [0.002, 0.995]),
        *comparison.projected.limit([0.998, 0.002]),
    ]
    return np.linspace(min(ends), max(ends), 121)


def _draw_density(comparison: Comparison, axes: Axes) -> None:
    seconds = _span(comparison)
    edges = seconds[:: 3 if comparison.people > 400 else 8]
    heights = -np.diff(comparison.observed_beyond(edges)) / np.diff(edges)
    axes.stairs(heights * 60, edges / 60, fill=True, color=ORANGE, alpha=0.6, label="observed")
    density = comparison.projected.density(seconds)
    axes.plot(seconds / 60, density * 60, color=BLUE, label="projected")
    axes.set(xlabel="Total time (minutes)", ylabel="Test takers per minute")
    percent_axis(axes.yaxis)
    legend(axes)


def _draw_beyond(comparison: Comparison, axes: Axes) -> None:
    seconds = _span(comparison)
    axes.plot(seconds / 60, comparison.observed_beyond(seconds), color=ORANGE, label="observed")
    axes.plot(seconds / 60, comparison.projected.risk(seconds), color=BLUE, label="projected")
    axes.set(xlabel="Minutes", ylabel="Take longer", ylim=(0, 1.02))
    percent_axis(axes.yaxis)
    legend(axes)
