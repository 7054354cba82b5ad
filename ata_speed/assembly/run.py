"""One assembly run: from a spec to verified, ordered forms, or to the reason there are none."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ata_speed.assembly.conflicts import explain_conflict
from ata_speed.assembly.incumbent import Incumbent
from ata_speed.assembly.misses import explain_miss
from ata_speed.assembly.options import Options
from ata_speed.assembly.ordering import displaced, order_forms
from ata_speed.assembly.result import Assembly, Status
from ata_speed.assembly.risk_rounds import Method, solve_with_risks
from ata_speed.errors import InputError
from ata_speed.models.arrays import Forms
from ata_speed.problem.build import build_problem
from ata_speed.problem.model import Problem
from ata_speed.problem.verdict import judge
from ata_speed.solvers.arithmetic import unreachable_source
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.milp import solve_milp
from ata_speed.solvers.outcome import Outcome, Proof
from ata_speed.spec.model import Spec

SECONDS_TO_EXPLAIN = 3.0
MOST_FORMS_TIMES_ITEMS = 500_000_000
MOST_FORMS_TIMES_RULES = 50_000_000


def assemble_spec(spec: Spec, options: Options) -> Assembly:
    _refuse_if_too_large(spec)
    method = _load_method(options.method)
    started, deadline = time.perf_counter(), Deadline(options.seconds)
    incumbent = Incumbent(spec)
    with _ending_on_interrupt(deadline) as interrupted:
        problem = build_problem(spec)
        if unreachable_source(problem) is not None:
            incumbent.learn(Outcome(proof=Proof.INFEASIBLE))
        elif problem.approximate.any():
            solve_with_risks(method, incumbent, deadline, options)
        else:
            method(problem, incumbent, deadline, options, None)

    forms = verdict = None
    conflict: tuple[str, ...] = ()
    explanation: tuple[str, ...] = ()
    explaining = Deadline(0 if interrupted.is_set() else SECONDS_TO_EXPLAIN)
    if incumbent.infeasible:
        explaining = Deadline(max(deadline.remaining, SECONDS_TO_EXPLAIN))
        options.progress("The spec cannot be met; looking for the rows that conflict")
        searching = options.method == "auto"
        found = explain_conflict(spec, problem, explaining, options.solver, searching=searching)
        conflict, explanation = tuple(found.names), (*found.explanation, *found.remedies)
    elif incumbent.verdict:
        forms = order_forms(spec, incumbent.verdict.forms, np.random.default_rng(options.seed))
        verdict = judge(spec, forms)
        bound = None if incumbent.optimizes else incumbent.bound
        explanation = (
            *explain_miss(verdict, bound, problem, explaining),
            *_displacement(spec, forms),
        )
    if incumbent.failure:
        explanation += (incumbent.failure,)
    return Assembly(
        spec=spec,
        forms=forms,
        verdict=verdict,
        status=_status(incumbent),
        bound=incumbent.bound,
        solve_seconds=time.perf_counter() - started,
        seed=options.seed,
        method=options.method,
        interrupted=interrupted.is_set(),
        conflict=conflict,
        explanation=explanation,
    )


def _refuse_if_too_large(spec: Spec) -> None:
    bank, forms = spec.bank, len(spec.forms)
    rules = len(spec.rules) + len(spec.targets) + len(bank.set_names)
    for what, count, most in (
        ("items", len(bank.ids), MOST_FORMS_TIMES_ITEMS),
        ("rules, targets and sets", rules, MOST_FORMS_TIMES_RULES),
    ):
        if forms * count > most:
            raise InputError(
                f"{forms:,} forms times {count:,} {what} is more than the limit of {most:,}. "
                "Assemble fewer forms at a time."
            )


def _load_method(name: str) -> Method:
    if name == "milp":
        return _solve_whole
    from ata_speed.assembly.fast_path import solve_fast  # loads the compiled search

    return solve_fast


def _solve_whole(
    problem: Problem,
    incumbent: Incumbent,
    deadline: Deadline,
    options: Options,
    start: Forms | None,
) -> None:
    options.progress("Solving the 0-1 model")
    best, solver = options.best, options.solver
    incumbent.learn(
        solve_milp(problem, deadline, solver=solver, seed=options.seed, best=best, start=start)
    )


@contextmanager
def _ending_on_interrupt(deadline: Deadline) -> Iterator[threading.Event]:
    """Make the first Ctrl-C end the run with what it has. A second one stops it outright."""
    interrupted = threading.Event()
    ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not ours or threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def end_early(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupted.set()
        deadline.expire()

    signal.signal(signal.SIGINT, end_early)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _status(incumbent: Incumbent) -> Status:
    if incumbent.infeasible:
        return Status.INFEASIBLE
    if incumbent.verdict is None:
        return Status.UNKNOWN
    if not incumbent.passed:
        return Status.MISSED
    if not incumbent.optimizes:
        return Status.MATCHED
    return Status.OPTIMAL if incumbent.optimal else Status.FEASIBLE


def _displacement(spec: Spec, forms: Forms) -> tuple[str, ...]:
    moved = [spec.bank.ids[kept.item] for kept in displaced(spec, forms)]
    if not moved:
        return ()
    return (f"Kept items moved to make room for a set: {', '.join(moved)}.",)
