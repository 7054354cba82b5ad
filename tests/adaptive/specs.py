"""Small simulated specs for adaptive tests."""

import numpy as np
import pandas as pd

from ata_speed.spec.simulated import simulated_bank, simulated_sets

COLUMNS = ["rule", "type", "where", "for each", "of", "min", "max", "weight"]
DOMAINS = ("domains", "items", "", "domain", "", 2, 4)


def sheets(bank, *rules, length=12, limit="13min", settings=(), **others):
    chosen = {
        "scaling constant": 1,
        "length": length,
        "time limit": limit,
        "speed sd": 0.24,
        "ability speed correlation": 0.5,
        **dict(settings),
    }
    rows = [[*rule, *[""] * (len(COLUMNS) - len(rule))] for rule in rules]
    return {
        "settings": pd.DataFrame(list(chosen.items()), columns=["setting", "value"], dtype=object),
        "blueprint": pd.DataFrame(rows, columns=COLUMNS, dtype=object),
        "bank": bank,
        **others,
    }


def discrete(*rules, **options):
    bank = simulated_bank(150, seed=3, difficulty_time_correlation=0.65)
    return sheets(bank, DOMAINS, *rules, **options)


def mixed():
    """Polytomous, unscored and enemy items, unequal phi, and every kind of rule on items."""
    bank = simulated_bank(150, seed=4, polytomous=0.15, enemies=0.3, speed_sensitivity_sd=0.3)
    bank["scored"] = np.where(bank.index >= 135, "no", "yes")
    bank["pretest"] = (bank.index >= 135).astype(int)
    bank.loc[135:, ["a", "b", "c", "b1", "b2", "b3"]] = np.nan
    bank.loc[[0, 1, 2], "enemies"] = np.nan
    bank.loc[9, ["a", "rt_beta"]] = np.nan
    return sheets(
        bank,
        DOMAINS,
        ("pretest", "items", "pretest = 1", "", "", 2, 2),
        ("anchor", "include", "item = Q0001"),
        ("retired", "exclude", "item in (Q0010, Q0011)"),
        ("pair", "together", "item in (Q0002, Q0003)"),
        ("reading", "mean", "", "", "words", 36, 44),
        limit="16min",
    )


def passages(*rules, length=12, limit="20min"):
    bank = simulated_bank(120, seed=2, passages=True)
    return sheets(bank, *rules, length=length, limit=limit, sets=simulated_sets(bank))


def partial_sets():
    return passages(
        ("one of each genre", "sets", "", "genre", "", 1, 1),
        ("items per passage", "items per set", "", "", "", 3, 5),
    )


def whole_sets():
    return passages(("domains", "items", "", "domain", "", 3), length="21 to 25", limit="35min")
