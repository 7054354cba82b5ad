"""Compare designs for an adaptive test on simulated people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ata_speed.adaptive.blueprint import LONGEST_TEST, ImpossibleBlueprint
from ata_speed.adaptive.exposure import check_rate
from ata_speed.adaptive.pool import Design, Pool, parse_design, require_timing
from ata_speed.adaptive.simulation import Progress, Simulation, run_simulation
from ata_speed.adaptive.sitting import FINISHED
from ata_speed.adaptive.summary import Summary, summarize
from ata_speed.api import adaptive_options as options
from ata_speed.api.options import Duration
from ata_speed.api.result import Folder, Result
from ata_speed.errors import InputError
from ata_speed.report.document import Document, Table
from ata_speed.report.simulate import design_table, impossible_document, simulation_document
from ata_speed.spec.load import SpecSource, load_spec
from ata_speed.tables.reader import Source

MOST_TAKERS = 100_000
MOST_ANSWERS = 10_000_000
MOST_WORKERS = 256


@dataclass(frozen=True, eq=False)
class SimulateResult(Result):
    """How each design fared. If no test can meet the blueprint, the tables are empty."""

    command = "simulate"
    file_names = ("designs.csv", "persons.csv", "tests.csv", "exposure.csv")
    simulation: Simulation | None = None
    outcome: Summary | None = None
    impossible: ImpossibleBlueprint | None = None

    @property
    def designs(self) -> pd.DataFrame:
        return self.outcome.designs if self.outcome else pd.DataFrame()

    @property
    def by_ability(self) -> pd.DataFrame:
        return self.outcome.by_ability if self.outcome else pd.DataFrame()

    @property
    def by_speed(self) -> pd.DataFrame:
        return self.outcome.by_speed if self.outcome else pd.DataFrame()

    @property
    def by_group(self) -> pd.DataFrame:
        return self.outcome.by_group if self.outcome else pd.DataFrame()

    @property
    def exposure(self) -> pd.DataFrame:
        return self.outcome.exposure if self.outcome else pd.DataFrame()

    @property
    def persons(self) -> pd.DataFrame:
        return self.simulation.persons if self.simulation else pd.DataFrame()

    @property
    def tests(self) -> pd.DataFrame:
        """Every test delivered, as a forms table that `audit` takes."""
        if self.simulation is None:
            return pd.DataFrame()
        rows, places = np.nonzero(self.simulation.tests != FINISHED)
        names = self.persons["design"] + " " + self.persons["person"].astype(str)
        items = np.array(self.simulation.pool.bank.ids, object)[self.simulation.tests[rows, places]]
        return pd.DataFrame({"form": names.to_numpy()[rows], "position": places + 1, "item": items})

    @property
    def exit_status(self) -> int:
        if self.outcome is None:
            return 1
        return int(self.designs[["violations", "overexposed_items"]].to_numpy().any())

    def _details(self) -> Mapping[str, Any]:
        if self.impossible:
            conflict, explanation = self.impossible.conflict, self.impossible.messages
            return {"designs": [], "conflict": conflict, "explanation": explanation}
        assert self.simulation
        pool = self.simulation.pool
        return {
            "designs": self.designs,
            "takers": self.simulation.takers,
            "limit_seconds": pool.limit,
            "risk": self.simulation.risk,
            "max_exposure": self.simulation.max_exposure,
            "ability_speed_correlation": pool.correlation,
            "by_ability": self.by_ability,
            "by_speed": self.by_speed,
            "by_group": self.by_group,
            "left_out": pool.left_out,
            "notes": pool.notes,
        }

    def _document(self) -> Document:
        if self.impossible:
            return impossible_document(self.impossible.messages)
        assert self.simulation and self.outcome
        return simulation_document(self.simulation, self.outcome)

    def _summary(self) -> Sequence[str | Table]:
        return [design_table(self.designs, brief=True)] if self.outcome else []

    def _files(self) -> Mapping[str, pd.DataFrame]:
        if self.impossible:
            return {}
        tables = (self.designs, self.persons.round(4), self.tests, self.exposure)
        return dict(zip(self.file_names, tables, strict=True))


def simulate(
    spec: SpecSource,
    *,
    bank: Source | None = None,
    takers: int = 1000,
    designs: str | Sequence[str] | None = None,
    risk: float | str = options.DEFAULT_RISK,
    max_exposure: float | str | None = None,
    limit: Duration | None = None,
    correlation: float | str | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
    out: Folder | None = None,
) -> SimulateResult:
    """Give the same simulated people adaptive tests under a spec's blueprint and time limit.

    Parameters
    ----------
    designs
        Any of `plain`, `time-prior`, `time-control` and `both`; by default all four.
    risk
        The chance of running out of time that time control plans for before each item.
    max_exposure
        The highest share of tests that an item may be on.
    limit, correlation
        Replace the spec's `time limit` and `ability speed correlation`.
    workers
        By default one per core. The results are the same for any number.
    progress
        Called now and then with how many tests are done, and how many there are.
    out
        A folder for the report, the workbook and the tables. None writes nothing.
    """
    takers = options.whole_number("--takers", takers, 1, MOST_TAKERS)
    seed = options.whole_number("--seed", seed, 0, 2**63 - 1)
    jobs = -1 if workers is None else options.whole_number("--workers", workers, 1, MOST_WORKERS)
    chosen, planned = _designs(designs), options.risk_option(risk)
    rate = options.exposure_option(max_exposure)
    loaded = options.with_overrides(load_spec(spec, bank), limit, correlation)
    require_timing(loaded, limit=True)
    per_taker = len(chosen) * min(loaded.forms[0].max_length or 0, LONGEST_TEST)
    if takers * per_taker > MOST_ANSWERS:
        raise InputError(
            f"a simulation holds at most {MOST_ANSWERS:,} answers. Lower --takers to "
            f"{MOST_ANSWERS // per_taker:,}, or name fewer designs."
        )
    with SimulateResult.saving(out, loaded.files) as save:
        try:
            pool = Pool(loaded)
        except ImpossibleBlueprint as error:
            return save(SimulateResult(impossible=error, inputs=loaded.files, seed=seed))
        if rate is not None:
            check_rate(pool, rate)
        simulation = run_simulation(
            pool,
            chosen,
            takers,
            risk=planned,
            max_exposure=rate,
            seed=seed,
            workers=jobs,
            progress=progress,
        )
        outcome = summarize(simulation)
        return save(SimulateResult(simulation, outcome, inputs=loaded.files, seed=seed))


def _designs(names: str | Sequence[str] | None) -> list[Design]:
    if names is None:
        return list(Design)
    listing = [names] if isinstance(names, str) else names
    wanted = {parse_design(name) for entry in listing for name in str(entry).split(",")}
    if not wanted:
        raise InputError(f"name at least one design: {', '.join(Design)}.")
    return [design for design in Design if design in wanted]
