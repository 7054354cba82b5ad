"""Numbers, lists and table cells as people read them."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ata_speed.report.document import Table

_FIGURE = re.compile(r"([-+±<>\d.,%e ]|to|of|at least|at most|all or none|min|m(ax|in)imize)*")


def number(value: float) -> str:
    """Four significant digits, and every digit before the point.

    >>> number(12345.678), number(0.0123456), number(3.0), number(-1e-17)
    ('12,346', '0.01235', '3', '0')
    """
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 12):z.4g}"


def tenths(value: float) -> str:
    return f"{value:z,.1f}"


def percent(proportion: float) -> str:
    """A proportion that is never rounded to none or to all.

    >>> percent(0.0512), percent(0.00123), percent(1e-7), percent(0.99999)
    ('5.1%', '0.12%', '<0.01%', '>99.9%')
    """
    if 0 < proportion < 0.0001:
        return "<0.01%"
    if 0.999 < proportion < 1:
        return ">99.9%"
    return f"{proportion:.2%}" if 0 < proportion < 0.01 else f"{proportion:.1%}"


def minutes(seconds: float) -> str:
    """
    >>> minutes(6600), minutes(6630)
    ('110 min', '110.5 min')
    """
    return tenths(seconds / 60).removesuffix(".0") + " min"


def count(how_many: int, noun: str, plural: str = "") -> str:
    """
    >>> count(1, "form"), count(1200, "form"), count(2, "person", "people")
    ('1 form', '1,200 forms', '2 people')
    """
    return f"{how_many:,} {noun if how_many == 1 else plural or noun + 's'}"


def listing(names: Sequence[str], most: int = 5) -> str:
    """
    >>> listing(["A", "B", "C"]), listing(["A", "B", "C", "D"], most=2)
    ('A, B and C', 'A, B and 2 more')
    """
    shown = (
        list(names) if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    )
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def form_name(name: str) -> str:
    """A form's name in a sentence.

    >>> form_name("2"), form_name("Form B"), form_name("easy route")
    ('form 2', 'Form B', 'easy route')
    """
    return f"form {name}" if len(name) <= 2 or name.isdigit() else name


def span(values: ArrayLike, show: Callable[[float], str] = number, to: str = " to ") -> str:
    """
    >>> span([8, 5, 6]), span([5, 5]), span([np.nan])
    ('5 to 8', '5', '')
    """
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    return to.join(dict.fromkeys([show(known.min()), show(known.max())])) if known.size else ""


def bounds(low: float, high: float, show: Callable[[float], str] = number) -> str:
    """NaN is an open bound.

    >>> bounds(2, 3), bounds(2, 2), bounds(np.nan, 3), bounds(2, np.nan)
    ('2 to 3', '2', 'at most 3', 'at least 2')
    """
    if math.isnan(low):
        return "any" if math.isnan(high) else f"at most {show(high)}"
    return f"at least {show(low)}" if math.isnan(high) else span([low, high], show)


def cell(value: object, style: str = "") -> str:
    """A table's value as text; `style` is a format such as ".1%"."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Real):
        if not math.isfinite(value):
            return ""
        if style:
            unsigned_zero = re.sub(r"^(\+?)z?", r"\1z", style.replace("d", ".0f"))
            return format(float(value), unsigned_zero)
        return f"{value:,}" if isinstance(value, Integral) else number(float(value))
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def _are_figures(texts: list[str]) -> bool:
    """Whether a column of text reads as numbers, such as "5 to 8", and so lines up on the right."""
    return any(texts) and all(_FIGURE.fullmatch(text) for text in texts)


@dataclass(frozen=True)
class TableText:
    """The part of a table that fits a page or a terminal, as text."""

    headers: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    failed: list[bool]
    left_out: int

    @classmethod
    def of(cls, table: Table) -> "TableText":
        frame = table.frame
        failed = table.failed_cells.sum(axis=1) > 0
        wanted = failed | (np.arange(len(frame)) < table.pinned_rows)
        shown = np.sort(np.argsort(~wanted, kind="stable")[: table.most_rows])
        styles = [table.formats.get(column, "") for column in frame.columns]
        rows = [
            [cell(value, style) for value, style in zip(row, styles, strict=True)]
            for row in frame.iloc[shown].itertuples(index=False, name=None)
        ]
        return cls(
            headers=[str(column) for column in frame.columns],
            numeric=[
                dtype.kind in "iuf" or (at > 0 and _are_figures([row[at] for row in rows]))
                for at, dtype in enumerate(frame.dtypes)
            ],
            rows=rows,
            failed=failed[shown].tolist(),
            left_out=len(frame) - len(shown),
        )
