"""What a tiny spec's sheets mean, in plain Python that shares no code with the product."""

import math
from collections import Counter
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

CONDITIONS = {
    None: lambda item: True,
    "domain = X": lambda item: item["domain"] == "X",
    'not domain = "X"': lambda item: item["domain"] != "X",
    "dok >= 2": lambda item: item["dok"] >= 2,
    "domain = Y or dok = 1": lambda item: item["domain"] == "Y" or item["dok"] == 1,
    "dok in (1, 3) and b < 2": lambda item: item["dok"] in (1, 3) and item["b"] < 2,
}
SLACK = 1e-9


class Outcome(NamedTuple):
    rules_met: bool
    deviation: float
    objective: float | None
    shortfall: float


def outside(value, low, high):
    below = 0 if low is None else low - value
    above = 0 if high is None else value - high
    return max(below, above) if max(below, above) > SLACK else 0


class Oracle:
    """Judges forms, given as tuples of item ids, against sheets given as lists of dicts."""

    def __init__(self, sheets):
        self.sheets = sheets
        self.bank = {item["item"]: item for item in sheets["bank"]}
        self.sets = {row["set"]: row for row in sheets.get("sets", [])}
        self.settings = {row["setting"]: row["value"] for row in sheets["settings"]}
        self.plans = {row["form"]: row for row in sheets["forms"]}
        self.plain = [name for name, plan in self.plans.items() if not plan.get("parts")]
        self.blueprint = sheets.get("blueprint", [])
        self.reference = tuple(row["item"] for row in sheets.get("reference", []))
        self.own_rules = cache(self._own_rules)
        self.limits = cache(self._limits)
        self.measure = cache(self._measure)

    def every_outcome(self):
        """The outcome of each choice of forms that meets the requirements."""
        subsets = [c for n in range(1, len(self.bank) + 1) for c in combinations(self.bank, n)]
        options = [[c for c in subsets if self.own_rules(name, c)[0]] for name in self.plain]
        allowed = (forms for forms in product(*options) if self.limits_met(forms))
        return {forms: outcome for forms in allowed if (outcome := self.judge(forms)).rules_met}

    def judge(self, forms):
        content = self.contents(forms)
        met, shortfall = self.limits_met(forms), 0
        for name, items in content.items():
            own_met, cost = self.own_rules(name, items)
            met, shortfall = met and own_met, shortfall + cost
        for rule in self.blueprint:
            if rule["type"] == "overlap" and rule["of"] in content:
                for name in self.scope(rule):
                    common = set(content[name]) & set(content[rule["of"]]) & self.matching(rule)
                    missed = outside(len(common), rule.get("min"), rule.get("max"))
                    met &= not missed or "weight" in rule
                    shortfall += missed * rule.get("weight", 0)
        return Outcome(met, *self.targets(content), shortfall)

    def contents(self, forms):
        content = dict(zip(self.plain, forms, strict=True))
        for name, plan in self.plans.items():
            if plan.get("parts"):
                content[name] = sum((content[part] for part in plan["parts"].split(", ")), ())
        return content

    def scope(self, row):
        return row["forms"].split(", ") if row.get("forms") else self.plain

    def matching(self, row):
        where = row.get("where")
        if where and where.startswith("item in"):
            return set(where.removeprefix("item in (").removesuffix(")").split(", "))
        return {name for name, item in self.bank.items() if CONDITIONS[where](item)}

    def members(self, name):
        return {item for item in self.bank if self.bank[item].get("set") == name}

    def sets_of(self, items):
        return {self.bank[item].get("set") for item in items} - {None}

    def existing(self, form, role):
        rows = self.sheets.get("existing", [])
        return {row["item"] for row in rows if (row["form"], row["role"]) == (form, role)}

    def anchors(self):
        """For each anchor, the forms that include it."""
        forms = {}
        for rule in self.blueprint:
            binding = not rule.get("weight") or set(self.scope(rule)) >= set(self.plain)
            for item in self.matching(rule) if rule["type"] == "include" and binding else ():
                forms.setdefault(item, set()).update(self.scope(rule))
        return forms

    def _own_rules(self, name, items):
        """Whether one form meets the requirements on it alone, and what its preferences cost."""
        plan, held, cost = self.plans[name], set(items), 0
        met = len(held) == len(items) > 0 and self.existing(name, "keep") <= held
        met &= not any(self.bank[item].get("enemies") in held for item in items)
        if plan.get("length"):
            low, _, high = str(plan["length"]).partition("-")
            met &= int(low) <= len(items) <= int(high or low)
        if name in self.plain:
            met &= all(
                self.members(used) <= held for used in self.sets_of(items) & self.whole(name)
            )
        most = self.settings.get("max reference overlap", 0)
        if not most or not any(name in self.parts(other) for other in self.plans.keys() - {name}):
            met &= len(held & self.limited_reference(name)) <= most
        for rule in self.blueprint:
            if name in self.scope(rule):
                missed = sum(self.missed(rule, among, held) for among in self.each(rule))
                met &= not missed or "weight" in rule
                cost += missed * rule.get("weight", 0)
        return met, cost

    def parts(self, form):
        return self.plans[form].get("parts", form).split(", ")

    def limited_reference(self, form):
        """The reference's items, except those that the form is told by name to hold."""
        items = set(self.reference)
        for rule in self.blueprint:
            required = rule["type"] == "include" and "weight" not in rule
            if required and set(self.scope(rule)) & set(self.parts(form)):
                items -= self.matching(rule)
        if "max reference overlap" in self.settings:
            return items
        return items.difference(*(self.existing(part, "keep") for part in self.parts(form)))

    def whole(self, form):
        """The sets that a form must take whole."""
        return (
            set() if any(r["type"] == "items per set" for r in self.blueprint) else set(self.sets)
        )

    def each(self, rule):
        matching = self.matching(rule)
        if not (column := rule.get("for each")):
            return [matching]
        values = {item[column] for item in self.bank.values()}
        return [{i for i in matching if self.bank[i][column] == value} for value in values]

    def achieved(self, rule, among, held):
        """The numbers that a rule's bounds apply to."""
        kind, mine, used = rule["type"], among & held, self.sets_of(held)
        if kind in ("sum", "set sum"):
            return [sum(self.summed(rule, mine, used))]
        if kind in ("mean", "set mean"):
            values = self.summed(rule, mine, used)
            return [sum(values) / len(values)] * len(values) if values else []
        if kind == "sets":
            return [len(used)]
        if kind == "items per set":
            return [len(self.members(name) & held) for name in used]
        if kind == "overlap":
            return (
                [] if rule["of"] in self.plans else [len(mine & self.existing(rule["of"], "past"))]
            )
        return [len(mine)]

    def summed(self, rule, items, sets):
        rows = (self.sets[s] for s in sets) if "set" in rule["type"] else map(self.bank.get, items)
        return [row[rule["of"]] for row in rows]

    def missed(self, rule, among, held):
        if rule["type"] == "together":
            return len(among & held) * len(among - held)
        fixed = {"enemies": (0, 1), "include": (len(among), None), "exclude": (0, 0)}
        low, high = fixed.get(rule["type"], (rule.get("min"), rule.get("max")))
        return sum(outside(value, low, high) for value in self.achieved(rule, among, held))

    def limits_met(self, forms):
        anchors, most_use, least_use = self.limits()
        uses = Counter(item for items in forms for item in items)
        most_shared = self.settings.get("max overlap", math.inf)
        return (
            all(least_use[item] <= uses[item] <= most_use[item] for item in self.bank)
            and all(
                set(one) != set(other) and len(set(one) & set(other) - anchors) <= most_shared
                for one, other in combinations(forms, 2)
            )
            and not any(self.set_in_two_parts(name, forms) for name in self.plans)
        )

    def set_in_two_parts(self, form, forms):
        used = [s for part in self.parts(form) for s in self.sets_of(forms[self.plain.index(part)])]
        return len(used) > len(set(used))

    def _limits(self):
        anchors = self.anchors()
        most = self.settings.get("max item use", 1)
        exempt = set(anchors) | set.intersection(*map(self.barred, self.plain))
        least = self.settings.get("min item use", 0)
        return (
            set(anchors),
            {item: most + len(anchors.get(item, ())) for item in self.bank},
            {item: 0 if item in exempt else least for item in self.bank},
        )

    def barred(self, form):
        """The items that a form is told outright not to hold, and the rest of their whole sets."""
        items = set()
        if not self.settings.get("max reference overlap", 0):
            items |= self.limited_reference(form)
        for rule in self.blueprint:
            scope = [p for name in self.scope(rule) for p in self.parts(name)]
            if form not in scope or "weight" in rule:
                continue
            if rule["type"] == "exclude" or (
                rule["type"] in ("items", "sum") and rule.get("max") == 0
            ):
                items |= self.matching(rule)
            elif rule["type"] == "overlap" and rule.get("max") == 0:
                items |= self.matching(rule) & self.existing(rule["of"], "past")
            elif rule["type"] in ("sets", "set sum") and rule.get("max") == 0:
                items = items.union(*map(self.members, self.sets))
        return items.union(*map(self.members, self.sets_of(items) & self.whole(form)))

    def _measure(self, name, at, where, items):
        items = [item for item in items if item in self.matching({"where": where})]
        rows = [self.bank[item] for item in items]
        if name.startswith("sum of "):
            return sum(row[name.removeprefix("sum of ")] for row in rows)
        if name in ("information", "score"):
            rows = [row for row in rows if row["scored"] == "yes"]
            chances = [1 / (1 + math.exp(-row["a"] * (at - row["b"]))) for row in rows]
            if name == "score":
                return sum(chances)
            return sum(row["a"] ** 2 * p * (1 - p) for row, p in zip(rows, chances, strict=True))
        total = 0
        for row in rows + [self.sets[used] for used in self.sets_of(items)]:
            spread = row["rt_alpha"] ** -2
            mean = math.exp(row["rt_beta"] - (at or 0) + spread / 2)
            total += mean if name == "mean time" else mean**2 * math.expm1(spread)
        return total

    def value(self, target, items):
        return self.measure(target["measure"], target.get("at"), target.get("where"), items)

    def targets(self, content):
        """The largest deviation, and the worst of what is maximized or minimized."""
        deviations, optimized = [0], {"maximize": [], "minimize": []}
        for target in self.sheets.get("targets", []):
            values = [self.value(target, content[name]) for name in self.scope(target)]
            if target["goal"] in optimized:
                optimized[target["goal"]] += values
                continue
            for name, value in zip(self.scope(target), values, strict=True):
                goal, tolerance = self.goal(target, name, values), target["tolerance"]
                if isinstance(tolerance, str):
                    tolerance = abs(goal) * float(tolerance.removesuffix("%")) / 100
                deviations.append(abs(value - goal) / tolerance if value != goal else 0)
        worst = min(optimized["maximize"], default=max(optimized["minimize"], default=None))
        return max(deviations), worst

    def goal(self, target, form, values):
        goal = target["goal"]
        if goal == "equal":
            return (min(values) + max(values)) / 2
        if goal == "bank average":
            each = [self.value(target, (item,)) for item in self.bank]
            return int(self.plans[form]["length"]) * sum(each) / len(each)
        if isinstance(goal, str):
            share = float(goal.split("%")[0]) / 100 if "%" in goal else 1
            return share * self.value(target, self.reference)
        return goal
