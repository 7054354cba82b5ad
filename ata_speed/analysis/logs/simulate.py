"""Seeded, simulated delivery logs whose true parameters are known."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Floats, Ints
from ata_speed.models.irt import logistic


@dataclass(frozen=True, eq=False)
class SimulatedLog:
    log: Log
    bank: pd.DataFrame  # item, a, b, c, rt_alpha, rt_beta, rt_phi; scaling constant 1
    ability: Floats
    speed: Floats

    def table(self) -> pd.DataFrame:
        """The log in its long layout."""
        log = self.log
        columns = {
            "person": pd.Categorical.from_codes(log.person, pd.Index(log.person_ids)),
            "item": pd.Categorical.from_codes(log.item, pd.Index(log.item_ids)),
            "position": log.position,
            "score": log.score,
            "time": log.seconds,
        }
        attributes = log.attributes.iloc[log.person] if log.attributes.size else None
        table = pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})
        return table if attributes is None else table.join(attributes.reset_index(drop=True))

    def faster(self, responses: Ints, factor: float, scores: Floats | float) -> "SimulatedLog":
        """The same log with some responses `factor` times as fast, and scored anew."""
        assert self.log.seconds is not None and self.log.score is not None
        seconds, score = self.log.seconds.copy(), self.log.score.copy()
        seconds[responses] /= factor
        score[responses] = scores
        return replace(self, log=replace(self.log, seconds=seconds, score=score))

    def with_preknowledge(self, people: Ints, items: Ints, factor: float = 6) -> "SimulatedLog":
        known = np.isin(self.log.person, people) & np.isin(self.log.item, items)
        return self.faster(np.flatnonzero(known), factor, 1.0)

    def with_hurrying(
        self, people: Ints, rng: np.random.Generator, factor: float = 3
    ) -> "SimulatedLog":
        """These people guess fast from a point of their own in the last 10% to 30% of the test."""
        log = self.log
        assert log.position is not None
        onset = log.per_person() * rng.uniform(0.7, 0.9, log.shape[0])
        late = np.flatnonzero(np.isin(log.person, people) & (log.position > onset[log.person]))
        return self.faster(late, factor, (rng.random(len(late)) < 0.25).astype(float))

    def with_collusion(self, pairs: Ints, correlation: float = 0.9) -> "SimulatedLog":
        """The residual times of each pair correlate on the items that both met."""
        log = self.log
        beta, phi = (self.bank[name].to_numpy()[log.item] for name in ("rt_beta", "rt_phi"))
        expected = beta - phi * self.speed[log.person]
        residual = log.log_seconds - expected
        for first, second in pairs:
            leads, follows = log.responses_of(first), log.responses_of(second)
            _, at, to = np.intersect1d(log.item[leads], log.item[follows], return_indices=True)
            residual[follows][to] *= np.sqrt(1 - correlation**2)
            residual[follows][to] += correlation * residual[leads][at]
        return replace(self, log=replace(log, seconds=np.exp(expected + residual)))


def simulate_items(
    count: int,
    rng: np.random.Generator,
    model: str = "2pl",
    difficulty_time_correlation: float = 0.5,
    phi_sd: float = 0.0,
) -> pd.DataFrame:
    """Items of about a minute each, with the spread seen in licensure exams."""
    b, noise = rng.standard_normal((2, count))
    rho = difficulty_time_correlation
    phi = rng.normal(1, phi_sd, count)
    return pd.DataFrame(
        {
            "item": [f"I{number:0{len(str(count))}}" for number in range(1, count + 1)],
            "a": 1.0 if model == "1pl" else rng.lognormal(0.15, 0.25, count),
            "b": b,
            "c": logistic(rng.normal(-1.4, 0.3, count)) if model == "3pl" else 0.0,
            "rt_alpha": rng.lognormal(0.7, 0.14, count),
            "rt_beta": 4 + 0.35 * (rho * b + np.sqrt(1 - rho**2) * noise),
            "rt_phi": phi / phi.mean(),
        }
    )


def simulate_log(
    people: int,
    items: int | pd.DataFrame,
    *,
    seed: int,
    length: int | None = None,
    forms: list[Ints] | None = None,
    order: Literal["fixed", "random"] = "random",
    speed_sd: float = 0.25,
    correlation: float = 0.4,
    speed_mean: Floats | float = 0.0,
    ability_mean: Floats | float = 0.0,
) -> SimulatedLog:
    """A log drawn from the hierarchical model.

    Everyone meets every item, or a random `length` of them, or one of the equally long `forms`
    in rotation. The means may be given per person.
    """
    rng = np.random.default_rng(seed)
    bank = simulate_items(items, rng) if isinstance(items, int) else items
    first, second = rng.standard_normal((2, people))
    ability = ability_mean + first
    speed = speed_mean + speed_sd * (correlation * first + np.sqrt(1 - correlation**2) * second)

    if length is None:
        choices = np.sort(np.array(forms or [np.arange(len(bank))]), axis=1)
        met = choices[np.arange(people) % len(choices)]
    else:
        met = np.sort([rng.choice(len(bank), length, replace=False) for _ in range(people)], axis=1)
    position = np.tile(np.arange(1, met.shape[1] + 1, dtype=np.int32), (people, 1))
    if order == "random":
        position = rng.permuted(position, axis=1)

    def drawn(name: str) -> Floats:
        return bank[name].to_numpy()[met]

    chance = drawn("c") + (1 - drawn("c")) * logistic(drawn("a") * (ability[:, None] - drawn("b")))
    log_seconds = drawn("rt_beta") - drawn("rt_phi") * speed[:, None]
    log_seconds += rng.standard_normal(met.shape) / drawn("rt_alpha")
    log = Log(
        person_ids=tuple(f"P{number:0{len(str(people))}}" for number in range(1, people + 1)),
        item_ids=tuple(bank["item"]),
        person=np.repeat(np.arange(people, dtype=np.int32), met.shape[1]),
        item=met.ravel().astype(np.int32),
        seconds=np.exp(log_seconds).ravel(),
        score=(rng.random(met.shape) < chance).ravel().astype(float),
        position=position.ravel(),
    )
    return SimulatedLog(log, bank, ability, speed)
