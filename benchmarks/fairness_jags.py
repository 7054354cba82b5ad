"""Check the posterior of `fairness` against JAGS, which samples every person's traits.

Run as `python -m benchmarks.fairness_jags [ITERATIONS]`. It needs `jags` on the path and several
minutes, so it is no part of CI. The simulated data are small enough for JAGS to mix.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ata_speed
from ata_speed.analysis.fairness.diagnostics import summarise
from ata_speed.analysis.fairness.simulated import Truth, simulate_responses

NUM_PEOPLE, NUM_ITEMS, NUM_CHAINS, THIN = 200, 8, 2, 10

MODEL = """
model {
  for (n in 1:N) {
    deviation[n] ~ dnorm(0, ability_precision)
    z[n] ~ dnorm(0, 1)
    ability[n] <- inprod(x[n,], ability_effect) + deviation[n]
    completion[n] <- inprod(x[n,], completion_effect) + slope * deviation[n] + residual_sd * z[n]
    for (k in 1:K) { y[n,k] ~ dbern(ilogit(ability[n] - difficulty[k])) }
    for (k in 1:at_risk[n]) { d[n,k] ~ dbern(ilogit(completion[n] - tau0 - (k - K) * tau1)) }
    score[n] <- sum(y[n,])
  }
  for (k in 1:K) { difficulty[k] ~ dnorm(difficulty_mean, difficulty_precision) }
  difficulty_mean ~ dnorm(0, 1.0E-6)
  difficulty_precision ~ dgamma(1, 0.5)

  # The inverse Wishart (identity, 3) prior in regression form, and its taper.
  ability_precision ~ dgamma(1, 0.5)
  residual_precision ~ dgamma(1.5, 0.5)
  slope ~ dnorm(0, residual_precision)
  residual_sd <- 1 / sqrt(residual_precision)
  zero ~ dnorm(residual_sd, 0.01)

  scale <- sqrt(1 + residual_sd^2 / 1.644934)
  for (j in 1:2) {
    ability_effect[j] ~ dnorm(0, 0.1)
    scaled_effect[j] ~ dnorm(0, 0.1)
    completion_effect[j] <- scale * scaled_effect[j]
  }
  # tau0 / scale is N(0, 100). It is sampled at the middle of the test, where it mixes better.
  scaled_tau1 ~ dnorm(0, 0.1)
  middle ~ dnorm(-K / 2 * scaled_tau1, 0.01)
  tau1 <- scale * scaled_tau1
  tau0 <- scale * middle + K / 2 * tau1

  completion_variance <- slope^2 / ability_precision + residual_sd^2
  reported[1] <- ability_effect[1]
  reported[2] <- completion_effect[1]
  reported[3] <- ability_effect[2]
  reported[4] <- completion_effect[2]
  reported[5] <- inprod(score, contrast)
  reported[6] <- 1 / ability_precision
  reported[7] <- completion_variance
  reported[8] <- slope / ability_precision
  reported[9] <- slope / sqrt(ability_precision * completion_variance)
  reported[10] <- tau0
  reported[11] <- tau1
  for (k in 1:K) { reported[11 + k] <- difficulty[k] }
}
"""


def r_dump(values: dict[str, object]) -> str:
    lines = []
    for name, value in values.items():
        array = np.asarray(value, float)
        cells = ",".join(map(str, array.ravel("F"))).replace("nan", "NA")
        shape = ",".join(map(str, array.shape))
        text = f"structure(c({cells}), .Dim=c({shape}))" if array.ndim else cells
        lines.append(f'"{name}" <- {text}\n')
    return "".join(lines)


def run_jags(table: pd.DataFrame, iterations: int) -> pd.DataFrame:
    scores = table.filter(regex=r"^q\d").to_numpy(float, na_value=np.nan)
    reached, woman = ~np.isnan(scores), (table["gender"] == "woman").to_numpy()
    data = {
        "N": NUM_PEOPLE,
        "K": NUM_ITEMS,
        "y": scores,
        "d": reached,
        "at_risk": np.minimum(reached.sum(axis=1) + 1, NUM_ITEMS),
        "x": np.column_stack([woman, table["age"]]),
        "contrast": woman / woman.sum() - ~woman / (~woman).sum(),
        "zero": 0,
    }
    chains = range(1, NUM_CHAINS + 1)
    script = [
        *("model in model.bug", "data in data.R", f"compile, nchains({NUM_CHAINS})"),
        *(f"parameters in seed{chain}.R, chain({chain})" for chain in chains),
        *("initialize", "update 2000", f"monitor reported, thin({THIN})"),
        *(f"update {iterations}", "coda *", "exit\n"),
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.bug").write_text(MODEL)
        (folder / "data.R").write_text(r_dump(data))
        (folder / "script").write_text("\n".join(script))
        for chain in chains:
            seed = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {chain}\n'
            (folder / f"seed{chain}.R").write_text(seed)
        subprocess.run(["jags", "script"], cwd=folder, check=True, stdout=sys.stderr)
        draws = [np.loadtxt(folder / f"CODAchain{chain}.txt", usecols=1) for chain in chains]
    return summarise(np.reshape(draws, (NUM_CHAINS, 11 + NUM_ITEMS, -1)).swapaxes(0, 1))


def main(iterations: int) -> None:
    table, _ = simulate_responses(1, NUM_PEOPLE, Truth(tau0=-0.5, tau1=0.5, num_items=NUM_ITEMS))
    age = np.random.default_rng(1).normal(size=NUM_PEOPLE)
    table["age"] = (age - age.mean()) / age.std()
    theirs = run_jags(table, iterations)

    fit = ata_speed.fairness(table, ["gender", "age"], items="q*").study.fit
    assert fit is not None
    ours = fit.summary.query(
        "kind in ('effect', 'latent', 'difficulty') or (name == 'points' and term == 'gender')"
    ).reset_index(drop=True)
    both = pd.DataFrame({"quantity": ours["term"].fillna(ours["kind"]) + ": " + ours["name"]})
    for column in ("mean", "sd", "low", "high"):
        both[column], both[f"jags {column}"] = ours[column], theirs[column]
    both["z"] = (ours["mean"] - theirs["mean"]) / np.hypot(ours["mcse"], theirs["mcse"])
    print(both.join(theirs[["rhat", "ess"]].add_prefix("jags ")).round(3).to_string(index=False))
    ratio = ours["sd"] / theirs["sd"]
    print(
        f"Means differ by at most {both['z'].abs().max():.1f} Monte Carlo errors and "
        f"{((ours['mean'] - theirs['mean']) / theirs['sd']).abs().max():.2f} posterior SDs. "
        f"SDs are {ratio.min():.2f} to {ratio.max():.2f} times those of JAGS."
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 60_000)
