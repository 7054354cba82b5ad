"""Accuracy and speed of `calibrate`. Run as ``python -m benchmarks.calibrate [PART ...]``.

The parts are recovery, joint and exam, and on request large and sparse.
Only exam uses real data.
"""

import statistics
import sys
import time
from itertools import product

import numpy as np
import pandas as pd

from ata_speed.analysis.calibration.fit import Fit, fit_model
from ata_speed.analysis.calibration.setup import Choices, set_up
from ata_speed.analysis.logs.model import Log
from ata_speed.analysis.logs.reader import read_log
from ata_speed.analysis.logs.simulate import simulate_items, simulate_log
from benchmarks.log_runs import EXAM, measured

LNIRT_CPU_SECONDS = {"times": 75, "2pl": 90}  # 1,000 iterations; quoted, not measured here


def fitted(log: Log, model: str, **choices: bool) -> Fit:
    return fit_model(log, set_up(log, None, Choices(model, **choices)))


def recovery(runs: int = 60) -> None:
    print(f"\nRMSE and coverage of 95% intervals; 1,000 people, {runs} simulated logs each")
    two_forms = {
        "forms": [np.arange(22), np.arange(18, 40)],
        "speed_mean": 0.3 * (np.arange(1000) % 2 - 0.5),
    }
    for name, model, items, phi_sd, design in [
        ("1PL, 30 items", "1pl", 30, 0, {}),
        ("2PL, 30 items", "2pl", 30, 0, {}),
        ("3PL, 30 items", "3pl", 30, 0, {}),
        ("2PL, 10 of 60, phi", "2pl", 60, 0.25, {"length": 10}),
        ("2PL, unequal cohorts", "2pl", 40, 0, two_forms),
    ]:
        errors: dict[str, list] = {}
        for run in range(runs):
            bank = simulate_items(items, np.random.default_rng([run, 1]), model, phi_sd=phi_sd)
            truth = simulate_log(1000, bank, seed=run, **design)
            fit = fitted(truth.log, model, sensitivity=bool(phi_sd))
            persons = {"ability": truth.ability, "speed": truth.speed}
            for table, true in ((fit.items, bank), (fit.persons, persons)):
                for column in (column for column in true if f"{column}_se" in table):
                    pair = [table[column] - true[column], table[f"{column}_se"]]
                    errors.setdefault(column, []).append(pair)
        cells = []
        for column, pairs in errors.items():
            error, se = np.hstack(pairs)
            covered = np.mean(np.abs(error) < 1.96 * se)
            cells.append(f"{column} {np.sqrt(np.mean(error**2)):.3f} {covered:.1%}")
        print(f"  {name:21}", " | ".join(cells))


def joint(runs: int = 150) -> None:
    print(f"\nMean squared error of difficulty; 300 people, correlation 0.75, {runs} logs each")
    for model, items, item_correlation in product(("2pl", "3pl"), (10, 30), (0.0, 0.75)):
        squares = np.empty((runs, 3, 2))
        for run in range(runs):
            bank = simulate_items(items, np.random.default_rng([run, 2]), model, item_correlation)
            truth = simulate_log(300, bank, seed=run, correlation=0.75)
            # The same people and scores, with times that all but give their abilities away.
            telling = simulate_log(300, bank.assign(rt_alpha=20.0), seed=run, correlation=0.995)
            ways = (truth.log, True), (truth.log, False), (telling.log, False)
            for way, (log, separate) in enumerate(ways):
                fit = fitted(log, model, separate=separate)
                errors = fit.items["b"] - bank["b"], fit.persons["ability"] - truth.ability
                squares[run, way] = [np.mean(error**2) for error in errors]
        apart, together, ceiling = squares.mean(axis=0)
        gain = 1 - together / apart
        se = np.std(squares[:, 0, 0] - squares[:, 1, 0]) / np.sqrt(runs) / apart[0]
        print(
            f"  {model.upper()}, {items} items, b and beta at {item_correlation:4}: separate "
            f"{apart[0]:.4f}, joint {together[0]:.4f}, lower by {gain[0]:.1%} (SE {se:.1%}), or "
            f"{1 - ceiling[0] / apart[0]:.1%} if times reveal ability; of ability, by {gain[1]:.1%}"
        )


def exam() -> None:
    if not EXAM.is_dir():
        print("\nThe licensure exam is absent.")
        return
    print("\nLicensure exam, 1,636 people by 170 items, against LNIRT; fits with standard errors")
    wide = pd.read_csv(EXAM / "credential_form1.csv.gz")
    log = read_log(wide[["EID", *(f"{w}.{k}" for w in ("idur", "iraw") for k in range(1, 171))]])
    lnirt = pd.read_csv(EXAM / "lnirt_estimates.csv")
    for model in ("times", "1pl", "2pl", "3pl"):
        seconds = []
        for _ in range(5):
            start = time.process_time()
            fit = fitted(log, model)
            seconds.append(time.process_time() - start)
        cpu = statistics.median(seconds)
        beta = (fit.items["rt_beta"] - lnirt["rt_beta"]).abs().max()
        alpha = (fit.items["rt_alpha"] / lnirt["rt_alpha"] - 1).abs().max()
        ratio = (
            f", {LNIRT_CPU_SECONDS[model] / cpu:,.0f} times less"
            if model in LNIRT_CPU_SECONDS
            else ""
        )
        print(
            f"  {model:5} beta within {beta:.4f}, alpha within {alpha:.1%}; {cpu:.3f} s CPU{ratio}"
        )


def large() -> None:
    print("\n10 million responses, 2PL, by the command line")
    print("  50,000 people by 200 items:", measured(simulate_log(50_000, 200, seed=1), "calibrate"))


def sparse() -> None:
    log = simulate_log(200_000, 3000, length=50, seed=1)
    print("  200,000 people by 50 of 3,000 items:", measured(log, "calibrate"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recovery, joint, exam, large, sparse)}
    for name in sys.argv[1:] or list(parts)[:3]:
        parts[name]()
