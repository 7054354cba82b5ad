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
