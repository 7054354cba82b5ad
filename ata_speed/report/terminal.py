"""A report's headline and tables as plain text."""

import textwrap
from collections.abc import Sequence

from ata_speed.report.document import Document, Table
from ata_speed.report.wording import TableText

WIDTH = 100


def render_summary(document: Document, extras: Sequence[str | Table]) -> str:
    """The headline and lead, then the given lines and tables."""
    opening = "\n".join(_wrapped(text) for text in [document.headline, *document.lead])
    blocks = [block if isinstance(block, str) else _aligned(block) for block in extras]
    return "\n\n".join(filter(None, [opening, *blocks]))


def key_figure_lines(document: Document) -> str:
    return "\n".join(
        f"{figure.label}: {figure.value}" + (figure.note and f" ({figure.note})")
        for figure in document.key_figures
    )


def bullet_lines(items: Sequence[str]) -> str:
    """An item that ends in a colon introduces the next, and gets no bullet."""
    lines = (item if item.endswith(":") else f"- {item}" for item in items)
    return "\n".join(_wrapped(line, indent="  ") for line in lines)


def _wrapped(text: str, indent: str = "") -> str:
    """A path, an id or an option stays in one piece, so that it can be copied."""
    return textwrap.fill(
        text, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _aligned(table: Table) -> str:
    text = TableText.of(table)
    rows = [text.headers, *text.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            value.rjust(width) if numeric else value.ljust(width)
            for value, width, numeric in zip(row, widths, text.numeric, strict=True)
        )
        + ("  <-" if failed else "")
        for row, failed in zip(rows, [False, *text.failed], strict=True)
    ]
    more = f"... and {text.left_out:,} more" if text.left_out else ""
    return "\n".join(line.rstrip() for line in [table.title, *lines, more] if line)
