"""Simulated responses at the design and estimates of Stoevenbelt et al. (2023)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

# The paper's Table 1.
GROUP_SIZES = {
    ("woman", "control"): 334,
    ("woman", "threat"): 284,
    ("man", "control"): 95,
    ("man", "threat"): 81,
}


@dataclass(frozen=True)
class Truth:
    """The paper's Model 2. It gives no tau_1: this one yields its 10.5 items reached of 25."""

    ability_gap: float = -0.18
    completion_gap: float = -0.24
    ability_variance: float = 1.06
    completion_variance: float = 0.57
    covariance: float = 0.26
    tau0: float = 1.0
    tau1: float = 0.225
    num_items: int = 25


def simulate_responses(
    seed: int, num_people: int = 794, truth: Truth | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A responses table, empty where not reached, and the same people's table with no limit."""
    rng, truth = np.random.default_rng(seed), truth or Truth()
    groups = np.repeat(list(GROUP_SIZES), list(GROUP_SIZES.values()), axis=0)
    gender, condition = np.resize(rng.permutation(groups), (num_people, 2)).T
    covariance = [
        [truth.ability_variance, truth.covariance],
        [truth.covariance, truth.completion_variance],
    ]
    traits = rng.multivariate_normal([0, 0], covariance, num_people, method="cholesky")
    traits += np.outer(gender == "woman", [truth.ability_gap, truth.completion_gap])

    shape = (num_people, truth.num_items)
    difficulty = rng.permutation(np.linspace(-2.03, 0.45, truth.num_items))
    correct = rng.random(shape) < expit(traits[:, :1] - difficulty)
    steps = truth.tau0 + np.arange(1 - truth.num_items, 1) * truth.tau1
    reached = np.logical_and.accumulate(rng.random(shape) < expit(traits[:, 1:] - steps), axis=1)

    people = pd.DataFrame(
        {"person": np.arange(1, num_people + 1), "gender": gender, "condition": condition}
    )
    names = [f"q{position:02}" for position in range(1, truth.num_items + 1)]
    scores = pd.DataFrame(correct, columns=names).astype("Int8")
    return people.join(scores.where(reached)), people.join(scores)
