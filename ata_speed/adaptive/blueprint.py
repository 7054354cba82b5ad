"""What of a spec holds for an adaptive test, and the linear rows that say so."""

from dataclasses import replace

import numpy as np

from ata_speed.errors import InputError
from ata_speed.models.arrays import Flags, Ints
from ata_speed.problem.build import build_problem
from ata_speed.problem.checks import SLACK
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.milp import solve_milp
from ata_speed.solvers.outcome import Outcome, Proof
from ata_speed.spec.model import Aim, Rule, Shape, Spec, Target
from ata_speed.tables.names import listed, quoted

LONGEST_TEST = 500
SOLVER_SECONDS = 60.0
# A limit on nodes, unlike one on time, gives the same test on every machine.
SOLVER_NODES = 20_000
CONFLICT_SECONDS = 20.0
_FIXED_FORM_SETTINGS = ("forms", "min item use", "max item use", "max overlap", "order by")


class ImpossibleBlueprint(InputError):
    """No test from the bank meets the rules named in `conflict`."""

    conflict: tuple[str, ...] = ()


def adaptive_spec(spec: Spec) -> tuple[Spec, list[str]]:
    """The spec of a single test, and a sentence on each thing that it leaves out."""
    plan = spec.forms[0]
    if whole := [form for form in spec.forms if form.parts]:
        raise InputError(
            f"form {quoted(whole[0].name)} is made of parts, but an adaptive test is chosen item "
            "by item. Give it a spec without parts.",
            at=whole[0].origin,
        )
    if plan.max_length is None or plan.max_length > LONGEST_TEST:
        raise InputError(
            f"an adaptive test needs a length of at most {LONGEST_TEST} items. "
            "Set 'length' in the settings to a number or a range.",
            at=plan.origin,
        )
    # By default the reference is barred only so that it is not handed back as a fixed form.
    default = {"max reference overlap"} - spec.setting_origins.keys()
    stated = [rule for rule in spec.rules if rule.type not in default]
    rules = [rule for rule in stated if 0 in rule.forms and rule.shape is not Shape.SHARED]
    sums = [target for target in spec.targets if _bounds_a_column(target)]
    lapsed = {rule.row_name for rule in stated} - {rule.row_name for rule in rules}
    unaimed = dict.fromkeys(target.name for target in spec.targets if target not in sums)
    settings = [name for name in _FIXED_FORM_SETTINGS[1:] if name in spec.setting_origins]

    left_out = []
    if len(spec.forms) > 1:
        left_out.append(
            f"The spec has {len(spec.forms):,} forms; every test follows the first, "
            f"{quoted(plan.name)}."
        )
    if lapsed:
        left_out.append(f"Rules about other forms are left out: {listed(sorted(lapsed), 40)}.")
    if unaimed:
        left_out.append(
            "Each test suits its own taker, so targets for fixed forms are left out: "
            f"{listed(unaimed, 40)}."
        )
    if settings:
        left_out.append(f"Settings for fixed forms are left out: {listed(settings)}.")
    if kept := sum(kept.form == 0 for kept in spec.kept):
        left_out.append(
            f"Kept items ({kept:,}) are on every test, and only the rest adapts. Their positions "
            "are left out."
        )
    single = replace(
        spec,
        forms=(plan,),
        rules=(*(replace(rule, forms=(0,)) for rule in rules), *map(_as_rule, sums)),
        targets=(),
        min_item_use=0,
        max_item_use=1,
        max_overlap=None,
        kept=(),
        notes=tuple(n for n in spec.notes if not n.startswith((*_FIXED_FORM_SETTINGS, *default))),
    )
    return single, left_out


def _bounds_a_column(target: Target) -> bool:
    return 0 in target.forms and target.aim is Aim.MATCH and target.measure.startswith("sum of")


def _as_rule(target: Target) -> Rule:
    assert target.values is not None and target.goal is not None and target.tolerance is not None
    units = np.flatnonzero(target.values)
    bounds = target.goal - target.tolerance, target.goal + target.tolerance
    name, values = target.name, target.values[units]
    return Rule(name, "sum", Shape.TOTAL, units, values, *bounds, (0,), target.origin, name)


def excluded_items(spec: Spec) -> Flags:
    """Per item, whether it or its set is excluded, and so need have no parameters."""
    bank = spec.bank
    named = np.zeros(bank.unit_count, bool)
    for rule in spec.rules:
        if rule.type == "exclude" and rule.weight is None and 0 in rule.forms:
            named[rule.units] = True
    count = len(bank.ids)
    return named[:count] | ((bank.set_of >= 0) & named[count + bank.set_of])


def first_test(spec: Spec) -> tuple[Problem, Ints, list[str]]:
    """Rows that are all requirements, one test that meets them, and notes on preferences.

    Information would always outrank a preference, so each is required instead, as far as the
    test with the least shortfall meets it.
    """
    spec = replace(spec, groups=())  # their risks are held person by person
    problem = build_problem(spec)
    outcome = _solve(problem)
    if outcome.proof is Proof.INFEASIBLE:
        raise _impossible(spec, problem)
    if outcome.forms is None:
        reason = outcome.failure or "Loosen the tightest rules."
        raise ImpossibleBlueprint(f"No test that meets the blueprint was found. {reason}")
    (test,) = outcome.forms
    totals = problem.matrix[:, spec.bank.units(test)].sum(axis=1)
    wished = problem.role == Role.PREFERRED
    missed = wished & ((totals < problem.low - SLACK) | (totals > problem.high + SLACK))
    notes = []
    if wished.any():
        notes.append("Preferences are held on every test, as far as they can be met together.")
    if missed.any():
        names = dict.fromkeys(problem.sources[source].name for source in problem.source[missed])
        notes.append(f"These cannot all be met, and are missed by the least: {listed(names, 40)}.")
    required = replace(
        problem,
        role=np.full_like(problem.role, Role.REQUIRED),
        low=np.minimum(problem.low, totals),
        high=np.maximum(problem.high, totals),
    )
    return required, test, notes


def solve_without(problem: Problem, barred: Flags) -> Flags | None:
    """Per item, whether it is on some test that does without these; None if CBC finds none."""
    forms = _solve(replace(problem, max_use=np.where(barred, 0, 1))).forms
    return None if forms is None else np.isin(np.arange(len(barred)), forms[0])


def _solve(problem: Problem) -> Outcome:
    return solve_milp(problem, Deadline(SOLVER_SECONDS), node_limit=SOLVER_NODES)


def _impossible(spec: Spec, problem: Problem) -> ImpossibleBlueprint:
    from ata_speed.assembly.conflicts import explain_conflict

    conflict = explain_conflict(spec, problem, Deadline(CONFLICT_SECONDS))
    error = ImpossibleBlueprint(*conflict.explanation, *conflict.remedies)
    error.conflict = conflict.names
    return error
