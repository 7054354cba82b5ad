"""The report section that sets observed total times beside the projected ones."""

from collections.abc import Sequence

import pandas as pd

from ata_speed.analysis.observed import FEWEST_PEOPLE, Comparison
from ata_speed.report.document import Callout, Section, Table, Tone
from ata_speed.report.time_charts import TimeCurves
from ata_speed.report.wording import count, form_name, minutes, percent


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
    place = f" on {form_name(comparison.name)}" if comparison is not comparisons[0] else ""
    return Callout(
        f"Observed and projected total times disagree{place}. The model has "
        f"{percent(worst['projected_beyond'])} of test takers needing more than "
        f"{minutes(worst['projected_seconds'])}; of the {people} in the log, "
        f"{percent(worst['observed_beyond'])} did. Do not set a limit from the projection alone."
    )


def observed_section(comparisons: Sequence[Comparison]) -> Section:
    """The first comparison is of the whole log; any others are of single forms."""
    shown = _most_telling(comparisons)
    place = f", {form_name(shown.name)}" if shown is not comparisons[0] else ""
    limits = [] if shown.limit_seconds is None else [shown.limit_seconds]
    curves = TimeCurves({"Projected": [shown.projected]}, {}, limits, shown.observed_seconds)
    reasons = (
        "People who pace themselves against a limit, or are cut off by it, finish closer together "
        "than the model expects: it projects the time that they would take without a clock. A gap "
        "all along the curve points instead to time parameters or speeds from another population."
    )
    return Section(
        "Observed against projected time",
        [
            observed_verdict(comparisons),
            *_at_limit(shown),
            *([reasons] if shown.agrees is False else []),
            curves.density_chart("", "observed times", f"Total time{place}"),
            curves.risk_chart("", "observed out of time", f"Proportion taking longer{place}"),
            _table(comparisons),
        ],
    )


def _at_limit(comparison: Comparison) -> list[str]:
    if not (at := comparison.at_limit):
        return []
    return [
        f"{percent(at['projected_beyond'])} were projected to take longer than the limit of "
        f"{minutes(at['limit_seconds'])}, and {percent(at['observed_beyond'])} did."
    ]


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
            "Observed time for that projected share (min)": rows["observed_seconds"] / 60,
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
