"""Rules that have no effect are named beside the verdict, not only among the notes."""

import pandas as pd
import pytest

from ata_speed import assemble, audit
from tests.spec.small_specs import sheets

FORMS = pd.DataFrame({"form": "1", "item": ["A", "B"]})


@pytest.mark.parametrize("job", [assemble, lambda spec: audit(spec, forms=FORMS)])
def test_a_rule_that_matches_nothing_and_an_unread_sheet_of_rules(job):
    rules = [{"rule": "anchors", "type": "include", "where": "b > 9"}]
    spec = sheets(blueprint=rules, enemies="one,other\nA,B", staff="name\nx")
    said = " ".join(job(spec).summary().split())
    assert "no item meets the condition of 'anchors'" in said
    assert "Not read as sheets of the spec: 'enemies'." in said and "staff" not in said
