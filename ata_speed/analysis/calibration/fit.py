"""Item and person parameters with their standard errors."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ata_speed.analysis.calibration import uncertainty
from ata_speed.analysis.calibration.estimator import Estimator, Posteriors
from ata_speed.analysis.calibration.parameters import Parameters, Setup
from ata_speed.analysis.calibration.residuals import ScorePredictions, predict_scores
from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Flags
from ata_speed.models.speed import Normal, Population, TimeEvidence
from ata_speed.models.times import ItemTimes


@dataclass(frozen=True, eq=False)
class Fit:
    """Slopes include the scaling constant, and times are in seconds."""

    setup: Setup
    items: pd.DataFrame  # item, a, b, c, rt_alpha, rt_beta, rt_phi, errors; NaN unless estimated
    persons: pd.DataFrame
    times: ItemTimes  # known and estimated
    population: Population
    speed_sd_se: float
    correlation_se: float
    evidence: TimeEvidence
    predictions: ScorePredictions | None
    steps: int
    converged: bool
    seconds: float


def fit_model(log: Log, setup: Setup, pretest: Flags | None = None) -> Fit:
    """Answers to the `pretest` items help to calibrate, but count for nobody's ability."""
    started = time.perf_counter()
    estimator = Estimator(log, setup)
    estimates, steps, converged = estimator.fit()
    population = estimates.whole_population(setup.cohort_sizes)
    if setup.separate:
        population = replace(population, correlation=0.0)
    # Everyone is scored against the whole population: a score must not depend on the form's cohort.
    people = estimator.posteriors(estimates, population)
    items = _time_columns(estimator, estimates, people)
    persons = {"person": log.person_ids, "ability": np.nan, "speed": people.speed.mean}
    persons |= {"ability_se": np.nan, "speed_se": np.sqrt(people.speed.variance)}

    predictions = unaided = None
    if estimator.scores and people.grid:
        responses, centre = estimates.responses(setup), float(population.ability_mean)
        predictions = predict_scores(log, responses, people.grid, setup.width, centre)
        curves = {"a": responses.slope, "b": responses.steps[:, 0], "c": responses.guessing}
        items |= {name: np.where(estimator.scores.free, v, np.nan) for name, v in curves.items()}
        items |= uncertainty.curve_errors(estimator, estimates, responses, predictions, centre)
        apart = replace(population, correlation=0.0)
        unaided = estimator.posteriors(estimates, apart).ability
        abilities, counted = [people.ability, unaided], log
        if pretest is not None and pretest.any():
            counted = log.without_scores(pretest[log.item])
            scorer = Estimator(counted, setup)
            abilities = [scorer.posteriors(estimates, own).ability for own in (population, apart)]
        scored = log.per_person(counted.scored) > 0
        for name, ability in zip(("ability", "ability_without_times"), abilities, strict=True):
            persons[name] = np.where(scored, ability.mean, np.nan)
            persons[f"{name}_se"] = np.where(scored, np.sqrt(ability.variance), np.nan)
        if setup.separate and not setup.held_population:
            population = replace(population, correlation=_correlation(people, population))

    table = pd.DataFrame(persons)
    table.loc[people.evidence.precision == 0, ["speed", "speed_se"]] = np.nan
    has_times = estimator.timed_items > 0
    return Fit(
        setup,
        pd.DataFrame({"item": log.item_ids} | items),
        table,
        replace(estimates.times, q=np.where(has_times, estimates.times.q, np.nan)),
        population,
        *uncertainty.population_errors(population, people, unaided and unaided.variance),
        people.evidence,
        predictions,
        steps,
        converged,
        time.perf_counter() - started,
    )


def _time_columns(estimator: Estimator, estimates: Parameters, people: Posteriors) -> dict:
    values = {"rt_alpha": np.exp(estimates.log_alpha), "rt_beta": estimates.beta}
    if estimator.setup.sensitivity:
        values["rt_phi"] = estimates.phi
    columns = {name: np.where(estimator.times.free, v, np.nan) for name, v in values.items()}
    return columns | uncertainty.time_errors(estimator, estimates, people)


def _correlation(people: Posteriors, population: Population) -> float:
    """That of separate estimates of ability and speed, corrected for their unreliability."""

    def reliability(trait: Normal, sd: float) -> np.ndarray:
        return 1 - trait.variance / sd**2

    ability_sd, speed_sd = population.ability_sd, population.speed_sd
    both = reliability(people.ability, ability_sd) * reliability(people.speed, speed_sd)
    covariance = np.cov(people.ability.mean, people.speed.mean)[0, 1] / max(both.mean(), 1e-9)
    return float(np.clip(covariance / (ability_sd * speed_sd), -0.99, 0.99))
