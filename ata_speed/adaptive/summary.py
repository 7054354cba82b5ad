"""A simulation's error, time and exposure, by design."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ata_speed.adaptive.exposure import allowance
from ata_speed.adaptive.pool import Design
from ata_speed.adaptive.simulation import Simulation
from ata_speed.adaptive.sitting import FINISHED

ABILITY_EDGES = np.arange(-1.5, 1.6, 0.5)
SPEED_BANDS = 8
_ESTIMATES = {
    "": "estimate",
    "_from_scores": "estimate_from_scores",
    "_at_limit": "estimate_at_limit",
}


@dataclass(frozen=True, eq=False)
class Summary:
    """Every table has a `design` column; docs/simulate.md explains the others."""

    designs: pd.DataFrame
    by_ability: pd.DataFrame
    by_speed: pd.DataFrame
    by_group: pd.DataFrame
    exposure: pd.DataFrame


def summarize(simulation: Simulation) -> Summary:
    persons, exposure = simulation.persons, _exposure(simulation)
    items, takers = exposure.groupby("design", sort=False), simulation.takers
    pairs = exposure["tests"] * (exposure["tests"] - 1)
    designs = _figures(persons).drop(columns=["ability", "speed"]).set_index("design")
    designs["max_exposure"] = items["exposure"].max()
    designs["unused_items"] = items["tests"].agg(lambda tests: (tests == 0).sum())
    shared = pairs.groupby(exposure["design"]).sum() / (takers * (takers - 1) or np.nan)
    designs["overlap"] = shared / designs["mean_items"]
    designs["overexposed_items"] = items["overexposed"].sum()

    speeds = persons["speed"]
    edges = speeds.mean() + speeds.std(ddof=0) * ndtri(np.arange(1, SPEED_BANDS) / SPEED_BANDS)
    return Summary(
        designs.reset_index(),
        _by_band(persons, "ability", ABILITY_EDGES),
        _by_band(persons, "speed", edges),
        _figures(persons, "group"),
        exposure,
    )


def _figures(persons: pd.DataFrame, *by: str) -> pd.DataFrame:
    errors = {end: persons[name] - persons["ability"] for end, name in _ESTIMATES.items()}
    squares = {f"rmse{end}": error**2 for end, error in errors.items()}
    grouped = persons.assign(error=errors[""], **squares).groupby(["design", *by], sort=False)
    figures = grouped.agg(
        people=("person", "size"),
        ability=("ability", "mean"),
        speed=("speed", "mean"),
        out_of_time=("out_of_time", "mean"),
        **{name: (name, "mean") for name in squares},
        bias=("error", "mean"),
        violations=("violation", "sum"),
        mean_items=("items", "mean"),
        mean_seconds=("seconds", "mean"),
        quickest_taken=("quickest_taken", "mean"),
    )
    figures[list(squares)] **= 0.5
    figures = figures.reset_index()
    controlled = figures["design"].isin([design for design in Design if design.has_control])
    return figures.assign(quickest_taken=figures["quickest_taken"].where(controlled))


def _by_band(persons: pd.DataFrame, trait: str, edges: np.ndarray) -> pd.DataFrame:
    banded = persons.assign(band=np.searchsorted(edges, persons[trait]))
    figures = _figures(banded.sort_values("band", kind="stable"), "band")
    band, ends = figures.pop("band"), np.concatenate([[np.nan], edges, [np.nan]])
    figures.insert(1, "from", ends[band])
    figures.insert(2, "to", ends[band + 1])
    return figures


def _exposure(simulation: Simulation) -> pd.DataFrame:
    """Of every item that is not excluded. Anchors are on every test, whatever the maximum."""
    pool, takers = simulation.pool, simulation.takers
    most = allowance(simulation.max_exposure or 1.0, takers, takers)
    frames = []
    by_design = np.split(simulation.tests, len(simulation.designs))
    for design, tests in zip(simulation.designs, by_design, strict=True):
        counts = np.bincount(tests[tests != FINISHED], minlength=len(pool.bank.ids))
        columns = {
            "design": design.value,
            "item": pool.bank.ids,
            "tests": counts,
            "exposure": counts / takers,
            "overexposed": (counts > most) & ~pool.anchors,
        }
        frames.append(pd.DataFrame(columns)[pool.usable])
    return pd.concat(frames, ignore_index=True)
