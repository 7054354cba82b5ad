from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ata_speed.assembly.ordering import displaced, order_forms
from ata_speed.assembly.positions import around_kept
from tests.tiny import positions, spec_of


def ordered(bank, items=None, *, order_by=None, kept=None, seed=1):
    """One form's ids in order, and those of its kept items that had to move."""
    existing = [
        {"form": "A", "item": item, "position": position, "role": "keep"}
        for item, position in (kept or {}).items()
    ]
    settings = {"order by": order_by} if order_by else {"max item use": 1}
    spec = spec_of(bank=bank, settings=settings, forms=[{"form": "A"}], existing=existing)
    forms = positions(spec, [items or spec.bank.ids])
    forms = order_forms(spec, forms, np.random.default_rng(seed))
    ids = spec.bank.ids
    return [ids[item] for item in forms[0]], [ids[kept.item] for kept in displaced(spec, forms)]


def longest_run(values):
    return max(len(list(run)) for _, run in groupby(values))


def test_columns_sort_in_turn_with_numbers_in_text_by_value_and_blanks_last():
    rows = [("p", "Unit 10", 1), ("q", "Unit 2", 5), ("r", None, 0), ("s", "Unit 2", -1)]
    bank = [{"item": item, "unit": unit, "level": level} for item, unit, level in rows]
    assert ordered(bank, order_by="unit, level")[0] == ["s", "q", "p", "r"]
    assert ordered(bank, order_by="unit descending, level")[0] == ["p", "s", "q", "r"]


def test_a_set_stands_where_its_middle_item_would():
    levels = {"p": 9, "q": 1, "r": 5, "x": 2, "y": 6}
    bank = [{"item": i, "level": n, "set": "S" if i in "pqr" else None} for i, n in levels.items()]
    assert ordered(bank, order_by="level")[0] == ["x", "q", "r", "p", "y"]


def test_by_default_the_seed_shuffles_all_but_the_inside_of_sets():
    bank = [{"item": f"i{n:02}", "set": "S" if n < 4 else None} for n in range(20)]
    first, again, other = (ordered(bank, seed=seed)[0] for seed in (1, 1, 2))
    assert first == again != other
    assert "i00 i01 i02 i03" in " ".join(first)


@pytest.mark.parametrize("seed", range(10))
def test_key_runs_are_broken_without_disturbing_the_column_order(seed):
    bank = [{"item": f"i{n}", "key": "TF"[n % 2], "part": n // 30} for n in range(90)]
    rows = [bank[int(item[1:])] for item in ordered(bank, order_by="part", seed=seed)[0]]
    assert [row["part"] for row in rows] == [n // 30 for n in range(90)]
    assert longest_run(row["key"] for row in rows) <= 3


def test_replacements_fill_the_gaps_in_column_order():
    bank = [{"item": item, "level": level} for level, item in enumerate("pqrst")]
    order, moved = ordered(bank, order_by="level", kept={"t": 1, "p": 3, "r": 5})
    assert (order, moved) == (["t", "q", "p", "s", "r"], [])


def test_a_set_too_large_for_any_gap_moves_kept_items_and_says_so():
    bank = [{"item": item, "set": "S" if item in "st" else None} for item in "pqrst"]
    assert ordered(bank, kept={"p": 1, "q": 3, "r": 5}) == (["p", "s", "t", "q", "r"], ["q"])


@given(st.lists(st.integers(1, 4), min_size=1, max_size=8), st.randoms())
def test_refilling_a_form_loses_nothing_and_keeps_sets_together(sizes, random):
    """Items of a form with adjacent sets are kept at random; the rest arrive in any order."""
    numbers = iter(range(sum(sizes)))
    blocks = [[next(numbers) for _ in range(size)] for size in sizes]
    kept = {item: item + 1 for item in range(sum(sizes)) if random.random() < 0.5}
    order = around_kept(random.sample(blocks, len(blocks)), kept)
    assert sorted(order) == list(range(sum(sizes)))
    assert [item for item in order if item in kept] == list(kept)
    for block in blocks:
        assert np.ptp([order.index(item) for item in block]) == len(block) - 1
    if all(len(block) == 1 or kept.keys() & set(block) for block in blocks):
        assert all(order[position - 1] == item for item, position in kept.items())
