"""The sheets of a spec from TestDesign's files."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ata_speed.errors import InputError, Mistakes
from ata_speed.spec.bank import read_bank
from ata_speed.spec.conditions import Columns
from ata_speed.spec.load import load_spec
from ata_speed.spec.sheets import Row, placed
from ata_speed.spec.template_sheets import Sheets, sheet_of
from ata_speed.spec.testdesign.constraints import Constraint, Translator
from ata_speed.spec.testdesign.files import item_level, read_pool, stimulus_level
from ata_speed.tables.reader import Source, Table, read_table

_HEADERS = ("constraint id", "constraint", "type", "what", "condition", "lb", "ub", "onoff")


@dataclass(frozen=True, eq=False)
class Conversion:
    sheets: Sheets
    notes: tuple[str, ...]  # where the meaning differs, and what the files do not say


def convert_testdesign(
    pool: Source,
    attributes: Source,
    constraints: Source,
    stimuli: Source | None,
    abilities: Sequence[float],
) -> Conversion:
    """A spec for one form that maximizes information at `abilities`."""
    notes, mistakes = [_objective_note(abilities)], Mistakes()
    tables = [
        read_table(pool, name="pool", expect=("id", "model", "par1")),
        read_table(attributes, name="attributes", expect=("id",)),
        read_table(constraints, name="constraints", expect=_HEADERS),
    ]
    notes += [note for table in tables for note in table.notes]
    items = item_level(read_pool(tables[0]), tables[1], notes)
    rows = _read_constraints(tables[2], notes, mistakes)

    sets = None
    if first := next((row for row in rows if row.on_stimuli), None):
        if stimuli is None:
            message = f"{first.name} is about stimuli. Give their attributes with --stimuli."
            raise InputError(message, at=first.row.at)
        tables[1].require("stid")
        sets = stimulus_level(items, read_table(stimuli, name="stimuli", expect=("stid",)), notes)
    elif stimuli is not None:
        notes.append("No constraint is about stimuli, so as in TestDesign they have no effect.")
    sheets = {"bank": items.sheet} | ({"sets": sets.sheet} if sets else {})
    bank = read_bank(
        read_table(items.sheet, name="converted pool"),
        scaling_constant=1,
        sets=read_table(sets.sheet, name="converted stimuli") if sets else None,
    )

    counts = {}
    for row in reversed([row for row in rows if row.counts_whole_test and row.active]):
        with mistakes.collect(), placed(row.row.at, f"{row.name}: "):
            counts[row.on_stimuli] = row.bounds
    length, longest = counts.get(False, (0, 0))
    if not length or length != longest:
        mistakes.add(
            "no active row gives the test length. Add Number, Item, an empty CONDITION, and the "
            "length as both LB and UB.",
            tables[2].at,
        )
    translator = Translator(items, sets, Columns(bank), notes, int(length), counts.get(True))
    translator.translate(rows, mistakes)
    mistakes.raise_any()

    settings: dict[str, object] = {"forms": 1, "length": int(length), "scaling constant": 1}
    if order := translator.order_by:
        settings["order by"] = ", ".join(order[level] for level in sorted(order, reverse=True))
    targets = [{"measure": "information", "at": at, "goal": "maximize"} for at in abilities]
    sheets = {
        "settings": pd.DataFrame(settings.items(), columns=["setting", "value"], dtype=object),
        "blueprint": sheet_of("blueprint", translator.rules),
        "targets": sheet_of("targets", targets),
        **sheets,
    }
    load_spec(sheets)  # such as a sum over blank cells, which TestDesign passes to its solver
    return Conversion(sheets, tuple(dict.fromkeys(notes)))


def _read_constraints(table: Table, notes: list[str], mistakes: Mistakes) -> list[Constraint]:
    table.require("type", "what", "condition", "lb", "ub")
    notes += [
        f"The constraints column {table.headers[name]} has no effect, here or in TestDesign."
        + " For a preference, give the blueprint row a weight." * (name == "weight")
        for name in table.columns
        if name not in _HEADERS
    ]
    constraints = []
    for number, (at, cells) in enumerate(table.records(), 1):
        with mistakes.collect(), placed(at):
            constraints.append(Constraint.of(Row(at, cells, table), number))
    return constraints


def _objective_note(abilities: Sequence[float]) -> str:
    points = ", ".join(f"{ability:g}" for ability in abilities)
    note = "TestDesign's files hold no objective. This spec asks for one form with the most "
    if len(abilities) == 1:
        return f"{note}information at ability {points}, under TestDesign's scaling constant of 1."
    return (
        f"{note}information at its weakest point among the abilities {points}. TestDesign's "
        "MAXINFO maximizes their weighted sum instead, which may choose other items."
    )
