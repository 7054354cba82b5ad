"""Columns that describe people, read as categories or as numbers."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from ata_speed.analysis.fairness.design import Covariate
from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags, Floats
from ata_speed.tables.column import merge_spellings
from ata_speed.tables.names import did_you_mean, group_key, listed, normalise
from ata_speed.tables.table import Table

MOST_LEVELS = 40
MOST_CODES = 6  # so few whole numbers are codes for categories
_MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NULL", ".")  # "none" is a category
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")


def is_missing(table: Table, column: str) -> Flags:
    return pd.Series(table.text(column)).isin(_MISSING).to_numpy()


def read_covariates(
    table: Table,
    columns: Sequence[str],
    numeric: Collection[str],
    categorical: Collection[str],
    baselines: Mapping[str, str],
    notes: list[str],
) -> dict[str, Covariate]:
    """The covariates of a table with a row per person and nothing missing."""
    as_numbers = {normalise(n): False for n in categorical} | {normalise(n): True for n in numeric}
    baselines = {normalise(name): level for name, level in baselines.items()}
    if strangers := [name for name in as_numbers | baselines if name not in columns]:
        raise InputError(
            f"--baseline, --numeric and --categorical are for the columns in --by, and "
            f"{listed(strangers)} is not among them."
        )
    covariates = {}
    for column in columns:
        name, levels = table.headers[column], _levels(table, column)
        if len(levels) == 1:
            raise InputError(
                f"everyone has {listed(levels)} in column '{name}', so there is nothing to "
                "compare. Take it out of --by.",
                at=table.at,
            )
        if as_numbers.get(column, column not in baselines and _looks_numeric(table, column)):
            values = table.numbers(column, required=True, percent=True)
            covariates[column] = _numeric(name, values)
            notes.append(
                f"'{name}' is read as a number, centred at its mean of {values.mean():.4g}. If it "
                f"holds codes, give --categorical '{name}'."
            )
            continue
        covariates[column] = _categorical(table, column, levels, baselines.get(column))
        baseline, *others = covariates[column].levels
        note = f"In '{name}', the baseline is '{baseline}', compared with {listed(others)}."
        if len(levels) > 2 and all(map(_NUMBER.fullmatch, levels)):
            note += f" Its numbers are read as codes; for a linear trend give --numeric '{name}'."
        notes.append(note)
    return covariates


def _levels(table: Table, column: str) -> list[str]:
    """Sorted, under the commonest of the spellings that mean the same."""
    texts = table.categories(column)
    levels = merge_spellings(texts.codes, list(texts.categories), group_key)[1]
    return sorted(levels, key=lambda level: (_size(group_key(level)), group_key(level)))


def _size(text: str) -> int:
    return len(text) if text.isdigit() else 99  # so that 9 comes before 10


def _looks_numeric(table: Table, column: str) -> bool:
    """Many numbers count even beside text, so that a stray word is refused, not made a level."""
    values = table.typed(column).drop_duplicates()
    if values.dtype == object:
        numbers = [v for v in values if _NUMBER.fullmatch(v) and not re.match(r"0\d", v)]
        fewest = MOST_CODES if all(map(str.isdigit, numbers)) else 2
        return len(numbers) > max(fewest, len(values) / 2)
    return len(values) > (MOST_CODES if (values % 1 == 0).all() else 2)


def _numeric(name: str, values: Floats) -> Covariate:
    cut = min(np.quantile(values, 0.5, method="lower"), values[values < values.max()].max())
    return Covariate(name, (f"up to {cut:.6g}", f"above {cut:.6g}"), 1 * (values > cut), values)


def _categorical(table: Table, column: str, levels: list[str], baseline: str | None) -> Covariate:
    name, keys = table.headers[column], list(map(group_key, levels))
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"column '{name}' has {len(levels):,} categories, such as {listed(levels[:3])}; the "
            f"limit is {MOST_LEVELS}. Merge them into fewer groups.",
            at=table.at,
        )
    if baseline is not None:
        if group_key(baseline) not in keys:
            raise InputError(
                f"nobody has '{baseline}' in column '{name}'. {did_you_mean(baseline, levels)}",
                at=table.at,
            )
        levels = sorted(levels, key=lambda level: group_key(level) != group_key(baseline))
    code_of = {group_key(level): code for code, level in enumerate(levels)}
    texts = table.categories(column)
    codes = np.array([code_of[group_key(text)] for text in texts.categories])[texts.codes]
    return Covariate(name, tuple(levels), codes)
