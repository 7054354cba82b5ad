"""Which forms there are: the `forms` setting, the forms sheet, or a table of finished forms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ata_speed.errors import InputError, Mistakes, Origin
from ata_speed.spec.model import FormPlan
from ata_speed.spec.settings import MOST_FORMS, Length, Settings, parse_length
from ata_speed.spec.sheets import Row, form_key, form_name, placed, rows_of, split_list
from ata_speed.tables.durations import parse_duration
from ata_speed.tables.names import did_you_mean, listed, quoted
from ata_speed.tables.table import Table

Plans = tuple[FormPlan, ...]


def read_plans(table: Table | None, settings: Settings, notes: list[str]) -> Plans:
    """The forms that the spec asks for. A plan's origin is where its length stands."""
    rows = rows_of(table, notes)
    if not rows:
        return default_plans(map(str, range(1, (settings.forms or 1) + 1)), settings)
    if len(rows) > MOST_FORMS:
        raise InputError(f"there are more than {MOST_FORMS:,} forms.", at=rows[MOST_FORMS].at)
    rows.sort(key=lambda row: bool(row["parts"]))
    plain, mistakes = sum(not row["parts"] for row in rows), Mistakes()
    position_of: dict[str, int] = {}
    for position, row in enumerate(rows):
        if not row["form"] or position_of.setdefault(form_key(row["form"]), position) != position:
            mistakes.add(f"form {quoted(row['form'])}: each form needs a name of its own.", row.at)
    parts = {}
    for position in range(plain, len(rows)):
        with mistakes.collect(), placed(rows[position].at):
            parts[position] = _parts(position, rows, position_of)
    inner = {part for own in parts.values() for part in own}
    plans: list[FormPlan] = []
    for position, row in enumerate(rows):
        with mistakes.collect(), placed(row.at, f"form {quoted(row['form'])}: "):
            plans.append(_plan(row, parts.get(position, ()), position not in inner, settings))
    if settings.forms not in (None, plain):
        mistakes.add(
            f"'forms' is {settings.forms}, but the forms sheet has {plain} forms without parts. "
            "Clear this setting.",
            settings.origins["forms"],
        )
    mistakes.raise_any()
    return tuple(plans)


def default_plans(names: Iterable[str], settings: Settings) -> Plans:
    low, high = settings.length or (1, None)
    at = settings.origins.get("length", Origin())
    return tuple(FormPlan(name, low, high, settings.time_limit, origin=at) for name in names)


def plans_for(names: Sequence[str], planned: Plans, settings: Settings) -> Plans:
    """The plans of finished forms. A form with parts stays if all of them are there."""
    by_name = {form_key(plan.name): replace(plan, parts=()) for plan in planned}
    plans = [
        replace(by_name.get(form_key(plan.name), plan), name=plan.name)
        for plan in default_plans(names, settings)
    ]
    position_of = {form_key(name): position for position, name in enumerate(names)}
    for plan in planned:
        parts = [position_of.get(form_key(planned[part].name), -1) for part in plan.parts]
        if parts and min(parts) >= 0 and form_key(plan.name) not in position_of:
            plans.append(replace(plan, parts=tuple(parts)))
    return tuple(plans)


def refuse_unplanned(names: Iterable[str], planned: Plans, at: Origin) -> None:
    """Rules for named forms would pass over a form of another name."""
    plain = [plan.name for plan in planned if not plan.parts]
    known = set(map(form_key, plain))
    if unknown := [name for name in names if form_key(name) not in known]:
        raise InputError(
            f"the spec's forms sheet has no form without parts called {listed(unknown)}. "
            f"{did_you_mean(unknown[0], plain)}",
            at=at,
        )


def refuse_stranded_parts(names: Iterable[str], planned: Plans, at: Origin) -> None:
    """A module without its routes would pass for a whole test, and get far too short a limit."""
    keys = [form_key(plan.name) for plan in planned]
    given = set(map(form_key, names))
    for part, plan in enumerate(planned):
        if keys[part] not in given or plan.time_limit_seconds is not None:
            continue
        routes = [route for route in planned if part in route.parts]
        missing = [[planned[p].name for p in r.parts if keys[p] not in given] for r in routes]
        if routes and all(missing):
            raise InputError(
                f"{quoted(plan.name)} is only a part of {quoted(routes[0].name)}, whose part "
                f"{quoted(missing[0][0])} is not here. Add it under that name.",
                at=at,
            )


def with_summed_lengths(plans: Plans) -> Plans:
    """Forms with parts and no length of their own take the sum of their parts'."""

    def summed(plan: FormPlan) -> FormPlan:
        highs = [plans[part].max_length or 0 for part in plan.parts]
        low = sum(plans[part].min_length for part in plan.parts)
        return replace(plan, min_length=low, max_length=sum(highs) if all(highs) else None)

    return tuple(summed(p) if p.parts and p.max_length is None else p for p in plans)


def _plan(row: Row, parts: tuple[int, ...], delivered: bool, settings: Settings) -> FormPlan:
    length: Length | None = None
    at = row.at
    if row["length"]:
        with placed(Origin(), "in column 'length', "):
            length = parse_length(row["length"])
    elif not parts and settings.length:
        length, at = settings.length, settings.origins["length"]
    limit = settings.time_limit if delivered else None
    if row["time limit"]:
        limit = parse_duration(row["time limit"])
    low, high = length or (1, None)
    return FormPlan(form_name(row["form"]), low, high, limit, parts, at)


def _parts(form: int, rows: list[Row], position_of: Mapping[str, int]) -> tuple[int, ...]:
    """The forms without parts that make up a form, in order, however deep they lie."""
    parts, seen, waiting = [], set(), [form]
    while waiting:
        if (current := waiting.pop()) in seen:
            raise InputError(
                f"the form {quoted(rows[current]['form'])} comes up twice among the parts of "
                f"{quoted(rows[form]['form'])}. List it once, and not as a part of itself."
            )
        seen.add(current)
        names = split_list(rows[current]["parts"].replace("+", ","))
        if not rows[current]["parts"]:
            parts.append(current)
        for name in reversed(names):
            if form_key(name) not in position_of:
                hint = did_you_mean(name, [row["form"] for row in rows])
                raise InputError(f"the part {quoted(name)} is not a form on this sheet. {hint}")
            waiting.append(position_of[form_key(name)])
    if not parts:
        raise InputError("'parts' names no form. Clear it, or list forms with commas between.")
    return tuple(parts)
