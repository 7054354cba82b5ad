"""Linear rows that stand in for the proportion who run out of time.

The proportion is far from linear in a form's sums of q and r, but the time limit that would give
a chosen proportion nearly is. So each row says what limit a form needs: a tangent to that limit,
taken at a sample form whose times are stretched until it needs exactly the limit it has. The
tangent's direction comes from the lognormal approximation and its height from the sample's exact
distribution. Rows are in seconds and `approximate`; only the verdict decides.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ata_speed.models.arrays import Floats, Forms, Ints
from ata_speed.models.times import ItemTimes, lognormal_total
from ata_speed.models.total_time import Mixture, TotalTime
from ata_speed.problem.model import Role, Source
from ata_speed.problem.risk import group_totals, risk_rule_name, time_limit, timed_forms
from ata_speed.problem.rows import Row
from ata_speed.problem.selection import Selection
from ata_speed.spec.measures import has_times
from ata_speed.spec.model import Aim, Group, Spec, Target

# Rows allow this share of a maximum or a tolerance, so that what meets them also passes exactly.
SAFE_RISK = 0.99
SAFE_TOLERANCE = 0.96
# Tangents are taken no further into a tail than this.
LEAST_RISK = 1e-6
# With more coefficients than this, forms of one limit and length share a row.
MOST_COEFFICIENTS = 500_000


@dataclass(frozen=True, eq=False)
class _Sample:
    """A form at which to take the tangent for `forms`, as sat by `groups`."""

    forms: tuple[int, ...]
    limit: float
    units: Ints
    groups: Sequence[Group]
    totals: Sequence[TotalTime]

    @cached_property
    def total(self) -> TotalTime:
        shares = [group.share for group in self.groups]
        return Mixture(self.totals, shares, [group.limit_multiplier for group in self.groups])

    @cached_property
    def risk(self) -> float:
        return float(self.total.risk(self.limit))

    def needed_limit(self, *risks: float) -> Floats:
        return self.total.limit(np.clip(risks, LEAST_RISK, 1 - LEAST_RISK))

    def only(self, group: int) -> "_Sample":
        alone = replace(self.groups[group], share=1.0)
        return replace(self, groups=[alone], totals=[self.totals[group]])


def risk_rows(spec: Spec, near: Forms | None) -> Iterator[tuple[Source, Row]]:
    """The rows of every `out of time` target and every group's `max out of time`."""
    targets = [target for target in spec.targets if target.values is None]
    limited = any(group.max_out_of_time is not None for group in spec.groups)
    forms = timed_forms(spec) if limited else sorted({f for t in targets for f in t.forms})
    if not forms:
        return
    samples = _samples(spec, forms, near)
    for index, group in enumerate(spec.groups):
        if (most := group.max_out_of_time) is not None:
            name = risk_rule_name(group)
            for sample in _merged(spec, [sample.only(index) for sample in samples], near, 0.0):
                # The further a form must move, the less its tangent is to be trusted.
                overshoot = 0.0 if near is None else np.clip(sample.risk / most - 1, 0, 0.3)
                row, at_limit = _tangent(spec, sample, name, (SAFE_RISK - overshoot / 10) * most)
                yield Source(name, group.origin), row._replace(high=at_limit)
    for target in targets:
        scope = set(target.forms)
        own = [sample for sample in samples if sample.forms[0] in scope]
        for row in _target_rows(spec, target, own, near):
            yield Source(target.name, target.origin), row


def _target_rows(
    spec: Spec, target: Target, samples: list[_Sample], near: Forms | None
) -> Iterator[Row]:
    if target.aim in (Aim.MINIMIZE, Aim.MAXIMIZE):
        yield from _objective_rows(spec, target, samples, near)
        return
    goal = target.goal
    if goal is None:
        goal = float(np.median([sample.risk for sample in samples]))
    tolerance = SAFE_TOLERANCE * (target.tolerance or 0.0) * (goal if target.relative else 1)
    # One row can leave the common value free only if it is the same row for every form.
    free = target.aim is Aim.EQUAL and near is None and len({s.limit for s in samples}) == 1
    merged = (
        [replace(samples[0], forms=target.forms)] if free else _merged(spec, samples, near, goal)
    )
    for sample in merged:
        row, centre = _tangent(spec, sample, target.name, goal)
        below, above = _window(sample, goal, tolerance, is_guess=near is None)
        role, centre = (Role.EQUAL, 0.0) if free else (Role.TARGET, centre)
        yield row._replace(role=role, low=centre - below, high=centre + above)


def _window(sample: _Sample, goal: float, tolerance: float, is_guess: bool) -> Floats:
    """A tolerance on the proportion, as seconds below and above the goal.

    It reaches further on one side, while a row aims at the middle of its bounds. So both sides get
    the shorter reach, unless a form that was found lies beyond that or one side has no end.
    """
    at_goal, *at_ends = sample.needed_limit(goal, goal - tolerance, goal + tolerance)
    reach = np.maximum(np.abs(at_goal / np.array(at_ends) - 1), 1e-9)
    open_ends = [goal - tolerance <= LEAST_RISK, goal + tolerance >= 1 - LEAST_RISK]
    reach[open_ends] = 1.0
    within = abs(at_goal / sample.limit - 1) < reach.min()
    centred = is_guess or (within and not any(open_ends))
    return sample.limit * (np.full(2, reach.min()) if centred else reach)


def _objective_rows(
    spec: Spec, target: Target, samples: list[_Sample], near: Forms | None
) -> Iterator[Row]:
    """The limit needed for the worst sample's proportion, as a fraction of the form's own."""
    worst = (max if target.aim is Aim.MINIMIZE else min)(sample.risk for sample in samples)
    for sample in _merged(spec, samples, near, float(target.aim is Aim.MAXIMIZE)):
        row, at_limit = _tangent(spec, sample, target.name, worst)
        # Rows have no constant term, so the tangent's is spread over the items.
        constant = (sample.limit - at_limit) / (sample.units < len(spec.bank.ids)).sum()
        values = row.values + constant * (row.units < len(spec.bank.ids))
        yield row._replace(role=Role.OBJECTIVE, values=values / sample.limit)


def _samples(spec: Spec, forms: Sequence[int], near: Forms | None) -> list[_Sample]:
    """One per form: its own units in `near`, or else a guess shared by forms that are alike."""
    own = Selection(spec, near).units if near is not None else None
    units: dict[object, Ints] = {}
    keys: list[object] = []
    for form in forms:
        known = own is not None and len(own[form]) > 0
        keys.append(form if known else _kind(spec, form))
        if keys[-1] not in units:
            units[keys[-1]] = own[form] if own and known else _guess(spec, form)
    totals = dict(zip(units, group_totals(spec, list(units.values())), strict=True))
    return [
        _Sample((form,), time_limit(spec, form), units[key], spec.groups, totals[key])
        for form, key in zip(forms, keys, strict=True)
    ]


def _kind(spec: Spec, form: int) -> tuple[float | None, ...]:
    plan = spec.forms[form]
    return plan.time_limit_seconds, plan.min_length, plan.max_length


def _guess(spec: Spec, form: int) -> Ints:
    """The reference if it could be this form; otherwise items spread evenly over the bank's q."""
    plan, bank = spec.forms[form], spec.bank
    longest = min(plan.max_length or len(bank.ids), len(bank.ids))
    reference = spec.reference
    usable = reference is not None and plan.min_length <= len(reference) <= longest
    if reference is not None and usable and has_times(bank, reference):
        return bank.units(reference)
    assert bank.times is not None
    q = bank.times.q[: len(bank.ids)]
    items = np.flatnonzero(np.isfinite(bank.times.variance()[: len(q)]))
    items = items[np.argsort(q[items], kind="stable")]
    # Limits usually leave the average test taker a quarter of the time to spare.
    fits = round(0.75 * time_limit(spec, form) / q[items].mean())
    length = min(max(fits, plan.min_length, 1), longest, len(items))
    return items[((np.arange(length) + 0.5) * len(items) / length).astype(int)]


def _merged(spec: Spec, samples: list[_Sample], near: Forms | None, goal: float) -> list[_Sample]:
    """One sample per row. Where forms share a row, the one furthest from `goal` stands for all."""
    if near is not None and len(samples) * spec.bank.unit_count <= MOST_COEFFICIENTS:
        return samples
    alike = defaultdict(list)
    for sample in samples:
        alike[_kind(spec, sample.forms[0])].append(sample)
    return [
        replace(
            kin[0] if near is None else max(kin, key=lambda sample: abs(sample.risk - goal)),
            forms=tuple(sample.forms[0] for sample in kin),
        )
        for kin in alike.values()
    ]


def _tangent(spec: Spec, sample: _Sample, name: str, risk: float) -> tuple[Row, float]:
    """An unbounded row, and its total for a form on which exactly `risk` run out of time."""
    times = spec.bank.times
    assert times is not None
    (needed,) = sample.needed_limit(risk)
    stretch, own = sample.limit / needed, times.take(sample.units)
    speeds, log_weights, variance_shares = np.transpose(
        [_design_point(own, group, needed) for group in sample.groups]
    )
    weights = np.exp(log_weights - log_weights.max())
    weights *= sample.limit / weights.sum()
    # Stretching all times by s multiplies the needed limit and q by s and r by s squared, so the
    # limit's elasticity in the sum of q, plus twice that in the sum of r, is 1.
    for_mean = weights * (1 - 2 * variance_shares) / (stretch * own.mean(speeds).sum(axis=1))
    variances = np.maximum(own.variance(speeds).sum(axis=1), 1e-12)
    for_variance = weights * variance_shares / (stretch**2 * variances)
    values = np.nan_to_num(for_mean @ times.mean(speeds) + for_variance @ times.variance(speeds))
    row = Row(name, np.arange(len(values)), values, -np.inf, np.inf, sample.forms, approximate=True)
    return row, float(weights @ (1 - variance_shares))


def _design_point(items: ItemTimes, group: Group, limit: float) -> tuple[float, float, float]:
    """Where a group's risk at this limit arises, in the lognormal approximation.

    Returns
    -------
    speed
        The likeliest speed of those who finish just on time.
    log weight
        Of how fast the group's part of the risk changes with the log of the limit.
    elasticity
        Of the needed limit in the sum of r at that speed.
    """
    speed, log_limit = group.speed_mean, np.log(limit * group.limit_multiplier)
    for _ in range(3):  # one step is exact unless the items differ in phi
        means = items.mean(speed)
        mu, sigma_squared = lognormal_total(means.sum(), items.variance(speed).sum())
        phi = items.phi @ means / means.sum()
        spread = np.sqrt(sigma_squared + (phi * group.speed_sd) ** 2 + 1e-12)
        score = np.clip((log_limit - mu + phi * (group.speed_mean - speed)) / spread, -8, 8)
        speed = group.speed_mean - score * phi * group.speed_sd**2 / spread
    elasticity = (score / spread - 1) / 2 * -np.expm1(-sigma_squared)
    log_weight = np.log(max(group.share, 1e-300) / spread) - score**2 / 2
    return speed, log_weight, min(elasticity, 0.5)
