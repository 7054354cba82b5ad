"""Turn a delivery log into a calibrated bank."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ata_speed.analysis.calibration.calibration import Calibration
from ata_speed.analysis.calibration.known import read_known_bank
from ata_speed.analysis.calibration.setup import Choices
from ata_speed.analysis.logs.reader import LogLayout, read_log
from ata_speed.api.result import Folder, Result, input_files
from ata_speed.errors import Mistakes
from ata_speed.report.calibrate import calibration_document
from ata_speed.report.document import Document
from ata_speed.spec.settings import read_settings
from ata_speed.tables.reader import Source


@dataclass(frozen=True, eq=False)
class CalibrateResult(Result):
    """Item and person parameters, and a spec to go on with."""

    command = "calibrate"
    file_names = (
        "bank.csv",
        "settings.csv",
        "groups.csv",
        "existing.csv",
        "sets.csv",
        "persons.csv",
    )
    calibration: Calibration

    @property
    def bank(self) -> pd.DataFrame:
        """The items with their parameters and standard errors."""
        return self.calibration.bank

    @property
    def persons(self) -> pd.DataFrame:
        """Each person's ability and speed: posterior means and SDs."""
        return self.calibration.fit.persons

    @property
    def groups(self) -> pd.DataFrame:
        """The distribution of speed in each group."""
        return self.calibration.groups

    @property
    def item_fit(self) -> pd.DataFrame:
        return self.calibration.checks.items

    @property
    def spec(self) -> dict[str, pd.DataFrame]:
        """The spec's sheets, which `time_limit` takes as they are."""
        sheets = dict(self.calibration.spec_sheets)
        return sheets | {"settings": sheets["settings"].query("setting != 'bank'")}

    @property
    def speed_sd(self) -> float | None:
        """None if too few people were scored to tell."""
        calibration = self.calibration
        return calibration.fit.population.speed_sd if calibration.knows_population else None

    @property
    def ability_speed_correlation(self) -> float | None:
        fit = self.calibration.fit
        return fit.population.correlation if fit.setup.width and self.speed_sd else None

    @property
    def converged(self) -> bool:
        return self.calibration.fit.converged

    @property
    def exit_status(self) -> int:
        return 0 if self.converged else 1

    def _details(self) -> Mapping[str, Any]:
        calibration, fit = self.calibration, self.calibration.fit
        has_scores, totals = bool(fit.setup.width), calibration.totals
        findings = self.item_fit.loc[self.item_fit["findings"] != "", ["item", "findings"]]
        return {
            "model": fit.setup.model,
            "joint": has_scores and not fit.setup.separate,
            "converged": self.converged,
            "people": calibration.log.shape[0],
            "items": calibration.log.shape[1],
            "responses": len(calibration.log.item),
            "speed_mean": fit.population.speed_mean,
            "speed_sd": self.speed_sd,
            "speed_sd_se": fit.speed_sd_se,
            "ability_mean": fit.population.ability_mean if has_scores else None,
            "ability_sd": fit.population.ability_sd if has_scores else None,
            "ability_speed_correlation": self.ability_speed_correlation,
            "ability_speed_correlation_se": fit.correlation_se,
            "groups": self.groups.rename(columns=lambda name: name.replace(" ", "_")),
            "item_correlations": calibration.item_correlations,
            "item_findings": findings,
            "total_times": totals and totals.to_dict(),
            "fit_seconds": fit.seconds,
            "notes": calibration.notes,
        }

    def _document(self) -> Document:
        return calibration_document(self.calibration)

    def _files(self) -> Mapping[str, pd.DataFrame]:
        sheets = {f"{name}.csv": sheet for name, sheet in self.calibration.spec_sheets.items()}
        sheets["persons.csv"] = self.persons
        return {n: sheet if n == "bank.csv" else sheet.round(6) for n, sheet in sheets.items()}


def calibrate(
    log: Source,
    *,
    model: str | None = None,
    bank: Source | None = None,
    by: str | None = None,
    persons: Source | None = None,
    sensitivity: bool = False,
    separate: bool = False,
    equivalent_groups: bool = False,
    scaling_constant: float | None = None,
    bank_time_unit: str | None = None,
    time_unit: str | None = None,
    layout: LogLayout | None = None,
    out: Folder | None = None,
) -> CalibrateResult:
    """Estimate item and person parameters from a delivery log.

    Parameters
    ----------
    log
        A path or DataFrame, long or wide.
    model
        "1pl", "2pl" or "3pl" jointly with the times, or "times" alone. By default the simplest
        that covers the bank's items; without any, the 2PL if the log has scores.
    bank
        A bank or a spec. Its known items stay fixed, and new ones land on their scale.
    by, persons
        An attribute of people whose values become the groups, and a table that holds it if the
        log does not.
    sensitivity
        Estimate each item's speed sensitivity, phi.
    separate
        Let times say nothing about abilities or IRT parameters.
    equivalent_groups
        People were assigned to forms at random, so forms need no items in common.
    scaling_constant, bank_time_unit
        Those of the bank, where no spec gives them.
    time_unit, layout
        The unit of the log's times, and how to read its columns where their headers do not say.
    out
        A folder for the spec, the report and the workbook. None writes nothing.
    """
    mistakes = Mistakes()
    constant = read_settings(
        None, {"scaling constant": scaling_constant}, mistakes
    ).scaling_constant
    mistakes.raise_any()
    known = None if bank is None else read_known_bank(bank, constant, bank_time_unit)
    inputs = (*input_files(log, persons), *(known.files if known else ()))
    with CalibrateResult.saving(out, inputs) as save:
        layout = (layout or LogLayout()).in_unit(time_unit)
        delivered = read_log(log, layout, attributes=[by] if by else [], persons=persons)
        population = known.population if known else None
        choices = Choices(model, sensitivity, separate, equivalent_groups, population)
        calibration = Calibration.of(delivered, known, choices, constant, by)
        return save(CalibrateResult(calibration, inputs=inputs))
