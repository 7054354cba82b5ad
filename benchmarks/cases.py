"""Seeded, simulated assembly cases: `python -m benchmarks.cases OUTDIR`."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ata_speed.models.times import ItemTimes
from ata_speed.spec.simulated import (
    Sheets,
    simulated_bank,
    simulated_reference,
    simulated_sets,
    write_folder,
)

RULE_COLUMNS = ["rule", "type", "where", "for each", "of", "min", "max", "forms", "weight"]
TARGET_COLUMNS = ["measure", "at", "goal", "tolerance", "forms"]
Row = dict[str, object]


def single(size: float, seed: int) -> Sheets:
    """One form that matches a reference very closely."""
    bank = simulated_bank(round(550 * size), seed=seed)
    targets = _targets("reference", 0.5, 0.1, 0.5, score=0.1)
    return _sheets(bank, 1, 42, _blueprint(bank, 42), targets, reference=seed)


def parallel(size: float, seed: int) -> Sheets:
    """Several forms without common items that match a reference."""
    bank = simulated_bank(round(1100 * size), seed=seed)
    targets = _targets("reference", 1, 0.25, 1, score=0.2)
    return _sheets(bank, _scaled(8, size), 52, _blueprint(bank, 52), targets, reference=seed)


def scarce(size: float, seed: int) -> Sheets:
    """Forms that use nine tenths of the bank."""
    forms = _scaled(12, size)
    bank = simulated_bank(forms * 49, seed=seed)
    rules = _blueprint(bank, 44, exact_domains=False)
    return _sheets(bank, forms, 44, rules, _targets("bank average", 1, 0.25, 1))


def passages(size: float, seed: int) -> Sheets:
    """Six passages a form, each with some of its items and with time to read it."""
    bank = simulated_bank(round(1000 * size), seed=seed, passages=True)
    rules = [
        _rule("passages", "sets", low=6, high=6),
        _rule("genres", "sets", low=2, high=2) | {"for each": "genre"},
        _rule("items per passage", "items per set", low=5, high=8),
        *_shares(bank, "domain", 38),
        *_shares(bank, "format", 38, slack=1),
        *_shares(bank, "dok", 38, slack=1),
    ]
    sets = simulated_sets(bank, seed=seed)
    items, reading = _times(bank), _times(sets)
    mean, variance = (
        38 * own.mean() + 6 * read.mean() for own, read in zip(items, reading, strict=True)
    )
    targets = [
        *(_target("information", at, "bank average", "1%") for at in range(-2, 3)),
        _target("mean time", "", round(mean), "0.25%"),
        _target("time variance", "", round(variance), "1%"),
    ]
    return _sheets(bank, _scaled(8, size), 38, rules, targets) | {"sets": sets}


def licensure(size: float, seed: int) -> Sheets:
    """Long forms, a crossed blueprint, items used twice and a limit on overlap."""
    bank = simulated_bank(round(3200 * size), seed=seed)
    rules = _blueprint(bank, 125)
    for first, second in (("domain", "dok"), ("domain", "format"), ("topic", "dok")):
        rules += _shares(bank, [first, second], 125, slack=1)
    targets = _targets("reference", 0.5, 0.1, 0.5, score=0.2)
    limits = {"max item use": 2, "max overlap": 10}
    return _sheets(bank, _scaled(20, size), 125, rules, targets, limits, reference=seed)


def on_the_fly(size: float, seed: int) -> Sheets:
    """A form for each of hundreds of test takers."""
    bank = simulated_bank(round(2600 * size), seed=seed)
    targets, limits = _targets("reference", 2, 0.5, 2), {"max item use": 15, "max overlap": 8}
    rules = _blueprint(bank, 48)
    return _sheets(bank, _scaled(500, size), 48, rules, targets, limits, reference=seed)


def cut_score(size: float, seed: int) -> Sheets:
    """As much information at the cut score as the weakest form can have."""
    bank = simulated_bank(round(1300 * size), seed=seed)
    targets = [_target("information", 0.4, "maximize", ""), *_time_targets("bank average", 0.5, 2)]
    return _sheets(bank, _scaled(6, size), 52, _blueprint(bank, 52), targets)


def panel(size: float, seed: int) -> Sheets:
    """1-2-3 multistage panels with the same content and time on every route."""
    bank = simulated_bank(round(700 * size), seed=seed)
    aims = {"1": 0.0, "2E": -0.6, "2H": 0.6, "3E": -1.1, "3M": 0.0, "3H": 1.1}
    paths = [("2E", "3E"), ("2E", "3M"), ("2H", "3M"), ("2H", "3H")]
    panels = [f"P{number + 1}" for number in range(max(1, round(2 * size)))]
    modules = [{"form": f"{p}-{module}", "length": 14} for p in panels for module in aims]
    routes = [
        {"form": f"{p}-{second}-{third}", "parts": f"{p}-1, {p}-{second}, {p}-{third}"}
        for p in panels
        for second, third in paths
    ]
    on_routes = {"forms": ", ".join(route["form"] for route in routes)}
    rules = _shares(bank, "domain", 14)
    rules += [rule | on_routes for rule in _shares(bank, "topic", 42, slack=1)]
    rules += [rule | on_routes for rule in _shares(bank, "format", 42)]
    targets = [target | on_routes for target in _time_targets("equal", 0.25, 1)]
    for module, ability in aims.items():
        own = {"forms": ", ".join(f"{p}-{module}" for p in panels)}
        near = ability - 0.1, ability + 0.1
        rules.append(_rule(f"difficulty {module}", "mean", "", *near) | {"of": "b"} | own)
        targets.append(_target("information", ability, 4.2, "1%") | own)
    forms = pd.DataFrame([*modules, *routes], dtype=object)
    return _sheets(bank, None, None, rules, targets) | {"forms": forms}


def length_range(size: float, seed: int) -> Sheets:
    """Forms of 44 to 56 items that match a reference of 50."""
    bank = simulated_bank(round(1000 * size), seed=seed)
    rules = [
        rule for column in ("domain", "format", "dok") for rule in _shares(bank, column, 50, 2)
    ]
    targets = _targets("reference", 1, 0.25, 1, score=0.2)
    sheets = _sheets(bank, _scaled(8, size), "44-56", rules, targets)
    return sheets | {"reference": _typical_reference(bank, 50, seed)}


def preferences(size: float, seed: int) -> Sheets:
    """Required domains; topics, formats, depths and keys only preferred, by unequal weights."""
    bank = simulated_bank(round(900 * size), seed=seed)
    rules = _shares(bank, "domain", 45)
    for column, weight in (("topic", 3), ("format", 2), ("dok", 2), ("key", 1)):
        rules += [rule | {"weight": weight} for rule in _shares(bank, column, 45)]
    return _sheets(bank, _scaled(6, size), 45, rules, _targets("bank average", 1, 0.25, 1))


def anchors(size: float, seed: int) -> Sheets:
    """Ten items on every form, and a bounded overlap with last year's form."""
    bank = simulated_bank(round(1000 * size), seed=seed)
    past = _typical_reference(bank, 50, seed)
    common = ", ".join(simulated_reference(bank.merge(past), 10, seed=seed)["item"])
    rules = [
        *_blueprint(bank, 50, slack=1),
        _rule("anchors", "include", f"item in ({common})"),
        _rule("last year", "overlap", low=12, high=15) | {"of": "2026"},
    ]
    sheets = _sheets(bank, _scaled(6, size), 50, rules, _targets("bank average", 1, 0.25, 1))
    return sheets | {"existing": past.assign(form="2026", role="past")}


def risk_limit(size: float, seed: int) -> Sheets:
    """At most 5% of a slower group may run out of time, which an average form does not allow."""
    bank = simulated_bank(round(1000 * size), seed=seed)
    mean, variance = (45 * moment.mean() for moment in _times(bank))
    spread = np.sqrt(np.log1p(variance / mean**2) + 0.2**2)
    limit = 0.93 * mean * np.exp(0.1 + 1.645 * spread)
    groups = pd.DataFrame(
        [("most", 0.85, 0.0, 0.2, "3%"), ("slower", 0.15, -0.1, 0.2, "5%")],
        columns=["group", "share", "speed mean", "speed sd", "max out of time"],
    )
    targets = [
        *(_target("information", at, "bank average", "0.5%") for at in range(-2, 3)),
        *(_target("score", at, "bank average", 0.1) for at in (-1, 0, 1)),
    ]
    settings = {"time limit": f"{limit / 60:.1f} min"}
    sheets = _sheets(bank, _scaled(6, size), 45, _blueprint(bank, 45), targets, settings)
    return sheets | {"groups": groups}


def huge(size: float, seed: int) -> Sheets:
    """50,000 items and 1,000 forms."""
    bank = simulated_bank(round(50_000 * size), seed=seed)
    targets, limits = _targets("bank average", 2, 0.5, 2), {"max item use": 2, "max overlap": 5}
    return _sheets(bank, _scaled(1000, size), 50, _blueprint(bank, 50), targets, limits)


CASES: dict[str, Callable[[float, int], Sheets]] = {
    case.__name__.replace("_", "-"): case
    for case in (
        *(single, parallel, scarce, passages, licensure, on_the_fly, cut_score),
        *(panel, length_range, preferences, anchors, risk_limit, huge),
    )
}


def write_cases(folder: Path, names: Iterable[str], size: float = 1, seed: int = 1) -> None:
    for name in names:
        write_folder(CASES[name](size, seed), folder / name)


def _scaled(forms: int, size: float) -> int:
    return max(2, round(forms * size))


def _sheets(
    bank: pd.DataFrame,
    forms: int | None,
    length: int | str | None,
    rules: list[Row],
    targets: list[Row],
    more_settings: Row | None = None,
    reference: int | None = None,
) -> Sheets:
    """`reference` is the seed of a reference form, if there is to be one."""
    settings = {"bank": "bank.csv", "forms": forms, "length": length, "scaling constant": 1}
    sheets = {"bank": bank}
    if reference is not None:
        sheets["reference"] = _typical_reference(bank, int(length), reference)
        settings["max reference overlap"] = int(length) // 2
    given = [pair for pair in (settings | (more_settings or {})).items() if pair[1] is not None]
    return sheets | {
        "settings": pd.DataFrame(given, columns=["setting", "value"], dtype=object),
        "blueprint": _filled_columns(rules, RULE_COLUMNS, always=7),
        "targets": _filled_columns(targets, TARGET_COLUMNS, always=4),
    }


def _filled_columns(rows: list[Row], columns: list[str], always: int) -> pd.DataFrame:
    used = [name for name in columns[always:] if any(name in row for row in rows)]
    return pd.DataFrame(rows, columns=columns[:always] + used, dtype=object)


def _times(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    times = ItemTimes.from_parameters(table["rt_alpha"], table["rt_beta"])
    return times.mean(), times.variance()


def _typical_reference(bank: pd.DataFrame, length: int, seed: int) -> pd.DataFrame:
    """The most ordinary of many draws: a bank cannot repeat an unusual form many times."""
    a, b = bank["a"], bank["b"]
    features = np.column_stack([a, b, b**2, a * b, a * b**2, bank["c"], *_times(bank)])
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    friendly = np.flatnonzero(bank["enemies"].isna())
    rng = np.random.default_rng(seed)
    draws = (rng.choice(friendly, length, replace=False) for _ in range(100))
    chosen = min(draws, key=lambda items: np.abs(features[items].mean(axis=0)).max())
    return bank.iloc[np.sort(chosen)][["item"]].reset_index(drop=True)


def _rule(name: str, kind: str, where: str = "", low: object = "", high: object = "") -> Row:
    return {"rule": name, "type": kind, "where": where, "min": low, "max": high}


def _shares(bank: pd.DataFrame, by: str | list[str], length: int, slack: int = 0) -> list[Row]:
    """Rules that keep each category within `slack` items of its share of the bank."""
    columns = [by] if isinstance(by, str) else by
    return [
        _count(columns, values, max(int(share) - slack, 0), int(share) + 1 + slack)
        for values, share in (bank.value_counts(columns).sort_index() * length / len(bank)).items()
    ]


def _count(columns: list[str], values: tuple[object, ...], low: int, high: int) -> Row:
    pairs = list(zip(columns, values, strict=True))
    where = " and ".join(f'{c} = "{v}"' if isinstance(v, str) else f"{c} = {v}" for c, v in pairs)
    return _rule(" ".join(f"{c} {v}" for c, v in pairs), "items", where, low, high)


def _blueprint(
    bank: pd.DataFrame, length: int, *, exact_domains: bool = True, slack: int = 0
) -> list[Row]:
    domains = _shares(bank, "domain", length)
    if exact_domains:
        shares = bank["domain"].value_counts().sort_index() * length / len(bank)
        rounded_up = (shares % 1).nlargest(length - shares.astype(int).sum()).index
        counts = shares.astype(int) + shares.index.isin(rounded_up)
        domains = [_count(["domain"], (name,), count, count) for name, count in counts.items()]
    words = bank["words"].mean() * length
    return [
        *domains,
        *_shares(bank, "topic", length, slack),
        *_shares(bank, "format", length, slack),
        *_shares(bank, "dok", length, 1),
        *_shares(bank, "key", length, 1),
        _rule("reading load", "sum", "", round(0.93 * words), round(1.07 * words))
        | {"of": "words"},
    ]


def _target(measure: str, at: object, goal: object, tolerance: object) -> Row:
    return {"measure": measure, "at": at, "goal": goal, "tolerance": tolerance}


def _time_targets(goal: str, mean: float, variance: float) -> list[Row]:
    return [
        _target("mean time", "", goal, f"{mean}%"),
        _target("time variance", "", goal, f"{variance}%"),
    ]


def _targets(
    goal: str, information: float, mean: float, variance: float, score: float | None = None
) -> list[Row]:
    """Tolerances are percentages, except that of the score."""
    return [
        *(_target("information", at, goal, f"{information}%") for at in range(-2, 3)),
        *(_target("score", at, goal, score) for at in ((-1, 0, 1) if score else ())),
        *_time_targets(goal, mean, variance),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--size", type=float, default=1, help="scales banks and numbers of forms")
    parser.add_argument("--bank-seed", type=int, default=1)
    options = parser.parse_args()
    write_cases(options.folder, options.cases, options.size, options.bank_seed)


if __name__ == "__main__":
    main()
