"""The report of `calibrate`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ata_speed.analysis.calibration import checks as limits
from ata_speed.analysis.calibration.calibration import Calibration
from ata_speed.errors import cautions
from ata_speed.report import charts
from ata_speed.report.document import (
    Block,
    Bullets,
    Callout,
    Chart,
    Document,
    KeyFigure,
    Section,
    Table,
    Tone,
)
from ata_speed.report.log_tables import MOST_PEOPLE_IN_WORKBOOK, people, titled
from ata_speed.report.observed import observed_section, observed_verdict
from ata_speed.report.wording import count, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

MOST_POINTS = 600
_TITLES = {"a": "Slope", "b": "Difficulty", "c": "Guessing", "sd": "SD"}
_TITLES |= {"rt_alpha": "Time discrimination", "rt_beta": "Time intensity"}
_METHOD = (
    "Log time is the item's time intensity (rt_beta) less the person's speed, plus normal noise "
    "with an SD of 1 / rt_alpha. Ability and speed are bivariate normal, and an item's time "
    "parameters inform the prior of its IRT parameters (van der Linden, 2011). Items are estimated "
    "by marginal maximum likelihood with these priors, people by posterior means. The standard "
    "errors of items include the uncertainty of the scale."
)


def calibration_document(calibration: Calibration) -> Document:
    fit, totals = calibration.fit, calibration.totals
    found = calibration.checks.items["findings"] != ""
    lead = [_scale(calibration), *cautions(calibration.notes)]
    if not fit.converged:
        lead.insert(0, "Try a simpler model, or leave out items with very few responses.")
    if found.any():
        ids = listing(list(calibration.checks.items["item"][found]))
        lead.append(
            f"Worth a look for fit or too few responses: {count(found.sum(), 'item')} ({ids})."
        )
    if dependent := np.sum(calibration.checks.items.get("score_depends_on_time", 0)):
        lead.append(
            f"On {count(dependent, 'item')}, score and time go together more than the model allows."
        )
    if disagrees := totals is not None and totals.agrees is False:
        lead.append(observed_verdict([totals] if totals else []).text)
    sheets = [Table(calibration.bank, sheet="bank")]
    if len(fit.persons) <= MOST_PEOPLE_IN_WORKBOOK:
        sheets.append(Table(fit.persons, sheet="persons"))
    return Document(
        "Calibration",
        _headline(calibration),
        Tone.BAD if not fit.converged else Tone.WARNING if disagrees or found.any() else Tone.GOOD,
        lead,
        _key_figures(calibration),
        [
            _items(calibration),
            _people(calibration),
            _fit(calibration),
            _independence(calibration),
            observed_section([totals]) if totals else Section("", []),
            Section("Method and defaults", [_METHOD, Bullets(calibration.notes)]),
        ],
        sheets,
    )


def _estimated(calibration: Calibration) -> int:
    return int(calibration.fit.items.drop(columns="item").notna().any(axis=1).sum())


def _headline(calibration: Calibration) -> str:
    persons, items = calibration.log.shape
    if not calibration.fit.converged:
        return "The calibration did not converge. Do not use its numbers."
    if estimated := _estimated(calibration):
        return f"Calibrated {count(estimated, 'item')} on {people(persons)}."
    return f"Scored {people(persons)} on {count(items, 'known item')}."


def _scale(calibration: Calibration) -> str:
    setup = calibration.fit.setup
    how = "apart from" if setup.separate else "jointly with"
    model = f"{setup.model.upper()} {how} lognormal times" if setup.width else "lognormal times"
    anchors = [("Speed", setup.time_known.sum(), "has mean 0")]
    if setup.width:
        convention = "has mean 0" if setup.width == 1 else "has mean 0 and SD 1"
        anchors.append(("Ability", setup.curve_known.sum(), convention))
    scales = [
        f"{trait} is on the scale of {count(known, 'fixed item')}." if known else f"{trait} {free}."
        for trait, known, free in anchors
    ]
    return " ".join([f"Model: {model}{', with speed sensitivity' * setup.sensitivity}.", *scales])


def _key_figures(calibration: Calibration) -> list[KeyFigure]:
    fit, log = calibration.fit, calibration.log
    per_item = f"median {np.median(log.per_item()):,.0f} per item"
    figures = [KeyFigure("Responses", f"{len(log.item):,}", per_item)]
    if not fit.setup.held_population:
        sd, correlation = fit.population.speed_sd, fit.population.correlation
        figures.append(KeyFigure("Speed SD", f"{sd:.3f}", f"standard error {fit.speed_sd_se:.3f}"))
        if fit.setup.width:
            error = f"standard error {fit.correlation_se:.2f}"
            figures.append(KeyFigure("Ability-speed correlation", f"{correlation:z.2f}", error))
    return figures


def _scatter(axes: Axes, x: ArrayLike, y: ArrayLike, x_label: str, y_label: str) -> None:
    step = len(np.asarray(x)) // MOST_POINTS + 1
    x, y = np.asarray(x)[::step], np.asarray(y)[::step]
    axes.plot(x, y, "o", color=charts.BLUE, alpha=0.55, markersize=3.5, markeredgewidth=0)
    axes.set(xlabel=x_label, ylabel=y_label)


def _items(calibration: Calibration) -> Section:
    if not _estimated(calibration):
        return Section("Items", [])
    items = calibration.fit.items
    seconds = np.exp(items["rt_beta"])
    axis = "Median seconds at speed 0"
    blocks: list[Block] = []
    if seconds.notna().any():
        title = "Time parameters"
        blocks.append(
            Chart(
                "times",
                title,
                lambda on: _scatter(on, seconds, items["rt_alpha"], axis, "Time discrimination"),
            )
        )
    if "b" in items and (seconds + items["b"]).notna().any():
        title = "Difficulty and time"
        blocks.append(
            Chart(
                "difficulty",
                title,
                lambda on: _scatter(on, items["b"], seconds, "Difficulty b", axis),
            )
        )
    if len(correlations := calibration.item_correlations):
        correlations = correlations.rename(columns=_TITLES).replace({"parameter": _TITLES})
        formats = dict.fromkeys(correlations.columns[1:], ".2f")
        title = "How the estimated parameters vary, and their correlations"
        blocks.append(Table(correlations, title, formats=formats, sheet="item correlations"))
    bank = calibration.bank
    shown = ["item", *(name for name in items.columns[1:] if name in bank)]
    table = bank.loc[bank["item"].isin(items["item"]), [name for name in bank if name in shown]]
    errors = {f"{name}_se": f"SE of {title.lower()}" for name, title in _TITLES.items()}
    table = table.rename(columns=_TITLES | errors)
    formats = dict.fromkeys(table.columns[1:], ".3f")
    return Section("Items", [*blocks, Table(table, "Parameters", formats=formats, folded=True)])


def _people(calibration: Calibration) -> Section:
    fit, blocks = calibration.fit, list[Block]()
    persons = fit.persons
    if fit.setup.width:
        joint, alone = (persons[f"ability{how}_se"].mean() for how in ("", "_without_times"))
        if not fit.setup.separate:
            blocks.append(
                f"With times as collateral information, the mean standard error of ability is "
                f"{joint:.3f}; from scores alone it is {alone:.3f}. Where speed must not affect a "
                "result, use the column ability_without_times."
            )
        blocks.append(
            Chart(
                "people",
                "Ability and speed",
                lambda on: _scatter(on, persons["ability"], persons["speed"], "Ability", "Speed"),
            )
        )

    def speeds(axes: Axes) -> None:
        axes.stairs(*np.histogram(persons["speed"].dropna(), 30), fill=True, color=charts.SKY)
        axes.set(xlabel="Speed (0.1 higher takes 10% less time)", ylabel="People")

    blocks.append(Chart("speeds", "Estimated speeds", speeds))
    if calibration.by:
        table = calibration.groups.rename(columns={"speed mean se": "standard error"})
        table = table.rename(columns=str.capitalize).rename(columns={"Speed sd": "Speed SD"})
        formats = dict.fromkeys(table.columns[3:], ".3f") | {"Share": ".1%"}
        blocks.append(Table(table, f"Speed by {calibration.by}", formats=formats, sheet="groups"))
    return Section("People", blocks)


def _fit(calibration: Calibration) -> Section:
    checks = calibration.checks

    def distribution(axes: Axes) -> None:
        edges = limits.RESIDUAL_EDGES
        heights = checks.residual_shares / np.diff(edges)
        axes.stairs(heights, edges, fill=True, color=charts.SKY, label="Observed")
        z = np.linspace(edges[0], edges[-1], 121)
        charts.comparison(axes, z, np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), "Model")
        axes.set(xlabel="Standardized residual (negative is fast)", ylabel="Density")
        charts.legend(axes)

    def by_speed(axes: Axes) -> None:
        speed, spread = checks.by_speed["speed"], checks.by_speed["spread"]
        axes.plot(speed, spread, "o-", markersize=4, label="Observed, by tenth of people")
        charts.comparison(axes, speed, np.ones(len(speed)), "Model")
        axes.set(xlabel="Speed", ylabel="SD of residuals", ylim=(0, max(1.5, 1.1 * spread.max())))
        charts.legend(axes)

    table = titled(
        checks.items,
        item="Item",
        times="Times",
        time_misfit="Time misfit",
        score_misfit="Score misfit",
        ability_correlation="Score with ability",
        score_time_correlation="Score with time",
        findings="Findings",
    )
    caption = (
        "Time misfit is the widest gap between the distribution of an item's residuals and the "
        "normal. Score misfit is the typical gap between observed and predicted mean scores over "
        "bands of ability. The last two figures are correlations. A finding needs a misfit above "
        f"{limits.LARGE_TIME_MISFIT} (times) or {limits.LARGE_SCORE_MISFIT} (scores) that is also "
        f"beyond chance; 'few' is under {limits.FEW_RESPONSES}."
    )
    formats = dict.fromkeys(table.columns[2:-1], ".3f")
    failed = table["Findings"] != ""
    return Section(
        "Fit",
        [
            "Every response is compared with what the person's other responses predict for it.",
            Chart("residuals", "Residual times", distribution),
            Chart("residuals by speed", "Residual times by speed", by_speed),
            Table(table, "Item fit", caption, formats, failed, sheet="item fit", most_rows=15),
        ],
    )


def _independence(calibration: Calibration) -> Section:
    checks, pairs, size = (
        calibration.checks,
        calibration.checks.dependent_pairs,
        limits.LARGE_CORRELATION,
    )
    blocks: list[Block] = [
        "The model has a person's scores and times independent once ability and speed are known. "
        f"Residuals that correlate above {size}, and beyond chance, say otherwise."
    ]
    if calibration.fit.setup.width:
        dependent = checks.items["score_depends_on_time"].sum()
        blocks.append(
            Callout(
                f"Score and time on the same item: their residuals correlate at "
                f"{checks.score_time_correlation:z.2f} on average (negative: right answers come "
                f"faster). Items on which they are dependent: {dependent:,}.",
                Tone.WARNING if dependent else Tone.GOOD,
            )
        )
    if pairs is None:
        blocks.append(
            f"Pairs of items are checked in logs of up to {limits.MOST_ITEMS_PAIRED:,} items."
        )
    else:
        text = f"Times on different items: {count(len(pairs), 'dependent pair')}."
        if len(pairs):
            text += " A shared passage or a rush at the end does this, and spreads total times."
        blocks.append(Callout(text, Tone.WARNING if len(pairs) else Tone.GOOD))
    if pairs is not None and len(pairs):
        table = titled(
            pairs, item_1="Item", item_2="Other item", people="People", correlation="Correlation"
        )
        formats = {"Correlation": ".2f"}
        blocks.append(Table(table, formats=formats, sheet="dependent items", most_rows=10))
    return Section("Conditional independence", blocks)
