"""The exact distribution of a sum of lognormal times, by Fourier convolution.

No single even grid serves a sum of lognormals: it must be fine for the short items and very long
for the tail. So time is cut into octaves (W/2, W], W a power of two, each with a grid of its own.
The distribution below W depends only on the items' densities below W, which are damped by
exp(-DAMPING t / 2W) so that nothing wraps around. Their transforms are multiplied, and an inverse
FFT gives the distribution function, to about 1e-9.

Octaves are the same for all forms, so an item on many forms is transformed once.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import log1p, ndtri

from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.times import ItemTimes

Transforms = NDArray[np.complex128]

# A distribution is given by its quantiles at these normal scores: tails of 3e-7 and 2e-8.
SCORES = np.linspace(-5.0, 5.5, 526)
DAMPING = 20.0
FEWEST_FREQUENCIES, MOST_FREQUENCIES = 256, 1024
NARROW = 0.02  # below this log SD, a shifted gamma with the same three moments stands in
MOST_TRANSFORMED = 2**22  # complex numbers held at once
TRUSTED = 1e-7, 1e-8  # in thinner left and right tails, rounding error would show


def log_quantiles(
    times: ItemTimes, forms: Sequence[Ints], speed: float, stops: Flags | None = None
) -> Floats:
    """Log seconds of each form's total time at `SCORES`; shape: forms, scores.

    All entries of `forms` must take time. With `stops`, the total is not of the whole form but
    of the form up to and including one of its flagged entries, drawn at random.
    """
    beta, sigma = np.zeros(len(times.q)), np.sqrt(times.log_variance)
    used = np.unique(np.concatenate(forms))
    beta[used] = times.take(used).beta - times.phi[used] * speed

    forms_of: dict[tuple[int, int], dict[int, Ints]] = defaultdict(dict)
    for form, items in enumerate(forms):
        count = _frequency_count(beta[items], sigma[items])
        for octave, reach in _octaves(beta[items], sigma[items], from_first=stops is not None):
            forms_of[octave, count][form] = items[:reach]

    pieces: list[list[tuple[Floats, Floats]]] = [[] for _ in forms]
    finished = np.zeros(len(forms), bool)
    for (octave, count), items_of in sorted(forms_of.items()):
        log_period = (octave + 1) * np.log(2)
        members = [form for form in items_of if not finished[form]]
        for batch, items in _batches(members, items_of, MOST_TRANSFORMED // count):
            each = _item_transforms(beta[items] - log_period, sigma[items], count)
            rows = [np.searchsorted(items, items_of[form]) for form in batch]
            if stops is None:
                totals = np.array([each[own].prod(axis=0) for own in rows])
            else:
                totals = _stopped_at_random(each, rows, [stops[forms[form]] for form in batch])
            log_times, below = _inverted(totals)
            finished[batch] = below[:, -1] > 1 - TRUSTED[1]
            for form, row in zip(batch, below, strict=True):
                keep = (row > TRUSTED[0]) & (row < 1 - TRUSTED[1])
                pieces[form].append((log_times[keep] + log_period, ndtri(row[keep])))
    return np.array([_at_scores(parts) for parts in pieces])


def _at_scores(pieces: list[tuple[Floats, Floats]]) -> Floats:
    log_times, scores = map(np.concatenate, zip(*pieces, strict=True))
    return extended(SCORES, np.maximum.accumulate(scores), log_times)


def extended(x: Floats, known_x: Floats, known_y: Floats) -> Floats:
    """Linear interpolation that carries straight on beyond both ends."""
    y = np.interp(x, known_x, known_y)
    reach = max(1, len(known_x) // 32)
    for end, inner, beyond in ((0, reach, np.minimum), (-1, -1 - reach, np.maximum)):
        if run := known_x[end] - known_x[inner]:
            y += beyond(x - known_x[end], 0) * ((known_y[end] - known_y[inner]) / run)
    return y


def _relative_width(log_weights: Floats, sigma: Floats) -> float:
    """The log SD of the items' geometric mean under these weights."""
    weights = np.exp(log_weights - log_weights.max())
    return float(np.linalg.norm(weights * sigma) / weights.sum())


def _frequency_count(beta: Floats, sigma: Floats) -> int:
    """Enough to resolve the total's bulk and its left flank, which is steep beside an essay."""
    width = min(_relative_width(beta, sigma), _relative_width(beta - 2 * sigma, sigma))
    wanted = np.clip(6 / max(width, 1e-9), FEWEST_FREQUENCIES, MOST_FREQUENCIES)
    return 1 << int(np.ceil(np.log2(wanted)))


def _octaves(beta: Floats, sigma: Floats, from_first: bool) -> list[tuple[int, int]]:
    """The octaves in which the total can fall, each with how many items can be done by then."""
    medians, means = np.exp(beta), np.exp(beta + sigma**2 / 2)
    mean, sd = means.cumsum(), np.sqrt(np.cumsum(means**2 * np.expm1(sigma**2)))
    longest = mean[-1] + 7 * sd[-1] + (np.exp(beta + 6 * sigma) - medians).max()
    # A sum's left tail is lighter than a normal one. A sum is also at least the weighted
    # geometric mean of its terms, which is lognormal.
    typical = medians.cumsum()
    width = np.sqrt(np.cumsum((medians * sigma) ** 2)) / typical
    earliest = np.maximum(mean - 6 * sd, typical * np.exp(SCORES[0] * width))
    first = 1 if from_first else len(beta)
    lowest, highest = np.ceil(np.log2([earliest[first - 1] * 0.99, longest * 1.01]))
    octaves = np.arange(lowest, highest + 1)
    reach = np.searchsorted(np.maximum.accumulate(earliest), 1.3 * 2**octaves).clip(first)
    return list(zip(octaves.astype(int).tolist(), reach.tolist(), strict=True))


def _batches(
    members: list[int], items_of: Mapping[int, Ints], most: int
) -> Iterator[tuple[list[int], Ints]]:
    """Runs of forms, each with its distinct items, few enough to keep memory small."""
    if not members:
        return
    items = np.unique(np.concatenate([items_of[form] for form in members]))
    if len(members) == 1 or max(len(items), 8 * len(members)) <= most:
        yield members, items
    else:
        yield from _batches(members[: len(members) // 2], items_of, most)
        yield from _batches(members[len(members) // 2 :], items_of, most)


def _frequencies(count: int) -> Transforms:
    """The arguments s of E exp(-s T), with time in periods."""
    return DAMPING + 2j * np.pi * np.arange(count)


@lru_cache(maxsize=8)
def _grid(count: int, log_step: float) -> tuple[Floats, Floats, Floats]:
    """Log times, the log width of each, and exp(-s t) there as pairs of reals.

    Times are evenly spaced, except that they close in geometrically on zero. The change is smooth,
    so the trapezoid rule stays accurate to rounding error for items of any length.
    """
    scale = 1 / (2 * count * log_step)
    u = np.arange(np.log(1e-9 / scale), 0.62 / scale + 1, log_step)
    t = scale * np.logaddexp(0, u)
    widths = scale * log_step / (1 + np.exp(-u)) / t
    return np.log(t), widths, np.exp(-np.outer(t, _frequencies(count))).view(float)


def _item_transforms(beta: Floats, sigma: Floats, count: int) -> Transforms:
    """E exp(-s T) for each item; shape: items, frequencies. Times are in periods."""
    transforms = np.empty((len(beta), count), complex)
    narrow = sigma < NARROW
    # Items of like spread need the same stretch of the same grid, and a few fit the cache.
    wide = np.argsort(sigma)[narrow.sum() :]
    for start in range(0, len(wide), 128):
        rows = wide[start : start + 128]
        transforms[rows] = _wide_transforms(beta[rows], sigma[rows], count)
    excess = np.maximum(np.expm1(sigma[narrow, None] ** 2), 1e-30)
    x = np.exp(beta[narrow, None]) * np.sqrt(1 + excess) * _frequencies(count)
    scale, unshifted = excess * (excess + 3) / 2, 2 / (excess + 3)
    transforms[narrow] = np.exp(-x * (1 - unshifted) - unshifted / scale * log1p(x * scale))
    return transforms


def _wide_transforms(beta: Floats, sigma: Floats, count: int) -> Transforms:
    log_step = min(0.2, 0.2 * 2 ** np.floor(np.log2(sigma.min() / 0.26)))
    log_times, widths, waves = _grid(count, float(log_step))
    lowest, highest = (beta - 8 * sigma).min(), (beta + 8 * sigma).max()
    first, last = np.searchsorted(log_times, [lowest, highest])
    masses = _densities(log_times[first:last], beta, sigma)
    masses *= widths[first:last]
    transforms = (masses @ waves[first:last]).view(complex)
    if first == 0:  # times before the grid count as zero
        before = np.arange(log_times[0] - log_step, lowest, -log_step)
        transforms += log_step * _densities(before, beta, sigma).sum(axis=1, keepdims=True)
    return transforms


def _densities(log_times: Floats, beta: Floats, sigma: Floats) -> Floats:
    """Of log time; shape: items, times."""
    density = log_times - beta[:, None]
    density *= density
    density *= -0.5 / sigma[:, None] ** 2
    np.exp(np.maximum(density, -60, out=density), out=density)  # underflow is slow
    density /= np.sqrt(2 * np.pi) * sigma[:, None]
    return density


def _stopped_at_random(each: Transforms, rows: Sequence[Ints], stops: list[Flags]) -> Transforms:
    """Per form, the mean over its stops of the running product of its `rows` of `each`.

    Horner's rule serves many forms at once, and spares the products that underflow.
    """
    shape = len(rows), max(map(len, rows))
    places, weights = np.zeros(shape, int), np.zeros(shape)
    for form, (own, flags) in enumerate(zip(rows, stops, strict=True)):
        places[form, : len(own)], weights[form, : len(own)] = own, flags[: len(own)] / flags.sum()
    totals = np.zeros((len(rows), each.shape[1]), complex)
    for start in range(0, len(rows), 64):  # as many as fit the cache
        some = slice(start, start + 64)
        for place, weight in zip(places[some].T[::-1], weights[some].T[::-1], strict=True):
            totals[some] += weight[:, None]
            totals[some] *= each[place]
    return totals


def _inverted(transforms: Transforms) -> tuple[Floats, Floats]:
    """Log times in the second quarter of the period, and each row's distribution function."""
    count = transforms.shape[1]
    size = 8 * count
    # The taper keeps detail from shorter octaves, too fine for this grid, from ringing into it.
    taper = np.exp(-36 * (np.arange(count) / count) ** 12)
    damped = np.fft.irfft(transforms * (size * taper / _frequencies(count)), size)
    points = np.arange(size // 4, size // 2) + 1
    below = damped[:, points] * np.exp(DAMPING * points / size) - 1 / np.expm1(DAMPING)
    return np.log(points / size), below
