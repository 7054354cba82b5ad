"""What the assemble and audit reports have in common."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ata_speed.analysis.profiles import Profiles
from ata_speed.problem.checks import SLACK
from ata_speed.problem.verdict import Verdict
from ata_speed.report.document import Bullets, Section, Table
from ata_speed.report.verdict_sections import deviation_text
from ata_speed.report.wording import count, form_name, listing

MOST_FORMS_ON_PAGE = 25
MOST_FORMS_IN_TERMINAL = 20

# The columns of `Profiles.overview`: header, divisor and format.
_OVERVIEW = {
    "items": ("items", 1, ",.0f"),
    "mean_seconds": ("mean (min)", 60, ".2f"),
    "sd_seconds": ("SD (min)", 60, ".2f"),
    "limit_seconds": ("limit (min)", 60, ""),
    "out_of_time": ("out of time", 1, ".2%"),
    "mean_score": ("mean score", 1, ".2f"),
    "reliability": ("reliability", 1, ".3f"),
}


def overview_table(verdict: Verdict, profiles: Profiles, most_forms: int) -> Table:
    """A row for the reference, and one per form."""
    forms = profiles.overview.assign(deviation=verdict.form_deviations)
    failed = ~verdict.form_rules_met | (verdict.form_deviations > 1 + SLACK)
    if profiles.reference:
        reference = profiles.reference.overview.reindex(columns=forms.columns)
        forms, failed = pd.concat([reference, forms], ignore_index=True), np.r_[False, failed]
    frame, formats = forms[["form"]], {"deviation": ".2f"}
    for column, (header, divisor, style) in _OVERVIEW.items():
        if column in forms:
            frame[header], formats[header] = forms[column] / divisor, style
    if verdict.target_table["goal"].notna().any():
        frame["deviation"] = forms["deviation"]
    return Table(
        frame,
        caption="Mean and SD of total time are for a test taker of speed 0." * bool(profiles.time),
        formats=formats,
        failed=failed,
        sheet="overview",
        most_rows=most_forms + bool(profiles.reference),
        pinned_rows=int(bool(profiles.reference)),
    )


def overview_section(verdict: Verdict, profiles: Profiles) -> Section:
    return Section("Form by form", [overview_table(verdict, profiles, MOST_FORMS_ON_PAGE)])


def notes_section(notes: Sequence[str]) -> Section:
    return Section("Defaults and assumptions", [Bullets([*dict.fromkeys(notes)])] if notes else [])


def the_forms(verdict: Verdict) -> str:
    """The subject of a headline: "The form", "Both forms" or "All 8 forms"."""
    how_many = len(verdict.forms)
    return {1: "The form", 2: "Both forms"}.get(how_many, f"All {how_many:,} forms")


def agreeing(verb: str, forms: int) -> str:
    """
    >>> agreeing("meet", 1), agreeing("miss", 1), agreeing("meet", 2)
    ('meets', 'misses', 'meet')
    """
    return verb if forms != 1 else verb + ("es" if verb.endswith(("ss", "ch")) else "s")


def shortcomings(verdict: Verdict) -> list[str]:
    """Sentences on missed targets and preferences."""
    sentences = [] if verdict.matched else [_missed_targets(verdict)]
    if verdict.shortfall:
        rules = verdict.rule_table
        missed = rules.loc[rules["shortfall"] > 0, "rule"].unique().tolist()
        sentences.append(f"Preferences not met in full: {listing(missed)}.")
    return sentences


def _missed_targets(verdict: Verdict) -> str:
    missed = verdict.target_table[~verdict.target_table["met"]]
    worst = missed.loc[missed["deviation"].idxmax()]
    names = missed["target"].unique().tolist()
    return (
        f"Outside the tolerance on {count(missed['form'].nunique(), 'form')}: {listing(names, 4)}. "
        f"The furthest is {worst['target']} on {form_name(worst['form'])}: it is "
        f"{deviation_text(worst['deviation'])} tolerances from its goal."
    )
