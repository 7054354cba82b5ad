"""What a fairness study found, in plain words."""

from typing import Any

import pandas as pd

from ata_speed.analysis.fairness.stopping import Stopping
from ata_speed.analysis.fairness.study import Study
from ata_speed.errors import cautions
from ata_speed.report.document import KeyFigure, Tone
from ata_speed.report.wording import count, listing, percent

MOST_GAPS_TOLD = 2
NOTABLE_MISFIT = 0.1


def interval(row: Any, name: str = "", style: str = "+z.2f") -> str:
    """The 95% interval of a table's row, as text."""
    low, high = (row[f"{name}_{end}".lstrip("_")] for end in ("low", "high"))
    return f"{low:{style}} to {high:{style}}"


def effect_name(row: Any) -> str:
    return row["term"] if pd.isna(row["level"]) else f"{row['term']} = {row['level']}"


def _slower(gap: Any) -> str:
    slower, faster = (gap["level"], gap["baseline"])[:: 1 if gap["completion"] < 0 else -1]
    return f"'{slower}' more than '{faster}' ({gap['term']})"


def _clear(rows: pd.DataFrame, prefix: str = "") -> list[Any]:
    return rows[rows[f"{prefix}low"] * rows[f"{prefix}high"] > 0].to_dict("records")


def _largest_gaps(study: Study) -> list[Any]:
    """Clear completion gaps first, and the larger of them first."""
    return sorted(
        study.gaps.to_dict("records"),
        key=lambda gap: (
            gap["completion_low"] * gap["completion_high"] <= 0,
            -abs(gap["completion"]),
        ),
    )


def _completion_effects(study: Study) -> list[str]:
    return list(map(effect_name, _clear(study.effects.query("trait == 'completion'"))))


def headline(study: Study) -> tuple[str, Tone]:
    if study.fit is None:
        return {
            Stopping.NOBODY: ("Nobody ran out of time.", Tone.GOOD),
            Stopping.TOO_FEW: ("Hardly anyone ran out of time.", Tone.GOOD),
            Stopping.LIKE_SKIPPING: (
                "People skip items, but there is no sign that they run out of time.",
                Tone.NEUTRAL,
            ),
        }[study.stopping]
    if not study.converged:
        return "The model has not converged. Do not use its estimates.", Tone.BAD
    if not study.design.effects:
        correlation = study.latent.set_index("parameter").loc["correlation"]
        return (
            f"Ability and getting through the test correlate {correlation['mean']:z.2f} "
            f"({interval(correlation, style='z.2f')})."
        ), Tone.NEUTRAL
    if clear := _clear(study.gaps, "completion_"):
        others = f", and {count(len(clear) - 1, 'more such gap')} stand out" if clear[2:] else ""
        named = " and ".join(map(_slower, _largest_gaps(study)[: 1 if others else len(clear)]))
        return f"The time limit holds back {named}{others}.", Tone.WARNING
    if effects := _completion_effects(study):
        return f"How far people get depends on {listing(effects, 3)}.", Tone.WARNING
    return "No clear sign that the time limit holds back one group more than another.", Tone.NEUTRAL


def lead(study: Study) -> list[str]:
    return [*_findings(study), *cautions(study.notes)]


def _findings(study: Study) -> list[str]:
    responses, everyone = study.responses, study.groups.iloc[0]
    people = count(len(responses.person_ids), "person", "people")
    if responses.num_left_out:
        people += f" ({responses.num_left_out:,} others lack a covariate and are left out)"
    if study.fit is None:
        return _why_no_fit(study, people)
    reach = (
        f"Of {people}, {percent(1 - everyone['finished'])} did not reach the end. The average "
        f"person reached {everyone['reached']:.1f} of {len(responses.item_ids)} items."
    )
    if problems := study.fit.problems:
        remedy = "Raise --max-draws, use fewer terms, or fix tau0 with --fix-tau0."
        return [f"After {study.fit.num_draws:,} draws {listing(problems)}. {remedy}", reach]
    paragraphs = [reach, *map(_gap_story, _largest_gaps(study)[:MOST_GAPS_TOLD])]
    if blank := int((responses.num_reached == 0).sum()):
        paragraphs.append(
            f"{count(blank, 'person', 'people')} answered nothing, which counts as reaching no "
            "item. If they were absent, remove them and run again: a few can make a gap."
        )
    if len(study.effects) > 2 and (effects := _completion_effects(study)):
        paragraphs.append(
            f"With the other terms held equal, completion differs clearly by {listing(effects)}."
        )
    if study.reach_misfit > NOTABLE_MISFIT:
        paragraphs.append(
            "The model describes where people stop only roughly: at one position it misses the "
            f"proportion who get there by {100 * study.reach_misfit:.0f} percentage points."
        )
    if unseen := study.items.query("reached == 0")["item"].tolist():
        paragraphs.append(
            f"Nobody reached {listing(unseen, 3)}. Such items are taken to be like the others."
        )
    return paragraphs


def _gap_story(gap: Any) -> str:
    share = ""
    if pd.notna(gap["share_remaining"]):
        share = (
            f", or {gap['share_remaining']:z.0%} of it ({interval(gap, 'share_remaining', 'z.0%')})"
        )
    return (
        f"For {gap['term']}, '{gap['level']}' minus '{gap['baseline']}', the score gap is "
        f"{gap['observed']:+z.2f} points. Had they all reached every item it would be "
        f"{gap['remaining']:+z.2f} (95% interval {interval(gap, 'remaining')}){share}. "
        f"Cohen's d would go from {gap['observed_d']:+z.2f} to {gap['remaining_d']:+z.2f}. "
        f"The gap in ability is {gap['ability']:+z.2f} SD ({interval(gap, 'ability')}), and in "
        f"completion {gap['completion']:+z.2f} SD ({interval(gap, 'completion')})."
    )


def _why_no_fit(study: Study, people: str) -> list[str]:
    responses = study.responses
    ends_unanswered = int((~responses.attempted[:, -1]).sum())
    if study.stopping is Stopping.NOBODY:
        paragraphs = [
            f"All {people} reached the last item, so no score gap comes from items not reached, "
            "and no model was fitted. Hurried guesses cannot be seen in these data."
        ]
        if ends_unanswered:
            paragraphs.append(
                f"{count(ends_unanswered, 'person', 'people')} left the last item unanswered, but "
                "coded as omitted, which counts as reached. If that code marks everything "
                "unanswered, give it with --not-reached instead."
            )
        return paragraphs
    stops = f"Of {people}, {(~responses.reached[:, -1]).sum():,} left the last item unanswered"
    if study.stopping is Stopping.TOO_FEW:
        if blank := (responses.num_reached == 0).sum():
            stops += f", and {blank:,} of those answered nothing at all"
        reason = f"{stops}. Too few stopped along the way to estimate a gap in completion."
    else:
        reason = (
            f"{stops}. But in every group, unanswered runs of each length are about as common "
            "inside the test as at its end, so a gap in completion would measure skipping."
        )
    return [f"{reason} No model was fitted; --fit-anyway fits one."]


def key_figures(study: Study) -> list[KeyFigure]:
    everyone = study.groups.iloc[0]
    if not study.converged or study.gaps.empty:
        num_items = len(study.responses.item_ids)
        return [
            KeyFigure(f"Items {name}", f"{everyone[name]:.1f}", f"on average, of {num_items}")
            for name in ("reached", "attempted", "correct")
        ]
    gap = _largest_gaps(study)[0]
    return [
        KeyFigure("Score gap", f"{gap['observed']:+z.2f}", f"{gap['level']} − {gap['baseline']}"),
        KeyFigure(
            "If all items were reached", f"{gap['remaining']:+z.2f}", interval(gap, "remaining")
        ),
        KeyFigure("Ability gap", f"{gap['ability']:+z.2f} SD", interval(gap, "ability")),
        KeyFigure("Completion gap", f"{gap['completion']:+z.2f} SD", interval(gap, "completion")),
    ]
