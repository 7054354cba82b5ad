"""The report on an assembly run."""

from ata_speed.analysis.profiles import Profiles
from ata_speed.assembly.result import Assembly, Status
from ata_speed.errors import cautions
from ata_speed.problem.verdict import Verdict
from ata_speed.report import forms
from ata_speed.report.document import Bullets, Document, KeyFigure, Section, Table, Tone
from ata_speed.report.form_sheets import form_sheets
from ata_speed.report.overlap_section import overlap_section
from ata_speed.report.score_section import score_section
from ata_speed.report.terminal import bullet_lines
from ata_speed.report.time_section import risk_sentence, time_figures, time_section
from ata_speed.report.verdict_sections import (
    blueprint_section,
    findings_section,
    targets_section,
    verdict_figures,
)
from ata_speed.report.wording import listing, number
from ata_speed.spec.model import Aim

TITLE = "Test assembly"


def assemble_document(assembly: Assembly, profiles: Profiles | None) -> Document:
    verdict = assembly.verdict
    if verdict is None or profiles is None:
        return _without_forms(assembly)
    figures = verdict_figures(verdict)
    if verdict.objective is not None:
        proof = "" if assembly.bound is None else f"proven bound: {number(assembly.bound)}"
        label = "Maximized, worst form" if _maximizes(verdict) else "Minimized, worst form"
        figures.append(KeyFigure(label, number(verdict.objective), proof))
    return Document(
        TITLE,
        _headline(verdict),
        Tone.GOOD if verdict.passed and not assembly.interrupted else Tone.WARNING,
        [
            *_lead(assembly, verdict),
            *filter(None, [risk_sentence(profiles)]),
            *cautions(assembly.spec.notes),
        ],
        [*figures, *time_figures(profiles)],
        [
            findings_section(verdict),
            _explanation(assembly),
            time_section(profiles),
            score_section(profiles, verdict),
            targets_section(verdict),
            forms.overview_section(verdict, profiles),
            blueprint_section(verdict),
            overlap_section(verdict),
            forms.notes_section(assembly.spec.notes),
        ],
        form_sheets(verdict),
    )


def assemble_summary(assembly: Assembly, profiles: Profiles | None) -> list[str | Table]:
    """What the terminal shows under the headline and lead."""
    ending = (
        f"Status: {assembly.status}, after {assembly.solve_seconds:.2f} s (seed {assembly.seed})."
    )
    reasons = bullet_lines(assembly.explanation)
    if assembly.verdict is None or profiles is None:
        return [reasons, ending]
    overview = forms.overview_table(assembly.verdict, profiles, forms.MOST_FORMS_IN_TERMINAL)
    return [reasons, overview, ending]


def _headline(verdict: Verdict) -> str:
    how_many = len(verdict.forms)
    rules = f"{forms.the_forms(verdict)} {forms.agreeing('meet', how_many)} every rule"
    if not verdict.matched:
        return f"{rules}, but not every target."
    if verdict.target_table["goal"].notna().any():
        return f"{rules} and {forms.agreeing('match', how_many)} every target."
    return f"{rules}."


def _lead(assembly: Assembly, verdict: Verdict) -> list[str]:
    lead = []
    if assembly.interrupted:
        lead.append("The run was interrupted. These are the best valid forms it had found.")
    lead += forms.shortcomings(verdict)
    if verdict.objective is not None:
        lead.append(_optimized(assembly, verdict, verdict.objective))
    return lead


def _maximizes(verdict: Verdict) -> bool:
    return any(target.aim is Aim.MAXIMIZE for target in verdict.spec.targets)


def _optimized(assembly: Assembly, verdict: Verdict, value: float) -> str:
    aims = (Aim.MAXIMIZE, Aim.MINIMIZE)
    names = [target.name for target in verdict.spec.targets if target.aim in aims]
    worst = "smallest" if _maximizes(verdict) else "largest"
    names, several = [*dict.fromkeys(names)], len(verdict.items) > 1
    subject = f"{worst} {listing(names)}" if several or names[1:] else names[0]
    reached = f"The {subject}{' on any form' * several} is {number(value)}"
    if assembly.status is Status.OPTIMAL:
        return f"{reached}, which is proven to be the best possible."
    if assembly.bound is None:
        return f"{reached}. Better forms may exist."
    return f"{reached}. No forms can do better than {number(assembly.bound)}."


def _without_forms(assembly: Assembly) -> Document:
    if assembly.status is Status.INFEASIBLE:
        headline, tone = "No forms can meet this spec.", Tone.BAD
        lead = "This is proven, so more time will not help. Relax a rule or add items."
        if names := [f"'{name}'" for name in assembly.conflict]:
            lead = (
                f"{'These cannot all' if names[1:] else 'This cannot'} hold: {listing(names, 12)}."
            )
    elif assembly.interrupted:
        headline, tone = "The run was interrupted before any valid forms were found.", Tone.WARNING
        lead = "Valid forms may still exist."
    elif assembly.explanation:
        headline, tone = "No valid forms were found.", Tone.WARNING
        lead = "That none exist is not proven. What stood in the way is given below."
    else:
        headline, tone = "No valid forms were found in the time allowed.", Tone.WARNING
        lead = "They may still exist. Allow more time with --seconds, or relax the tightest rules."
    sections = [_explanation(assembly), forms.notes_section(assembly.spec.notes)]
    return Document(TITLE, headline, tone, [lead], sections=sections)


def _explanation(assembly: Assembly) -> Section:
    passed = assembly.verdict and assembly.verdict.passed
    title = "About this run" if passed else "Why, and what would help"
    return Section(title, [Bullets(assembly.explanation)] if assembly.explanation else [])
