"""Each response against what the person's other responses predict for it."""

from dataclasses import dataclass

import numpy as np

from ata_speed.analysis.calibration.score_model import AbilityGrid, curve_derivatives
from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Flags, Floats
from ata_speed.models.irt import ItemResponses
from ata_speed.models.speed import Population, TimeEvidence
from ata_speed.models.times import ItemTimes

_CHUNK = 500_000


@dataclass(frozen=True, eq=False)
class TimeResiduals:
    """One per response; NaN without a time. Negative is faster than predicted."""

    log_seconds: Floats
    standardized: Floats


@dataclass(frozen=True, eq=False)
class ScorePredictions:
    """Per response, from the person's times and other scores; NaN without a score."""

    ability: Floats
    score: Floats
    variance: Floats
    # Summed per item:
    information: Floats  # about its (b, ln a, logit c), with ability integrated out
    about_origin: Floats  # Fisher information about ability
    about_unit: Floats  # and about the logarithm of its unit


def time_residuals(
    log: Log, times: ItemTimes, people: Population, trusted: Flags | None = None
) -> TimeResiduals:
    """Leave-one-out predictive residuals (van der Linden and Guo, 2008).

    These are standard normal under the model. Those of eq. 19 are too small, because the time
    under scrutiny has helped to estimate the speed. Only `trusted` responses predict others.
    """
    assert log.seconds is not None
    own = TimeEvidence.per_item(times.take(log.item), log.seconds)
    for term in own:
        term[~(log.timed if trusted is None else trusted)] = 0
    totals = [log.per_person(term) for term in own]
    gaps, standardized = np.empty((2, len(log.item)))
    for start in range(0, len(log.item), _CHUNK):
        at = slice(start, start + _CHUNK)
        others = (total[log.person[at]] - term[at] for total, term in zip(totals, own, strict=True))
        predicted = people.predicted_log_time(times.take(log.item[at]), TimeEvidence(*others))
        gaps[at] = log.log_seconds[at] - predicted.mean
        standardized[at] = gaps[at] / np.sqrt(predicted.variance)
    return TimeResiduals(gaps, standardized)


def predict_scores(
    log: Log, responses: ItemResponses, grid: AbilityGrid, width: int, centre: float
) -> ScorePredictions:
    """Dividing a posterior by one response's likelihood leaves that response out of it."""
    assert log.score is not None
    nodes, items = grid.nodes, log.shape[1]
    chances = np.maximum(responses.probabilities(nodes), 1e-12)
    points = np.arange(chances.shape[-1])
    fisher = responses.information(nodes).T
    changes = curve_derivatives(responses, nodes, width)[1]
    curves = [np.ones(1), nodes, (chances @ points).T, (chances @ points**2).T, fisher]
    curves += [fisher * (nodes - centre) ** 2, *changes.transpose(1, 0, 2)]
    averaged = np.stack(np.broadcast_arrays(*curves), axis=1)  # items by curves by nodes

    per_response = np.full((3, len(log.item)), np.nan)
    information, about = np.zeros((items, width, width)), np.zeros((2, items))
    scored = np.flatnonzero(log.scored)
    key = log.item[scored] * len(points) + log.score[scored].astype(int)
    order = np.argsort(key.astype(np.min_scalar_type(items * len(points))), kind="stable")
    for cell, alike in enumerate(np.split(scored[order], np.bincount(key).cumsum()[:-1])):
        item, score = divmod(cell, len(points))
        sums = averaged[item] / chances[:, item, score] @ grid.weights[log.person[alike]].T
        means = sums[1:] / sums[0]
        means[2] = np.maximum(means[2] - means[1] ** 2, 1e-9)
        per_response[:, alike] = means[:3]
        about[:, item] += means[3:5].sum(axis=1)
        information[item] += means[5:] / means[2] @ means[5:].T
    return ScorePredictions(*per_response, information, *about)  # type: ignore[call-arg]
