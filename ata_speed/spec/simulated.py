"""Seeded, simulated banks and specs, for examples, tests and benchmarks. No item is real."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

Sheets = dict[str, pd.DataFrame]

# Domains with their share of the bank and their topics.
MATHEMATICS = {
    "Algebra": (0.30, ("Linear equations", "Inequalities", "Quadratics", "Sequences")),
    "Geometry": (0.25, ("Triangles", "Circles", "Area and volume", "Transformations")),
    "Number": (0.25, ("Fractions", "Ratio and percent", "Powers and roots")),
    "Statistics": (0.20, ("Data displays", "Averages and spread", "Probability")),
}
READING = {
    "Key ideas": (0.40, ("Main idea", "Supporting detail", "Inference")),
    "Craft and structure": (0.35, ("Vocabulary", "Text structure", "Point of view")),
    "Integration": (0.25, ("Argument", "Comparing texts")),
}
GENRES = ("literary", "science", "history")
# Formats of dichotomous items with their share and what they add to the time intensity.
_FORMATS = {"choice": (0.65, 0.0), "multiple select": (0.15, 0.15), "short answer": (0.20, 0.25)}


def simulated_bank(
    size: int,
    *,
    seed: int = 1,
    passages: bool = False,
    polytomous: float = 0.0,
    enemies: float = 0.04,
    difficulty_time_correlation: float = 0.4,
    speed_sensitivity_sd: float = 0.0,
) -> pd.DataFrame:
    """A 3PL bank on the logistic metric (D = 1) whose items take about a minute.

    Parameters
    ----------
    passages
        A reading test, all in sets of 6 to 10 items, instead of a mathematics test.
    polytomous, enemies
        The shares of items that are GPCM, and that have an enemy.
    difficulty_time_correlation
        Between b and rt_beta, before format and depth add a little to both.
    speed_sensitivity_sd
        If above 0, the bank has an `rt_phi` column with about this SD.
    """
    rng = np.random.default_rng(seed)
    bank = _content(rng, size, READING if passages else MATHEMATICS, polytomous)
    hardness, slowness = rng.standard_normal((2, size))
    correlation = difficulty_time_correlation
    slowness = correlation * hardness + np.sqrt(1 - correlation**2) * slowness
    added_time = {name: added for name, (_, added) in _FORMATS.items()} | {"extended": 0.9}
    depth, choice = bank["dok"].to_numpy() - 2, bank["format"] == "choice"
    bank["a"] = rng.lognormal(0.1, 0.28, size)
    bank["b"] = 0.95 * hardness + 0.3 * depth
    bank["c"] = np.where(choice, rng.beta(12, 52, size), 0.0)
    if polytomous:
        _make_polytomous(bank, rng)
    bank["rt_alpha"] = rng.lognormal(0.62, 0.14, size)
    bank["rt_beta"] = 3.8 + 0.38 * slowness + 0.08 * depth + bank["format"].map(added_time)
    if speed_sensitivity_sd:
        bank["rt_phi"] = rng.lognormal(0, speed_sensitivity_sd, size)
    bank["key"] = pd.Series(rng.choice(list("ABCD"), size)).where(choice)
    bank["words"] = np.exp(3.7 + 0.25 * slowness + rng.normal(0, 0.25, size)).astype(int)
    if passages:
        sets = np.repeat(np.arange(size), rng.integers(6, 11, size))[:size]
        bank["set"] = [f"P{number + 1:03}" for number in sets]
        bank["genre"] = np.take(GENRES, sets % len(GENRES))
    elif enemies:
        bank["enemies"] = _enemies(bank, rng, enemies)
    return bank.round(3)


def simulated_sets(bank: pd.DataFrame, *, seed: int = 1) -> pd.DataFrame:
    """A `sets` sheet for a bank with passages: their lengths and reading times."""
    rng = np.random.default_rng(seed)
    names = bank["set"].unique()
    words = rng.integers(250, 600, len(names))
    columns = {
        "set": names,
        "passage words": words,
        "rt_alpha": rng.lognormal(0.9, 0.1, len(names)),
        "rt_beta": np.log(words / 3.5) + rng.normal(0, 0.1, len(names)),  # 210 words a minute
    }
    return pd.DataFrame(columns).round(3)


def simulated_reference(bank: pd.DataFrame, length: int, *, seed: int = 1) -> pd.DataFrame:
    """A `reference` sheet: a random form that mirrors the bank's domains, formats and depths."""
    rng = np.random.default_rng(seed)
    friendly = bank[bank["enemies"].isna()] if "enemies" in bank else bank
    strata = friendly.sample(frac=1, random_state=rng).sort_values(["domain", "format", "dok"])
    places = (np.arange(length) + rng.random()) * len(strata) / length
    return strata.iloc[places.astype(int)].sort_index()[["item"]].reset_index(drop=True)


def simulated_spec(
    bank: pd.DataFrame,
    *,
    forms: int,
    length: int,
    seed: int = 1,
    settings: Mapping[str, object] | None = None,
) -> Sheets:
    """Sheets that ask for `forms` forms like a reference drawn from a bank without passages.

    The bank is one of the sheets. `settings` adds to the settings or replaces some.
    """
    reference = simulated_reference(bank, length, seed=seed)
    on_reference = bank[bank["item"].isin(reference["item"])]
    rules: list[tuple[object, ...]] = []
    for column, slack in (("domain", 0), ("format", 1), ("dok", 2)):
        for value, count in sorted(on_reference[column].value_counts().items()):
            where = f'{column} = "{value}"' if isinstance(value, str) else f"{column} = {value}"
            name = value if isinstance(value, str) else f"{column} {value}"
            rules.append((name, "items", where, "", "", max(count - slack, 0), count + slack))
    keyed = on_reference["key"].count()
    rules += [
        ("topic spread", "items", "", "topic", "", length // 40, length // 8 + 2),
        ("answer keys", "items", "", "key", "", keyed // 6, keyed // 3 + 2),
        ("reading load", "sum", "", "", "words", "", int(on_reference["words"].sum() * 1.05)),
    ]
    targets = [
        *(("information", ability, "reference", "2%") for ability in (-2, -1, 0, 1, 2)),
        *(("score", ability, "reference", 0.2) for ability in (-1, 0, 1)),
        ("mean time", "", "reference", "0.5%"),
        ("time variance", "", "reference", "2%"),
    ]
    chosen = {"forms": forms, "length": length, "scaling constant": 1, **(settings or {})}
    return {
        "settings": pd.DataFrame(list(chosen.items()), columns=["setting", "value"], dtype=object),
        "blueprint": pd.DataFrame(
            rules, columns=["rule", "type", "where", "for each", "of", "min", "max"]
        ),
        "targets": pd.DataFrame(targets, columns=["measure", "at", "goal", "tolerance"]),
        "reference": reference,
        "bank": bank,
    }


def write_folder(sheets: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """Save sheets as a spec folder, one CSV each."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, sheet in sheets.items():
        sheet.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


def _content(
    rng: np.random.Generator,
    size: int,
    domains: Mapping[str, tuple[float, tuple[str, ...]]],
    polytomous: float,
) -> pd.DataFrame:
    topics = pd.DataFrame(
        [
            (name, topic, share / len(own))
            for name, (share, own) in domains.items()
            for topic in own
        ],
        columns=["domain", "topic", "share"],
    )
    drawn = topics.iloc[rng.choice(len(topics), size, p=topics["share"])]
    formats = rng.choice(list(_FORMATS), size, p=[share for share, _ in _FORMATS.values()])
    columns = {
        "item": [f"Q{number:0{max(len(str(size)), 4)}}" for number in range(1, size + 1)],
        "domain": drawn["domain"].to_numpy(),
        "topic": drawn["topic"].to_numpy(),
        "format": np.where(rng.random(size) < polytomous, "extended", formats),
        "dok": rng.choice([1, 2, 3], size, p=[0.3, 0.5, 0.2]),
    }
    return pd.DataFrame(columns)


def _make_polytomous(bank: pd.DataFrame, rng: np.random.Generator) -> None:
    """Give the extended items two or three GPCM steps around their difficulty."""
    extended, size = bank["format"] == "extended", len(bank)
    three_steps, spread = rng.random(size) < 0.4, rng.uniform(0.3, 1.0, size)
    bank["b1"] = (bank["b"] - spread).where(extended)
    bank["b2"] = (bank["b"] + spread * ~three_steps).where(extended)
    bank["b3"] = (bank["b"] + spread).where(extended & three_steps)
    bank.loc[extended, "a"] *= 0.7
    bank.loc[extended, ["b", "c"]] = np.nan


def _enemies(bank: pd.DataFrame, rng: np.random.Generator, share: float) -> pd.Series:
    """Pairs of items on one topic, each naming the other."""
    chosen = bank.sample(2 * int(share * len(bank) / 2), random_state=rng).sort_values("topic")
    partners = chosen["item"].to_numpy().reshape(-1, 2)[:, ::-1].ravel()
    return pd.Series(partners, chosen.index, dtype="str")
