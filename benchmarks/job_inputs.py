"""Seeded, simulated inputs for every job. Each writer fills a folder and says what it holds."""

from pathlib import Path

import numpy as np
import pandas as pd

from ata_speed.analysis.fairness.simulated import simulate_responses
from ata_speed.analysis.logs.simulate import SimulatedLog, simulate_log
from ata_speed.spec.simulated import simulated_bank, simulated_spec, write_folder
from benchmarks.cases import parallel

GROUPS = pd.DataFrame(
    [("main", 0.8, 0, 0.24, 1), ("slower", 0.15, -0.2, 0.3, 1), ("extra", 0.05, -0.4, 0.3, 1.5)],
    columns=["group", "share", "speed mean", "speed sd", "limit multiplier"],
)


def bank(folder: Path, scale: int, seed: int) -> str:
    simulated_bank(1000 * scale, seed=seed).to_csv(folder / "bank.csv", index=False)
    return f"{1000 * scale:,} items"


def testdesign(folder: Path, scale: int, seed: int) -> str:
    items = simulated_bank(1000 * scale, seed=seed).rename(columns=str.upper)
    items = items.rename(columns={"ITEM": "ID", "A": "PAR1", "B": "PAR2", "C": "PAR3"})
    rules = [("", 40, 40), ("DOMAIN", 6, 14), ("TOPIC", 1, 5), ("DOK >= 2", 24, 32)]
    constraints = pd.DataFrame(
        [(f"C{number}", "Number", "Item", *rule, "") for number, rule in enumerate(rules)],
        columns=["CONSTRAINT_ID", "TYPE", "WHAT", "CONDITION", "LB", "UB", "ONOFF"],
    )
    sheets = {
        "pool": items.assign(MODEL="3PL")[["ID", "MODEL", "PAR1", "PAR2", "PAR3"]],
        "attributes": items[["ID", "DOMAIN", "TOPIC", "DOK", "WORDS"]],
        "constraints": constraints,
    }
    write_folder(sheets, folder)
    return f"{len(items):,} items"


def spec(folder: Path, scale: int, seed: int) -> str:
    sheets = parallel(scale, seed)
    limit = pd.DataFrame({"setting": ["time limit"], "value": ["90 min"]})
    settings = pd.concat([sheets["settings"], limit])
    write_folder(sheets | {"settings": settings, "groups": GROUPS}, folder / "spec")
    return f"{8 * scale} forms from {len(sheets['bank']):,} items"


def forms(folder: Path, scale: int, seed: int) -> str:
    write_forms(folder, 8 * scale, 60, 1000 * scale, seed)
    return f"{8 * scale} forms from {1000 * scale:,} items"


def write_forms(
    folder: Path, count: int, length: int, size: int, seed: int, phi_sd: float = 0
) -> None:
    """A spec with three groups, and forms drawn at random, which break many of its rules."""
    items = simulated_bank(size, seed=seed, speed_sensitivity_sd=phi_sd)
    settings = {"max item use": 30, "max overlap": length // 4, "time limit": f"{1.7 * length} min"}
    sheets = simulated_spec(items, forms=count, length=length, seed=seed, settings=settings)
    write_folder(sheets | {"groups": GROUPS}, folder / "spec")
    rng = np.random.default_rng(seed)
    drawn = np.concatenate([rng.choice(size, length, replace=False) for _ in range(count)])
    table = {"form": np.repeat(np.arange(count) + 1, length), "item": items["item"].take(drawn)}
    pd.DataFrame(table).to_csv(folder / "forms.csv", index=False)


def log(folder: Path, scale: int, seed: int) -> str:
    write_log(folder, simulate_log(2000 * scale, 60, seed=seed))
    return f"{2000 * scale:,} people by 60 items"


def write_log(folder: Path, simulated: SimulatedLog) -> None:
    """A long log, timed to the millisecond as delivery systems do."""
    table = simulated.table().astype({"score": "int8"}).round({"time": 3})
    table.to_csv(folder / "log.csv", index=False)


def responses(folder: Path, scale: int, seed: int) -> str:
    simulate_responses(seed, 800 * scale)[0].to_csv(folder / "responses.csv", index=False)
    return f"{800 * scale:,} people by 25 items"


def adaptive_spec(folder: Path, scale: int, seed: int) -> str:
    """The scale applies to the number of test takers, which is an option."""
    items = simulated_bank(600, seed=seed)
    settings = {"time limit": "27 min", "speed sd": 0.24, "ability speed correlation": 0.3}
    sheets = simulated_spec(items, forms=1, length=25, seed=seed, settings=settings)
    write_folder(
        {name: sheets[name] for name in ("settings", "blueprint", "bank")}, folder / "spec"
    )
    return f"{takers(scale):,} people, 25 of 600 items, 4 designs"


def takers(scale: int) -> int:
    return 100 * scale
