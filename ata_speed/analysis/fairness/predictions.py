"""What the model says about the people who sat the test, given draws of its parameters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ata_speed.analysis.fairness.design import Group
from ata_speed.analysis.fairness.likelihood import Likelihood, Parameters
from ata_speed.models.arrays import Floats


def unlimited_scores(
    likelihood: Likelihood,
    draws: Sequence[Parameters],
    groups: Sequence[Group],
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Each group's mean score and score variance had everyone reached every item, by draw.

    People keep the answers they gave, and meet the other items with the ability that their own
    answers and stopping point suggest. The luck in those further answers is included: summed
    over a group it is taken to be normal.
    """
    patterns = likelihood.patterns
    in_group = np.array([group.members @ patterns.shares for group in groups])
    sizes = in_group.sum(axis=1)
    unreached = 1 - likelihood.reached.T
    moments = np.empty((3, len(groups), len(draws)))
    for index, at in enumerate(draws):
        f = likelihood.integrand(at)
        gain = f.p_correct @ unreached
        gain_squared = gain**2 + (f.p_correct * (1 - f.p_correct)) @ unreached
        first, second = (
            likelihood.ability_mean(f, values.repeat(likelihood.rows_per_stretch, axis=1))
            for values in (gain, gain_squared)
        )
        expected = patterns.score + first
        moments[..., index] = np.array([expected, expected**2, second - first**2]) @ in_group.T
    mean, square, uncertainty = moments / sizes[:, None]
    luck = np.sqrt(np.maximum(uncertainty, 0) / sizes[:, None]) * rng.normal(size=mean.shape)
    return mean + luck, square + uncertainty - mean**2


def person_traits(likelihood: Likelihood, draws: Sequence[Parameters]) -> pd.DataFrame:
    """Each person's posterior mean and SD on both traits."""
    moments = np.zeros((4, len(likelihood.patterns.row)))
    for at in draws:
        f = likelihood.integrand(at)
        moments[:2] += [likelihood.ability_mean(f, likelihood.nodes[:, None] ** k) for k in (1, 2)]
        moments[2:] += [likelihood.completion_mean(f, f.nodes**k) for k in (1, 2)]
    ability, ability_square, completion, completion_square = (
        likelihood.patterns.shares @ moments.T / len(draws)
    ).T
    return pd.DataFrame(
        {
            "ability": ability,
            "ability_sd": np.sqrt(ability_square - ability**2),
            "completion": completion,
            "completion_sd": np.sqrt(completion_square - completion**2),
        }
    )


def expected_reach(likelihood: Likelihood, draws: Sequence[Parameters]) -> Floats:
    """The proportion of people that the model expects to reach each position."""
    curves = []
    for at in draws:
        f = likelihood.integrand(at)
        distance = (f.nodes[:, None] - f.means[1]) / at.completion_sd
        density = np.exp(-0.5 * distance**2) @ likelihood.row_weight
        curves.append(density @ np.cumprod(1 - f.p_stop, axis=1) / density.sum())
    return np.mean(curves, axis=0)
