"""Simulated test takers. Each answers an item the same way in whichever test they meet it."""

from dataclasses import replace

import numpy as np

from ata_speed.adaptive.pool import Pool
from ata_speed.models.arrays import Floats, Ints


class Takers:
    """Some of the people of a seed, by their numbers. Ability is standard normal in every group."""

    def __init__(self, pool: Pool, seed: int, numbers: range) -> None:
        self._pool, bank, groups = pool, pool.bank, pool.spec.groups
        streams = [np.random.default_rng([seed, 0, number]) for number in numbers]
        normal = np.array([stream.standard_normal(2 + bank.unit_count) for stream in streams])
        uniform = np.array([stream.random(1 + 2 * len(bank.ids)) for stream in streams])
        self._delays = normal[:, 2:]
        self._luck, self.lots = np.hsplit(uniform[:, 1:], 2)

        edges = np.cumsum([group.share for group in groups])[:-1]
        self.groups = [groups[at] for at in np.searchsorted(edges, uniform[:, 0], "right")]
        mean, sd = np.transpose([(group.speed_mean, group.speed_sd) for group in self.groups])
        self.ability, own = normal[:, 0].copy(), np.sqrt(1 - pool.correlation**2) * normal[:, 1]
        self.speed = mean + sd * (pool.correlation * self.ability + own)

    def scores(self, people: Ints, items: Ints) -> Ints:
        """0 on an item that is not scored."""
        responses = self._pool.responses.take(items)
        # Moving each item by its own taker's ability spares a table of everyone on every item.
        moved = replace(responses, steps=responses.steps - self.ability[people, None])
        at_most = moved.probabilities(0.0).cumsum(axis=1)[:, :-1]
        scores = (self._luck[people, items, None] > at_most).sum(axis=1)
        return np.minimum(scores, responses.top_score) * self._pool.bank.scored[items]

    def seconds(self, people: Ints, units: Ints) -> Floats:
        """Eq. 8; 0 for a set without reading time."""
        times = self._pool.times.take(units)
        noise = np.sqrt(times.log_variance) * self._delays[people, units] - times.log_variance / 2
        return times.q * np.exp(noise - times.phi * self.speed[people])
