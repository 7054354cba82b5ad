"""Why forms that meet every rule still miss their targets, and what would help."""

import math
from dataclasses import replace

import numpy as np

from ata_speed.assembly.conflicts import setting_sources
from ata_speed.assembly.reasons import figure
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role
from ata_speed.problem.verdict import Verdict
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.feasibility import smallest_conflict
from ata_speed.spec.model import Spec

MOST_TARGETS_SHOWN = 6
# A bound this close to the deviation reached leaves nothing worth waiting for.
NEARLY_BEST = 0.99
_UNITS = {"mean time": " s", "time variance": " s²"}


def explain_miss(
    verdict: Verdict, bound: float | None, problem: Problem, deadline: Deadline
) -> tuple[str, ...]:
    """Sentences on the missed targets, worst first. `bound` is proven on the deviation.

    The deadline limits the search for the cause, which is made only if a match is impossible.
    """
    worst = verdict.target_checks.deviation.max(axis=0, initial=0.0)
    missed = [
        int(column) for column in np.argsort(-worst, kind="stable") if worst[column] > 1 + SLACK
    ]
    if not missed:
        return ()
    sentences = [_missed(verdict, column) for column in missed[:MOST_TARGETS_SHOWN]]
    if hidden := len(missed) - len(sentences):
        sentences.append(
            f"{hidden} more {'target is' if hidden == 1 else 'targets are'} missed by less."
        )
    if math.isfinite(verdict.deviation):
        times = figure(_rounded(verdict.deviation, up=True))
        sentences.append(f"These forms would match with every tolerance {times} times as wide.")
    sentences.append(_prospects(verdict.deviation, bound))
    if bound is not None and bound > 1 + SLACK:
        sentences += _cause(verdict.spec, problem, deadline)
    return tuple(sentences)


def _cause(spec: Spec, problem: Problem, deadline: Deadline) -> list[str]:
    """One target out of reach drags others with it, so name the fewest that cannot be met."""
    role = np.where(problem.role == Role.TARGET, Role.REQUIRED, problem.role)
    core = smallest_conflict(replace(problem, role=role), setting_sources(spec, problem), deadline)
    if core is None or not core.irreducible:
        return []
    names = dict.fromkeys(f"'{problem.sources[source].name}'" for source in sorted(core.sources))
    return [f"No forms from this bank can meet these together: {', '.join(names)}."]


def _missed(verdict: Verdict, column: int) -> str:
    checks, target = verdict.target_checks, verdict.spec.targets[column]
    deviations = checks.deviation[:, column]
    form = int(deviations.argmax())
    achieved, goal = float(checks.achieved[form, column]), float(checks.goal[column])
    place = f" ({target.origin})" if str(target.origin) else ""
    missing, scope = int((deviations > 1 + SLACK).sum()), int(checks.applies[:, column].sum())
    forms = f" on {missing:,} of {scope:,} forms" if scope > 1 else ""
    text = f"'{target.name}'{place} is missed{forms}"
    if not math.isfinite(achieved - goal):
        return f"{text}: its value is unknown on {verdict.spec.forms[form].name}."
    error, asked = abs(achieved - goal), float(f"{checks.tolerance[column]:.3g}")
    unit, name = _UNITS.get(target.measure, ""), verdict.spec.forms[form].name
    reached = figure(_rounded(error, up=True)) + unit
    if goal and target.values is not None:
        reached += f" ({figure(_rounded(100 * error / abs(goal), up=True))}%)"
    return (
        f"{text}: {'form ' * name.isdigit()}{name} has {figure(achieved)}{unit} for a goal of "
        f"{figure(goal)}{unit}. The tolerance reached is {reached}, against {figure(asked)}{unit} "
        "asked."
    )


def _prospects(deviation: float, bound: float | None) -> str:
    if bound is None or bound <= 1 + SLACK:
        return "A match has not been ruled out, so more time may help."
    if bound >= NEARLY_BEST * deviation:
        return (
            "More time cannot help: no forms from this bank come noticeably closer. "
            "Widen the tolerances, change the goals or add items."
        )
    return (
        "More time may bring the forms closer but cannot make them match: any forms from this "
        f"bank are at least {figure(_rounded(bound, up=False))} tolerances from some goal."
    )


def _rounded(value: float, *, up: bool) -> float:
    """To three digits, in the direction that keeps a statement true.

    >>> _rounded(1.2301, up=True), _rounded(1.2399, up=False)
    (1.24, 1.23)
    """
    places = 2 - math.floor(math.log10(value))
    scaled = round(value * 10**places, 9)
    return round((math.ceil(scaled) if up else math.floor(scaled)) / 10**places, places)
