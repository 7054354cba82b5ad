import pandas as pd
import pytest

import ata_speed
from ata_speed.spec.simulated import simulated_bank
from tests.tiny import frames, items_by_form


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_rejected_items_are_replaced_while_the_rest_keep_their_places(method):
    bank = simulated_bank(150)
    sheets = {
        "bank": bank,
        "settings": {"forms": 2, "length": 15, "scaling constant": 1},
        "targets": [{"measure": "mean time", "goal": "bank average", "tolerance": "0.5%"}],
    }
    first = ata_speed.assemble(frames(**sheets)).forms
    rejected = first["position"].isin([1, 7, 8])
    where = f"item in ({', '.join(first['item'][rejected])})"
    sheets["blueprint"] = [{"rule": "rejected", "type": "exclude", "where": where}]
    sheets["existing"] = first[~rejected].assign(role="keep")

    result = ata_speed.assemble(frames(**sheets), method=method)

    assert result.status == "matched"
    pd.testing.assert_frame_equal(result.forms[~rejected], first[~rejected])
    assert not result.forms["item"][rejected].isin(first["item"]).any()
    assert [len(items) for items in items_by_form(result).values()] == [15, 15]


@pytest.mark.parametrize("seed", range(4))
def test_so_they_do_when_sets_are_taken_in_part(seed):
    bank = simulated_bank(120).assign(set=[f"S{n // 8}" if n < 80 else None for n in range(120)])
    rules = [{"type": "items per set", "min": 2, "max": 6}, {"type": "sets", "min": 4, "max": 4}]
    sheets = {"bank": bank, "settings": {"length": 20, "scaling constant": 1}, "blueprint": rules}
    first = ata_speed.assemble(frames(**sheets), seed=seed).forms
    rejected = first["position"] % 4 == seed
    rules.append({"type": "exclude", "where": f"item in ({', '.join(first['item'][rejected])})"})
    sheets["existing"] = first[~rejected].assign(role="keep")

    second = ata_speed.assemble(frames(**sheets)).forms

    pd.testing.assert_frame_equal(second[~rejected], first[~rejected])
