"""What a report says, apart from how it is shown. Every string here is plain text, never markup."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import TYPE_CHECKING

import numpy as np

from ata_speed.models.arrays import Flags

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike


class Tone(StrEnum):
    GOOD = auto()
    WARNING = auto()
    BAD = auto()
    NEUTRAL = auto()


@dataclass(frozen=True)
class KeyFigure:
    """A number set large under the headline, such as ("Time limit", "112 min", "5% run out")."""

    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Callout:
    """A paragraph that must not be missed."""

    text: str
    tone: Tone = Tone.WARNING


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True, eq=False)
class Table:
    """A DataFrame for people. Its index is not shown, and NaN and infinite cells are blank.

    Attributes
    ----------
    formats
        Per column, one of ".2f", ",.0f", ".1%" and the like. Other numbers get four
        significant digits. Workbooks keep full precision behind the format.
    failed
        One flag per row or per cell. They are marked, and are the last to be cut from a long table.
    sheet
        If given, the whole table is also a worksheet of this name.
    most_rows, pinned_rows
        The page shows no more rows than the first, and says so. The second, at the top, stay.
    folded
        Closed until the reader opens it. It is printed all the same.
    """

    frame: pd.DataFrame
    title: str = ""
    caption: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)
    failed: ArrayLike | None = None
    sheet: str = ""
    most_rows: int = 40
    folded: bool = False
    pinned_rows: int = 0

    @property
    def failed_cells(self) -> Flags:
        flags = np.asarray(False if self.failed is None else self.failed, bool)
        return np.broadcast_to(flags[:, None] if flags.ndim == 1 else flags, self.frame.shape)


@dataclass(frozen=True)
class Chart:
    """A picture, drawn only when asked for. Half-width charts that follow each other share a row.

    Attributes
    ----------
    name
        Its key in ``result.figures``.
    draw
        Draws on the axes it is given; see `ata_speed.report.charts` for colours and helpers.
        With several `panels` it is given that many axes, side by side.
    height, left
        In inches: the whole height, and the room for the labels of the vertical axis.
    """

    name: str
    title: str
    draw: Callable[..., object]
    caption: str = ""
    wide: bool = False
    height: float = 3.0
    left: float = 0.65
    panels: int = 1


Block = str | Callout | Bullets | Table | Chart  # a str is a paragraph


@dataclass(frozen=True)
class Section:
    """Left out of the page when it has no blocks."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """A report: the verdict in plain words, then the evidence.

    Attributes
    ----------
    title
        The job, such as "Time limit".
    lead
        Paragraphs under the headline.
    sheets, last_sheets
        Tables for the workbook alone, before and after those of the sections.
    """

    title: str
    headline: str
    tone: Tone = Tone.NEUTRAL
    lead: Sequence[str] = ()
    key_figures: Sequence[KeyFigure] = ()
    sections: Sequence[Section] = ()
    sheets: Sequence[Table] = ()
    last_sheets: Sequence[Table] = ()

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]

    @property
    def charts(self) -> list[Chart]:
        return [block for block in self.blocks if isinstance(block, Chart)]

    @property
    def worksheets(self) -> list[Table]:
        on_page = [block for block in self.blocks if isinstance(block, Table) and block.sheet]
        return [*self.sheets, *on_page, *self.last_sheets]
