"""Time and memory of every job, at usual size and ten times that: `python -m benchmarks.jobs`.

Cold is the command with empty numba and matplotlib caches, warm the command run again. Both read
the inputs and write every output. Python is the function called on the same files in a session
that has used it before; it works out the whole JSON result, and writes no report.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from uuid import uuid4

import ata_speed
from benchmarks import job_inputs as inputs
from benchmarks.measuring import Cost, call_cost, command_cost, machine, markdown_head, markdown_row


@dataclass(frozen=True)
class Job:
    write_inputs: Callable[[Path, int, int], str]
    arguments: str
    call: Callable[[int], object]  # of the scale
    statuses: tuple[int, ...] = (0,)


JOBS = {
    "init": Job(
        inputs.bank,
        "{out}.xlsx --bank bank.csv --scaling-constant 1",
        lambda _: ata_speed.init(f"{uuid4()}.xlsx", "bank.csv", scaling_constant=1),
    ),
    "convert": Job(
        inputs.testdesign,
        "testdesign --pool pool.csv --attributes attributes.csv --constraints constraints.csv",
        lambda _: ata_speed.convert("testdesign", "pool.csv", "attributes.csv", "constraints.csv"),
    ),
    "assemble": Job(inputs.spec, "spec", lambda _: ata_speed.assemble("spec")),
    "time-limit": Job(
        inputs.forms,
        "spec --forms forms.csv --out-of-time 5%",
        lambda _: ata_speed.time_limit("spec", forms="forms.csv", out_of_time="5%"),
    ),
    "audit": Job(
        inputs.forms,
        "spec --forms forms.csv",
        lambda _: ata_speed.audit("spec", forms="forms.csv"),
        statuses=(1,),
    ),
    "calibrate": Job(inputs.log, "log.csv", lambda _: ata_speed.calibrate("log.csv")),
    "screen": Job(inputs.log, "log.csv", lambda _: ata_speed.screen("log.csv")),
    "fairness": Job(
        inputs.responses,
        "responses.csv --by gender condition",
        lambda _: ata_speed.fairness("responses.csv", ["gender", "condition"]),
    ),
    "simulate": Job(
        inputs.adaptive_spec,
        "spec --takers {takers}",
        lambda scale: ata_speed.simulate("spec", takers=inputs.takers(scale)),
    ),
}


def call(name: str, folder: Path, scale: int) -> None:
    with chdir(folder):
        JOBS[name].call(scale).to_dict()


def command(name: str, folder: Path, scale: int, out: str, caches: Path) -> Cost:
    job = JOBS[name]
    arguments = job.arguments.format(out=out, takers=inputs.takers(scale)).split()
    environment = {key: str(caches / key) for key in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
    return command_cost(
        folder, name, *arguments, "--out", out, environment=environment, statuses=job.statuses
    )


def rows(name: str, scratch: Path, scale: int, seed: int) -> Iterator[list[str]]:
    """Caches do not depend on the input, so only the usual size is run cold."""
    usual, caches = scratch / f"{name}-1", scratch / f"{name}-caches"
    for times in sorted({1, scale}):
        (folder := scratch / f"{name}-{times}").mkdir(parents=True)
        size = JOBS[name].write_inputs(folder, times, seed)
        cold = command(name, folder, times, "cold", caches) if times == 1 else ""
        warm = command(name, folder, times, "warm", caches)
        python = call_cost(partial(call, name, folder, times), first=partial(call, name, usual, 1))
        yield [f"`{name}`", size, str(cold), str(warm), str(python)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"all by default: {', '.join(JOBS)}")
    parser.add_argument("--seed", type=int, default=1, help="of the simulated inputs")
    parser.add_argument("--scale", type=int, default=10, help="of the larger size; 1 for none")
    parser.add_argument("--keep", type=Path, help="a new folder to leave inputs and outputs in")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.jobs if name not in JOBS]:
        parser.error(f"no job {', '.join(unknown)}; choose from {', '.join(JOBS)}")
    if options.scale < 1:
        parser.error("the scale must be at least 1")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    print(f"{machine()}. Simulated inputs, seed {options.seed}. Wall time and peak memory.\n")
    print(markdown_head(["Job", "Input", "Command, cold", "Command, warm", "Python"]), flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).resolve()
        for name in dict.fromkeys(options.jobs or JOBS):
            for row in rows(name, scratch, options.scale, options.seed):
                print(markdown_row(row), flush=True)


if __name__ == "__main__":
    main()
