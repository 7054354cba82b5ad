from math import inf

import pytest

from ata_speed.spec.model import Shape
from tests.spec.small_specs import PASSAGES, load, names, refusal, rules_of

PANEL = 'form,length,parts\nroute,,"first, second"\nfirst,1,\nsecond,2-3,\nalone,,'
REFERENCE = "item\nA\nB\nC"


def only(kind, bank=None, sheets=None, **cells):
    row = {"type": kind} | {name.replace("_", " "): cell for name, cell in cells.items()}
    spec = load(blueprint=[row], **({"bank": bank} if bank else {}), **(sheets or {}))
    return spec, rules_of(spec, kind)


def test_for_each_covers_every_value_in_the_bank():
    spec, rules = only("items", rule="mix", where="dok >= 2", for_each="domain, key", max=1)
    assert [(rule.name, names(spec, rule.units)) for rule in rules] == [
        ("mix [Algebra, A]", ""),
        ("mix [Algebra, B]", "B"),
        ("mix [Number sense, A]", "D"),
        ("mix [Number sense, B]", ""),
        ("mix [Geometry, A]", ""),
        ("mix [Geometry, B]", ""),
    ]
    assert {(rule.low, rule.high) for rule in rules} == {(-inf, 1)}


def test_a_minimum_beyond_the_bank_is_left_for_the_solver_to_explain():
    assert only("items", where="dok = 1", min=5)[1][0].low == 5


def test_percentages_of_the_length_round_inwards():
    _, (rule,) = only("items", sheets={"settings": {"length": 50}}, min="25%", max="35%")
    assert (rule.low, rule.high) == (13, 17)


def test_only_excluded_items_may_be_blank_in_a_sum():
    total = {"type": "sum", "of": "dok", "max": 5}
    assert "blank for item F (the bank DataFrame, row 7)" in refusal(blueprint=[total])
    spec = load(blueprint=[total, {"type": "exclude", "where": "dok is empty"}])
    assert rules_of(spec, "sum")[0].values.tolist() == [1, 2, 2, 3, 3, 0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"type": "itmes", "min": 1}, "Did you mean 'items'"),
        ({"type": "items"}, "both blank"),
        ({"type": "items", "min": 3, "max": 2}, "min 3 is above max 2"),
        ({"type": "items", "min": "two"}, "not a number"),
        ({"type": "items", "min": 1, "of": "dok"}, "takes no 'of'"),
        ({"type": "items", "min": 1, "forms": "2"}, "no form '2'"),
        ({"type": "items", "min": 1, "weight": 0}, "above 0"),
        ({"type": "items", "mni": 1}, "unknown column 'mni'"),
        ({"type": "sum", "max": 1}, "'of' is blank"),
        ({"type": "sets", "max": 1}, "has a 'set'"),
        ({"type": "exclude"}, "every item"),
        ({"type": "enemies", "where": "dok = 2", "max": 2}, "takes no min or max"),
        ({"type": "overlap", "of": "2020", "max": 2}, "names no form"),
    ],
)
def test_unusable_rules(row, message):
    assert message in refusal(blueprint=[row])


def test_inactive_rows_and_remarks_are_passed_over():
    spec = load(blueprint=[{"type": "nonsense", "active": "no", "Comment": "later"}])
    assert [rule.type for rule in spec.rules] == ["length"]


def test_forms_with_parts_come_last_and_inherit_the_limit():
    spec = load(forms=PANEL, settings={"time limit": "10min"})
    assert [(f.name, f.min_length, f.max_length, f.time_limit_seconds) for f in spec.forms] == [
        ("first", 1, 1, None),
        ("second", 2, 3, None),
        ("alone", 2, 2, 600),
        ("route", 3, 4, 600),
    ]
    assert spec.forms[3].parts == (0, 1)
    assert "comes up twice" in refusal(forms="form,parts\nx,\ny,z\nz,y")


@pytest.mark.parametrize(
    ("kind", "cells", "forms"),
    [
        ("include", {}, (0, 1, 2)),
        ("enemies", {}, (0, 1, 2, 3)),
        ("exclude", {}, (0, 1, 2, 3)),
        ("include", {"forms": "Route; first"}, (0, 3)),
    ],
)
def test_which_forms_a_rule_concerns(kind, cells, forms):
    assert only(kind, sheets={"forms": PANEL}, where="dok = 2", **cells)[1][0].forms == forms


def test_sets_count_when_any_item_matches():
    spec, (rule,) = only("sets", PASSAGES, where="dok = 2", min=1)
    assert names(spec, rule.units) == "P"
    _, (rule,) = only("set sum", PASSAGES, {"sets": "set,words\nP,300\nQ,200"}, of="words", max=9)
    assert rule.values.tolist() == [300, 200]
    varying = [{"type": "set mean", "of": "dok", "max": 2}]
    assert "differs between the items of set P" in refusal(bank=PASSAGES, blueprint=varying)


@pytest.mark.parametrize(
    ("cells", "bounded", "whole"),
    [
        ({}, "ABCDPQ", []),
        ({"where": "genre = story"}, "ABP", ["Q"]),
        ({"where": "dok = 2"}, "BPQ", []),
        ({"weight": 1}, "ABCDPQ", ["PQ"]),
    ],
)
def test_items_per_set(cells, bounded, whole):
    spec, (rule,) = only("items per set", PASSAGES, max=1, **cells)
    assert names(spec, rule.units) == bounded
    assert [names(spec, rule.units) for rule in rules_of(spec, "whole sets")] == whole


def test_overlap_with_a_past_form_and_with_a_new_one():
    sheets = {"existing": "form,item,role\nspring,B,past\nspring,E,past", "settings": {"forms": 3}}
    spec, (past, new) = only("overlap", sheets=sheets, of="spring, 2", max=1)
    assert (past.shape, names(spec, past.units), past.forms) == (Shape.TOTAL, "BE", (0, 1, 2))
    assert (new.shape, new.other_form, new.forms) == (Shape.SHARED, 1, (0, 2))


@pytest.mark.parametrize(
    ("setting", "limits"),
    [
        ({}, [("C", 0, (0,)), ("BC", 0, (1,))]),
        ({"max reference overlap": 1}, [("BC", 1, (0, 1))]),
        ({"max reference overlap": "unlimited"}, []),
    ],
)
def test_reference_overlap_spares_anchors_and_by_default_kept_items(setting, limits):
    spec = load(
        settings={"forms": 2} | setting,
        reference=REFERENCE,
        blueprint=[{"type": "include", "where": "item = A"}],
        existing="form,item,position,role\n1,B,2,keep",
    )
    rules = rules_of(spec, "max reference overlap")
    assert [(names(spec, rule.units), rule.high, rule.forms) for rule in rules] == limits
    assert [(kept.form, kept.item, kept.position) for kept in spec.kept] == [(0, 1, 2)]


@pytest.mark.parametrize(
    ("existing", "message"),
    [
        ("form,item\n1,A", "without a role"),
        ("form,item,role\n1,A,kept", "Did you mean 'keep'"),
        ("form,item,role\nX,A,keep", "kept on 'X'"),
        ("form,item,position,role\n1,A,3,keep", "positions run from 1"),
    ],
)
def test_unusable_existing_forms(existing, message):
    assert message in refusal(existing=existing)
