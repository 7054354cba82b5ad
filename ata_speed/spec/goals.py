"""Goals that follow from the bank or the reference and differ from form to form."""

import numpy as np

from ata_speed.errors import InputError
from ata_speed.models.arrays import Floats
from ata_speed.models.total_time import FormTimes, Mixture, Speeds
from ata_speed.spec.scope import FormNumbers, Scope


def bank_average(values: Floats, forms: FormNumbers, scope: Scope) -> list[float]:
    """Per form, its length times the mean over its eligible items and their sets' reading."""
    mean_of: dict[int, float] = {}
    for alike in scope.by_rules(scope.exclusions, scope.leaves(forms)).values():
        items = np.flatnonzero(scope.eligible(alike[:1]))
        mean_of |= dict.fromkeys(alike, values[scope.bank.units(items)].sum() / max(len(items), 1))

    def goal(form: int) -> float:
        parts = scope.plans[form].parts or (form,)
        fixed = all(scope.plans[part].max_length for part in parts)
        weights = [_middle_length(part, scope) for part in parts] if fixed else None
        mean = np.average([mean_of[part] for part in parts], weights=weights)
        return _middle_length(form, scope) * float(mean)

    return [goal(form) for form in forms]


def _middle_length(form: int, scope: Scope) -> float:
    plan = scope.plans[form]
    if plan.max_length is None:
        raise InputError("bank average needs a length. Give one, or use the goal equal.")
    if plan.min_length != plan.max_length:
        scope.notes.append(
            f"bank average takes the middle of the length {plan.min_length} to {plan.max_length}."
        )
    return (plan.min_length + plan.max_length) / 2


def reference_out_of_time(forms: FormNumbers, scope: Scope) -> list[float]:
    """Per form, the population's exact proportion out of time on the reference, at its limit."""
    bank = scope.bank
    assert bank.times is not None and scope.reference is not None
    times = FormTimes(bank.times, [bank.units(scope.reference)])
    total = Mixture(
        [times.exact(Speeds(group.speed_mean, group.speed_sd))[0] for group in scope.groups],
        [group.share for group in scope.groups],
        [group.limit_multiplier for group in scope.groups],
    )
    limits = [scope.plans[form].time_limit_seconds or 0.0 for form in forms]
    risk_at = {limit: float(total.risk(limit)) for limit in set(limits)}
    return [risk_at[limit] for limit in limits]
