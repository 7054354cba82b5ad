"""From a spec to the labelled linear rows that solvers work on."""

from collections.abc import Iterator

import numpy as np

from ata_speed.errors import Origin
from ata_speed.problem.model import Link, Problem, Source
from ata_speed.problem.risk_rows import risk_rows
from ata_speed.problem.rows import Row, rule_rows, target_row
from ata_speed.problem.selection import scope_flags, stack
from ata_speed.problem.use import use_limits
from ata_speed.spec.model import Aim, Rule, Spec


def build_problem(spec: Spec) -> Problem:
    """The spec as rows. Those for the risk of running out of time are a first approximation."""
    bank = spec.bank
    sources: dict[Source, int] = {}

    def number(name: str, origin: Origin) -> int:
        return sources.setdefault(Source(name, origin), len(sources))

    def setting(name: str) -> int:
        return number(name, spec.setting_origins.get(name, Origin()))

    labelled: list[tuple[int, Row]] = []
    links: list[Link] = []
    for rule in spec.rules:
        source = number(rule.row_name, rule.origin)
        if rule.other_form is not None:
            links += _links(rule, rule.other_form, source)
        else:
            labelled += ((source, row) for row in rule_rows(rule, bank))
    for target in spec.targets:
        if target.values is not None:
            labelled.append((number(target.name, target.origin), target_row(target, target.values)))
    labelled += ((number(source.name, source.origin), row) for source, row in risk_rows(spec, None))

    rows = [row for _, row in labelled]
    matrix = stack([row.units for row in rows], [row.values for row in rows], bank.unit_count)
    matrix.eliminate_zeros()
    use = use_limits(spec)
    return Problem(
        unit_names=bank.ids + bank.set_names,
        set_of=bank.set_of,
        form_names=tuple(form.name for form in spec.forms),
        form_count=spec.form_count,
        parts=tuple(form.parts or (own,) for own, form in enumerate(spec.forms)),
        matrix=matrix,
        row_names=tuple(row.name for row in rows),
        role=np.array([row.role for row in rows], np.int64),
        low=np.array([row.low for row in rows], float),
        high=np.array([row.high for row in rows], float),
        weight=np.array([row.weight for row in rows], float),
        applies=scope_flags([row.forms for row in rows], len(spec.forms)),
        approximate=np.array([row.approximate for row in rows], bool),
        source=np.array([source for source, _ in labelled], np.int64),
        maximize=any(target.aim is Aim.MAXIMIZE for target in spec.targets),
        enemies=bank.enemies,
        min_use=use.low,
        max_use=use.high,
        max_overlap=spec.max_overlap,
        counts_as_overlap=~use.anchor,
        links=tuple(links),
        enemies_source=number("enemies", bank.origin),
        min_use_source=setting("min item use"),
        max_use_source=setting("max item use"),
        max_overlap_source=setting("max overlap"),
        sources=tuple(sources),  # last, since the four lines above add to it
    )


def _links(rule: Rule, other: int, source: int) -> Iterator[Link]:
    for form in rule.forms:
        if form != other:
            yield Link(form, other, rule.units, rule.low, rule.high, source, rule.weight)
