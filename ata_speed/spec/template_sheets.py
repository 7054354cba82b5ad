"""What a written spec holds besides the user's own rows: its columns, help notes and choices."""

from collections.abc import Iterable, Mapping

import pandas as pd

from ata_speed.spec.blueprint import RULE_TYPES
from ata_speed.spec.settings import SETTINGS
from ata_speed.spec.sheets import COLUMNS
from ata_speed.spec.wishes import GOALS, MEASURES

Sheets = dict[str, pd.DataFrame]

SETTING_HELP = {
    "bank": "The bank's file, relative to this workbook. Blank: the sheet called bank.",
    "forms": "How many forms to assemble.",
    "length": "Items on each form, unscored ones too: 40, or 38 to 42. Blank: free.",
    "min item use": "On how many forms each item must be. Blank: 0.",
    "max item use": "On how many forms an item may be, or unlimited. Blank: 1.",
    "max overlap": "How many items any two forms may share. Blank: no limit but item use.",
    "max reference overlap": "How many items a form may share with the reference. Blank: 0.",
    "scaling constant": "D of the calibration: 1 (logistic) or 1.7 (normal). It has no default.",
    "time unit": "Of the bank's times: milliseconds, seconds, minutes or hours. Blank: seconds.",
    "time limit": "With its unit, such as 90min or 1h30m.",
    "speed sd": "SD of test takers' speeds, on the log scale. Needed for the risk of running out.",
    "ability speed correlation": "For simulating adaptive tests.",
    "order by": "Bank columns that order the items on a form, such as domain, b.",
}
_FORMS = "The forms it concerns, such as 1 to 4. Blank: all."
_ACTIVE = "No switches the row off. Blank: yes."
_WHERE = (
    'Which items, such as domain = "Algebra" and dok >= 2, format in (MC, MS), '
    "tags contains geometry, or key is empty. Blank: all."
)
COLUMN_HELP = {
    "settings": {"setting": "Its name; each at most once.", "value": "Blank: the default."},
    "blueprint": {
        "rule": "Your name for the rule. Reports use it.",
        "type": "items: how many match. sum, mean: of the column in 'of'. sets, set sum, set mean: "
        "the same over passages. items per set: how many a used passage gives. enemies: at most "
        "one. together: all or none. include: on every form. exclude: on none. overlap: how many "
        "are shared with the form in 'of'.",
        "where": _WHERE,
        "for each": "A bank column. The rule is repeated for each of its values.",
        "of": "The column for a sum or mean, or the form for an overlap.",
        "min": "The least allowed. Blank: no minimum.",
        "max": "The most allowed. Blank: no maximum.",
        "forms": _FORMS,
        "weight": "Blank: a requirement. A number makes it a preference of that importance.",
        "active": _ACTIVE,
    },
    "targets": {
        "measure": "information, score, mean time, time variance, out of time, or sum of COLUMN.",
        "at": "The ability, for information and score. The speed, for times (blank: 0).",
        "goal": "A number, reference, 90% of reference, bank average, equal, maximize or minimize.",
        "tolerance": "How far a form may be from the goal: an amount (0.5) or a share of it (2%).",
        "where": _WHERE,
        "forms": _FORMS,
        "active": _ACTIVE,
    },
    "reference": {"item": "The ids of a form to match. Then choose the goal 'reference'."},
    "groups": {
        "group": "A name for some of the test takers.",
        "share": "Their share of all test takers, such as 10%.",
        "speed mean": "On the log scale: -0.2 takes 22% longer than 0.",
        "speed sd": "On the log scale; 0.15 to 0.4 is usual.",
        "limit multiplier": "1.5 for time and a half. Blank: 1.",
        "max out of time": "The largest share of them that may run out of time, such as 5%.",
    },
    "forms": {
        "form": "A form's name. Use this sheet in place of the 'forms' setting when forms differ.",
        "length": "Its number of items. Blank: as in the settings.",
        "time limit": "Its own limit, such as 45min. Blank: as in the settings.",
        "parts": "Other forms that together make this one, such as a multistage route.",
    },
    "existing": {
        "form": "The form that the item is on.",
        "item": "The item's id.",
        "position": "Its place on the form. Blank: anywhere.",
        "role": "keep: it stays, and the gaps are filled. past: an old form, for overlap rules.",
    },
    "sets": {"set": "A passage, as in the bank's 'set' column. Add attributes to the right."},
    "columns": {
        "name": "What the column is to be read as, such as item, a, b, rt_beta, set or enemies.",
        "from": "Its header in the bank's file.",
        "blank means": "What a blank cell of it stands for, such as 0.",
    },
}
_YES_NO = ("yes", "no")
CHOICES: dict[tuple[str, str], tuple[str, ...]] = {
    ("settings", "setting"): SETTINGS,
    ("blueprint", "type"): RULE_TYPES,
    ("blueprint", "active"): _YES_NO,
    ("targets", "measure"): MEASURES,
    ("targets", "goal"): GOALS,
    ("targets", "active"): _YES_NO,
    ("existing", "role"): ("keep", "past"),
    ("columns", "name"): (
        *("item", "a", "b", "c", "model", "b1", "b2", "b3", "b4", "rt_alpha", "rt_beta", "rt_phi"),
        *("time mean", "time sd", "set", "enemies", "scored"),
    ),
}
BANK_COLUMN_CHOICES = (("blueprint", "for each"), ("blueprint", "of"))


def sheet_of(name: str, rows: Iterable[Mapping[str, object]]) -> pd.DataFrame:
    """A sheet with all its columns, and one for notes where it has rules or targets."""
    columns = [*COLUMNS[name], *["notes"] * (name in ("blueprint", "targets"))]
    cells = [[_whole(row.get(column)) for column in columns] for row in rows]
    return pd.DataFrame(cells, columns=columns, dtype=object)


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def completed(sheets: Sheets) -> Sheets:
    """The sheets ready for editing: every setting with its help, every column, every sheet."""
    values = dict(zip(sheets["settings"]["setting"], sheets["settings"]["value"], strict=True))
    settings = [(name, values.get(name), SETTING_HELP[name]) for name in SETTINGS]
    filled = {
        name: sheet_of(name, sheets[name].to_dict("records") if name in sheets else [])
        for name in COLUMNS
    }
    filled["settings"] = pd.DataFrame(settings, columns=["setting", "value", "notes"], dtype=object)
    return filled | {name: sheets[name] for name in ("sets", "bank") if name in sheets}
