"""How long large simulated inputs take to read. Run as `python -m benchmarks.reading`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from ata_speed.spec.bank import read_bank
from ata_speed.spec.simulated import simulated_bank
from ata_speed.tables.reader import read_table
from benchmarks.measuring import call_cost

BANK_ITEMS = 50_000
LONG_PERSONS, LONG_ITEMS = 50_000, 200
WIDE_PERSONS, WIDE_ITEMS = 10_000, 300


def write_inputs(folder: Path) -> None:
    rng = np.random.default_rng(1)
    bank = simulated_bank(BANK_ITEMS)
    bank.to_csv(folder / "bank.csv", index=False)
    bank.to_excel(folder / "bank.xlsx", index=False, engine="xlsxwriter")
    # Timed to the millisecond, as delivery systems do.
    answers = [f"{t:.3f},{n % 2}" for n, t in enumerate(rng.lognormal(4, 0.6, 1_000_000))]

    def drawn(count: int) -> list[str]:
        return [answers[n] for n in rng.integers(len(answers), size=count).tolist()]

    with (folder / "long.csv").open("w") as file:
        file.write("person,item,time,score\n")
        for person in range(LONG_PERSONS):
            file.writelines(f"P{person},Q{n},{pair}\n" for n, pair in enumerate(drawn(LONG_ITEMS)))
    with (folder / "wide.csv").open("w") as file:
        file.write(",".join(["person", *(f"time {n},score {n}" for n in range(WIDE_ITEMS))]) + "\n")
        file.writelines(f"P{n},{','.join(drawn(WIDE_ITEMS))}\n" for n in range(WIDE_PERSONS))


def load_bank(path: Path) -> None:
    read_bank(path, scaling_constant=1)


def load_log(path: Path) -> None:
    table = read_table(path)
    for name in table.columns:
        (table.categories if name in ("person", "item") else table.numbers)(name)


def main() -> None:
    cases = [
        (f"bank of {BANK_ITEMS:,} items, CSV", load_bank, "bank.csv"),
        (f"bank of {BANK_ITEMS:,} items, xlsx", load_bank, "bank.xlsx"),
        (f"long log of {LONG_PERSONS * LONG_ITEMS:,} rows", load_log, "long.csv"),
        (f"wide log, {WIDE_PERSONS:,} rows by {2 * WIDE_ITEMS + 1} columns", load_log, "wide.csv"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        for label, load, name in cases:
            print(f"{label:<44}{call_cost(partial(load, Path(folder, name)))}", flush=True)


if __name__ == "__main__":
    main()
