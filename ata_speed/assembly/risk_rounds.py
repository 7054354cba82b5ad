"""Assembling under limits or targets on the proportion who run out of time.

Each round solves an ordinary spec in which those are linear sums, drawn at the last round's forms.
Its forms are then judged exactly. Its proofs and bounds concern the stand-in, and are dropped.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ata_speed.assembly.incumbent import Incumbent
from ata_speed.assembly.options import CLOSE_ENOUGH, Options
from ata_speed.models.arrays import Forms
from ata_speed.problem.build import build_problem
from ata_speed.problem.model import Problem, Role
from ata_speed.problem.risk import group_totals, time_limit
from ata_speed.problem.risk_rows import risk_rows
from ata_speed.problem.verdict import judge
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.outcome import Outcome, Proof
from ata_speed.spec.model import Aim, Rule, Shape, Spec, Target

Method = Callable[[Problem, Incumbent, Deadline, Options, Forms | None], None]

MOST_ROUNDS = 8
RISK_LIMIT = "max out of time"


def solve_with_risks(
    method: Method, incumbent: Incumbent, deadline: Deadline, options: Options
) -> None:
    """Offer forms to the incumbent until they pass exactly, or rounds stop gaining."""

    def solve(spec: Spec, share: float, start: Forms | None) -> Incumbent:
        own = Incumbent(spec)
        method(
            build_problem(spec), own, deadline.within(share * deadline.remaining), options, start
        )
        incumbent.failure = own.failure or incumbent.failure
        return own

    near: Forms | None = None
    seen = set()
    for done in range(MOST_ROUNDS):
        before, linear = incumbent.value, linearized(incumbent.spec, near)
        found = solve(linear, 0.25 if not done else 0.5 if done < MOST_ROUNDS - 1 else 1.0, near)
        fitted = found.verdict is not None and not found.infeasible
        settled = found.infeasible or fitted  # rather than out of time
        if not fitted:
            # The rows may have been drawn too far from any possible form: find the nearest.
            found = solve(_nearest(incumbent.spec, linear), 0.3, near)
            if found.infeasible:
                incumbent.learn(Outcome(proof=Proof.INFEASIBLE))
                return
        if found.verdict is not None:
            near = found.verdict.forms
            incumbent.offer(near)
        content = tuple(frozenset(items.tolist()) for items in near or ())
        steady = (
            done > 0 and before - incumbent.value <= CLOSE_ENOUGH * abs(incumbent.value) < np.inf
        )
        if incumbent.passed:
            over = not options.best and (steady or not incumbent.optimizes)
        else:
            hopeless = (steady and not found.passed) if fitted else done > 1
            over = settled and hopeless
        if over or deadline.expired or (settled and content in seen):
            break
        seen.add(content)
    if incumbent.verdict is None and near is not None:
        incumbent.failure = " ".join(
            filter(None, [_shortage(incumbent.spec, near), incumbent.failure])
        )


def linearized(spec: Spec, near: Forms | None) -> Spec:
    """The spec with sums of q and r in the place of all that concerns running out of time."""
    rules, targets = list(spec.rules), [t for t in spec.targets if t.values is not None]
    maximize = any(target.aim is Aim.MAXIMIZE for target in spec.targets)
    for source, row in risk_rows(spec, near):
        name, forms, at = row.name, row.forms, source.origin
        if row.role is Role.REQUIRED:
            terms = row.units, row.values, row.low, row.high
            rules.append(Rule(name, RISK_LIMIT, Shape.TOTAL, *terms, forms, at, name))
            continue
        goal = tolerance = None
        if row.role is Role.OBJECTIVE:
            aim = Aim.MAXIMIZE if maximize else Aim.MINIMIZE
        else:
            aim = Aim.MATCH if row.role is Role.TARGET else Aim.EQUAL
            goal, tolerance = (row.high + row.low) / 2, (row.high - row.low) / 2
        targets.append(Target(name, name, None, row.values, aim, goal, tolerance, forms, at))
    return replace(spec, rules=tuple(rules), targets=tuple(targets), groups=())


def _nearest(spec: Spec, linear: Spec) -> Spec:
    """A spec that only exact requirements can make impossible, and that nears the risk rows."""
    rules = tuple(rule for rule in spec.rules if rule.weight is None or rule.type == "include")
    matched = [target for target in linear.targets if target.aim in (Aim.MATCH, Aim.EQUAL)]
    exact = [target for target in matched if target in spec.targets]
    strain = [
        Target(r.name, r.name, None, r.values / r.high, Aim.MINIMIZE, None, None, r.forms, r.origin)
        for r in linear.rules
        if r.type == RISK_LIMIT
    ]
    if strain:
        # An objective makes targets requirements, which they were only if there already was one.
        targets = [*exact, *strain] if len(matched) < len(linear.targets) else strain
    else:
        targets = matched if len(exact) < len(matched) else list(linear.targets)
    return replace(linear, rules=rules, targets=tuple(targets))


def _shortage(spec: Spec, forms: Forms) -> str:
    """The worst excess over a group's maximum, and the time limit that would end it."""
    verdict = judge(spec, forms)
    most = np.array([group.max_out_of_time for group in spec.groups], float)
    needs = []
    for form in np.flatnonzero((verdict.risks > most).any(axis=1)).tolist():
        (totals,) = group_totals(spec, [verdict.units[form]])
        for column in np.flatnonzero(verdict.risks[form] > most):
            seconds = totals[column].limit(most[column]) / spec.groups[column].limit_multiplier
            needs.append((seconds / time_limit(spec, form), seconds, form, column))
    if not needs:
        return ""
    _, seconds, form, column = max(needs)
    group = spec.groups[column]
    return (
        f"The nearest forms found leave {100 * verdict.risks[form, column]:.3g}% of group "
        f"'{group.name}' out of time on form {spec.forms[form].name}, where 'max out of time' is "
        f"{100 * most[column]:.3g}% ({group.origin}). That form would need a time limit of "
        f"{math.ceil(seconds / 60)} min. Lengthen the limit, allow a higher proportion, or ask "
        "for fewer or quicker items."
    )
