"""Regenerate the simulated banks and specs: python examples/make_examples.py [FOLDER]"""

import datetime
import sys
from pathlib import Path

import pandas as pd

from ata_speed.spec.simulated import (
    MATHEMATICS,
    READING,
    simulated_bank,
    simulated_reference,
    simulated_sets,
    simulated_spec,
    write_folder,
)

BLUEPRINT = ["rule", "type", "where", "for each", "of", "min", "max"]
TARGETS = ["measure", "at", "goal", "tolerance"]


def sheet(columns, *rows):
    """Short rows are filled out with blanks."""
    padded = [[*row, *[""] * (len(columns) - len(row))] for row in rows]
    return pd.DataFrame(padded, columns=columns, dtype=object)


def settings(bank, **values):
    rows = [(name.replace("_", " "), value) for name, value in values.items()]
    bank_row = ("bank", f"../../banks/{bank}.csv")
    return sheet(["setting", "value"], bank_row, ("scaling constant", 1), *rows)


def domain_rules(domains, counts, slack=0, forms=""):
    return [
        (domain, "items", f'domain = "{domain}"', "", "", count - slack, count + slack, forms)
        for domain, count in zip(domains, counts, strict=True)
    ]


def blueprint(*rows):
    rules = sheet([*BLUEPRINT, "forms"], *rows)
    return rules if rules["forms"].any() else rules[BLUEPRINT]


def parallel_forms(bank):
    sheets = simulated_spec(bank, forms=4, length=40)
    del sheets["bank"]
    sheets["settings"] = settings(
        "mathematics", forms=4, length=40, time_limit="70min", speed_sd=0.24, order_by="domain"
    )
    return sheets


def content_change(reference):
    return {
        "settings": settings("mathematics", forms=3, length=40, time_limit="70min", speed_sd=0.24),
        "blueprint": blueprint(
            *domain_rules(MATHEMATICS, (10, 6, 8, 16)),
            ("deeper thinking", "items", "dok = 3", "", "", 12),
            ("fewer choice items", "items", "format = choice", "", "", "", 20),
            ("every topic", "items", "", "topic", "", 1, 6),
        ),
        "targets": sheet(TARGETS, *(("information", at, "reference", "3%") for at in (-1, 0, 1))),
        "reference": reference,
    }


def new_speededness(reference):
    return {
        "settings": settings("mathematics", forms=3, length=40, time_limit="60min"),
        "blueprint": blueprint(
            *domain_rules(MATHEMATICS, (12, 10, 10, 8), slack=1),
            ("extended items", "items", "format = extended", "", "", 1, 3),
        ),
        "targets": sheet(
            TARGETS,
            *(("information", at, "reference", "3%") for at in (-1, 0, 1)),
            ("score", 0, "reference", 0.25),
            ("out of time", "", "3%", 0.003),
        ),
        "groups": sheet(
            ["group", "share", "speed mean", "speed sd", "limit multiplier", "max out of time"],
            ("standard time", "92%", 0, 0.24, 1),
            ("extended time", "8%", -0.35, 0.28, 1.5, "5%"),
        ),
        "reference": reference,
    }


def passages(bank):
    return {
        "settings": settings("reading", forms=3, length=36, time_limit="75min", speed_sd=0.22),
        "blueprint": blueprint(
            ("passages", "sets", "", "", "", 6, 6),
            ("two of each genre", "sets", "", "genre", "", 2, 2),
            ("items per passage", "items per set", "", "", "", 5, 7),
            ("reading load", "set sum", "", "", "passage words", 2300, 2800),
            *domain_rules(READING, (14, 13, 9), slack=1),
        ),
        "targets": sheet(
            TARGETS,
            *(("information", at, "bank average", "3%") for at in (-1, 0, 1)),
            ("mean time", "", "46min", "20s"),
            ("time variance", "", "equal", "3%"),
        ),
        "sets": simulated_sets(bank),
    }


def multistage():
    modules = {"router": 0, "2 easy": -0.7, "2 hard": 0.7, "3 easy": -1.2, "3 medium": 0}
    modules["3 hard"] = 1.2
    routes = {
        "easy-easy": "2 easy, 3 easy",
        "easy-medium": "2 easy, 3 medium",
        "hard-medium": "2 hard, 3 medium",
        "hard-hard": "2 hard, 3 hard",
    }
    every_route = ", ".join(routes)
    return {
        "settings": settings("mathematics", length=12, time_limit="60min", speed_sd=0.24),
        "forms": sheet(
            ["form", "parts"],
            *((module,) for module in modules),
            *((route, f"router, {later}") for route, later in routes.items()),
        ),
        "blueprint": blueprint(
            ("every domain in a module", "items", "", "domain", "", 2, 4),
            *domain_rules(MATHEMATICS, (11, 9, 9, 7), slack=1, forms=every_route),
            ("scored by machine", "exclude", "format = extended"),
        ),
        "targets": sheet(
            [*TARGETS, "forms"],
            *(("information", at, 4.5, 0.2, module) for module, at in modules.items()),
            *(("score", at, 7, 0.3, module) for module, at in modules.items()),
            ("mean time", "", "36min", "15s", every_route),
            ("time variance", "", "equal", "3%", every_route),
        ),
    }


def adaptive():
    return {
        "settings": settings(
            "adaptive", length=25, time_limit="27min", speed_sd=0.24, ability_speed_correlation=0.3
        ),
        "blueprint": blueprint(
            *domain_rules(MATHEMATICS, (8, 6, 6, 5), slack=1),
            ("short answers", "items", 'format = "short answer"', "", "", 4, 7),
        ),
    }


def forms_by_hand(bank):
    """Three forms that roughly mirror the bank's content, for an audit to find fault with."""
    forms = []
    for number in (1, 2, 3):
        form = simulated_reference(bank, 40, seed=10 + number)
        bank = bank[~bank["item"].isin(form["item"])]
        forms.append(form.assign(form=number, position=range(1, 41)))
    return pd.concat(forms)[["form", "position", "item"]]


def write_workbook(sheets, path):
    with pd.ExcelWriter(path, engine="xlsxwriter") as writer:
        # A fixed date, so that the file changes only when its cells do.
        writer.book.set_properties({"created": datetime.datetime(2026, 1, 1)})
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
            writer.sheets[name].autofit()


def make_examples(root):
    mathematics = simulated_bank(800, seed=1, polytomous=0.06)
    reading = simulated_bank(480, seed=2, passages=True)
    pool = simulated_bank(600, seed=3, difficulty_time_correlation=0.65)
    parallel = parallel_forms(mathematics)
    specs = {
        "parallel-forms": parallel,
        "content-change": content_change(parallel["reference"]),
        "new-speededness": new_speededness(parallel["reference"]),
        "passages": passages(reading),
        "multistage": multistage(),
        "adaptive": adaptive(),
    }
    unused = mathematics[~mathematics["item"].isin(parallel["reference"]["item"])]
    banks = {"mathematics": mathematics, "reading": reading, "adaptive": pool}
    write_folder(banks | {"mathematics-forms": forms_by_hand(unused)}, root / "banks")
    for name, sheets in specs.items():
        write_folder(sheets, root / "specs" / name)
    one_level_up = parallel["settings"].replace(
        "../../banks/mathematics.csv", "../banks/mathematics.csv"
    )
    write_workbook(parallel | {"settings": one_level_up}, root / "specs" / "parallel-forms.xlsx")


if __name__ == "__main__":
    make_examples(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1])
