"""Verdicts and rows worked out by hand."""

import numpy as np
import pytest

from ata_speed.problem.build import build_problem
from ata_speed.problem.verdict import judge, judge_each
from tests.tiny import positions, spec_of

BANK = [
    {"item": "a", "words": 10, "topic": "X", "set": "P"},
    {"item": "b", "words": 20, "topic": "X", "set": "P"},
    {"item": "c", "words": 30, "topic": "Y", "enemies": "d"},
    {"item": "d", "words": 40, "topic": "Y"},
    {"item": "e", "words": 50, "topic": "Y"},
    {"item": "f", "words": 60, "topic": "X"},
]
ROUTE = [{"form": "A"}, {"form": "B"}, {"form": "AB", "parts": "A, B"}]


def spec_with(*rules, count=1, settings=None, **sheets):
    blueprint = [{"rule": "r"} | rule for rule in rules]
    if "forms" not in sheets:
        sheets["forms"] = [{"form": name} for name in "ABC"[:count]]
    return spec_of(
        bank=BANK, settings=settings or {"max item use": 1}, blueprint=blueprint, **sheets
    )


def verdict_on(spec, *forms, **options):
    return judge(spec, positions(spec, forms), **options)


def found(spec, *forms):
    findings = verdict_on(spec, *forms).findings
    return [(f.form, f.rule, f.achieved, f.min, f.max, f.detail) for f in findings]


def test_a_mean_becomes_differences_from_each_bound():
    rule = {"type": "mean", "where": "topic = Y", "of": "words", "min": 40, "max": 45}
    problem = build_problem(spec_with(rule))
    rows = [row for row, name in enumerate(problem.row_names) if name.startswith("r ")]
    assert problem.matrix[rows].toarray().tolist() == [
        [0, 0, -10, 0, 10, 0, 0],
        [0, 0, -15, -5, 5, 0, 0],
    ]
    assert problem.low[rows].tolist() == [0, -np.inf]
    assert problem.high[rows].tolist() == [np.inf, 0]
    assert [problem.sources[source].origin.row for source in problem.source[rows]] == [2, 2]


def test_a_mean_of_nothing_passes():
    spec = spec_with({"type": "mean", "where": "topic = Y", "of": "words", "min": 45})
    assert found(spec, "f") == []
    assert found(spec, "cef") == [("A", "r", 40, 45, None, "")]


def test_findings_name_the_items():
    spec = spec_with({"type": "exclude", "where": "words > 55"})
    assert set(found(spec, "acdeef")) == {
        ("A", "r", 1, None, 0, "holds f"),
        ("A", "whole sets", 1, 0, 0, "lacks b"),
        ("A", "enemies", 2, None, 1, "c and d"),
        ("A", "repeated item", 2, None, 1, "e"),
    }


def test_parts_may_not_repeat_an_item_or_set_or_hold_enemies():
    rule = {"type": "items per set", "min": 1}
    spec = spec_with(rule, forms=ROUTE, settings={"max item use": 2})
    assert set(found(spec, "ace", "bde")) == {
        ("AB", "repeated item", 2, None, 1, "e"),
        ("AB", "repeated set", 2, None, 1, "P"),
        ("AB", "enemies", 2, None, 1, "c and d"),
    }


def test_limits_across_forms_can_be_left_out():
    spec = spec_with(count=2, settings={"min item use": 1, "max overlap": 1})
    rules = [finding[1] for finding in found(spec, "abce", "abce")]
    assert rules == ["max item use"] * 4 + ["min item use"] * 2 + ["identical forms", "max overlap"]
    assert verdict_on(spec, "abce", "abce", across=False).passed


def test_anchors_are_free_of_use_and_overlap_limits():
    anchor = {"type": "include", "where": "item = f", "forms": "A, B"}
    spec = spec_with(anchor, count=3, settings={"max overlap": 0})
    verdict = verdict_on(spec, "cf", "df", "ef")
    assert verdict.passed
    assert verdict.overlap.tolist() == [[2, 1, 1], [1, 2, 1], [1, 1, 2]]
    assert build_problem(spec).max_use.tolist() == [1, 1, 1, 1, 1, 3]


def test_an_excluded_item_and_its_whole_set_need_not_be_used():
    spec = spec_with(
        {"type": "exclude", "where": "item = a"}, count=2, settings={"min item use": 1}
    )
    assert verdict_on(spec, "ce", "df").passed
    assert found(spec, "ce", "d") == [(None, "min item use", 0, 1, None, "f")]


@pytest.mark.parametrize(("tolerance", "deviation"), [(5, 20 / 2 / 5), ("10%", 20 / 2 / 9)])
def test_equal_is_judged_at_the_best_common_value(tolerance, deviation):
    """Totals of 80 and 100 words are both 10 from 90."""
    target = {"measure": "sum of words", "goal": "equal", "tolerance": tolerance}
    verdict = verdict_on(spec_with(count=2, targets=[target]), "ce", "df")
    assert verdict.deviation == pytest.approx(deviation)
    assert verdict.rules_met and not verdict.passed
    assert verdict.target_table["goal"].tolist() == [90, 90]
    assert [finding.achieved for finding in verdict.findings] == [80, 100]


def test_a_missed_preference_costs_but_passes():
    """110 words are 30 too many at weight 2, and 'e' is split from two others at weight 5."""
    spec = spec_with(
        {"type": "sum", "of": "words", "max": 80, "weight": 2},
        {"rule": "s", "type": "together", "where": "item in (a, b, e)", "weight": 5},
    )
    verdict = verdict_on(spec, "ef")
    assert (verdict.passed, verdict.shortfall) == (True, 70)
    table = verdict.rule_table.set_index("rule").loc[["r", "s"]]
    assert table[["matches", "achieved", "met", "shortfall"]].to_numpy().tolist() == [
        [6, 110, False, 60],
        [3, 1, False, 10],
    ]


def test_many_tests_are_judged_each_on_its_own():
    spec = spec_with({"type": "items", "where": "topic = Y", "min": 1})
    tests = positions(spec, ["ce", "ce", "f", "cd", "abe", "ae", ""])
    assert judge_each(spec, tests).form_rules_met.tolist() == [1, 1, 0, 0, 1, 0, 0]
