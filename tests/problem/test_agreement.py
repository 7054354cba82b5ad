"""The rows, the verdict and an independent oracle must say the same of any forms."""

import random
from itertools import combinations

import numpy as np
import pytest

from ata_speed.problem.build import build_problem
from ata_speed.problem.model import Role
from ata_speed.problem.verdict import judge
from tests.oracle import Outcome
from tests.tiny import Tiny, positions


def by_rows(problem, forms):
    """The outcome according to the Problem's documented meaning."""
    items = np.zeros((problem.form_count, problem.item_count))
    units = np.zeros((problem.form_count, problem.unit_count))
    for form, own in enumerate(forms):
        sets = problem.set_of[own]
        items[form, own] = units[form, own] = units[form, problem.item_count + sets[sets >= 0]] = 1
    units = np.array([units[list(parts)].sum(axis=0) for parts in problem.parts])
    totals = units @ problem.matrix.T.toarray()
    excess = problem.applies * np.maximum(
        np.maximum(problem.low - totals, totals - problem.high), 0
    )
    counted = items[:, problem.counts_as_overlap]
    met = (
        (excess[:, problem.role == Role.REQUIRED] < 1e-9).all()
        and units.max() == 1
        and items.any(axis=1).all()
        and len(np.unique(items, axis=0)) == len(items)
        and not units[:, problem.enemies].all(axis=2).any()
        and (problem.min_use <= items.sum(axis=0)).all()
        and (items.sum(axis=0) <= problem.max_use).all()
        and (
            problem.max_overlap is None
            or np.triu(counted @ counted.T, 1).max() <= problem.max_overlap
        )
    )
    shortfall = (excess @ problem.weight).sum()
    for link in problem.links:
        shared = items[link.first, link.items] @ items[link.second, link.items]
        missed = max(link.low - shared, shared - link.high, 0)
        met &= not missed or link.weight is not None
        shortfall += missed * (link.weight or 0)
    optimized = totals[problem.applies & (problem.role == Role.OBJECTIVE)]
    objective = (min if problem.maximize else max)(optimized, default=None)
    return Outcome(met, deviation_by_rows(problem, totals), objective, shortfall)


def deviation_by_rows(problem, totals):
    deviations = [0]
    for row, role in enumerate(problem.role):
        own, low, high = totals[problem.applies[:, row], row], problem.low[row], problem.high[row]
        if role == Role.TARGET:
            deviations.append(np.abs(2 * own - low - high).max() / (high - low))
        elif role in (Role.EQUAL, Role.EQUAL_RELATIVE) and np.ptp(own):
            scale = 2 if role == Role.EQUAL else own.max() + own.min()
            deviations.append(np.ptp(own) / (scale * high))
    return max(deviations)


def trial_forms(tiny, seed):
    """Forms that meet the rules, those same forms with one item changed, and arbitrary ones."""
    draw = random.Random(seed)
    good = list(tiny.oracle.every_outcome())
    good = [*draw.sample(good, min(len(good), 3)), tiny.hidden]
    yield from good
    for forms in good:
        changed = draw.randrange(len(forms))
        toggled = tuple(
            sorted(set(forms[changed]) ^ set(draw.sample(tiny.ids, draw.randint(1, 2))))
        )
        yield (*forms[:changed], toggled, *forms[changed + 1 :])
    yield tuple(draw.choices(list(combinations(tiny.ids, 3)), k=len(tiny.names)))


@pytest.mark.parametrize("seed", range(80))
def test_rows_verdict_and_oracle_agree(seed):
    tiny = Tiny(seed)
    spec = tiny.spec()
    problem = build_problem(spec)
    assert problem.matrix.has_canonical_format and problem.matrix.data.all()
    for forms in trial_forms(tiny, seed):
        expected, chosen = tiny.oracle.judge(forms), positions(spec, forms)
        verdict = judge(spec, chosen)
        judged = Outcome(verdict.rules_met, verdict.deviation, verdict.objective, verdict.shortfall)
        rows = by_rows(problem, chosen)
        assert judged.rules_met == rows.rules_met == expected.rules_met, (forms, verdict.findings)
        assert verdict.passed == (not verdict.findings)
        if not any(finding.rule.startswith("repeated") for finding in verdict.findings):
            assert judged[1:] == pytest.approx(expected[1:]), forms
            assert rows[1:] == pytest.approx(expected[1:]), forms


def test_the_tiny_specs_use_the_whole_language():
    tinies = [Tiny(seed) for seed in range(80)]
    rules = [rule for tiny in tinies for rule in tiny.sheets["blueprint"]]
    goals = {target["goal"] for tiny in tinies for target in tiny.sheets["targets"]}
    assert len({rule["type"] for rule in rules}) == 12
    assert len({goal for goal in goals if isinstance(goal, str)}) == 6
    assert sum("weight" in rule for rule in rules) > 20
