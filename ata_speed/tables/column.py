"""A column of cells, held as codes into its distinct values so that long logs stay small."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ata_speed.models.arrays import Flags, Ints
from ata_speed.tables.names import tidy
from ata_speed.tables.numbers import number_text

UNCALCULATED = "#UNCALCULATED!"  # stands for a formula whose value the file does not hold
ERRORS = frozenset(
    {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"}
    | {"#ERROR!", UNCALCULATED}
)
_DASHES = frozenset({"-", "--", "---", "\u2013", "\u2014", "\u2212"})


def cell_text(value: object) -> str:
    """Any cell as tidy text; empty if it is blank."""
    if isinstance(value, str):
        text = tidy(value)
        return "" if text in _DASHES else text
    if isinstance(value, float | np.floating):
        return number_text(float(value))
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds()), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if value.total_seconds() < 0 else clock
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return ";".join(map(cell_text, value))
    return str(value)


@dataclass(frozen=True, eq=False)
class Column:
    """Cell `i` is `values[codes[i]]`. Values are tidy text, or floats where all are numbers."""

    codes: NDArray[np.integer]
    values: NDArray

    @classmethod
    def of(cls, cells: pd.Series | Sequence[object]) -> "Column":
        if not isinstance(cells, pd.Series) or (
            cells.dtype == object and pd.api.types.infer_dtype(cells) != "string"
        ):
            # Text first: as Python objects, True equals 1, and lists cannot be hashed.
            codes, texts = pd.factorize(np.array([cell_text(c) for c in cells], dtype=object))
            return cls(codes, texts)
        if pd.api.types.is_float_dtype(cells.dtype):
            if getattr(cells.dtype, "itemsize", 8) < 8:  # widened bit by bit, 0.3 would exceed 0.3
                cells = pd.Series(
                    cells.to_numpy(np.float32, na_value=np.nan).astype(str).astype(float)
                )
            return cls(
                np.arange(len(cells), dtype=np.int32), cells.to_numpy(float, na_value=np.nan)
            )
        if isinstance(cells.dtype, pd.CategoricalDtype):
            codes, distinct = cells.cat.codes.to_numpy(), cells.cat.categories
        else:
            codes, distinct = pd.factorize(cells)
        # A missing cell has code -1, and so finds the blank at the end.
        return cls(codes, np.array([*map(cell_text, distinct.tolist()), ""], dtype=object))

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype != object

    @cached_property
    def texts(self) -> NDArray[np.object_]:
        """`values` as text."""
        if not self.is_numeric:
            return self.values
        codes, distinct = pd.factorize(self.values, use_na_sentinel=False)
        return np.array([number_text(value) for value in distinct.tolist()], dtype=object)[codes]

    @cached_property
    def blank(self) -> Flags:
        return (np.isnan(self.values) if self.is_numeric else self.values == "")[self.codes]

    def cell(self, row: int) -> str:
        return cell_text(self.values[self.codes[row]])

    def take(self, rows: NDArray | slice) -> "Column":
        """The chosen rows, without the values that only other rows had."""
        codes = self.codes[rows]
        used = np.zeros(len(self.values), dtype=bool)
        used[codes] = True
        renumbered = (np.cumsum(used) - 1).astype(np.min_scalar_type(-len(used) - 1))
        return Column(renumbered[codes], self.values[used])


def merge_spellings(
    codes: NDArray[np.integer], labels: Sequence[str], key: Callable[[str], str]
) -> tuple[Ints, list[str]]:
    """Make one category of labels with the same key, under the commonest. Code -1 is a blank.

    >>> merge_spellings(np.array([0, 1, 2, 2, -1]), ["esl", "Native", "ESL"], str.lower)
    (array([ 0,  1,  0,  0, -1]), ['ESL', 'Native'])
    """
    merged = pd.factorize(np.array([key(label) for label in labels], dtype=object))[0]
    commonest_first = np.argsort(
        -np.bincount(codes[codes >= 0], minlength=len(labels)), kind="stable"
    )
    usual = commonest_first[np.unique(merged[commonest_first], return_index=True)[1]]
    return np.append(merged, -1)[codes], [labels[place] for place in usual]
