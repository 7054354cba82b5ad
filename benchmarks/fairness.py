"""Speed and accuracy of `fairness`, on simulated data. Run as
``python -m benchmarks.fairness [speed] [coverage [SAMPLES]]``."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ata_speed
from ata_speed.analysis.fairness.simulated import Truth, simulate_responses
from benchmarks.measuring import command_cost

JAGS_RATE = 0.25  # effective draws a second at the paper's design; quoted, not measured here
MODEL_4 = ["gender", "condition", "gender:condition"]


def whole_command(name: str, table: pd.DataFrame, terms: list[str]) -> float:
    """Print the cost of one run of the command, and return its effective draws a second."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "responses.csv"), index=False)
        arguments = "fairness", "responses.csv", "--by", *terms, "--out", "out"
        cost = command_cost(Path(folder), *arguments, statuses=(0, 1))
        found = json.loads(Path(folder, "out", "result.json").read_text())["diagnostics"]
    print(f"{name}: {cost}, R-hat <= {found['rhat']:.3f}, ESS >= {found['ess']:,.0f}")
    return found["ess"] / cost.seconds


def speed() -> None:
    rate = whole_command("Model 4, 794 people", simulate_responses(1)[0], MODEL_4)
    print(f"  {rate:,.0f} effective draws a second: {rate / JAGS_RATE:,.0f} times JAGS's rate")
    large, rng = simulate_responses(1, 50_000)[0], np.random.default_rng(1)
    whole_command("Model 4, 50,000 people", large, MODEL_4)
    regions = large.assign(region=rng.choice(list("ABCDEF"), len(large)))
    whole_command("... and six regions", regions, [*MODEL_4, "region"])
    ages = large.assign(age=rng.gamma(9, 3, len(large)))
    whole_command("... and a numeric covariate", ages, [*MODEL_4, "age"])


def coverage(samples: int = 40) -> None:
    """Model 2 on repeated samples at the paper's design and estimates."""
    truth, rows, converged = Truth(), [], 0
    sds = np.sqrt([truth.ability_variance, truth.completion_variance])
    gaps = np.array([truth.ability_gap, truth.completion_gap])
    for seed in range(samples):
        timed, untimed = simulate_responses(1000 + seed)
        result = ata_speed.fairness(timed, "gender", items="q*", seed=seed)
        assert result.study.fit is not None
        converged += bool(result.converged)
        scores = untimed.filter(regex="^q").sum(axis=1).groupby(untimed["gender"]).mean()
        true_values = {
            "effect": gaps,
            "standardized effect": gaps / sds,
            "latent": [*sds**2, truth.covariance, truth.covariance / sds.prod()]
            + [truth.tau0, truth.tau1],
            "gap without limit": [scores["woman"] - scores["man"]],
        }
        for kind, values in true_values.items():
            rows.append(result.study.fit.of_kind(kind)[: len(values)].assign(truth=values))
    table = pd.concat(rows).eval("covered = low <= truth <= high")
    summary = table.groupby(["kind", "name"], sort=False).agg(
        truth=("truth", "mean"),
        estimate=("mean", "mean"),
        median=("median", "mean"),
        spread=("mean", "std"),
        posterior_sd=("sd", "mean"),
        coverage=("covered", "mean"),
    )
    print(f"{converged} of {samples} samples converged.\n{summary.round(3).to_string()}")


if __name__ == "__main__":
    asked = sys.argv[1:] or ["speed", "coverage"]
    if "speed" in asked:
        speed()
    if "coverage" in asked:
        coverage(*(int(word) for word in asked if word.isdigit()))
