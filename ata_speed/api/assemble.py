"""Assemble forms from a spec."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from ata_speed.api.assemble_result import AssembleResult
from ata_speed.api.result import Folder
from ata_speed.assembly.options import DEFAULT_SECONDS, METHODS, Options
from ata_speed.assembly.run import assemble_spec
from ata_speed.errors import InputError, Mistakes
from ata_speed.problem.build import build_problem
from ata_speed.solvers.backend import check_solver
from ata_speed.solvers.milp import export_model
from ata_speed.spec.load import SpecSource, load_spec
from ata_speed.spec.model import Spec
from ata_speed.tables.reader import Source

__all__ = ["AssembleResult", "assemble"]


def assemble(
    spec: SpecSource,
    *,
    bank: Source | None = None,
    seconds: float = DEFAULT_SECONDS,
    seed: int = 0,
    best: bool = False,
    method: str = "auto",
    solver: str | None = None,
    export: str | os.PathLike[str] | None = None,
    out: Folder | None = None,
    progress: Callable[[str], None] | None = None,
) -> AssembleResult:
    """Assemble forms that meet a spec's rules and match its targets.

    Ctrl-C ends the run early with the best valid forms so far, and sets `interrupted`.

    Parameters
    ----------
    spec
        A workbook, a folder of CSV files, or a mapping of sheet names to DataFrames.
    bank
        A file or DataFrame that takes the place of the spec's own bank.
    seconds
        The longest the search may take.
    seed
        The same seed gives the same forms whenever the run ends by matching.
    best
        Spend all of `seconds` on getting closer, instead of stopping at the first match.
    method
        "auto" for the compiled search with the solver beside it, "milp" for the 0-1 model alone.
    solver
        The name of an installed PuLP solver to use in place of CBC.
    export
        An .lp or .mps file to write the 0-1 model to.
    out
        A folder for the report, the workbook, forms.csv and result.json.
    progress
        Called now and then with a line of text.
    """
    method = method.strip().lower()
    mistakes = Mistakes()
    if method not in METHODS:
        mistakes.add(f"There is no method '{method}'. Use {' or '.join(METHODS)}.")
    if not 0 < seconds < float("inf"):
        mistakes.add(f"seconds is {seconds:g}. Give a positive number, such as 60.")
    if not 0 <= seed < 2**30:
        mistakes.add(f"seed is {seed}. Give a whole number from 0 to {2**30 - 1}.")
    with mistakes.collect():
        solver = check_solver(solver)
    mistakes.raise_any()

    loaded = load_spec(spec, bank)
    _require_a_task(loaded)
    options = Options(seconds, seed, best, method, solver, progress or (lambda text: None))
    with AssembleResult.saving(out, loaded.files) as save:
        if export is not None:
            _export(loaded, Path(export), best)
        return save(AssembleResult(assemble_spec(loaded, options)))


def _require_a_task(spec: Spec) -> None:
    """Any single item would satisfy a spec that only describes a bank, as calibrate's does."""
    if not (spec.rules or spec.targets or spec.min_item_use):
        raise InputError(
            "this spec has no length, blueprint or targets, so it does not say what to assemble. "
            "Add them, or draft a spec from the bank: ata-speed init spec.xlsx --bank BANK."
        )


def _export(spec: Spec, path: Path, best: bool) -> None:
    try:
        # Written aside, so that a full disk or Ctrl-C leaves no half of a model.
        with TemporaryDirectory(prefix=".ata-speed-", dir=path.parent) as aside:
            export_model(build_problem(spec), Path(aside, path.name), best=best)
            Path(aside, path.name).replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from error
