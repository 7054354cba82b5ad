"""A document as one HTML page that needs no other file, no script and no network."""

from collections.abc import Mapping
from functools import cache
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from ata_speed.report.charts import svg
from ata_speed.report.document import Document
from ata_speed.report.wording import TableText


def render_page(document: Document, about: Mapping[str, Any], workbook: str = "") -> str:
    """`about` holds the version, seed and input hashes; `workbook` is where cut tables go on."""
    sections = [
        (section.title, [(kind, list(run)) for kind, run in groupby(section.blocks, _kind)])
        for section in document.sections
        if section.blocks
    ]
    return _template().render(
        document=document,
        sections=sections,
        about=about,
        workbook=workbook,
        svg=svg,
        table_text=TableText.of,
    )


def _kind(block: object) -> str:
    return "str" if isinstance(block, str) else type(block).__name__


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("ata_speed.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")
