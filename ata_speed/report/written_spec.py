"""What `init` and `convert` say about the spec that they wrote."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ata_speed.report.document import Bullets, Document, Section, Table, Tone
from ata_speed.report.wording import count

_TRIAL = {
    True: "A trial run met all its rules and targets.",
    False: "A short trial run did NOT meet all its rules and targets; assemble will say which.",
}


def written_spec_document(
    title: str,
    path: Path | None,
    sheets: Mapping[str, pd.DataFrame],
    notes: Sequence[str],
    assembles: bool | None = None,
) -> Document:
    value = dict(zip(sheets["settings"]["setting"], sheets["settings"]["value"], strict=True))
    headline = (
        f"{f'Wrote {path}' if path else 'The spec'}: {count(value['forms'], 'form')} of "
        f"{count(value['length'], 'item')}, {count(len(sheets['blueprint']), 'rule')} and "
        f"{count(len(sheets['targets']), 'target')}."
    )
    lead = [] if assembles is None else [_TRIAL[assembles]]
    if path:
        lead.append(f"Edit it as you need, then run: ata-speed assemble {shlex.quote(str(path))}")
    sections = [Section("Worth checking", [Bullets(notes)] if notes else [])]
    for name in ("blueprint", "targets"):
        shown = sheets[name].dropna(axis=1, how="all")
        sections.append(Section(name.title(), [Table(shown, most_rows=500)] if len(shown) else []))
    tone = Tone.WARNING if assembles is False else Tone.GOOD
    return Document(title, headline, tone, lead, sections=sections)
