"""Planted conflicts are named exactly, and the remedies are the least that work."""

import pytest

from ata_speed.assembly import conflicts
from ata_speed.assembly.conflicts import explain_conflict
from ata_speed.problem.build import build_problem
from ata_speed.solvers import feasibility, pooled
from ata_speed.solvers.deadline import Deadline
from tests.tiny import spec_of

# 10 items each of three domains. Items 0 to 6 are deep, and item n has 10 + n words.
BANK = [
    {"item": f"i{n}", "domain": "ABC"[n % 3], "dok": 3 if n < 7 else 1, "words": 10 + n}
    | {"enemies": "i9" if n == 8 else None}
    for n in range(30)
]
FOUND = ": forms that meet every rule were then found."


def count(name, where, low=None, high=None):
    return {"rule": name, "type": "items", "where": where, "min": low, "max": high}


DOMAINS = [count(name, f"domain = {name}", 1, 3) for name in "ABC"]


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr(conflicts, "REMEDY_SECONDS", 600)
    monkeypatch.setattr(feasibility, "CONFIRM_SECONDS", 600)


def explain(*rules, searching=False, targets=(), **settings):
    settings = {"forms": 3, "length": 6} | settings
    spec = spec_of(bank=BANK, blueprint=[*DOMAINS, *rules], settings=settings, targets=targets)
    return explain_conflict(spec, build_problem(spec), Deadline(600), searching=searching)


@pytest.mark.parametrize("searching", [False, True])
def test_too_few_items(searching):
    """Three forms need 9 deep items of the 7."""
    conflict = explain(count("deep", "dok = 3", 3), searching=searching)
    assert conflict.names == ("deep",)
    assert [source.name for source in conflict.settings] == ["max item use"]
    assert conflict.explanation[-1] == (
        "'deep' needs 9 items where dok = 3 (3 on each of 3 forms), but the bank has 7. "
        "To keep the rule, add at least 2 such items, or put it on at most 2 of the forms."
    )
    assert conflict.remedies == (
        "Lower min of 'deep' from 3 to 2" + FOUND,
        "Raise 'max item use' from 1 to 2" + FOUND,
    )


@pytest.mark.parametrize("large_bank", [pooled.LARGE_BANK, 0])
def test_minimums_that_exceed_the_length(monkeypatch, large_bank):
    monkeypatch.setattr(pooled, "LARGE_BANK", large_bank)
    conflict = explain(count("deep", "dok = 3", 2), count("plain", "dok = 1", 5))
    assert conflict.names == ("deep", "plain")
    assert "minimums that add up to 7, but 'length'" in conflict.explanation[-1]
    assert "Let 'length' go up to 7" + FOUND in conflict.remedies


def test_the_smaller_of_two_conflicts_is_named():
    """'mostly A' clashes with the cap on A, and also with B, C and the length together."""
    conflict = explain(count("mostly A", "domain = A", 5), forms=1)
    assert conflict.names == ("A", "mostly A")
    assert conflict.remedies == ("Lower min of 'mostly A' from 5 to 3" + FOUND,)


def test_anchors_that_are_enemies():
    conflict = explain({"rule": "anchors", "type": "include", "where": "item in (i8, i9)"})
    assert conflict.names == ("anchors", "enemies")
    assert "i8 and i9 are enemies, but both are required." in conflict.explanation


def test_a_sum():
    """The six shortest items have 10 + 11 + ... + 15 = 75 words."""
    conflict = explain({"rule": "short", "type": "sum", "of": "words", "max": 70}, forms=1)
    assert conflict.names == ("short",)
    assert "Raise max of 'short' from 70 to 75" + FOUND in conflict.remedies


def test_settings_are_named_when_no_rule_is_involved():
    assert set(explain(forms=4, length=8).names) == {"length", "max item use"}


def test_a_conflict_that_only_the_full_model_shows():
    """Only i3 makes 13 words of deep items, though two forms could average that."""
    rules = count("one deep", "dok = 3", 1, 1), {"rule": "long", "type": "sum", "of": "words"}
    conflict = explain(rules[0], rules[1] | {"where": "dok = 3", "min": 13, "max": 13}, forms=2)
    assert conflict.names == ("long",)
    assert "Lower min of 'long' from 13 to 12" + FOUND in conflict.remedies


def test_a_second_conflict_is_not_hidden():
    conflict = explain(count("deep", "dok = 3", 3), count("mostly A", "domain = A", 4))
    assert conflict.names == ("deep",)
    assert all("more has to change as well" in remedy for remedy in conflict.remedies)
    assert conflict.remedies[0].startswith("Lower min of 'deep' from 3 to 2")


def test_targets_are_requirements_beside_an_objective():
    """At least 75 words are needed, which is 5 tolerances above the goal."""
    targets = [
        {"measure": "sum of words", "goal": 70, "tolerance": 1},
        {"measure": "sum of dok", "goal": "maximize"},
    ]
    conflict = explain(targets=targets, forms=1)
    assert conflict.names == ("sum of words",)
    assert conflict.remedies[0].startswith("Make the tolerance of 'sum of words' 5 times")


def test_an_item_both_included_and_excluded_is_named():
    conflict = explain(
        {"rule": "anchors", "type": "include", "where": "item in (i3, i20)"},
        {"rule": "retired", "type": "exclude", "where": "dok = 3"},
    )
    assert conflict.explanation[-1] == "Required by 'anchors' but barred by 'retired': i3."
