"""The groups sheet: who sits the test."""

from dataclasses import replace

from ata_speed.errors import InputError, Mistakes, Origin
from ata_speed.spec.model import Group
from ata_speed.spec.settings import Settings, parse_speed_sd
from ata_speed.spec.sheets import Row, placed, rows_of
from ata_speed.tables.durations import parse_proportion
from ata_speed.tables.names import quoted
from ata_speed.tables.table import Table

EVERYONE = "all"
_ROUNDING_OF_SHARES = 0.011


def read_groups(table: Table | None, settings: Settings, notes: list[str]) -> tuple[Group, ...]:
    rows = rows_of(table, notes)
    if table is None or not rows:
        if settings.speed_sd is None:
            return ()
        at = settings.origins.get("speed sd", Origin())
        return (Group(EVERYONE, 1.0, 0.0, settings.speed_sd, origin=at),)
    groups, mistakes = dict[str, Group](), Mistakes()
    for row in rows:
        with mistakes.collect(), placed(row.at, f"group {quoted(row['group'])}: "):
            if not row["group"] or row["group"] in groups:
                raise InputError("each group needs a name of its own.")
            groups[row["group"]] = _group(row, settings, len(rows) == 1, notes)
    mistakes.raise_any()
    total = sum(group.share for group in groups.values())
    if abs(total - 1) > _ROUNDING_OF_SHARES:
        raise InputError(f"the shares add up to {total:.1%}. Make them 100%.", at=table.at)
    return tuple(replace(group, share=group.share / total) for group in groups.values())


def _group(row: Row, settings: Settings, alone: bool, notes: list[str]) -> Group:
    if not row["share"] and not alone:
        raise InputError("the share is blank. Give its part of all test takers, such as 10%.")
    speed_sd = parse_speed_sd(row["speed sd"]) if row["speed sd"] else settings.speed_sd
    if speed_sd is None:
        raise InputError("there is no speed sd. Give one here or in the settings.")
    mean, multiplier = row.number("speed mean"), row.number("limit multiplier", percent=True)
    if mean is not None and abs(mean) > 5:
        raise InputError("speeds are on the log scale: -0.2 takes 22% longer than 0.")
    if multiplier is not None and not 0.5 < multiplier <= 10:
        raise InputError("the limit multiplier must be above 0.5 and at most 10: 1.5 adds half.")
    most = parse_proportion(row["max out of time"]) if row["max out of time"] else None
    if most in (0, 1):
        raise InputError("max out of time must lie between 0% and 100%, such as 5%.")
    defaults = {"speed mean": 0, "speed sd": speed_sd, "limit multiplier": 1}
    if applied := [f"{name} {value:g}" for name, value in defaults.items() if not row[name]]:
        notes.append(f"Group {quoted(row['group'])}: {', '.join(applied)} (default).")
    share = parse_proportion(row["share"] or 1)
    return Group(row["group"], share, mean or 0.0, speed_sd, multiplier or 1.0, most, row.at)
