"""An id that a spreadsheet altered never passes for another item."""

import pandas as pd
import pytest

from ata_speed import InputError, audit, calibrate, screen


@pytest.fixture(scope="module")
def log(simulated):
    table = simulated.table()
    return table.assign(item=(pd.factorize(table["item"])[0] + 1).astype(str))


@pytest.fixture(scope="module")
def bank():
    return pd.DataFrame({"item": [f"{n:02}" for n in range(1, 21)], "rt_alpha": 2, "rt_beta": 4})


def audit_of_one_form(log, bank):
    return audit(bank=bank, forms=bank[["item"]].assign(form=1), log=log)


@pytest.mark.parametrize("job", [calibrate, screen, audit_of_one_form])
def test_a_log_that_lost_its_leading_zeros_is_refused(job, log, bank):
    with pytest.raises(InputError, match=r"item 1 is not in the bank, but 01 is .* all: 9"):
        job(log, bank=bank)


def test_so_is_such_a_list_of_compromised_items(log):
    with pytest.raises(InputError, match="item 03 is not in the log, but 3 is"):
        screen(log, compromised=["03", "12"])


def test_items_that_are_really_new_are_named(log, bank):
    result = calibrate(log, bank=bank[9:], model="times")
    assert (
        "Not in the bank, and added without attributes: '1', '2', '3' and 6 more"
        in result.summary()
    )


def test_so_is_a_log_merged_from_two_spellings(log, bank):
    padded = log.assign(person="x" + log["person"].astype(str), item=log["item"].str.zfill(2))
    merged = pd.concat([log, padded]).assign(item=lambda table: "Q" + table["item"])
    with pytest.raises(InputError, match="item Q1 is not in the bank, but Q01 is"):
        calibrate(merged, bank=bank.assign(item="Q" + bank["item"]))
