"""The report on simulated adaptive tests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ata_speed.adaptive.pool import NO_CORRELATION, Design
from ata_speed.adaptive.simulation import Simulation
from ata_speed.adaptive.summary import Summary
from ata_speed.report import charts
from ata_speed.report.document import (
    Block,
    Bullets,
    Chart,
    Document,
    KeyFigure,
    Section,
    Table,
    Tone,
)
from ata_speed.report.log_tables import people, titled
from ata_speed.report.wording import bounds, count, minutes, number, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLE = "Adaptive tests"
# Designs that differ only in the prior often coincide, so those with it are dashed and on top.
_LINES = {
    Design.PLAIN: (charts.ORANGE, "-"),
    Design.TIME_PRIOR: (charts.RED, "--"),
    Design.TIME_CONTROL: (charts.SKY, "-"),
    Design.BOTH: (charts.BLUE, "--"),
}
_MEANINGS = {
    Design.PLAIN: "the most informative test, with no regard to time.",
    Design.TIME_PRIOR: "response times shift the prior for ability, and so the score.",
    Design.TIME_CONTROL: "the rest of the test must fit the time that is left.",
    Design.BOTH: "time control and the response-time prior together.",
}
_FORMATS = (
    dict.fromkeys(["Out of time", "Quickest taken", "Top exposure", "Overlap"], ".1%")
    | dict.fromkeys(["RMSE", "RMSE, scores only", "RMSE at the limit"], ".3f")
    | {"Bias": "+.3f", "Minutes": ".1f", "From": ".2f", "To": ".2f"}
)


def impossible_document(explanation: Sequence[str]) -> Document:
    return Document(TITLE, "There is no test to simulate.", Tone.BAD, explanation)


def simulation_document(simulation: Simulation, summary: Summary) -> Document:
    pool, designs = simulation.pool, summary.designs
    broken, overexposed = designs["violations"].sum(), designs["overexposed_items"].max()
    tests = count(len(simulation.persons), "test")
    lead = [
        f"{people(simulation.takers)}, all simulated, took {_length(simulation)} items in "
        f"{minutes(pool.limit or 0)} under each design. "
        + (f"{broken:,} of {tests} break" if broken else "Every test meets")
        + " the blueprint."
    ]
    if overexposed:
        lead.append(
            f"The maximum exposure of {percent(simulation.max_exposure or 0)} is not met: tests "
            f"that keep the blueprint needed up to {count(overexposed, 'item')} more often. "
            "Raise it, or add items like those marked under Exposure."
        )
    lead += pool.left_out
    if NO_CORRELATION in pool.notes:
        lead.append("The spec gives no ability speed correlation, so the prior changes nothing.")
    return Document(
        TITLE,
        _headline(designs.set_index("design")),
        Tone.BAD if broken or overexposed else Tone.NEUTRAL,
        lead,
        [
            KeyFigure(row.design, percent(row.out_of_time), f"out of time; RMSE {row.rmse:.3f}")
            for row in designs.itertuples()
        ],
        [
            _designs(simulation, designs),
            _time(summary),
            _accuracy(summary),
            _exposure(simulation, summary),
            Section("Method and defaults", [_method(simulation), Bullets(pool.notes)]),
        ],
        last_sheets=[Table(summary.exposure, sheet="exposure")],
    )


def _length(simulation: Simulation) -> str:
    plan = simulation.pool.spec.forms[0]
    return bounds(plan.min_length, plan.max_length or np.nan)


def _headline(designs: pd.DataFrame) -> str:
    late, error = designs["out_of_time"], designs["rmse"]
    for free, held in ((Design.PLAIN, Design.TIME_CONTROL), (Design.TIME_PRIOR, Design.BOTH)):
        if free in late and held in late:
            if not late[free] and not late[held]:
                return "Nobody runs out of time, with time control or without."
            return (
                f"With time control {percent(late[held])} run out of time, against "
                f"{percent(late[free])} without; the error in ability goes from "
                f"{error[free]:.3f} to {error[held]:.3f}."
            )
    return f"Under '{late.index[-1]}', {percent(late.iloc[-1])} run out of time."


def design_table(designs: pd.DataFrame, *, brief: bool = False) -> Table:
    """The designs side by side; the brief table fits a terminal."""
    frame = titled(
        designs.assign(minutes=designs["mean_seconds"] / 60),
        design="Design",
        out_of_time="Out of time",
        rmse="RMSE",
        bias="Bias",
        **({} if brief else {"rmse_from_scores": "RMSE, scores only"}),
        rmse_at_limit="RMSE at the limit",
        minutes="Minutes",
        **({"max_exposure": "Top exposure"} if brief else {"quickest_taken": "Quickest taken"}),
        violations="Violations",
    )
    caption = (
        "RMSE and bias are of the final estimate, with everyone allowed to finish. 'Scores only' "
        "leaves the times out of that estimate; 'at the limit' uses only the answers given in "
        "time. 'Quickest taken' is the share of people for whom, at some point, no test fitted."
    )
    failed = designs["violations"] > 0
    return Table(frame, "", "" if brief else caption, _FORMATS, failed, sheet="designs")


def _designs(simulation: Simulation, designs: pd.DataFrame) -> Section:
    meanings = Bullets([f"{design}: {_MEANINGS[design]}" for design in simulation.designs])
    return Section("Designs", [design_table(designs), meanings])


def _lines(table: pd.DataFrame, name: str, title: str, x: str, y: str, caption: str) -> Chart:
    def draw(axes: Axes) -> None:
        for design, own in table.groupby("design", sort=False):
            color, dashes = _LINES[Design(str(design))]
            axes.plot(own[x], own[y], dashes, color=color, marker=".", label=design)
        axes.set(xlabel=f"True {x}")
        if y == "bias":
            axes.axhline(0, color=charts.GREY, linewidth=0.8, zorder=1)
        else:
            axes.set_ylim(0, max(table[y].max() * 1.1, 0.01))
        if y == "out_of_time":
            charts.percent_axis(axes.yaxis)
        charts.legend(axes)

    return Chart(name, title, draw, caption)


def _breakdown(table: pd.DataFrame, by: str) -> Table:
    frame = titled(
        table,
        design="Design",
        **({"group": "Group"} if by == "group" else {"from": "From", "to": "To"}),
        people="People",
        out_of_time="Out of time",
        rmse="RMSE",
        bias="Bias",
        rmse_at_limit="RMSE at the limit",
    )
    return Table(frame, f"Figures by {by}", "", _FORMATS, sheet=f"by {by}", folded=by != "group")


def _time(summary: Summary) -> Section:
    blocks: list[Block] = [
        _lines(table, f"out of time by {x}", f"Out of time by {x}", x, "out_of_time", caption)
        for table, x, caption in (
            (
                summary.by_ability,
                "ability",
                "A slope means that the limit is tighter for some abilities than for others.",
            ),
            (summary.by_speed, "speed", "At -0.3, everything takes 35% longer than at 0."),
        )
    ]
    if summary.by_group["group"].nunique() > 1:
        blocks.append(_breakdown(summary.by_group, "group"))
    return Section("Time", [*blocks, _breakdown(summary.by_speed, "speed")])


def _accuracy(summary: Summary) -> Section:
    table = summary.by_ability
    sizes = (
        f"Each point is a band of {bounds(table['people'].min(), table['people'].max())} people."
    )
    shrinkage = "Estimate less truth. A Bayesian estimate leans towards the mean."
    return Section(
        "Accuracy",
        [
            _lines(table, "error by ability", "Error (RMSE) by ability", "ability", "rmse", sizes),
            _lines(table, "bias by ability", "Bias by ability", "ability", "bias", shrinkage),
            _breakdown(table, "ability"),
        ],
    )


def _exposure(simulation: Simulation, summary: Summary) -> Section:
    exposure, most = summary.exposure, simulation.max_exposure

    def draw(axes: Axes) -> None:
        for design, own in exposure.groupby("design", sort=False):
            color, dashes = _LINES[Design(str(design))]
            rates = np.sort(own["exposure"])[::-1]
            axes.plot(np.arange(1, len(rates) + 1), rates, dashes, color=color, label=design)
        if most is not None:
            axes.axhline(most, color=charts.INK, linestyle=":", linewidth=1.1, label="maximum")
        axes.set(xlabel="Items, from the most used", ylabel="Share of tests")
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
        charts.percent_axis(axes.yaxis)
        charts.legend(axes)

    figures = titled(
        summary.designs,
        design="Design",
        max_exposure="Top exposure",
        overlap="Overlap",
        unused_items="Items never used",
    )
    caption = "Overlap is the share of their items that two people have in common, on average."
    unlimited = "No maximum was set; --max-exposure sets one." if most is None else ""
    blocks: list[Block] = [
        Chart("exposure", "How often items are given", draw, unlimited, wide=True),
        Table(figures, "", caption, _FORMATS),
    ]
    if len(over := exposure[exposure["overexposed"]].sort_values("exposure", ascending=False)):
        frame = titled(over, design="Design", item="Item", exposure="Exposure")
        blocks.append(Table(frame, "Above the maximum", "", {"Exposure": ".1%"}, True))
    return Section("Exposure", blocks)


def _method(simulation: Simulation) -> str:
    return (
        "Before each item, a shadow test is assembled: a full test that meets the blueprint, holds "
        "the items already given and is most informative at the current estimate. Under time "
        f"control, its remaining items may have a {percent(simulation.risk)} chance of overrunning "
        "the time left, given the person's speed so far; if none fits, the quickest is taken. "
        "Ability is standard normal, correlates "
        f"{number(simulation.pool.correlation)} with speed, and is estimated by its posterior "
        "mean. Simulated people follow the bank's models exactly, and never hurry. The method is "
        "that of van der Linden (2011), Modeling response times with latent variables."
    )
