"""The assemble and audit reports, on a bank small enough to check by hand."""

import json
import math

import numpy as np
import openpyxl
import pandas as pd
import pytest

import ata_speed
from ata_speed.api.assemble_result import AssembleResult
from ata_speed.assembly.result import Assembly, Status
from ata_speed.problem.verdict import judge
from ata_speed.report import form_sheets
from ata_speed.report.document import Table, Tone
from ata_speed.spec.load import load_spec

IDS = ["=1+1", "<b>", "007", "D", "E", "F"]
MINUTES = np.array([1, 2, 3, 4, 2, 3])
BANK = pd.DataFrame(
    {
        "item": IDS,
        "topic": ["<i>", "$x$"] * 3,
        "a": 1.0,
        "b": 0.0,
        "rt_alpha": 2.0,
        "rt_beta": np.log(60 * MINUTES) - 1 / 8,  # so that the means are MINUTES
    }
)
MATCHING = ([0, 3], [1, 2])  # 5 minutes each, like the reference


def sheets(bank=BANK, tolerance="1%", **settings):
    settings = {"forms": 2, "length": 2, "scaling constant": 1, **settings}
    return {
        "bank": bank,
        "settings": pd.DataFrame({"setting": settings.keys(), "value": settings.values()}),
        "blueprint": pd.DataFrame(
            [{"rule": "mix", "type": "items", "for each": "topic", "max": 1}]
        ),
        "reference": pd.DataFrame({"item": ["E", "F"]}),
        "targets": pd.DataFrame(
            {"measure": ["mean time", "time variance"], "goal": "reference"}
        ).assign(tolerance=[tolerance, "50%"]),
    }


def assembled(source, forms=MATCHING, status=Status.MATCHED, bound=None, **more):
    spec = load_spec(source)
    forms = forms and tuple(map(np.array, forms))
    verdict = forms and judge(spec, forms)
    return AssembleResult(Assembly(spec, forms, verdict, status, bound, 0.5, 3, "auto", **more))


def page_table(result, header):
    tables = (block for block in result.document.blocks if isinstance(block, Table))
    return next(table.frame for table in tables if header in table.frame)


def test_matched_forms_are_saved_for_people_and_programs(tmp_path):
    result = assembled(sheets(time_limit="8min", speed_sd=0.2)).save(tmp_path)
    assert result.document.headline == "Both forms meet every rule and match every target."
    assert (result.exit_status, result.document.tone) == (0, Tone.GOOD)
    listed = ["form,position,item", "1,1,=1+1", "1,2,D", "2,1,<b>", "2,2,007"]
    assert (tmp_path / "forms.csv").read_text().splitlines() == listed

    saved = json.loads((tmp_path / "result.json").read_text())
    assert (saved["status"], saved["seed"], saved["conflict"]) == ("matched", 3, [])
    # The variances are as 1 + 16 to the reference's 4 + 9, within a tolerance of 50%.
    assert saved["deviation"] == pytest.approx((17 / 13 - 1) / 0.5)

    forms = openpyxl.load_workbook(tmp_path / "assemble.xlsx")["forms"]
    assert [(cell.value, cell.data_type) for cell in forms[2][2:4]] == [("=1+1", "s"), ("<i>", "s")]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<i>" not in page and "mix [&lt;i&gt;]" in page
    assert {"time density", "out of time", "information", "targets"} <= set(result.figures)


def test_the_terminal_sets_each_forms_time_beside_the_references():
    rows = {
        line.split()[0]: line.split() for line in assembled(sheets()).summary().split("\n") if line
    }
    for name, squares in {"reference": 4 + 9, "1": 1 + 16, "2": 4 + 9}.items():
        assert rows[name][2:4] == ["5.00", f"{math.sqrt(squares * math.expm1(1 / 4)):.2f}"]


def test_the_blueprint_shows_matches_bounds_and_achieved_values():
    blueprint = page_table(assembled(sheets()), "in bank").set_index("rule")
    assert blueprint.loc["mix [<i>]"].tolist()[2:] == [3, "at most 1", "1", "2 of 2"]


def test_the_drawn_density_has_the_forms_mean_in_minutes():
    (axes,) = assembled(sheets()).figures["time density"].axes
    minutes, density = axes.collections[0].get_segments()[0].T
    assert np.trapezoid(density, minutes) == pytest.approx(1, abs=0.01)
    assert np.trapezoid(minutes * density, minutes) == pytest.approx(5, abs=0.1)


def test_a_missed_target_is_named_and_marked():
    result = assembled(sheets(tolerance="10%"), ([0, 1], [2, 3]), Status.MISSED)
    assert result.document.headline == "Both forms meet every rule, but not every target."
    assert result.exit_status == 1 and "mean time on form 1: it is 4.00" in result.document.lead[0]
    first = page_table(result, "rule or target").iloc[0].tolist()
    assert first[:4] == ["mean time (min)", "all", "3 to 7", "4.5 to 5.5"]


def test_an_interrupted_run_is_labelled():
    document = assembled(sheets(), interrupted=True).document
    assert document.tone is Tone.WARNING and "interrupted" in document.lead[0]


def test_an_impossible_spec_leaves_no_forms_to_mistake_for_its_own(tmp_path):
    assembled(sheets()).save(tmp_path)
    reasons = {"conflict": ("mix", "length"), "explanation": ("Too few topics.",)}
    result = assembled(sheets(), None, Status.INFEASIBLE, **reasons).save(tmp_path)
    assert (result.exit_status, result.deviation, len(result.forms)) == (1, None, 0)
    assert "'mix' and 'length'" in result.summary() and "Too few topics." in result.to_html()
    assert [path.parent != tmp_path for path in tmp_path.rglob("forms.csv")] == [True]


@pytest.mark.parametrize(
    ("bank", "figures", "words"),
    [
        (BANK[["item"]], set(), "cannot be said, because time parameters are missing"),
        (
            BANK[["item", "a", "b"]],
            {"information", "expected score", "standard error"},
            "Not shown",
        ),
        (BANK[["item"]].assign(time_mean=60 * MINUTES), set(), "Only mean times are known"),
        (BANK.drop(columns=["a", "b"]), {"time density", "out of time"}, "no speed SD was given"),
    ],
)
def test_an_audit_shows_what_the_bank_allows_and_says_why_not_the_rest(bank, figures, words):
    forms = pd.DataFrame({"$only^": ["007", "D"]})
    result = ata_speed.audit(bank=bank, forms=forms, limit="9min", scaling_constant=1)
    assert {chart.name for chart in result.document.charts} == figures
    assert words in result.to_html()
    assert "out of time" not in result.tables


def test_figures_show_in_a_notebook_and_save_whatever_forms_are_called(tmp_path):
    forms = pd.DataFrame({"$\\a^$": ["007", "D"], "$\\b^$": ["007", "E"]})
    overlap = ata_speed.audit(bank=BANK, forms=forms).figures["overlap"]
    assert overlap._repr_svg_().count(">$\\a^$<") == 2
    overlap.savefig(tmp_path / "overlap.png")


def test_many_forms_get_a_column_each_with_failures_marked(monkeypatch):
    monkeypatch.setattr(form_sheets, "MOST_FORMS_IN_ROWS", 10)
    pairs = [(first, second) for first in range(6) for second in range(first)]
    forms = pd.DataFrame({f"F{n}": [IDS[item] for item in pair] for n, pair in enumerate(pairs)})
    result = ata_speed.audit(sheets(forms=15, max_item_use=5), forms=forms)
    assert result.tables["forms"].drop(columns="position").to_dict("list") == forms.to_dict("list")
    assert result.tables["items"]["uses"].tolist() == [5] * 6

    (rules,) = (table for table in result.document.worksheets if table.sheet == "rules")
    row = rules.frame["rule"].tolist().index("mix [<i>]")
    even_items = [sum(item % 2 == 0 for item in pair) for pair in pairs]
    assert rules.frame.iloc[row, -15:].tolist() == even_items
    assert rules.failed_cells[row, -15:].tolist() == [held == 2 for held in even_items]
    assert sum(bar.get_height() for bar in result.figures["overlap"].axes[0].patches) == 15 * 7
