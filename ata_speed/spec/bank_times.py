"""The time parameters of a bank's items, or the reading times of its sets."""

from collections.abc import Sequence

import numpy as np

from ata_speed.errors import Caution, InputError, Mistakes
from ata_speed.models.arrays import Floats
from ata_speed.models.times import ItemTimes
from ata_speed.spec.bank_cells import number_columns, refuse_rows
from ata_speed.spec.bank_headers import TIME_SPELLINGS, unread_time_columns
from ata_speed.spec.model import Group
from ata_speed.tables.names import listed
from ata_speed.tables.table import Table

_LONGEST_ITEM_SECONDS = 8 * 3600
_LONGEST_USUAL_SECONDS = 3600
_SHORTEST_USUAL_SECONDS = 3
_LEAST_ALPHA = 0.2


def has_time_columns(table: Table) -> bool:
    return any(name in table and not table.blank(name).all() for name in ("rt beta", "time mean"))


def read_times(
    table: Table, unit: float | None, groups: Sequence[Group], notes: list[str]
) -> ItemTimes:
    """Times in seconds, from the model's parameters or else from observed means and SDs."""
    alpha, beta, phi, mean, sd = number_columns(table, TIME_SPELLINGS)
    if np.isnan(phi).all():
        _refuse_unnamed_phi(table)
        phi = np.ones(len(table))
    _check(table, alpha, beta, mean, sd, unit)
    times = ItemTimes.from_parameters(alpha, beta + np.log(unit or 1), phi)
    q, log_variance = times.q, times.log_variance
    observed = np.isnan(q) & ~np.isnan(mean)
    spread = observed & ~np.isnan(sd)
    if groups and (spread.any() or not np.isnan(q).all()):
        first, second = _speed_moment(groups, phi), _speed_moment(groups, 2 * phi)
        left = np.log1p((sd / mean) ** 2) - np.log(second / first**2)
        refuse_rows(
            table,
            spread & (left <= 0),
            "time sd",
            "less than the spread of speeds alone would give. Check it, and the speed sd.",
        )
    else:
        first, left = np.ones(len(table)), np.full(len(table), np.nan)
    if observed.any():
        how = "with the spread of speeds taken out" if groups and spread.any() else "as means only"
        notes.append(f"{table.at}: observed times stand in for time parameters, {how}.")
    q = np.where(observed, mean * (unit or 1) / first, q)
    return ItemTimes(q, np.where(observed, left, log_variance), phi)


def default_unit_note(times: ItemTimes | None) -> str:
    if (
        times
        and (known := times.q[times.q > 0]).size
        and np.median(known) < _SHORTEST_USUAL_SECONDS
    ):
        return Caution(
            f"No time unit is given, so a typical item takes {np.median(known):.2g} seconds. If "
            "the bank is in minutes, say so with 'time unit' or --bank-time-unit."
        )
    return "time unit: seconds (default)."


def why_no_times(table: Table) -> str:
    message = "the bank has no times: give rt_alpha and rt_beta, or time mean and time sd."
    if headers := unread_time_columns(table):
        message += (
            f" The meaning of {listed(headers)} differs between banks, so it is not guessed. Say "
            "which is which on the spec's columns sheet (such as name: rt_beta, from: beta)."
        )
    return message


def why_no_variances(table: Table) -> str:
    if "time sd" in table:
        return (
            "an observed time sd includes the spread of speeds, which must be taken out. "
            "Give 'speed sd' in the settings."
        )
    return (
        "time variance and the risk of running out of time need more than mean times. "
        "Add a 'time sd' column, or rt_alpha and rt_beta."
    )


def _refuse_unnamed_phi(table: Table) -> None:
    """Sensitivities lie around 1. Phi coefficients, which go by the same name, are far smaller."""
    for name in ("phi", "sensitivity") if "rt beta" in table else ():
        if name in table and (values := table.typed(name)).dtype == float and values.median() > 0.6:
            raise InputError(
                f"the column '{name}' may be the speed sensitivity, which changes every risk. If "
                "so, call it rt_phi, here or on the spec's columns sheet. If not, rename it.",
                at=table.at,
            )


def _speed_moment(groups: Sequence[Group], power: Floats) -> Floats:
    """E exp(-power * speed) over the population."""
    terms = [
        group.share * np.exp(-power * group.speed_mean + (power * group.speed_sd) ** 2 / 2)
        for group in groups
    ]
    return np.sum(terms, axis=0)


def _check(
    table: Table, alpha: Floats, beta: Floats, mean: Floats, sd: Floats, unit: float | None
) -> None:
    log_seconds = beta + np.log(unit or 1)
    usual = np.median(known) if (known := log_seconds[~np.isnan(beta)]).size else 0
    if usual > np.log(_LONGEST_ITEM_SECONDS if unit else _LONGEST_USUAL_SECONDS):
        row = int(np.nanargmax(log_seconds >= usual))
        raise InputError(
            f"{table.headers['rt beta']} is {beta[row]:g} here, and about "
            f"{np.nanmedian(beta):.3g} throughout. It must be the natural logarithm of a time, "
            "such as 4.1 for a minute. If these are seconds, take logarithms or call the column "
            "'time mean'; if they are log milliseconds, set 'time unit' to milliseconds.",
            at=table.origin(row),
        )
    checks = [
        (
            (log_seconds > np.log(_LONGEST_ITEM_SECONDS)) | (log_seconds < -5),
            "rt beta",
            "but it must be the natural logarithm of a time, such as 4.1 for 60 seconds.",
        ),
        (
            alpha < _LEAST_ALPHA,
            "rt alpha",
            f"but it is 1 / SD of log time: at least {_LEAST_ALPHA}, and usually 1 to 3.",
        ),
        (mean <= 0, "time mean", "but a time must be above 0. Leave it blank if it is unknown."),
        (sd < 0, "time sd", "but an SD cannot be negative."),
    ]
    mistakes = Mistakes()
    for faulty, column, complaint in checks:
        with mistakes.collect():
            refuse_rows(table, faulty, column, complaint)
    mistakes.raise_any()
