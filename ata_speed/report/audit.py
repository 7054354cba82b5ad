"""The report on existing forms."""

from dataclasses import replace

from ata_speed.analysis.audit import Audit
from ata_speed.errors import cautions
from ata_speed.problem.verdict import Verdict
from ata_speed.report import forms
from ata_speed.report.document import Document, Table, Tone
from ata_speed.report.form_sheets import form_sheets
from ata_speed.report.observed import observed_section, observed_verdict
from ata_speed.report.overlap_section import overlap_section
from ata_speed.report.score_section import score_section
from ata_speed.report.time_section import risk_sentence, time_figures, time_section
from ata_speed.report.verdict_sections import (
    blueprint_section,
    findings_section,
    findings_table,
    targets_section,
    verdict_figures,
)
from ata_speed.report.wording import listing


def audit_document(audit: Audit) -> Document:
    verdict, profiles = audit.verdict, audit.profiles
    lead, tone = _lead(verdict), Tone.GOOD if verdict.passed else Tone.BAD
    headline, observed = _headline(verdict), []
    if audit.observed:
        agreement = observed_verdict(audit.observed)
        lead.append(agreement.text)
        observed.append(observed_section(audit.observed))
        if tone is Tone.GOOD and agreement.tone is Tone.WARNING:
            tone = Tone.WARNING
            headline = f"{headline[:-1]}, but the projected times do not fit the log."
    if risk := risk_sentence(profiles):
        lead.append(risk)
    return Document(
        "Audit of forms",
        headline,
        tone,
        [*lead, *cautions(audit.notes)],
        [*verdict_figures(verdict), *time_figures(profiles)],
        [
            findings_section(verdict),
            *observed,
            time_section(profiles, costliest=True),
            score_section(profiles, verdict, errors=True),
            targets_section(verdict),
            forms.overview_section(verdict, profiles),
            blueprint_section(verdict),
            overlap_section(verdict),
            forms.notes_section(audit.notes),
        ],
        form_sheets(verdict),
    )


def audit_summary(audit: Audit) -> list[str | Table]:
    """What the terminal shows under the headline and lead."""
    overview = forms.overview_table(audit.verdict, audit.profiles, forms.MOST_FORMS_IN_TERMINAL)
    if not audit.verdict.findings:
        return [overview]
    return [replace(findings_table(audit.verdict), failed=None), overview]


def _has_blueprint(verdict: Verdict) -> bool:
    return bool(verdict.spec.rules or verdict.spec.targets)


def _headline(verdict: Verdict) -> str:
    how_many = len(verdict.forms)
    if verdict.passed and not _has_blueprint(verdict):
        return f"No fault was found in the {'form' if how_many == 1 else f'{how_many:,} forms'}."
    if verdict.passed:
        return f"{forms.the_forms(verdict)} {forms.agreeing('pass', how_many)} the audit."
    named = len({finding.form for finding in verdict.findings} - {None})
    everyone = len(verdict.spec.forms)
    if 0 < named < everyone:
        return f"{named:,} of {everyone:,} forms {forms.agreeing('fail', named)} the audit."
    return "The form fails the audit." if everyone == 1 else "The forms fail the audit."


def _lead(verdict: Verdict) -> list[str]:
    lead = []
    if broken := [*dict.fromkeys(f.rule for f in verdict.findings if not f.is_target)]:
        lead.append(f"Broken: {listing(broken, 8)}.")
    elif not _has_blueprint(verdict):
        lead.append(
            "No blueprint or targets were given, so content and difficulty were not judged."
        )
    elif verdict.matched and verdict.target_table["goal"].notna().any():
        lead.append("Every rule holds, and every target is within its tolerance.")
    else:
        lead.append("Every rule holds.")
    return lead + forms.shortcomings(verdict)
