"""Time to match, of the default method and of solvers alone: `python -m benchmarks.assembly`.

Each time runs from a loaded spec to verified forms. A case that maximizes or minimizes counts as
matched once it is within 0.3% of the bound that the default method proved, and one with
preferences once they cost no more than in the default method's best run.
"""

import argparse
import math
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from ata_speed.assembly.options import CLOSE_ENOUGH, Options
from ata_speed.assembly.run import assemble_spec
from ata_speed.errors import InputError
from ata_speed.problem.build import build_problem
from ata_speed.problem.checks import SLACK
from ata_speed.problem.verdict import Verdict, judge
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.linear import ModelTooLarge
from ata_speed.spec.load import load_spec
from ata_speed.spec.model import Spec
from benchmarks.baselines import BASELINES
from benchmarks.cases import CASES, write_cases
from benchmarks.measuring import machine, markdown_head, markdown_row

QUICK_CASES = ("single", "parallel", "scarce")


@dataclass(frozen=True)
class Run:
    seconds: float
    matched: bool
    result: str  # what was reached instead of a match


@dataclass(frozen=True)
class Standard:
    """What a match takes beyond the rules and targets."""

    bound: float | None
    shortfall: float


def measured(seconds: float, verdict: Verdict | None, standard: Standard) -> Run:
    bound = standard.bound
    if verdict is None or not verdict.rules_met:
        return Run(seconds, False, "none")
    if not verdict.matched:
        return Run(seconds, False, f"deviation {verdict.deviation:.3g}")
    if verdict.objective is not None:
        close = bound is not None and abs(verdict.objective - bound) <= CLOSE_ENOUGH * abs(bound)
        return Run(seconds, close, f"value {verdict.objective:.4g}")
    cheap = verdict.shortfall <= standard.shortfall + SLACK
    return Run(seconds, cheap, f"shortfall {verdict.shortfall:.4g}")


def run_default(spec: Spec, seeds: int, seconds: float) -> tuple[list[Run], Standard]:
    """A run for each seed, and the standard that they set."""
    results = [assemble_spec(spec, Options(seconds, seed)) for seed in range(seeds)]
    verdicts = [own.forms and judge(spec, own.forms) for own in results]
    shortfall = min((own.shortfall for own in verdicts if own and own.passed), default=0.0)
    standard = Standard(results[0].bound, shortfall)
    pairs = zip(results, verdicts, strict=True)
    return [measured(own.solve_seconds, verdict, standard) for own, verdict in pairs], standard


def run_baseline(name: str, spec: Spec, seed: int, seconds: float, standard: Standard) -> Run:
    began = time.perf_counter()
    try:
        forms = BASELINES[name](build_problem(spec), Deadline(seconds), seed)
    except ModelTooLarge:
        return Run(seconds, False, "too large")
    run = measured(0, forms and judge(spec, forms), standard)
    # One that gave up early has not matched within the budget either.
    return Run(time.perf_counter() - began if run.matched else seconds, run.matched, run.result)


def median_run(runs: Sequence[Run]) -> Run:
    """Runs that never matched count as slowest, so the median matched only if most did."""
    ordered = sorted(runs, key=lambda run: (not run.matched, run.seconds))
    middle = ordered[(len(runs) - 1) // 2 : len(runs) // 2 + 1]
    seconds = statistics.mean(run.seconds for run in middle)
    return Run(seconds, middle[-1].matched, middle[-1].result)


def speed_up(default: Run, baselines: Sequence[Run]) -> str:
    """Over the best baseline.

    >>> speed_up(Run(0.1, True, ""), [Run(60, False, "none"), Run(33, True, "")])
    '330x'
    >>> speed_up(Run(0.1, True, ""), [Run(60, False, "none")])
    '> 600x'
    """
    if not default.matched or not baselines:
        return ""
    best = min(baselines, key=lambda run: (not run.matched, run.seconds))
    ratio = best.seconds / default.seconds
    shown = f"{math.floor(ratio + 1e-9):,}" if ratio >= 10 else f"{ratio:.2g}"
    return f"{'' if best.matched else '> '}{shown}x"


def cell(run: Run) -> str:
    if run.matched:
        return f"{run.seconds:.3g} s"
    return run.result if run.result == "too large" else f"> {run.seconds:.3g} s ({run.result})"


def table(cases: Sequence[Path], options: argparse.Namespace) -> Iterator[str]:
    """Lines of Markdown, each as soon as it is known."""
    headers = ["Case", "Items", "Forms", "Matched", "Median", "Slowest", *options.baselines]
    yield markdown_head([*headers, "Speed-up"])
    for path in cases:
        spec = load_spec(path)
        assemble_spec(spec, Options(seconds=0.05))  # loads the compiled search, which is not timed
        runs, standard = run_default(spec, options.seeds, options.seconds)
        others = [
            median_run(
                [
                    run_baseline(name, spec, seed, options.baseline_seconds, standard)
                    for seed in range(options.baseline_seeds)
                ]
            )
            for name in options.baselines
        ]
        default, slowest = median_run(runs), max(runs, key=lambda r: (not r.matched, r.seconds))
        matched = f"{sum(run.matched for run in runs)} of {len(runs)}"
        size = f"{len(spec.bank.ids):,}", f"{spec.form_count:,}"
        times = map(cell, (default, slowest, *others))
        yield markdown_row([path.stem, *size, matched, *times, speed_up(default, others)])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="one spec folder or workbook per case")
    add("--cases", nargs="+", help=f"names, or 'all'. Generated: {', '.join(CASES)}")
    add("--seeds", type=int, default=10)
    add("--seconds", type=float, default=60, help="the default method's budget")
    installed = [name for name in BASELINES if "highs" not in name or find_spec("highspy")]
    add("--baselines", nargs="*", choices=installed, default=installed, help="none if empty")
    add("--baseline-seconds", type=float, default=8, help="the budget of each baseline run")
    add("--baseline-seeds", type=int, default=1)
    add("--size", type=float, default=1, help="scales the generated cases")
    add("--bank-seed", type=int, default=1)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if min(options.seeds, options.baseline_seeds) < 1:
        parser.error("there must be at least one seed")
    if options.folder and not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    with tempfile.TemporaryDirectory() as scratch:
        if options.folder:
            specs = (p for p in options.folder.iterdir() if p.is_dir() or p.suffix == ".xlsx")
            known = {path.name: path for path in sorted(specs)}
        else:
            known = {name: Path(scratch, name) for name in CASES}
        names = options.cases or (["all"] if options.folder else QUICK_CASES)
        names = list(known) if names == ["all"] else names
        if unknown := [name for name in names if name not in known]:
            parser.error(f"no case {', '.join(unknown)}; choose from {', '.join(known)}")
        if not options.folder:
            write_cases(Path(scratch), names, options.size, options.bank_seed)
        print(
            f"{machine()}, cbcbox {version('cbcbox')}. "
            f"Baselines: {options.baseline_seconds:g} s each.\n"
        )
        try:
            for line in table([known[name] for name in names], options):
                print(line, flush=True)
        except InputError as error:
            parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
