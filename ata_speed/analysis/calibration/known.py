"""The bank whose known items anchor a log, and that bank with the new estimates filled in."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ata_speed.errors import InputError
from ata_speed.models.speed import Population
from ata_speed.spec.bank import BANK_HEADERS
from ata_speed.spec.bank_folder import folder_of
from ata_speed.spec.bank_headers import SPELLINGS, TIME_SPELLINGS
from ata_speed.spec.bank_sets import with_time_headers
from ata_speed.spec.inputs import read_inputs
from ata_speed.spec.model import Bank
from ata_speed.spec.sheets import SpecSource
from ata_speed.tables.names import group_key, normalise
from ata_speed.tables.reader import Source, Table, is_workbook, read_table, sheet_names

DECIMALS = 6
_PARAMETERS = ("a", "b", "c", "rt_alpha", "rt_beta", "rt_phi")
_SIGNS_OF_IRT = {"b", "b1", "a1", "beta", "par1"}


@dataclass(frozen=True, eq=False)
class KnownBank:
    bank: Bank
    typed_headers: dict[str, str]  # of the columns that are not parameters
    scaling_constant: float | None
    population: Population | None
    reading_times: pd.DataFrame | None  # the sets sheet's ids and times
    multipliers: dict[str, float]  # of the groups with extra time, by `group_key`
    notes: tuple[str, ...]
    files: tuple[Path, ...]

    def require_readable_responses(self) -> None:
        """IRT parameters that cannot be read must not be quietly estimated anew."""
        if self.bank.responses is None and _SIGNS_OF_IRT & set(self.bank.attributes):
            raise InputError(
                f"{self.bank.why_no_responses} Here --bank may be a spec, --scaling-constant "
                "stands in for that setting, and --model times leaves scores out.",
                at=self.bank.origin,
            )


def read_known_bank(
    source: Source, scaling_constant: float | None = None, time_unit: str | None = None
) -> KnownBank:
    """From a bank, a spec, or the bank.csv of a spec folder, whose settings then apply."""
    spec = _spec_of(source)
    given = {"scaling constant": scaling_constant, "time unit": time_unit}
    table = None if spec else read_table(source, name="bank", expect=BANK_HEADERS)
    inputs = read_inputs(spec, table, given)
    inputs.mistakes.raise_any()
    bank, settings = inputs.bank, inputs.settings
    if table is None and (file := inputs.files[-1]) and "#" not in (settings.bank or ""):
        table = read_table(file, name="bank", expect=BANK_HEADERS)
    if bank.times:
        # Observed means and SDs are stand-ins, which the log improves on.
        modelled = np.zeros(bank.unit_count, bool)
        modelled[: len(bank.ids)] = pd.notna(bank.attributes.get("rt beta"))
        bank = replace(bank, times=replace(bank.times, q=np.where(modelled, bank.times.q, np.nan)))
    population = None
    if settings.speed_sd:
        mean = sum(group.share * group.speed_mean for group in inputs.groups)
        correlation = settings.ability_speed_correlation or 0.0
        population = Population(settings.speed_sd, correlation, speed_mean=mean)
    notes = (
        [f"The bank and its settings, but no rules, targets or forms, are from {spec}."]
        if spec
        else []
    )
    return KnownBank(
        bank,
        {n: typed for n, typed in (table.headers if table else {}).items() if n not in SPELLINGS},
        settings.scaling_constant,
        population,
        _reading_times(inputs.sheets),
        {group_key(g.name): g.limit_multiplier for g in inputs.groups if g.limit_multiplier != 1},
        (*notes, *bank.notes),
        tuple(dict.fromkeys(file for file in inputs.files if file)),
    )


def _reading_times(sheets: dict[str, Table]) -> pd.DataFrame | None:
    if "sets" not in sheets:
        return None
    table = with_time_headers(sheets["sets"], sheets.get("columns"))
    times = {
        name.replace("rt ", "rt_"): table.numbers(name) for name in TIME_SPELLINGS if name in table
    }
    return pd.DataFrame({"set": table.text("set")} | times) if times else None


def _spec_of(source: Source) -> SpecSource | None:
    if not isinstance(source, str | Path) or not (path := Path(source)).exists():
        return None
    if path.is_dir() or (is_workbook(path) and "settings" in sheet_names(path)):
        return path
    return folder_of(path)


def filled_bank(
    estimates: pd.DataFrame, known: KnownBank | None, model: str, scaling_constant: float
) -> pd.DataFrame:
    """Every row and column of the known bank, then the new items, in the bank's own units."""
    new = estimates.set_index("item").dropna(axis="columns", how="all")
    for column in {"a", "a_se"} & set(new):
        new[column] /= scaling_constant
    if model != "3pl" and (known is None or "c" not in known.bank.attributes):
        new = new.drop(columns="c", errors="ignore")
    order = [name + end for end in ("", "_se") for name in _PARAMETERS if name + end in new]
    if known is None:
        return new[order].round(DECIMALS).reset_index()

    if "rt_beta" in new:
        new["rt_beta"] -= np.log(known.bank.seconds_per_unit)
    old = known.bank.attributes.set_index("item")
    ours = {normalise(name): name for name in [*estimates, *_PARAMETERS]}
    old = old.rename(columns=known.typed_headers | ours)
    rows = old.index.append(new.index.difference(old.index, sort=False))
    table = old.reindex(index=rows, columns=list(dict.fromkeys([*old, *order])))
    for column in order:
        table[column] = new[column].round(DECIMALS).reindex(rows).fillna(table[column])
    # A column that only one side had must not leave the other side's items incomplete.
    if "a" in table and "a" not in old:
        table.loc[table.filter(regex="^b1?$").notna().any(axis=1) & table["a"].isna(), "a"] = 1.0
    if "rt_phi" in table:
        table.loc[table["rt_beta"].notna() & table["rt_phi"].isna(), "rt_phi"] = 1.0
    if "model" in table and "b" in new:
        table["model"] = table["model"].astype(object)
        table.loc[new.index[new["b"].notna()], "model"] = "3PL" if model == "3pl" else "2PL"
    return table.apply(_whole_numbers_as_such).reset_index(names="item")


def _whole_numbers_as_such(column: pd.Series) -> pd.Series:
    """So that a grade of 3 is not written back as 3.0."""
    is_whole = (
        column.dtype == float and (column.dropna() % 1 == 0).all() and column.abs().max() < 1e15
    )
    return column.astype("Int64") if is_whole and column.name not in _PARAMETERS else column
