import contextlib

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ata_speed.errors import InputError
from ata_speed.spec.load import load_spec, load_spec_for_forms
from tests.spec.small_specs import BANK, PASSAGES, load, refusal, rules_of, sheets, table

TWO_FORMS = table("form,item\n1,A\n1,B\n2,A\n2,C")


def test_defaults_are_reported():
    spec = load(settings={"length": ""}, reference="item\nA")
    for default in ("forms: 1", "length: free", "max item use: 1", "max reference overlap: 0"):
        assert f"{default} (default)." in spec.notes


def test_settings():
    given = {"Max_Item_Use": "unlimited", "length": "2–4", "order by": "domain, b descending"}
    spec = load(settings=given | {"speed sd": "0,25", "time limit": "1h 5min"})
    assert (spec.max_item_use, spec.time_limit_seconds) == (None, 3900)
    assert (spec.forms[0].min_length, spec.forms[0].max_length) == (2, 4)
    assert (spec.order_by, spec.descending) == (("domain", "b"), ("b",))
    assert [(group.share, group.speed_sd) for group in spec.groups] == [(1, 0.25)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"settings": {"forms": 10_001}}, "from 1 to 10,000"),
        ({"settings": {"time limit": 60}}, "has no unit"),
        ({"settings": {"min item use": 2}}, "above max item use 1"),
        ({"settings": {"D": 1.7}}, "also set in row 2"),
        ({"settings": {"forms": 2}, "forms": "form\nX"}, "forms sheet has 1"),
        ({"bluprint": "type\nitems"}, "Did you mean 'blueprint'"),
        ({"constraints": "type\nitems"}, "Did you mean 'blueprint'"),
        ({"groups": "group,share,speed sd\nx,50%,0.2\ny,30%,0.2"}, "add up to 80.0%"),
        ({"groups": "group,share\nx,1"}, "no speed sd"),
        ({"groups": "group,speed sd,max out of time\nx,0.2,5%"}, "needs a 'time limit'"),
    ],
)
def test_unusable_specs(given, message):
    assert message in refusal(**given)


def test_mistakes_on_every_sheet_come_at_once():
    message = refusal(
        settings={"lenght": 2},
        reference="item\nZ",
        blueprint="type,where,min,max\nitems,domian = x,2,1\nsums,,1,",
        targets="measure,at,goal\nscore,,1\nscore,0,reference",
    )
    assert len(message.splitlines()) == 6


def test_an_unusable_bank_does_not_hide_the_blueprints_wording():
    message = refusal(bank="item,b\nA,0\nA,1", blueprint="type,where,min\nitmes,b >,two")
    for mistake in ("is also in row", "unknown type", "ends too soon", "is not a number"):
        assert mistake in message


@pytest.mark.parametrize("text", ["form,item\n\uff11,A\n1,B\n2.0,C", "\uff11,2.0\nA,C\nB,"])
def test_form_names_are_the_same_however_their_digits_are_written(text):
    spec, forms = load_spec_for_forms(bank=table(BANK), forms=table(text))
    assert [plan.name for plan in spec.forms] == ["1", "2"]
    assert [len(items) for items in forms] == [2, 1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"forms": "form,items\nlong,4\nshort,2"}, "unknown column 'items'"),
        ({"forms": "name,size\nlong,4\nshort,2"}, "unknown column 'size'"),
        ({"blueprint": "type,max\nitems,0.4"}, "or 40% for a share"),
        ({"blueprint": "type,of,max,forms\noverlap,1,0,1"}, "only with itself"),
    ],
)
def test_what_would_lapse_or_be_misread_is_refused(given, message):
    assert message in refusal(**given)


def test_a_workbook_finds_its_bank_beside_it(tmp_path):
    (tmp_path / "data").mkdir()
    table(BANK).to_csv(tmp_path / "data" / "items.csv", index=False)
    rows = pd.DataFrame({"setting": ["bank"], "value": ["data\\items.csv"]})
    rows.to_excel(tmp_path / "spec.xlsx", sheet_name="Settings", index=False)
    assert [file.name for file in load_spec(tmp_path / "spec.xlsx").files] == [
        "spec.xlsx",
        "items.csv",
    ]
    assert load_spec(tmp_path / "spec.xlsx", table("item\nZ")).bank.ids == ("Z",)


def test_without_a_spec_nothing_is_assumed_of_finished_forms():
    spec, forms = load_spec_for_forms(None, table(PASSAGES), TWO_FORMS)
    assert [form.tolist() for form in forms] == [[0, 1], [0, 2]]
    assert (spec.rules, spec.targets, spec.max_item_use) == ((), (), None)


def test_sheets_without_rows_count_as_absent():
    given = sheets(forms="form,length", reference="item", existing="form,item", groups="group")
    spec, _ = load_spec_for_forms(given, None, table("form,item\nX,A"))
    assert ([form.name for form in spec.forms], spec.reference, spec.groups) == (["X"], None, ())


def test_auditing_some_of_the_forms():
    rules = [{"type": "items", "max": 1, "forms": forms} for forms in ("3", "2 to 3")]
    given = sheets(settings={"forms": 3, "min item use": 1}, blueprint=rules, reference="item\nA")
    spec, _ = load_spec_for_forms(given, None, TWO_FORMS)
    assert [rule.forms for rule in rules_of(spec, "items")] == [(1,)]
    assert (spec.min_item_use, spec.max_item_use) == (0, 1)
    assert not rules_of(spec, "max reference overlap")
    with pytest.raises(InputError, match="no form '3'"):
        load_spec_for_forms(given, None, table("form,item\nX,A"))


def test_an_audit_needs_parameters_only_of_the_items_on_the_forms():
    bank = table(BANK).assign(rt_beta=[3, 4, 4, "", "", ""])
    given = sheets(bank=bank, targets="measure,goal\nmean time,100")
    assert load_spec_for_forms(given, None, TWO_FORMS)[0].targets[0].goal == 100
    with pytest.raises(InputError, match="row 5: item D lacks a time parameter"):
        load_spec(given)


def test_a_route_is_judged_when_all_its_parts_are_there():
    plan = 'form,parts\n1,\n2,\n3,\nup,"2, 1"\ndown,"1, 3"'
    spec, _ = load_spec_for_forms(sheets(forms=plan), None, TWO_FORMS, limit_seconds=60)
    assert [(form.name, form.parts, form.time_limit_seconds) for form in spec.forms] == [
        ("1", (), None),
        ("2", (), None),
        ("up", (1, 0), 60),
    ]


def test_without_forms_the_existing_ones_or_the_whole_bank_stand_in():
    spec, forms = load_spec_for_forms(sheets(existing="form,item\nold,C"), with_rules=False)
    assert (spec.forms[0].name, forms[0].tolist()) == ("old", [2])
    spec, forms = load_spec_for_forms(sheets(), with_rules=False)
    assert len(forms[0]) == 6
    assert any("whole bank" in note for note in spec.notes)


CELLS = ["", "", "", "0", "1", "2", "-1", "1e300", "50%", "x", ",", "A", "set", "dok", "dok = 2"]
CELLS += ["reference", "bank average", "equal", "1min", "keep", "mean time", "out of time"]
CELLS += ["items per set", "set mean", "overlap", "include", "information", "sum of dok"]
GOOD = {
    "blueprint": "type,where,for each,of,min,max,forms,weight\nset sum,,,words,1,900,1,",
    "targets": "measure,at,goal,tolerance,where,forms\nmean time,,reference,1%,,",
    "forms": "form,length,time limit,parts\n1,2,5min,\n2,,,1",
    "groups": "group,share,speed mean,speed sd,limit multiplier,max out of time\nx,1,0,0.2,1,5%",
    "existing": "form,item,position,role\n1,A,1,keep",
    "sets": "set,words,rt_alpha,rt_beta\nP,300,2,4\nQ,200,2,4",
    "columns": "name,from,blank means\ngenre,genre,none",
    "reference": "item\nA",
    "bank": PASSAGES,
}
PLACES = [(name, column) for name, text in GOOD.items() for column in table(text)]


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from(PLACES), st.sampled_from(CELLS), max_size=3))
def test_any_cells_give_a_spec_or_a_clear_error(changes):
    given = sheets(**GOOD)
    for (name, column), cell in changes.items():
        given[name].loc[0, column] = cell
    with contextlib.suppress(InputError) if changes else contextlib.nullcontext():
        assert all(len(rule.units) == len(rule.values) for rule in load_spec(given).rules)
