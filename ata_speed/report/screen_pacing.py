"""The part of the screening report that is about pace."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ata_speed.analysis.screening.pacing import SMALLEST_CHANGE, Pacing
from ata_speed.analysis.takers import EVERYONE
from ata_speed.report import charts
from ata_speed.report.document import Block, Chart, Section, Table
from ata_speed.report.log_tables import titled
from ata_speed.report.wording import listing, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_GROUPS_DRAWN = 5


def pacing_verdicts(pacing: Pacing | None) -> list[str]:
    if pacing is None:
        return ["The log has no positions, so there is no verdict on hurrying or warm-up."]
    verdicts, stopping = [], pacing.stopping_early
    share, worst = percent(stopping[EVERYONE]), max(stopping, key=stopping.__getitem__)
    if worst != EVERYONE:
        share += f" ({percent(stopping[worst])} in '{worst}')"
    if pacing.cut_short:
        verdicts.append(f"{share} do not reach the end.")
    elif stopping[EVERYONE] > 0.01 or pacing.cut_short is None:
        verdicts.append(
            f"{share} have a shorter test than others, whether by design or for lack of time."
        )
    if found := _found(pacing, "end"):
        verdicts.append(f"People hurry at the end: {found}.")
    elif pacing.uneven:
        verdicts.append(
            "Some people hurry at the end: the change of pace there differs far more between "
            f"people than it does in mid-test (SD {pacing.unevenness:.2f} log seconds)."
        )
    elif pacing.hurrying is False:
        verdicts.append("There is no sign of hurrying at the end.")
    if found := _found(pacing, "start"):
        verdicts.append(f"People warm up: {found}.")
    elif pacing.warm_up is False:
        verdicts.append("There is no sign of a warm-up.")
    unknown = {"hurrying": pacing.hurrying, "warm-up": pacing.warm_up}
    if topics := " or ".join(topic for topic, verdict in unknown.items() if verdict is None):
        reason = (
            "with a fixed order, a change of pace that everyone shares passes for a property of "
            "the items. Give --bank with time parameters from other positions"
            if pacing.confounded
            else "there are too few people or items"
        )
        verdicts.append(f"There is no verdict on {topics}: {reason}.")
    return verdicts


def _found(pacing: Pacing, part: str) -> str:
    rows = pacing.changes[(pacing.changes["part"] == part) & pacing.changes["found"]]
    if not len(rows):
        return ""
    row = rows.iloc[0]
    who = "they take" if row["group"] == EVERYONE else f"people in '{row['group']}' take"
    place = f"{'last' if part == 'end' else 'first'} {row['window']:.0%} of the test"
    size = f"{abs(np.expm1(row['change'])):.0%} {'less' if row['change'] < 0 else 'more'} time"
    others = list(rows["group"])[1:]
    also = f" (seen {'in' if row['group'] == EVERYONE else 'also in'}: {listing(others)})" * bool(
        others
    )
    against = (
        "everyone's pace there predicts" if row["relative"] else "their mid-test pace predicts"
    )
    return f"on the {place} {who} {size} than {against}{also}"


def pacing_section(pacing: Pacing | None) -> Section:
    if pacing is None:
        return Section("Pace", [])
    curves = dict(list(pacing.positions.groupby("group", sort=False))[: 1 + MOST_GROUPS_DRAWN])

    def draw(axes: Axes) -> None:
        everyone = curves[EVERYONE]
        x, y, reach = everyone["position"], everyone["mean_residual"], 1.96 * everyone["se"]
        axes.axhline(0, color=charts.GREY, linewidth=0.8)
        axes.fill_between(x, y - reach, y + reach, color=charts.INK, alpha=0.12, linewidth=0)
        axes.plot(x, y, color=charts.INK, label="Everyone", zorder=3)
        for name, curve in list(curves.items())[1:]:
            axes.plot(
                curve["position"], curve["mean_residual"], linewidth=1.1, label=charts.label(name)
            )
        low, high = axes.get_ylim()
        axes.set(xlabel="Position", ylabel="Mean residual", ylim=(min(low, -0.3), max(high, 0.3)))
        charts.legend(axes)

    caption = (
        "In standard deviations; below 0 is faster than predicted. The band is a 95% interval."
    )
    blocks: list[Block] = [
        Chart("positions", "Residual time by position", draw, caption, wide=True)
    ]
    changes = pacing.changes.dropna(subset="change")
    if len(changes):
        table = titled(
            changes.assign(
                change=np.expm1(changes["change"]), se=changes["se"] * np.exp(changes["change"])
            ),
            part="Part",
            group="Group",
            people="People",
            window="Share of the test",
            change="Change in time",
            se="Standard error",
        )
        formats = {"Share of the test": ".0%", "Change in time": "+.1%", "Standard error": ".1%"}
        caption = (
            "Against the same people's pace in mid-test. A marked change is beyond chance and at "
            f"least {SMALLEST_CHANGE:.0%}."
            + " With a fixed order, a group's change is relative to everyone's."
            * pacing.confounded
        )
        blocks.append(Table(table, "", caption, formats, changes["found"], sheet="pace"))
    return Section("Pace", blocks)
