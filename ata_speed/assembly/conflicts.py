"""Why a spec is impossible: the fewest rows that conflict, and the least change that mends it."""

import time
from dataclasses import dataclass

from ata_speed.assembly.reasons import demand, reasons
from ata_speed.assembly.remedies import remedies
from ata_speed.problem.model import Problem, Source
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.feasibility import Rigour, smallest_conflict
from ata_speed.spec.model import Spec

REMEDY_SECONDS = 2.0
ITEMS_PER_SECOND = 5000
_SETTING_TYPES = ("max reference overlap", "whole sets", "length")


@dataclass(frozen=True)
class Conflict:
    """Rows and settings that no forms can meet together. Without any one, the rest can be met."""

    rules: tuple[Source, ...]  # rows of the blueprint and other sheets, and the bank's enemies
    settings: tuple[Source, ...]
    explanation: tuple[str, ...]
    remedies: tuple[str, ...] = ()  # alternatives

    @property
    def entries(self) -> tuple[Source, ...]:
        return self.rules + self.settings

    @property
    def names(self) -> tuple[str, ...]:
        """The rules' names. Nearly any conflict rests on settings, so they are named only alone."""
        return tuple(dict.fromkeys(source.name for source in self.rules or self.settings))


def explain_conflict(
    spec: Spec,
    problem: Problem,
    deadline: Deadline,
    solver: str | None = None,
    *,
    searching: bool = False,
) -> Conflict:
    """For a problem that has been proved infeasible.

    With `searching`, remedies are confirmed by the compiled search, which is far quicker at it.
    """
    settings = setting_sources(spec, problem)
    began = time.monotonic()
    core = smallest_conflict(problem, settings, deadline, solver)
    if core is None:
        return Conflict((), (), ("Time ran out before the rows that conflict were found.",))
    rules = tuple(problem.sources[s] for s in sorted(core.sources) if s not in settings)
    limits = tuple(problem.sources[s] for s in reversed(settings) if s in core.sources)
    entries = rules + limits

    forms = "form" if spec.form_count == 1 else f"set of {spec.form_count:,} forms"
    if spec.form_count > 1 and (core.rigour is Rigour.FORMS or not entries):
        forms += ", none of them empty and no two identical,"
    listed = "all of these" if len(entries) > 1 else "this" if entries else "the spec"
    explanation = [f"No {forms} from this bank can meet {listed}{':' if entries else '.'}"]
    explanation += (f"{_located(source)}: {demand(spec, source)}." for source in entries)
    explanation += reasons(spec, problem, entries)
    if len(spec.forms) > spec.form_count:
        explanation.append("No item or set may stand twice among the parts of a form.")
    if not core.irreducible:
        explanation.append("Time ran out before each of these was shown to be part of the cause.")
    # A large bank is slow to mend, at least as slow as it was to search.
    seconds = max(REMEDY_SECONDS, problem.item_count / ITEMS_PER_SECOND, time.monotonic() - began)
    mends = remedies(spec, entries, core.rigour, deadline.within(seconds), solver, searching)
    return Conflict(rules, limits, tuple(explanation), tuple(mends))


def setting_sources(spec: Spec, problem: Problem) -> list[int]:
    """The sources that are settings, the most basic last."""
    limits = [problem.min_use_source, problem.max_overlap_source]
    for kind in _SETTING_TYPES:
        own = {Source(rule.row_name, rule.origin) for rule in spec.rules if rule.type == kind}
        limits += (number for number, source in enumerate(problem.sources) if source in own)
    return [*limits, problem.max_use_source]


def _located(source: Source) -> str:
    return f"'{source.name}' ({source.origin})" if str(source.origin) else f"'{source.name}'"
