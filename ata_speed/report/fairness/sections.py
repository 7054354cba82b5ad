"""A fairness study as a document and as a summary for the terminal."""

from typing import Any

import pandas as pd

from ata_speed.analysis.fairness.study import Study
from ata_speed.report.document import Block, Bullets, Document, Section, Table
from ata_speed.report.fairness import pictures
from ata_speed.report.fairness.verdict import effect_name, headline, interval, key_figures, lead

_HEADERS = {
    "sd": "SD",
    "low": "95% from",
    "high": "95% to",
    "rhat": "R-hat",
    "ess": "ESS",
    "tail_ess": "Tail ESS",
    "mcse": "MC error",
    "d": "Cohen's d",
    "d_if_all_reached": "All-reached d",
    "alpha": "Cronbach's α",
    "reached_three_quarters": "Reached 75%",
    "ability_sd": "Ability SD",
    "completion_sd": "Completion SD",
}
_FORMATS = {
    **dict.fromkeys(("rhat", "mcse"), ".3f"),
    **dict.fromkeys(("ess", "tail_ess"), ",.0f"),
    **dict.fromkeys(("finished", "reached_three_quarters"), ".1%"),
}


def _table(frame: pd.DataFrame, title: str = "", digits: int = 2, **options: Any) -> Table:
    headers = {name: _HEADERS.get(name, name.replace("_", " ").capitalize()) for name in frame}
    formats = {
        headers[name]: _FORMATS.get(name, f".{digits}f") for name in frame.select_dtypes(float)
    }
    return Table(frame.rename(columns=headers), title, formats=formats, **options)


def _with_interval(frame: pd.DataFrame, name: str, style: str = "+z.2f") -> list[str]:
    return [
        ""
        if pd.isna(row[name])
        else f"{row[name]:{style}} ({interval(row, name, style)})".replace(
            " ", "\N{NO-BREAK SPACE}"
        )
        for row in frame.to_dict("records")
    ]


def fairness_document(study: Study) -> Document:
    text, tone = headline(study)
    classical = Section("How far each group gets", _classical(study))
    reading = Section("How the data were read", [Bullets([*study.notes, _CODING])])
    if study.fit is None:
        sections = [classical, reading]
        sheets = [_table(study.items, sheet="Items")]
    else:
        sections = [
            Section("If everyone reached every item", _score_gaps(study)),
            Section("Ability and completion", _model(study)),
            classical,
            Section("Convergence", [_convergence(study)]),
            reading,
        ]
        sheets = [
            _table(study.gaps, digits=3, sheet="Gaps"),
            _table(study.effects, digits=3, sheet="Effects"),
            _table(study.fit.summary.drop(columns="fixed"), digits=3, sheet="All estimates"),
        ]
    sheets += [
        _table(study.positions, digits=3, sheet="Positions"),
        _table(study.persons, digits=3, sheet="Persons"),
    ]
    sheets = [sheet for sheet in sheets if len(sheet.frame)]
    return Document("Fairness", text, tone, lead(study), key_figures(study), sections, sheets)


def fairness_summary(study: Study) -> list[str | Table]:
    if study.fit is None:
        return [_table(study.groups.drop(columns=["reached_three_quarters", "alpha"]))]
    shown = ["mean", "low", "high", "ess"]
    effects = study.effects[["term", "level", "baseline", "trait", *shown, "standardized"]]
    tables = [_table(effects), _table(study.latent[["parameter", "mean", "median", *shown[1:]]])]
    return [*(table for table in tables if len(table.frame)), _convergence(study)]


_CODING = (
    "Only a trailing run of unanswered items is not reached. A skipped item counts as reached, "
    "and scores 0."
)


def _score_gaps(study: Study) -> list[Block]:
    gaps = study.gaps
    if gaps.empty:
        return []
    frame = gaps[["term", "level", "baseline"]].assign(
        observed=gaps["observed"],
        all_reached=_with_interval(gaps, "remaining"),
        share_remaining=_with_interval(gaps, "share_remaining", "z.0%"),
        observed_d=gaps["observed_d"],
        d_if_all_reached=_with_interval(gaps, "remaining_d"),
    )
    caption = (
        "Level minus baseline, with 95% intervals. People keep their answers, and meet the items "
        "they did not reach with the ability that they showed. More items can widen a gap in "
        "points, so Cohen's d is given too. A share is given only of a gap that is clearly not 0."
    )
    return [_table(frame, "Score gaps", caption=caption)]


def _model(study: Study) -> list[Block]:
    blocks: list[Block] = [
        "Ability governs the chance of solving an item once it is reached. Completion governs how "
        "far a person gets before time runs out. Both are in logits. Intervals are 95% highest "
        "posterior density intervals, shaded in the charts."
    ]
    if len(effects := study.effects):
        frame = effects[["trait", "mean", "low", "high", "rhat", "ess", "mcse"]]
        frame.insert(0, "effect", list(map(effect_name, effects.to_dict("records"))))
        frame.insert(5, "standardized", _with_interval(effects, "standardized"))
        caption = (
            "Each effect is against the baseline level, with the other terms held equal; with an "
            "interaction, a main effect is at the other term's baseline. Numbers count per unit. "
            "Standardized effects are in SDs of the trait within groups, and per SD of a number."
        )
        blocks.append(_table(frame, "Effects", caption=caption))
    tau0 = "estimated" if study.fixed_tau0 is None else f"fixed at {study.fixed_tau0:g}"
    caption = (
        f"At completion 0, tau0 is the log odds of stopping at the last item (here {tau0}), and "
        "tau1 their rise from one item to the next."
    )
    return [
        *blocks,
        *pictures.density_charts(study),
        _table(study.latent, "Variances and correlation", 3, caption=caption, sheet="Traits"),
        pictures.scatter_chart(study),
        pictures.reach_chart(study),
        _table(study.items.drop(columns="tail_ess"), "Items", sheet="Items", folded=True),
    ]


def _classical(study: Study) -> list[Block]:
    caption = (
        "Reached, attempted and correct are mean numbers of items. Cronbach's α scores unanswered "
        "items 0, so a tight limit inflates it."
    )
    blocks: list[Block] = [
        *pictures.position_charts(study),
        _table(study.groups, "Completion rates", caption=caption, sheet="Groups"),
    ]
    if len(study.differences):
        caption = "Level minus baseline, with the 95% confidence interval of d."
        blocks.append(
            _table(study.differences, "Differences", caption=caption, sheet="Differences")
        )
    return blocks


def _convergence(study: Study) -> str:
    assert study.fit is not None
    found = study.fit.diagnostics
    return (
        f"{'Converged' if study.converged else 'Not converged'}: R-hat at most "
        f"{found['rhat']:.3f}, ESS at least {found['ess']:,.0f} (tails {found['tail_ess']:,.0f}), "
        f"{found['draws']:,} draws, {found['divergences']:,} divergent."
    )
