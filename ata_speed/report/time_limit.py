"""The time-limit report."""

import math

import numpy as np
import pandas as pd

from ata_speed.analysis.takers import Takers, main_group
from ata_speed.analysis.time_limit import TimeLimits
from ata_speed.report.charts import bundles
from ata_speed.report.document import Block, Bullets, Document, KeyFigure, Section, Table, Tone
from ata_speed.report.terminal import bullet_lines
from ata_speed.report.time_charts import TimeCurves
from ata_speed.report.time_section import costliest_table
from ata_speed.report.wording import count, form_name, listing, minutes, number, percent

# Each column's heading and format. Seconds are shown as minutes.
_COLUMNS = {
    "form": ("Form", ""),
    "group": ("Group", ""),
    "limit_seconds": ("Limit (min)", ".1f"),
    "out_of_time": ("Out of time", ".2%"),
    "lognormal_limit_seconds": ("Lognormal limit (min)", ".1f"),
    "lognormal_out_of_time": ("Lognormal out of time", ".2%"),
    "not_reached": ("Items not reached", ".2f"),
    "share": ("Share", ".1%"),
    "speed_mean": ("Speed mean", ".2f"),
    "speed_sd": ("Speed SD", ".2f"),
    "limit_multiplier": ("Multiplier now", ".2f"),
    "max_out_of_time": ("Most allowed", ".2%"),
    "equal_risk_multiplier": ("Multiplier for equal risk", ".2f"),
}
_FORMATS = dict(_COLUMNS.values())

_METHOD = (
    "Figures are exact under the lognormal response-time model of van der Linden (2011), in which "
    "each person works at one steady speed. People who watch the clock finish closer together "
    "than that. Where a delivery log exists, ata-speed audit --log sets it beside the projection."
)


def time_limit_document(limits: TimeLimits) -> Document:
    return Document(
        "Time limit",
        _headline(limits),
        Tone.WARNING if _over_maximum(limits) else Tone.NEUTRAL,
        lead=_lead(limits),
        key_figures=_key_figures(limits),
        sections=[
            Section("Time needed", _charts(limits)),
            Section("By form", _form_tables(limits)),
            Section("By group", _group_blocks(limits)),
            Section("Other limits", [_curve_summary(limits)]),
            Section("Where the time goes", [costliest_table(limits.time)]),
            Section("Method and defaults", [_METHOD, Bullets(limits.notes)]),
        ],
        last_sheets=[_curve_sheet(limits)],
    )


def time_limit_summary(limits: TimeLimits) -> list[str | Table]:
    table = Table(_shown(limits.forms), _asked(limits), formats=_FORMATS, most_rows=12)
    return [table, bullet_lines(_group_advice(limits))]


def _asked(limits: TimeLimits) -> str:
    if limits.proportion is None:
        return ""
    whom = " of each group" * (len(limits.takers) > 1)
    return f"The limit at which {percent(limits.proportion)}{whom} run out of time"


def _headline(limits: TimeLimits) -> str:
    risks = limits.outcome_of(limits.everyone)["out_of_time"]
    low, high = percent(risks.min()), percent(risks.max())
    share = high if low == high else f"{low} to {high}"
    who = _who(limits.takers[0]) if len(limits.takers) == 1 else "test takers"
    where = "" if low == high else ", depending on the form"
    outcome = f"{share} of {who} run out of time{where}."
    if limits.common_seconds is None:
        return f"At the forms' own limits, {outcome}"
    if limits.proportion is None:
        return f"With {minutes(limits.common_seconds)}, {outcome}"
    return f"Allow {minutes(limits.common_seconds)}: then {outcome}"


def _who(group: Takers) -> str:
    return f"test takers of speed {group.speeds.mean:zg}" if not group.speeds.sd else "test takers"


def _lead(limits: TimeLimits) -> list[str]:
    time, lead = limits.time, []
    if limits.proportion is not None:
        form = int(limits.needed_seconds.argmax())
        needed = minutes(limits.needed_seconds[form])
        which = (
            "The form" if len(time.names) == 1 else f"The longest, {form_name(time.names[form])},"
        )
        lead.append(f"{which} needs {needed} for {percent(limits.proportion)} to run out of time.")
        lead += [
            f"The spec's max out of time for “{group}” needs {minutes(seconds)}."
            for group, seconds in limits.required_seconds.items()
            if seconds > limits.needed_seconds[form]
        ]
        lead.append("That is rounded up to whole minutes.")
    if extended := [group for group in limits.takers if group.limit_multiplier != 1]:
        given = [f"{group.limit_multiplier:g} for “{group.name}”" for group in extended]
        lead.append(f"The limit is multiplied by {listing(given)}.")
    return [" ".join([*lead, _population(limits)]), *limits.cautions, *_over_maximum(limits)]


def _population(limits: TimeLimits) -> str:
    if len(limits.takers) > 1:
        return f"Test takers come from {count(len(limits.takers), 'group')}."
    speeds = limits.takers[0].speeds
    moments = f"mean {round(speeds.mean, 3):zg} and SD {speeds.sd:.3g}"
    if speeds.sample is not None:
        return f"Speeds are the {len(speeds.sample):,} observed ones, with {moments}."
    if speeds.sd:
        return f"Speeds are taken to be normal with {moments}."
    return "This is about one speed; a population's speeds vary, which widens its times."


def _key_figures(limits: TimeLimits) -> list[KeyFigure]:
    tightest = limits.outcome_of(limits.everyone).iloc[limits.tightest]
    many = len(limits.time.names) > 1
    risk, left = tightest["out_of_time"], tightest["not_reached"]
    each = f"{left / risk:.1f} for each who runs out" if risk >= 0.0001 else ""
    limit = minutes(limits.limits_in_force[limits.tightest])
    place = f"on {form_name(tightest['form'])}" if many else ""
    shared = many and limits.common_seconds is not None
    figures = [
        KeyFigure("Time limit", limit, "for every form" if shared else place),
        KeyFigure("Out of time", percent(risk), place and f"{place}, the tightest"),
        KeyFigure("Items not reached per person", f"{left:.2f}", each),
    ]
    if (reference := limits.reference_forms) is not None:
        row = reference.iloc[-1]
        needed, risk = minutes(row["limit_seconds"]), percent(row["out_of_time"])
        if limits.proportion is None:
            figures.append(KeyFigure("Reference form", risk, f"out of time with {needed}"))
        else:
            figures.append(KeyFigure("Reference form", needed, f"for {risk} out of time"))
    return figures


def _charts(limits: TimeLimits) -> list[Block]:
    time, form = limits.time, limits.tightest
    marks = sorted(set(limits.limits_in_force))
    reference = {"Reference": limits.reference.totals_together()[0]} if limits.reference else {}
    lognormal = {"Lognormal": time.totals_together(exact=False)[form]}
    forms = bundles(time.names, time.totals_together())
    tightest = "" if len(time.names) == 1 else f" for {form_name(time.names[form])}"
    scaled = any(group.limit_multiplier != 1 for group in limits.takers)
    return [
        TimeCurves(forms, reference | lognormal, marks).risk_chart(
            f"Exact, and the lognormal approximation{tightest}.", mark=limits.proportion
        ),
        TimeCurves(forms, reference, marks).density_chart(
            "Whoever is to the right of the limit runs out of time."
            + " Each group's times are divided by its multiplier." * scaled
        ),
    ]


def _form_tables(limits: TimeLimits) -> list[Block]:
    approximation = (
        "The lognormal columns show what the usual approximation gives: the limit for the same "
        "proportion, and the proportion at the same limit."
    )
    unfinished = "Items not reached is the mean over all test takers, the item in hand included."
    if limits.proportion is None:
        rows = _shown(limits.forms.assign(not_reached=limits.outcome["not_reached"]))
        return [Table(rows, "", f"{approximation} {unfinished}", _FORMATS, sheet="forms")]
    asked = _asked(limits)
    common = f"At the common limit of {minutes(limits.limits_in_force[0])}"
    return [
        Table(_shown(limits.forms), asked, approximation, _FORMATS, sheet="forms", most_rows=20),
        Table(
            _shown(limits.outcome), common, unfinished, _FORMATS, sheet="common limit", most_rows=20
        ),
    ]


def _group_blocks(limits: TimeLimits) -> list[Block]:
    if len(limits.takers) == 1:
        return []
    time, groups = limits.time, limits.groups
    curves = TimeCurves(
        {group.name: time.totals(group.speeds) for group in limits.takers},
        limits_seconds=sorted(set(limits.outcome["limit_seconds"])),
    )
    # Rounded up, so that the printed multiplier suffices.
    shown = groups.assign(equal_risk_multiplier=groups["equal_risk_multiplier"].map(_rounded_up))
    return [
        Bullets(_group_advice(limits)),
        Table(
            _shown(shown.dropna(axis="columns", how="all")),
            caption="Out of time is on the group's worst form, with the multiplier it has now.",
            formats=_FORMATS,
            failed=groups["out_of_time"] > groups["max_out_of_time"],
            sheet="groups",
        ),
        curves.risk_chart("", "out of time by group", "Out of time, by group", limits.proportion),
        curves.density_chart("", "time density by group", "Total time, by group"),
    ]


def _rounded_up(multiplier: float) -> float:
    return math.ceil(multiplier * 100 - 1e-6) / 100


def _group_advice(limits: TimeLimits) -> list[str]:
    main = main_group(limits.takers)
    return [
        f"Group “{row.group}” needs a limit multiplier of "
        f"{_rounded_up(row.equal_risk_multiplier):.2f} to run no more risk than “{main.name}”. "
        f"It now has {number(row.limit_multiplier)}, and up to {percent(row.out_of_time)} of it "
        "run out of time."
        for row in limits.groups.itertuples()
        if row.equal_risk_multiplier > main.limit_multiplier * (1 + 1e-6)
    ]


def _over_maximum(limits: TimeLimits) -> list[str]:
    return [
        f"In group “{row.group}”, up to {percent(row.out_of_time)} run out of time; "
        f"the spec allows {percent(row.max_out_of_time)}."
        for row in limits.groups.itertuples()
        if row.out_of_time > row.max_out_of_time
    ]


def _curve_summary(limits: TimeLimits) -> Table:
    curve = limits.curve[limits.curve.min(axis="columns") < 0.55]
    steps = 60 * np.array([1, 2, 5, 10, 15, 30, 60])
    step = next((step for step in steps if (curve.index % step == 0).sum() <= 12), steps[-1])
    if (round_limits := curve.index % step == 0).sum() > 3:
        curve = curve[round_limits]
    frame = pd.DataFrame({"Limit (min)": curve.index / 60})
    if curve.shape[1] == 1:
        frame["Out of time"] = curve.iloc[:, 0].to_numpy()
    else:
        frame["Out of time, lowest form"] = curve.min(axis="columns").to_numpy()
        frame["Out of time, highest form"] = curve.max(axis="columns").to_numpy()
    caption = "The workbook's curve sheet has more limits, for every form."
    return Table(
        frame, caption=caption, formats=dict.fromkeys(frame.columns[1:], ".2%"), most_rows=20
    )


def _curve_sheet(limits: TimeLimits) -> Table:
    frame = limits.curve.add_prefix("Out of time, form ").reset_index(drop=True)
    formats = dict.fromkeys(frame.columns, ".2%")
    frame.insert(0, "Limit (min)", limits.curve.index / 60)
    return Table(frame, formats=formats, sheet="curve")


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    """In minutes and under headings for people, without a group column that says nothing."""
    if "group" in table and table["group"].nunique() == 1:
        table = table.drop(columns="group")
    table = table.assign(**{name: table[name] / 60 for name in table if name.endswith("_seconds")})
    return table.rename(columns=lambda name: _COLUMNS[name][0])
