"""The exact proportion of each of a spec's groups that runs out of time on a form."""

from collections.abc import Sequence

import numpy as np

from ata_speed.models.arrays import Floats, Forms, Ints
from ata_speed.models.total_time import FormTimes, Speeds, TotalTime
from ata_speed.spec.measures import require_times
from ata_speed.spec.model import Group, Spec


def risk_rule_name(group: Group) -> str:
    return f"max out of time [{group.name}]"


def timed_forms(spec: Spec) -> tuple[int, ...]:
    return tuple(f for f, plan in enumerate(spec.forms) if plan.time_limit_seconds is not None)


def group_totals(spec: Spec, forms: Sequence[Ints]) -> list[tuple[TotalTime, ...]]:
    """For each form, given by its units, the exact total time of each group."""
    used = np.unique(np.concatenate(forms))
    times = FormTimes(require_times(spec.bank, used[used < len(spec.bank.ids)]), forms)
    by_group = [times.exact(Speeds(group.speed_mean, group.speed_sd)) for group in spec.groups]
    return list(zip(*by_group, strict=True))


def required_risks(spec: Spec, units: Forms) -> Floats:
    """Forms by groups; NaN for a form that no target or limit on running out of time concerns."""
    risks = np.full((len(units), len(spec.groups)), np.nan)
    wanted = {form for target in spec.targets if target.values is None for form in target.forms}
    if any(group.max_out_of_time is not None for group in spec.groups):
        wanted.update(timed_forms(spec))
    risks[list(wanted)] = 0.0  # which is right for an empty form
    if filled := [form for form in sorted(wanted) if len(units[form])]:
        totals = group_totals(spec, [units[form] for form in filled])
        for form, by_group in zip(filled, totals, strict=True):
            limit = time_limit(spec, form)
            for column, (group, total) in enumerate(zip(spec.groups, by_group, strict=True)):
                risks[form, column] = total.risk(limit * group.limit_multiplier)
    return risks


def time_limit(spec: Spec, form: int) -> float:
    limit = spec.forms[form].time_limit_seconds
    assert limit is not None, "a spec asks for the proportion out of time only where it is timed"
    return limit
