"""One small spec, saved in many ordinary ways and with ordinary mistakes."""

import csv

import pytest

from ata_speed import InputError, audit
from ata_speed.spec.load import load_spec


def cases(shared, kind):
    with (shared / "inputs" / "expected.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] == kind]
    assert rows
    for row in rows:
        folder = shared / "inputs" / kind / row["case"]
        yield row, next(folder.glob("*.xlsx"), folder)


def test_every_way_of_saving_gives_the_clean_audit(shared):
    clean = shared / "inputs" / "clean"

    def findings(spec, forms):
        found = audit(spec, forms=clean / forms).to_dict()["findings"]
        return [[f[key] for key in ("form", "achieved", "min", "max")] for f in found]

    flaws = findings(clean, "forms_flawed.csv")
    assert len(flaws) >= 10
    for row, spec in cases(shared, "same"):
        assert findings(spec, "forms_flawed.csv") == flaws, row["case"]
        assert findings(spec, "forms.csv") == [], row["case"]


def test_every_mistake_is_refused_with_its_cause_and_row(shared):
    for row, spec in cases(shared, "refused"):
        with pytest.raises(InputError) as error:
            load_spec(spec)
        assert row["mentions"] in str(error.value), row["case"]
        assert ", row " in str(error.value), row["case"]
