"""Total time on a form, exactly and in the lognormal approximation.

>>> times = ItemTimes.from_parameters(alpha=[2.0] * 40, beta=4.0)
>>> total = total_time(times, Speeds(mean=0.0, sd=0.24))
>>> round(float(total.limit(0.05)) / 60, 1), round(float(total.risk(3600)), 3)
(62.4, 0.068)

For many forms use `FormTimes`, which does the work on each item once.
"""

from collections.abc import Sequence

import numpy as np

from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.convolution import SCORES, log_quantiles
from ata_speed.models.distribution import Mixture, OverSpeeds, Shape, TotalTime
from ata_speed.models.speeds import Speeds
from ata_speed.models.times import ItemTimes, lognormal_total

__all__ = ["FormTimes", "Mixture", "Speeds", "TotalTime", "total_time"]

# A total that varies by less than this fraction is finer than the convolution's grid, and so
# nearly constant that its shape moves no limit by more than a few parts in 10,000.
NEARLY_CONSTANT = 0.003
MOST_SHAPES = 65


def total_time(times: ItemTimes, speeds: Speeds, *, exact: bool = True) -> TotalTime:
    """The distribution of the time that all of `times` take together."""
    form = FormTimes(times, [np.arange(len(times.q))])
    return (form.exact(speeds) if exact else form.lognormal(speeds))[0]


class FormTimes:
    """The total times of forms from one bank.

    Parameters
    ----------
    times
        The whole bank's. Entries that no form uses may be unknown.
    forms
        Positions in `times`, reading times included. Each form must take some time.
    stops
        Flags over `times`. If given, `exact` describes the moment at which a flagged entry drawn
        at random is finished, the entries being taken in the order of `forms`. Its risk times
        the number of flagged entries is the expected number left when time runs out.
    populations
        Those that will be asked about, if known. Where items differ in phi they then share their
        convolutions, as they always do otherwise.
    """

    def __init__(
        self,
        times: ItemTimes,
        forms: Sequence[Ints],
        stops: Flags | None = None,
        populations: Sequence[Speeds] = (),
    ) -> None:
        self._times, self._stops = times, stops
        self._spans = [speeds.span for speeds in populations]
        self._forms = [form if stops is not None else form[times.q[form] != 0] for form in forms]
        if stops is not None:
            # An entry that takes no time still counts as a stop: give it an instant.
            instant = times.q == 0
            self._times = ItemTimes(
                np.where(instant, 1e-3, times.q),
                np.where(instant, 0.0, times.log_variance),
                np.where(instant, 1.0, times.phi),
            )
        self._items = [self._times.take(form) for form in self._forms]
        for items in self._items:
            if not len(items.q) or np.isnan(items.q + items.log_variance + items.phi).any():
                raise ValueError("a form takes no time, or the time of an item is unknown")
        self._phi_range = max((float(np.ptp(items.phi)) for items in self._items), default=0.0)
        self._shapes: dict[tuple[float, ...], list[Shape]] = {}

    def lognormal(self, speeds: Speeds) -> list[TotalTime]:
        """Each form's approximation by eqs. 22 and 23 of van der Linden (2011)."""
        totals: list[TotalTime] = []
        for items in self._items:
            if speeds.sample is None and np.ptp(items.phi) == 0:
                mu, sigma = _mu_sigma(items, np.array([speeds.mean]))
                totals.append(OverSpeeds(np.ones(1), mu, np.hypot(sigma, items.phi[0] * speeds.sd)))
            else:
                nodes, weights = speeds.nodes(_detail(items, speeds))
                totals.append(OverSpeeds(weights, *_mu_sigma(items, nodes)))
        return totals

    def exact(self, speeds: Speeds) -> list[TotalTime]:
        """Each form's exact distribution.

        Speed only rescales the total, so one convolution serves every test taker. If items differ
        in phi, the standardized shape drifts slowly with speed and is interpolated.
        """
        if not self._forms:
            return []
        anchors = self._anchors(speeds)
        if anchors not in self._shapes:
            quantiles = np.stack([self._quantiles(speed) for speed in anchors], axis=1)
            self._shapes[anchors] = [Shape.of(rows) for rows in quantiles]
        totals: list[TotalTime] = []
        for items, shape in zip(self._items, self._shapes[anchors], strict=True):
            nodes, weights = speeds.nodes(_detail(items, speeds) * shape.steepest)
            blend = _lagrange(np.array(anchors), nodes) if len(anchors) > 1 else None
            totals.append(OverSpeeds(weights, *_mu_sigma(items, nodes), shape, blend))
        return totals

    def _anchors(self, speeds: Speeds) -> tuple[float, ...]:
        """The speeds at which to convolve: Chebyshev points, more the more the shape can drift."""
        if self._phi_range == 0:
            return (0.0,)
        ends = [speeds.span, *self._spans]
        slowest, fastest = float(np.min(ends)), float(np.max(ends))
        if slowest == fastest:
            return (slowest,)
        count = min(3 + int(1.5 * self._phi_range * (fastest - slowest)), MOST_SHAPES)
        return tuple(slowest + (fastest - slowest) * (1 - np.cos(np.linspace(0, np.pi, count))) / 2)

    def _quantiles(self, speed: float) -> Floats:
        """Each form's quantiles of (ln T - mu) / sigma at `SCORES`."""
        at = np.array([speed])
        mu, sigma = np.swapaxes([_mu_sigma(items, at) for items in self._items], 0, 1)
        quantiles = np.tile(SCORES, (len(mu), 1))
        varied = np.flatnonzero((sigma > NEARLY_CONSTANT) | (self._stops is not None))
        if len(varied):
            forms = [self._forms[form] for form in varied]
            log_seconds = log_quantiles(self._times, forms, speed, self._stops)
            quantiles[varied] = (log_seconds - mu[varied]) / sigma[varied]
        return quantiles


def _sums(items: ItemTimes, speeds: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of the total at each speed."""
    if np.ptp(items.phi) == 0:
        scale = np.exp(-items.phi[0] * speeds)
        return items.q.sum() * scale, items.variance().sum() * scale**2
    means = items.mean(speeds)
    return means.sum(axis=1), means**2 @ np.expm1(items.log_variance)


def _mu_sigma(items: ItemTimes, speeds: Floats) -> tuple[Floats, Floats]:
    mu, sigma_squared = lognormal_total(*_sums(items, speeds))
    return mu, np.sqrt(np.maximum(sigma_squared, 1e-12))


def _detail(items: ItemTimes, speeds: Speeds) -> float:
    """The change of speed that moves the total by about one of its standard deviations."""
    sigma = _mu_sigma(items, np.array([speeds.mean]))[1][0]
    return float(sigma / max(np.abs(items.phi) @ items.q / items.q.sum(), 1e-9))


def _lagrange(anchors: Floats, speeds: Floats) -> Floats:
    """Weights that interpolate between Chebyshev points, and hold still beyond them."""
    gaps = np.clip(speeds, anchors[0], anchors[-1])[:, None] - anchors
    signs = (-1.0) ** np.arange(len(anchors))
    signs[[0, -1]] /= 2
    weights = signs / np.where(gaps == 0, 1e-100, gaps)
    return weights / weights.sum(axis=1, keepdims=True)
