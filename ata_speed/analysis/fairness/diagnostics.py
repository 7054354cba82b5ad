"""Summaries of MCMC draws, with the rank-normalised split R-hat and effective sample sizes
that Stan reports. Draws are arrays of quantity by chain by draw."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ata_speed.models.arrays import Floats

MASS = 0.95


def hpd_interval(draws: Floats) -> tuple[Floats, Floats]:
    """The shortest interval that holds 95% of each quantity's draws."""
    ordered = np.sort(_pooled(draws))
    inside = int(np.ceil(MASS * ordered.shape[1])) - 1
    start = (ordered[:, inside:] - ordered[:, :-inside]).argmin(axis=1)
    quantity = np.arange(len(ordered))
    return ordered[quantity, start], ordered[quantity, start + inside]


def summarise(draws: Floats) -> pd.DataFrame:
    """A row for each quantity: mean, median, sd, low, high, rhat, ess (bulk), tail_ess, mcse.

    A quantity with one value in all chains is marked `fixed`, and has no diagnostics.
    """
    half = draws.shape[2] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    lower, median, upper = np.quantile(_pooled(split), [0.05, 0.5, 0.95], axis=1)[..., None, None]
    bulk, folded = _normal_scores(split), _normal_scores(np.abs(split - median))
    low, high = hpd_interval(draws)
    sd = draws.std(axis=(1, 2), ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):  # chains that never moved
        columns = {
            "mean": draws.mean(axis=(1, 2)),
            "median": median.ravel(),
            "sd": sd,
            "low": low,
            "high": high,
            "rhat": np.maximum(_rhat(bulk), _rhat(folded)),
            "ess": _ess(bulk),
            "tail_ess": np.minimum(_ess(1.0 * (split <= lower)), _ess(1.0 * (split >= upper))),
            "mcse": sd / np.sqrt(_ess(split)),
        }
    fixed = np.ptp(_pooled(draws), axis=1) == 0
    summary = pd.DataFrame(columns).assign(fixed=fixed)
    summary.loc[fixed, ["rhat", "ess", "tail_ess", "mcse"]] = np.nan
    return summary


def _pooled(draws: Floats) -> Floats:
    return draws.reshape(len(draws), draws.shape[1] * draws.shape[2])


def _normal_scores(draws: Floats) -> Floats:
    ranks = pd.DataFrame(_pooled(draws).T).rank().to_numpy().T
    return ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(draws.shape)


def _variances(draws: Floats) -> tuple[Floats, Floats]:
    """The variance within chains, and the estimate of the posterior variance."""
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (1 - 1 / draws.shape[2]) + draws.mean(axis=2).var(axis=1, ddof=1)


def _rhat(draws: Floats) -> Floats:
    within, total = _variances(draws)
    return np.sqrt(total / within)


def _ess(draws: Floats) -> Floats:
    """Autocorrelations are summed in pairs while these stay positive and falling (Geyer)."""
    _, num_chains, length = draws.shape
    within, total = _variances(draws)
    spectrum = np.fft.rfft(draws - draws.mean(axis=2, keepdims=True), 2 * length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    autocovariance = np.fft.irfft(power)[:, : length - length % 2] / length
    correlation = 1 - (within[:, None] - autocovariance) / total[:, None]
    correlation[:, 0] = 1
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    size = num_chains * length
    return size / np.maximum(2 * np.maximum(pairs, 0).sum(axis=1) - 1, 1 / np.log10(size))
