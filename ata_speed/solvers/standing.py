"""How forms rank by a problem's rows, worked out from their items and not by the solver."""

from typing import NamedTuple

import numpy as np

from ata_speed.models.arrays import Floats, Forms
from ata_speed.problem.checks import outside
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.layout import Layout, units_of


class Standing(NamedTuple):
    """Lower is better in each."""

    deviation: float
    loss: float  # the objective, negated if it is maximized
    cost: float


def standing(problem: Problem, layout: Layout, forms: Forms) -> Standing:
    """Over the forms that the layout's free forms have a bearing on."""
    scopes = [scope for scope in layout.scopes if scope.complete]
    applies = problem.applies[[scope.form for scope in scopes]]
    changing = applies & np.array([bool(scope.blocks) for scope in scopes])[:, None]
    totals = np.array([_totals(problem, forms, scope.form) for scope in scopes])
    role, low, high = problem.role, problem.low, problem.high

    deviations = [0.0]
    for row in np.flatnonzero(changing.any(axis=0)):
        if role[row] == Role.TARGET:
            errors = np.abs(totals[changing[:, row], row] - (low[row] + high[row]) / 2)
            deviations.append(_ratio(errors.max(), (high[row] - low[row]) / 2))
        elif role[row] in (Role.EQUAL, Role.EQUAL_RELATIVE):
            own = totals[applies[:, row], row]
            size = abs(own.max() + own.min()) / 2 if role[row] == Role.EQUAL_RELATIVE else 1
            deviations.append(_ratio(np.ptp(own) / 2, high[row] * size))
    losses = (-totals if problem.maximize else totals)[changing & (role == Role.OBJECTIVE)]
    costs = (outside(totals, low, high) * problem.weight)[changing & (role == Role.PREFERRED)]
    cost = costs.sum() + _link_cost(problem, layout, forms)
    return Standing(float(max(deviations)), float(losses.max(initial=-np.inf)), float(cost))


def _totals(problem: Problem, forms: Forms, form: int) -> Floats:
    units = np.concatenate([units_of(problem, forms[part]) for part in problem.parts[form]])
    totals: Floats = problem.matrix @ np.bincount(units, minlength=problem.unit_count)
    return totals


def _link_cost(problem: Problem, layout: Layout, forms: Forms) -> float:
    cost = 0.0
    for link in problem.links:
        first, second = forms[link.first], forms[link.second]
        settled = link.first in layout.fixed and link.second in layout.fixed
        if link.weight and len(first) and len(second) and not settled:
            shared = np.isin(np.intersect1d(first, second), link.items).sum()
            cost += link.weight * float(outside(shared, link.low, link.high))
    return cost


def _ratio(error: float, tolerance: float) -> float:
    return error / tolerance if tolerance else np.inf if error > 1e-9 else 0.0
