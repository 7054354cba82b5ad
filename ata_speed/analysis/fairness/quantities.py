"""Draws of everything that is reported, from draws of the model's parameters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ata_speed.analysis.fairness.design import Design
from ata_speed.analysis.fairness.likelihood import Likelihood, Parameters
from ata_speed.analysis.fairness.predictions import unlimited_scores
from ata_speed.analysis.fairness.responses import Responses
from ata_speed.models.arrays import Floats

TRAITS = ("ability", "completion")


class Quantity(NamedTuple):
    kind: str
    name: str  # a trait, a parameter, an item or a position
    term: str | None = None
    level: str | None = None
    baseline: str | None = None


Draws = dict[Quantity, Floats]


def reported_draws(
    likelihood: Likelihood,
    draws: Sequence[Parameters],
    responses: Responses,
    design: Design,
    rng: np.random.Generator,
) -> Draws:
    effects = np.array([at.effects for at in draws])  # draw by trait by effect
    sds = np.array([(at.ability_sd, at.completion_sd) for at in draws])
    slope = np.array([at.slope for at in draws])
    steps = np.array([at.steps for at in draws]).T
    difficulty = np.array([at.difficulty for at in draws]).T
    latent = {
        "ability variance": sds[:, 0] ** 2,
        "completion variance": sds[:, 1] ** 2,
        "covariance": slope * sds[:, 0] ** 2,
        "correlation": slope * sds[:, 0] / sds[:, 1],
        "tau0": steps[-1],
        "tau1": steps[-1] - steps[-2],
    }
    found: Draws = {}
    for index, effect in enumerate(design.effects):
        names = effect.term, effect.level, effect.baseline
        for trait, values, sd in zip(TRAITS, effects[..., index].T, sds.T, strict=True):
            found[Quantity("effect", trait, *names)] = values / effect.unit
            found[Quantity("standardized effect", trait, *names)] = values / sd
    if design.effects:
        scores = unlimited_scores(likelihood, draws, design.groups, rng)
        found |= _group_gaps(design, effects / sds[..., None], *scores)
    found |= {Quantity("latent", name): values for name, values in latent.items()}
    for item, values in zip(responses.item_ids, difficulty, strict=True):
        found[Quantity("difficulty", item)] = values
    return found | {Quantity("step", str(k + 1)): values for k, values in enumerate(steps)}


def _group_gaps(design: Design, standardized: Floats, mean: Floats, variance: Floats) -> Draws:
    """Whole groups against their baselines, with whatever else differs between them."""
    found: Draws = {}
    groups, matrix = design.groups, design.matrix
    for ours, group in enumerate(groups):
        if (theirs := group.baseline) is None:
            continue
        baseline = groups[theirs]
        names = group.term, group.level, baseline.level
        contrast = matrix[group.members].mean(axis=0) - matrix[baseline.members].mean(axis=0)
        for trait, values in zip(TRAITS, (standardized @ contrast).T, strict=True):
            found[Quantity("group gap", trait, *names)] = values
        sizes = np.array([group.members.sum(), baseline.members.sum()])
        pooled_sd = np.sqrt(sizes @ variance[[ours, theirs]] / max(sizes.sum() - 2, 1))
        gap = mean[ours] - mean[theirs]
        found[Quantity("gap without limit", "points", *names)] = gap
        found[Quantity("gap without limit", "d", *names)] = gap / np.maximum(pooled_sd, 1e-9)
    return found
