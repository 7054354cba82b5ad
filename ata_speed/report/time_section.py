"""How long finished forms take, beside the reference."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ata_speed.analysis.profiles import Profiles
from ata_speed.analysis.time_profiles import TimeProfiles
from ata_speed.models.arrays import Ints
from ata_speed.models.distribution import TotalTime
from ata_speed.report.charts import bundles
from ata_speed.report.document import Block, Chart, KeyFigure, Section, Table
from ata_speed.report.time_charts import TimeCurves
from ata_speed.report.wording import minutes, percent, span, tenths


def time_figures(profiles: Profiles) -> list[KeyFigure]:
    time, reference = profiles.time, _reference_time(profiles)
    if time is None:
        return []
    note = f"reference: {minutes(reference.mean_seconds[0])}" if reference else "at speed 0"
    mean = span(time.mean_seconds[_sittings(time)] / 60, tenths, "–")
    figures = [KeyFigure("Mean time", f"{mean} min", note)]
    if time.has_risk:
        note = "projected"
        if reference and reference.has_risk:
            note = f"reference: {percent(reference.out_of_time[0])}"
        risks = span(time.out_of_time, percent, "–").replace("%–", "–")
        figures.append(KeyFigure("Out of time", risks, note))
    return figures


def risk_sentence(profiles: Profiles) -> str:
    """For the lead: who runs out of time, or why that cannot be said. Empty without a limit."""
    time, reference = profiles.time, _reference_time(profiles)
    if np.isnan(profiles.limit_seconds).all():
        return ""
    if time is None or not time.has_risk:
        reason = (
            "no speed SD was given" if time and time.has_spread else "time parameters are missing"
        )
        return f"How many run out of time cannot be said, because {reason}."
    compared = ""
    if reference and reference.has_risk:
        compared = f", against {percent(reference.out_of_time[0])} on the reference"
    return (
        f"With a limit of {span(time.limit_seconds / 60)} minutes, "
        f"{span(time.out_of_time, percent)} of test takers are projected to run out of "
        f"time{compared}."
    )


def time_section(profiles: Profiles, costliest: bool = False) -> Section:
    time = profiles.time
    if time is None:
        bank = profiles.bank
        why = "not every item on the forms has a time." if bank.times else bank.why_no_times
        return Section("Time", [f"Not shown: {why}"])
    blocks: list[Block] = []
    if time.has_spread:
        blocks += [*_charts(time, _reference_time(profiles)), *_risk_tables(profiles, time)]
        needs = {"time limit": time.has_limit, "speed sd": time.takers}
        if lacking := [f"“{setting}”" for setting, given in needs.items() if not given]:
            blocks.append(
                "No proportion of all test takers out of time is quoted: that needs the "
                f"setting{'s' * (len(lacking) > 1)} {' and '.join(lacking)}."
            )
    else:
        blocks.append(
            f"The forms take {span(time.mean_seconds / 60, tenths)} minutes on average. "
            "Only mean times are known, so no spread and no risk of running out of time is quoted."
        )
    return Section("Time", [*blocks, costliest_table(time)] if costliest else blocks)


def _reference_time(profiles: Profiles) -> TimeProfiles | None:
    return profiles.reference.time if profiles.reference else None


def _sittings(time: TimeProfiles) -> Ints:
    """The timed forms, if any: modules of a multistage test are not taken on their own."""
    return np.flatnonzero(~np.isnan(time.limit_seconds) | (not time.has_limit))


def _charts(time: TimeProfiles, reference: TimeProfiles | None) -> list[Chart]:
    def curves(totals_of: Callable[[TimeProfiles], list[TotalTime]]) -> TimeCurves:
        totals, forms = totals_of(time), _sittings(time)
        return TimeCurves(
            bundles([time.names[form] for form in forms], [totals[form] for form in forms]),
            {"Reference": totals_of(reference)[0]} if reference and reference.has_spread else {},
            np.unique(time.limit_seconds[forms]).tolist() if time.has_limit else [],
        )

    one_person = curves(lambda each: each.totals(time.typical_speeds["average"]))
    density = one_person.density_chart(
        "Slower test takers lie further to the right.", title="Total time at average speed"
    )
    if not time.takers:
        title = "Out of time at average speed only"
        caption = "Slower test takers need longer, so do not set a limit from this."
        return [density, one_person.risk_chart(caption, title=title)]
    caption = "For all test takers."
    if any(group.limit_multiplier != 1 for group in time.takers):
        caption = "For all test takers, each group with its multiple of the limit."
    return [density, curves(TimeProfiles.totals_together).risk_chart(caption)]


def _risk_tables(profiles: Profiles, time: TimeProfiles) -> list[Table]:
    spread = profiles.risk_spread
    if spread.empty:
        return []
    frame = pd.DataFrame({"test takers": spread["who"]})
    if len(time.names) == 1:
        frame["out of time"] = spread["lowest"].map(percent)
    else:
        frame["lowest"] = spread["lowest"].map(percent)
        frame["highest"] = spread["highest"].map(percent)
        frame["on form"] = spread["highest_form"].where(spread["highest"] >= 0.0001, "")
        frame["spread (points)"] = 100 * spread["spread"]
    if "reference" in spread:
        frame["reference"] = spread["reference"].map(percent, na_action="ignore")
        frame["largest gap (points)"] = 100 * spread["largest_gap"]
    caption = "From the exact distribution of total time."
    if len(time.typical_speeds) > 1:
        caption += (
            " One test taker in ten is slower than the slow one, or faster than the fast one."
        )
    formats = {"spread (points)": ".2f", "largest gap (points)": "+.2f"}
    tables = [Table(frame, "Who runs out of time", caption, formats)]
    return [*tables, _group_risks(time)] if time.has_risk else tables


def _group_risks(time: TimeProfiles) -> Table:
    risks = time.risks
    proportions = {
        "out of time": risks["out_of_time"],
        "lognormal approximation": risks["lognormal_out_of_time"],
        "most allowed": risks["max_out_of_time"],
    }
    limits = {"limit (min)": risks["limit_seconds"] / 60}
    return Table(
        risks[["form", "group"]].assign(**limits, **proportions).dropna(axis=1, how="all"),
        "Each form and group, with the lognormal approximation",
        formats=dict.fromkeys(proportions, ".2%"),
        failed=risks["out_of_time"] > risks["max_out_of_time"],
        sheet="out of time",
        folded=True,
    )


def costliest_table(time: TimeProfiles) -> Table:
    items = time.costliest
    frame = pd.DataFrame(
        {
            "item": items["item"],
            "mean (min)": items["mean_seconds"] / 60,
            "SD (min)": items["sd_seconds"] / 60,
            "share of a form's time": items["share_of_form"],
            "share of its variance": items["share_of_variance"],
            "forms": items["forms"],
            "scored": items["scored"],
        }
    ).dropna(axis=1, how="all")
    formats = {name: ".2f" if "min" in name else ".1%" for name in frame.columns[1:-2]}
    title = "The items that cost the most time"
    return Table(frame, title, "At speed 0.", formats, sheet="item times", most_rows=10)
