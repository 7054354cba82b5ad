"""Speed distributions by an attribute of people."""

import numpy as np
import pandas as pd

from ata_speed.analysis.calibration.fixed_point import solve
from ata_speed.models.arrays import Floats, Ints
from ata_speed.models.speed import Population, TimeEvidence

# Keeps the SD of a handful of people near that of everyone, and off zero.
IMAGINARY_PEOPLE = 2


def speed_groups(
    group: Ints, names: list[str], evidence: TimeEvidence, everyone: Population
) -> pd.DataFrame:
    """Each group's normal distribution, by maximum likelihood.

    The mean and SD of people's estimated speeds would not do: those are shrunk towards the
    middle, which understates both the gaps between groups and the spread within them.
    """
    people = np.bincount(group)

    def step(current: Floats) -> Floats:
        mean, log_sd = current.reshape(2, -1)
        speed = Population(1.0).speed_given_times(  # in each group's own standard units
            TimeEvidence(
                evidence.precision * np.exp(2 * log_sd[group]),
                (evidence.pull - evidence.precision * mean[group]) * np.exp(log_sd[group]),
            )
        )
        shift = np.bincount(group, speed.mean) / people
        squares = np.bincount(group, (speed.mean - shift[group]) ** 2 + speed.variance)
        variance = squares * np.exp(2 * log_sd) + IMAGINARY_PEOPLE * everyone.speed_sd**2
        variance /= people + IMAGINARY_PEOPLE
        return np.concatenate([mean + shift * np.exp(log_sd), np.log(variance) / 2])

    start = np.repeat([float(everyone.speed_mean), np.log(everyone.speed_sd)], len(names))
    mean, log_sd = solve(step, start)[0].reshape(2, -1)
    precision = evidence.precision / (1 + evidence.precision * np.exp(2 * log_sd[group]))
    return pd.DataFrame(
        {
            "group": names,
            "people": people,
            "share": people / people.sum(),
            "speed mean": mean,
            "speed mean se": np.maximum(np.bincount(group, precision), everyone.speed_sd**-2)
            ** -0.5,
            "speed sd": np.exp(log_sd),
        }
    )
