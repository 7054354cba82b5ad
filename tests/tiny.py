"""Seeded random specs that use the whole spec language and are small enough to enumerate.

Bounds and goals are drawn around hidden forms, sometimes a little off, so that many specs can be
met and many cannot.
"""

import random

import numpy as np
import pandas as pd

from ata_speed.spec.load import load_spec
from tests.oracle import CONDITIONS, Oracle

ITEM_RULES = [
    "items",
    "items",
    "sum",
    "mean",
    "enemies",
    "together",
    "include",
    "exclude",
    "overlap",
]
SET_RULES = ["sets", "set sum", "set mean"]


def frames(**sheets):
    """Sheets given as DataFrames or lists of dicts, ready to load; `settings` may be a dict."""
    if isinstance(settings := sheets.get("settings"), dict):
        sheets["settings"] = [{"setting": name, "value": value} for name, value in settings.items()]
    return {name: pd.DataFrame(rows) for name, rows in sheets.items() if len(rows)}


def spec_of(**sheets):
    return load_spec(frames(**sheets))


def items_by_form(result):
    """The ids on each assembled form, in the order of the forms and of their items."""
    return {form: tuple(rows["item"]) for form, rows in result.forms.groupby("form", sort=False)}


def positions(spec, forms):
    return tuple(np.array([spec.bank.position_of[item] for item in form], int) for form in forms)


class Tiny:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = ["A", "B", "C"][: self.random.choice([1, 2, 2, 2, 3])]
        self.ids = [f"i{number}" for number in range(6 if len(self.names) == 3 else 7)]
        self.sheets = {"settings": [{"setting": "scaling constant", "value": 1}]}
        self.add_bank()
        self.add_forms()
        self.add_limits()
        self.add_existing()
        self.add_blueprint()
        self.add_targets()
        self.oracle = Oracle(self.sheets)

    def spec(self):
        return spec_of(**self.sheets)

    def chance(self, probability):
        return self.random.random() < probability

    def number(self, low, high):
        return round(self.random.uniform(low, high), 2)

    def set(self, name, value):
        self.sheets["settings"].append({"setting": name, "value": value})

    def add_bank(self):
        bank = self.sheets["bank"] = [
            {
                "item": item,
                "a": self.number(0.6, 2),
                "b": self.number(-1.5, 1.5),
                "rt_alpha": self.number(1.5, 3),
                "rt_beta": self.number(3.5, 4.5),
                "scored": "no" if item == "i4" and self.chance(0.3) else "yes",
                "domain": "XY"[place % 2] if place < 2 else self.random.choice("XY"),
                "dok": place + 1 if place < 3 else self.random.randint(1, 3),
                "words": self.random.randint(10, 40),
            }
            for place, item in enumerate(self.ids)
        ]
        if self.chance(0.45):
            for item, name in zip(
                bank, self.random.choice(["PPQQ", "PPPQQ", "PPQQRR"]), strict=False
            ):
                item["set"] = name
            self.sheets["sets"] = [
                {"set": name, "lines": self.random.randint(5, 20), "rt_alpha": 3, "rt_beta": 4}
                for name in sorted({item["set"] for item in bank if "set" in item})
            ]
        for _ in range(self.random.choice([0, 0, 1, 2])):
            item, enemy = self.random.sample(bank, 2)
            item["enemies"] = enemy["item"]

    def add_forms(self):
        """Deal out the hidden forms, and give each a length that it has."""
        self.partial = "sets" in self.sheets and self.chance(0.5)
        blocks = {}
        for item in self.sheets["bank"]:
            name = item["item"] if self.partial else item.get("set", item["item"])
            blocks.setdefault(name, []).append(item["item"])
        self.reuse = len(self.names) > 1 and self.chance(0.4)
        pile = self.random.sample(list(blocks.values()), len(blocks))
        hidden, plans = [], []
        for name in self.names:
            if self.reuse or not pile:
                pile = self.random.sample(list(blocks.values()), len(blocks))
            items, size = pile.pop(), self.random.randint(2, 2 if len(self.names) == 3 else 3)
            while pile and len(items) + len(pile[-1]) <= size:
                items = items + pile.pop()
            hidden.append(tuple(sorted(items)))
            free = [None] * (len(self.names) < 3)
            length = self.random.choice(
                [len(items)] * 4 + [f"{len(items)}-{len(items) + 1}"] + free
            )
            plans.append({"form": name, "length": length})
        if len(self.names) > 1 and self.chance(0.3):
            plans += [{"form": f"A{other}", "parts": f"A, {other}"} for other in self.names[1:]]
        self.sheets["forms"] = plans
        self.hidden = tuple(hidden)
        self.content = Oracle(self.sheets).contents(self.hidden)

    def add_limits(self):
        if self.reuse:
            self.set("max item use", self.random.randint(2, len(self.names)))
            if self.chance(0.6):
                self.set("max overlap", self.random.randint(0, 2))
        if self.chance(0.15) and len(self.names) > 1:
            self.set("min item use", 1)
            for plan in self.sheets["forms"][: len(self.names)]:
                plan["length"] = "1-3" if len(self.names) == 3 else "2-4"
        if self.chance(0.25):
            self.sheets["reference"] = [{"item": item} for item in self.random.sample(self.ids, 2)]
            if self.chance(0.6):
                self.set("max reference overlap", 1)

    def add_existing(self):
        past = self.random.sample(self.ids, 3)
        rows = self.sheets["existing"] = [{"form": "old", "item": i, "role": "past"} for i in past]
        if self.chance(0.2):
            # With partial sets a position brings preferences, which the oracle does not know.
            place = {} if self.partial else {"position": 1}
            rows.append({"form": "A", "item": self.hidden[0][0], "role": "keep"} | place)

    def scope(self, plain_only=False):
        """The forms that a row names. It may be left blank only where no form has parts."""
        names = self.names if plain_only else list(self.content)
        if len(self.content) == len(self.names) and self.chance(0.5):
            return {}
        return {"forms": ", ".join(self.random.sample(names, self.random.randint(1, len(names))))}

    def add_blueprint(self):
        kinds = ITEM_RULES + SET_RULES * ("sets" in self.sheets)
        kinds = self.random.choices(kinds, k=self.random.randint(1, 4))
        kinds += ["items per set"] * self.partial
        self.sheets["blueprint"] = [
            {"rule": f"rule {number}", "type": kind} | self.rule(kind)
            for number, kind in enumerate(kinds)
        ]

    def rule(self, kind):
        rule = self.scope(plain_only=kind in ("include", "overlap"))
        if kind == "items per set":
            rule = {"forms": ", ".join(self.names)}
        elif self.chance(0.25):
            rule["weight"] = self.random.choice([0.5, 1, 3])
        first = self.content[Oracle(self.sheets).scope(rule)[0]]
        if kind in ("enemies", "together", "include", "exclude"):
            pools = {"include": first, "exclude": sorted(set(self.ids) - set(first)) or self.ids}
            size = 1 if kind in pools else self.random.randint(2, 3)
            items = self.random.sample(pools.get(kind, self.ids), size)
            return rule | {"where": f"item in ({', '.join(items)})"}
        if kind in ("items", "sum", "mean", "overlap"):
            rule["where"] = self.random.choice(list(CONDITIONS))
        if kind in ("items", "mean") and rule["where"] is None:
            rule["for each"] = "domain"
        if kind in ("sum", "mean", "set sum", "set mean"):
            rule["of"] = "lines" if "set" in kind else "words"
        if kind == "overlap":
            rule["of"] = "old"
            if len(self.names) > 1 and self.chance(0.6):
                rule["forms"], rule["of"] = self.random.sample(self.names, 2)
        return rule | self.bounds(rule | {"type": kind})

    def bounds(self, rule):
        oracle, values = Oracle(self.sheets), []
        for name in oracle.scope(rule):
            held = set(self.content[name])
            for among in oracle.each(rule):
                values += oracle.achieved(rule, among, held)
                if rule.get("of") in self.content:
                    values.append(len(among & held & set(self.content[rule["of"]])))
        step = 4 if rule.get("of") in ("words", "lines") else 1
        low, high = int(min(values, default=1)), int(np.ceil(max(values, default=2)))
        if self.chance(0.7 if "weight" in rule else 0.15):
            low = high = high + step
        elif self.chance(0.4):
            low, high = max(low - step, 0), high + step
        return self.random.choice([{"min": low}, {"max": high}, {"min": low, "max": high}])

    def add_targets(self):
        measures = ["information", "score", "mean time", "time variance", "sum of words"]
        measures = self.random.sample(measures, self.random.choice([0, 1, 1, 2, 2]))
        targets = self.sheets["targets"] = [self.target(measure) for measure in measures]
        if "reference" in self.sheets:
            # Left unnamed, these two would be matched at the product's default tolerances.
            targets[:] = [t for t in targets if t["measure"] not in ("mean time", "time variance")]
            goal = self.random.choice(["reference", "120% of reference"])
            everywhere = {"forms": ", ".join(self.content), "goal": goal}
            targets.append({"measure": "mean time", "tolerance": "60%"} | everywhere)
            targets.append({"measure": "time variance", "tolerance": "300%"} | everywhere)
        if self.chance(0.3):
            goal = self.random.choice(["maximize", "minimize"])
            for at in self.random.sample([-1.25, 0.25, 1.25], self.random.randint(1, 2)):
                targets.append({"measure": "information", "at": at, "goal": goal} | self.scope())

    def target(self, measure):
        target = {"measure": measure} | self.scope()
        if measure != "sum of words":
            target["at"] = self.random.choice([-0.5, 0, 1])
        if "time" not in measure and self.chance(0.25):
            target["where"] = "dok >= 2"
        oracle = Oracle(self.sheets)
        names = oracle.scope(target)
        typical = np.mean([oracle.value(target, self.content[name]) for name in names]) or 1.0
        goals = [round(float(typical), 3)] * 2 + ["equal"] * 2 * (len(names) > 1)
        fixed = all(isinstance(oracle.plans[name].get("length"), int) for name in names)
        if fixed and "where" not in target and self.all_items_eligible():
            goals += ["bank average"] * 2
        percent = self.random.choice([3, 10, 25, 40])
        tolerance = f"{percent}%" if self.chance(0.5) else round(typical * percent / 100 + 1e-3, 3)
        return target | {"goal": self.random.choice(goals), "tolerance": tolerance}

    def all_items_eligible(self):
        oracle = Oracle(self.sheets)
        unscored = any(item["scored"] == "no" for item in self.sheets["bank"])
        return not (unscored or oracle.sets or any(map(oracle.barred, self.names)))
