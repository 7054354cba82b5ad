"""Exact time limits against simulation, and an audit of 500 forms. All data are simulated.

Run as ``python -m benchmarks.time_limit``.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from ata_speed.models.times import ItemTimes
from ata_speed.models.total_time import Speeds, total_time
from ata_speed.spec.simulated import simulated_bank
from benchmarks.job_inputs import write_forms
from benchmarks.measuring import command_cost

DRAWS = 1_000_000
RISKS = np.array([0.5, 0.05, 0.01, 0.001])
POPULATION = Speeds(0.0, 0.24)


def item_times(count: int) -> ItemTimes:
    bank = simulated_bank(300)[:count]
    return ItemTimes.from_parameters(bank["rt_alpha"], bank["rt_beta"])


def simulated_totals(times: ItemTimes, speeds: Speeds, rng: np.random.Generator) -> np.ndarray:
    """As fast as plain NumPy allows: single precision, in blocks that fit the cache."""
    medians, sigma = np.exp(times.beta, dtype="f"), np.sqrt(times.log_variance, dtype="f")
    totals = np.empty((DRAWS // 500, 500))
    for block in totals:
        noise = rng.standard_normal((len(block), len(sigma)), dtype="f")
        noise *= sigma
        block[:] = np.exp(noise, out=noise) @ medians
    return totals.ravel() * np.exp(-rng.normal(speeds.mean, speeds.sd, DRAWS))


def speed() -> None:
    times, runs = item_times(200), []
    for _ in range(21):
        start = time.perf_counter()
        exact = total_time(times, POPULATION).limit(0.05)
        runs.append(time.perf_counter() - start)
    start = time.perf_counter()
    simulated = np.quantile(simulated_totals(times, POPULATION, np.random.default_rng(1)), 0.95)
    slow, fast = time.perf_counter() - start, statistics.median(runs)
    print("The 5% limit of 200 items, speed SD 0.24")
    print(
        f"  exact          {exact:8.1f} s in {fast * 1e3:.1f} ms ({runs[0] * 1e3:.1f} ms at first)"
    )
    print(f"  million draws  {simulated:8.1f} s in {slow * 1e3:.0f} ms")
    print(f"  ratio          {slow / fast:8.0f}")


def accuracy() -> None:
    few, rng = item_times(20), np.random.default_rng(1)
    essay = ItemTimes.from_parameters([*few.log_variance**-0.5, 1.5], [*few.beta, 6.8])
    forms = {f"{count} items": item_times(count) for count in (1, 10, 60, 300)}
    print("\nA million draws beyond the exact limits, in standard errors from the stated risk")
    print(f"  {'form':18}{'speed SD':>8}" + "".join(f"{risk:8.1%}" for risk in RISKS))
    for name, times in (forms | {"20 items + essay": essay}).items():
        for speeds in (Speeds(), POPULATION):
            limits = total_time(times, speeds).limit(RISKS)
            beyond = (simulated_totals(times, speeds, rng)[:, None] > limits).mean(axis=0)
            errors = (beyond - RISKS) / np.sqrt(RISKS * (1 - RISKS) / DRAWS)
            print(f"  {name:18}{speeds.sd:8}" + "".join(f"{error:8.1f}" for error in errors))


def commands() -> None:
    print("\n500 forms and three groups by the command line, report and workbook included")
    for size, length, phi_sd in [(3000, 60, 0), (10_000, 200, 0), (3000, 60, 0.15)]:
        with tempfile.TemporaryDirectory() as name:
            write_forms(folder := Path(name), 500, length, size, seed=1, phi_sd=phi_sd)
            given = "spec", "--forms", "forms.csv"
            print(f"  {length} of {size:,} items" + ", rt_phi" * bool(phi_sd))
            print("    audit     ", command_cost(folder, "audit", *given, statuses=(1,)))
            print(
                "    time-limit", command_cost(folder, "time-limit", *given, "--out-of-time", "5%")
            )


if __name__ == "__main__":
    speed()
    accuracy()
    commands()
