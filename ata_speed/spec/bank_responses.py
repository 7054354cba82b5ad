"""A bank's IRT parameters."""

import re
from typing import Any

import numpy as np

from ata_speed.errors import Mistakes
from ata_speed.models.arrays import Flags, Floats
from ata_speed.models.irt import ItemResponses
from ata_speed.spec.bank_cells import number_columns, refuse_rows
from ata_speed.spec.bank_headers import STEPS, unread_response_columns, unread_slope_columns
from ata_speed.tables.names import listed, squash
from ata_speed.tables.table import Table

_MODELS = {
    "1PL": ("1pl", "1plm", "rasch", "1p"),
    "2PL": ("2pl", "2plm", "2p"),
    "3PL": ("3pl", "3plm", "3p"),
    "PCM": ("pcm", "pc", "partialcredit", "partialcreditmodel"),
    "GPCM": ("gpcm", "gpc", "generalizedpartialcredit", "generalisedpartialcredit"),
    "GRM": ("grm", "gr", "graded", "gradedresponse", "gradedresponsemodel", "sgr"),
}
_MODEL_OF = {spelling: model for model, spellings in _MODELS.items() for spelling in spellings}
_POLYTOMOUS = ("PCM", "GPCM", "GRM")
_MISSING_CODES = (99, 999, 9999)


def read_responses(
    table: Table, scaling_constant: float | None, notes: list[str]
) -> tuple[ItemResponses | None, str]:
    """The items' response models or None, and what to tell a user who needs missing ones."""
    if not any(name in table for name in ("b", *STEPS)):
        return None, _why_none(table)
    a, b, c = number_columns(table, "abc")
    steps, models = _steps(table, b), _models(table)
    stepped = ~np.isnan(steps).all(axis=1)
    _check(table, models, b, c, steps)
    steps[~stepped, 0] = b[~stepped]
    # A polytomous item's b is its location; its steps stand somewhere that is not read.
    stepless = np.isin(models, _POLYTOMOUS) & (not stepped.any())
    if (unread := ~stepped & (_has_offsets(table) | stepless)).any():
        steps[unread] = np.nan
        notes.append(
            f"{unread.sum():,} polytomous items count as uncalibrated, since their steps are not "
            "given as b1, b2 and so on. Columns such as d1 or tau1 differ between programs."
        )

    has_slopes = not np.isnan(a).all()
    if not has_slopes and (maybe_slopes := unread_slope_columns(table)):
        return None, _why_none(table, maybe_slopes)
    if ceiling := _upper_asymptote(table):
        return None, (
            f"the column '{ceiling}' looks like an upper asymptote, and the 4PL is not supported. "
            "If it is something else, give it another name on the columns sheet."
        )
    if has_slopes and scaling_constant is None:
        return None, (
            "the bank has slopes, so the settings need a 'scaling constant': 1 if the items were "
            "calibrated on the logistic metric, 1.7 or 1.702 if on the normal one. There is no "
            "default, since the wrong one changes information 2.9 times."
        )
    unit_slope = np.isin(models, ("1PL", "PCM")) | ((models == "") & (not has_slopes))
    a = np.where(np.isnan(a) & unit_slope, 1.0, a)
    slope = np.where(a > 0, a, np.nan) * (scaling_constant or 1.0)
    guessing = np.where(np.isnan(c) & (models != "3PL"), 0.0, c)
    if not has_slopes:
        notes.append(f"The bank has no slopes: a = 1, scaling constant {scaling_constant or 1:g}.")
    if (stepped & (models == "")).any():
        notes.append("Items that have b1 and name no model are read as GPCM.")
    width = max(int(np.isfinite(steps).sum(axis=1).max()), 1)
    return ItemResponses(slope, steps[:, :width], guessing, models == "GRM"), _unread(table)


def _steps(table: Table, b: Floats) -> Floats:
    """Items by steps, from b1, or from the offsets `b minus 1` or `b plus 1`, and so on."""
    names = [(step, f"b minus {step[1:]}", f"b plus {step[1:]}") for step in STEPS]
    while len(names) > 1 and not any(name in table for name in names[-1]):
        names.pop()
    given, minus, plus = (
        np.column_stack(number_columns(table, n)) for n in zip(*names, strict=True)
    )
    offsets = np.where(np.isnan(minus), plus, -minus)
    return np.where(np.isnan(given), b[:, None] + offsets, given)


def _models(table: Table) -> np.ndarray:
    if "model" not in table:
        return np.full(len(table), "")
    typed = table.categories("model")
    known = [_MODEL_OF.get(squash(name), "?") for name in typed.categories]
    models = np.array([*known, ""])[typed.codes]
    refuse_rows(
        table,
        models == "?",
        "model",
        f"which is not one of {', '.join(_MODELS)}. If the column means something else, "
        "give it another name on the columns sheet.",
    )
    return models


def _check(table: Table, models: np.ndarray, b: Floats, c: Floats, steps: Floats) -> None:
    filled = ~np.isnan(steps)
    several = filled[:, 1:].any(axis=1)
    polytomous = several | np.isin(models, _POLYTOMOUS)
    checks: list[tuple[Any, str, str]] = [
        ((c < 0) | (c >= 1), "c", "but a chance of guessing is at least 0 and below 1."),
        ((c > 0) & np.isin(models, ("1PL", "2PL")), "c", "which its model lacks. Call it 3PL."),
        ((c > 0) & polytomous, "c", "but polytomous items have no guessing. Clear the cell."),
        (np.isin(np.abs(b), _MISSING_CODES), "b", "which looks like a missing code. Clear it."),
        (
            several & np.isin(models, ("1PL", "2PL", "3PL")),
            "model",
            "but several steps. Call it GPCM or GRM.",
        ),
        (
            (filled[:, 1:] & ~filled[:, :-1]).any(axis=1),
            "b1",
            "and a gap among its steps. Fill b1, b2 and so on from the left.",
        ),
        (
            (models == "GRM") & (np.diff(steps) <= 0).any(axis=1),
            "b1",
            "and thresholds that do not rise, as the graded model needs. Intercepts d become "
            "thresholds as -d / a.",
        ),
        (
            _are_offsets(b, steps),
            "b",
            "and steps that sum to 0, so they look like offsets. Call them 'b minus 1', "
            "'b minus 2' (as in PARSCALE and TIMSS) or 'b plus 1', 'b plus 2' (as in Winsteps).",
        ),
    ]
    mistakes = Mistakes()
    for faulty, column, complaint in checks:
        with mistakes.collect():
            refuse_rows(table, faulty, column, complaint)
    mistakes.raise_any()


def _are_offsets(b: Floats, steps: Floats) -> Flags:
    """Items with both a location and steps, if the steps of all such items are centred."""
    both = ~np.isnan(b) & ~np.isnan(steps[:, 1:]).all(axis=1)
    centred = (np.abs(np.nansum(steps[both], axis=1)) < 0.02).all()
    return both & bool(centred and (np.abs(b[both]) > 0.02).any())


def _has_offsets(table: Table) -> Flags:
    """Items with two or more cells in columns such as d1, d2 or tau1, tau2, which are not read."""
    names = [c for c in table.columns if re.match(r"(d|tau|delta|step|threshold) ?\d", c)]
    numeric = [name for name in names if table.typed(name).dtype == float]
    filled = sum((np.nan_to_num(table.numbers(name)) % 1 != 0 for name in numeric), start=0)
    return np.broadcast_to(np.greater(filled, 1), len(table))


def _upper_asymptote(table: Table) -> str | None:
    for name in ("u", "d", "upper asymptote"):
        if name not in table or (values := table.typed(name).dropna()).dtype != float:
            continue
        if values.between(0.5, 1).all() and (values < 1).any():
            return table.headers[name]
    return None


def _why_none(table: Table, headers: list[str] | None = None) -> str:
    need = "information and score need IRT parameters: b, with a and c or b1, b2 as they apply."
    return f"{need} {_unread(table, headers)}".strip()


def _unread(table: Table, headers: list[str] | None = None) -> str:
    if not (headers := headers or unread_response_columns(table)):
        return ""
    return (
        f"The meaning of {listed(headers)} differs between banks, so it is not guessed. Say which "
        "is which on the spec's columns sheet (name: a, b, b1, or 'b minus 1' for an offset; "
        "from: its header)."
    )
