"""Adaptive testing: time control, the response-time prior, and speed against CBC.

Run as ``python -m benchmarks.adaptive``. All banks and people are simulated.
"""

import json
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

import ata_speed
from ata_speed.adaptive.pool import Design, Policy, Pool
from ata_speed.adaptive.simulation import answer
from ata_speed.adaptive.sitting import Sitting
from ata_speed.adaptive.takers import Takers
from ata_speed.api.adaptive_options import DEFAULT_RISK
from ata_speed.problem.model import Problem, Role
from ata_speed.solvers.deadline import Deadline
from ata_speed.solvers.milp import solve_milp
from ata_speed.solvers.outcome import Proof
from ata_speed.spec.load import load_spec
from benchmarks.measuring import command_cost

ROOT = Path(__file__).resolve().parents[1]
SPEC = ROOT / "specs" / "adaptive"


def with_rows(problem: Problem, rows: list[tuple[np.ndarray, float, float, Role]]) -> Problem:
    values, low, high, role = zip(*rows, strict=True)
    padded = [np.pad(row.astype(float), (0, problem.unit_count - len(row))) for row in values]
    added = len(rows)
    return replace(
        problem,
        matrix=vstack([problem.matrix, csr_array(np.array(padded))], "csr"),
        row_names=(*problem.row_names, *map(str, range(added))),
        role=np.append(problem.role, role),
        low=np.append(problem.low, low),
        high=np.append(problem.high, high),
        weight=np.append(problem.weight, np.zeros(added)),
        applies=np.ones((1, len(problem.role) + added), bool),
        approximate=np.zeros(len(problem.role) + added, bool),
        source=np.append(problem.source, np.zeros(added, int)),
        maximize=True,
    )


def step_problem(sitting: Sitting) -> tuple[Problem, np.ndarray]:
    """The 0-1 model of the shadow test that a sitting of one has just chosen, and its gains."""
    ability, given = sitting.ability(), sitting.given[0]
    (gains,) = sitting.pool.tables.information(ability.mean)
    rows = [(gains, -np.inf, np.inf, Role.OBJECTIVE)]
    if given.any():
        rows.append((given, given.sum(), np.inf, Role.REQUIRED))
    if (barred := sitting.barred()[0]).any():
        rows.append((barred, -np.inf, 0, Role.REQUIRED))
    if sitting.design.has_control:
        loads, constant = sitting.forecast(ability).tangent(sitting.units(sitting.shadow))
        left = sitting.limit - sitting.seconds - constant
        rows.append((loads[0], -np.inf, left[0], Role.REQUIRED))
    return with_rows(sitting.pool.problem, rows), gains


def against_cbc(spec: Path, design: Design, people: int, every: int = 1) -> None:
    """One person at a time, as in live delivery; CBC solves the same steps from the same rows."""
    pool = Pool(load_spec(spec))
    ours, theirs, whole, rest = [], [], [], []
    for person in range(people):
        takers = Takers(pool, 1, range(person, person + 1))
        sitting = Sitting(pool, Policy(design, DEFAULT_RISK), takers.groups, takers.lots)
        for position in range(pool.spec.forms[0].min_length):
            began = time.perf_counter()
            chosen = sitting.choose()
            ours.append(time.perf_counter() - began)
            if (position + person) % every == 0 and not sitting.cannot_fit[0]:
                problem, gains = step_problem(sitting)
                began = time.perf_counter()
                outcome = solve_milp(problem, Deadline(30))
                theirs.append(time.perf_counter() - began)
                assert outcome.proof is Proof.OPTIMAL and outcome.forms
                gains = gains[: problem.item_count]
                best, found = gains[outcome.forms[0]].sum(), gains[sitting.shadow[0]].sum()
                whole.append(1 - found / best)
                rest.append((best - found) / (best - gains[sitting.given[0]].sum()))
            answer(sitting, takers, chosen)
    mine, cbc = statistics.mean(ours), statistics.mean(theirs)
    print(
        f"{spec.name}, {design}: {mine * 1e3:.2f} ms an item against CBC's {cbc * 1e3:.0f} ms, "
        f"{cbc / mine:.0f} times faster. Information below the optimum over {len(whole)} shadow "
        f"tests: mean {np.mean(whole):.3%}, worst {max(whole):.2%}; "
        f"counting only items not yet given, mean {np.mean(rest):.3%}"
    )


def four_designs() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for extra in ([], ["--max-exposure", "25%"]):
            options = "--takers", "1000", *extra
            cost = command_cost(
                Path(folder), "simulate", str(SPEC), *options, "--out", "out", statuses=(0, 1)
            )
            print(f"\nsimulate {' '.join(options)}: {cost} with the report")
            designs = json.loads(Path(folder, "out", "result.json").read_text())["designs"]
            print(pd.DataFrame(designs).set_index("design").T.to_string())


def prior_gain(takers: int = 4000) -> None:
    """Mean squared error. The bank's domain shares are the blueprint; there is no time control."""
    bank = pd.read_csv(ROOT / "banks" / "adaptive.csv")
    rows = []
    for length in (10, 20):
        settings = {"scaling constant": 1, "length": length, "time limit": "2h", "speed sd": 0.24}
        rule = {"rule": "domains", "type": "items", "for each": "domain"}
        spec = {
            "settings": pd.DataFrame(settings.items(), columns=["setting", "value"]),
            "blueprint": pd.DataFrame([rule | {"min": length // 5, "max": 3 * length // 10}]),
            "bank": bank,
        }
        row, tails = ({"items": length, "people": who} for who in ("all", "|ability| > 1.5"))
        for correlation in (0.0, 0.2, 0.4, 0.6, 0.8):
            design = "time-prior" if correlation else "plain"
            result = ata_speed.simulate(
                spec, takers=takers, designs=[design], correlation=correlation
            )
            persons, column = result.persons, str(correlation or "no times")
            squares = (persons["estimate"] - persons["ability"]) ** 2
            row[column], tails[column] = (
                squares.mean(),
                squares[persons["ability"].abs() > 1.5].mean(),
            )
        rows += [row, tails]
    print(f"\nMean squared error by ability-speed correlation, {takers:,} people")
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3f}".format))
    print(
        f"The paper has 10 items at 0.6 about as accurate as 20 without times. Here: "
        f"{rows[0]['0.6']:.3f} against {rows[2]['no times']:.3f}"
    )


def live(people: int = 40) -> None:
    """Through the public object, with answers that owe nothing to the model."""
    pool, rng = ata_speed.AdaptiveTest.prepare(SPEC), np.random.default_rng(1)
    began, items = time.perf_counter(), 0
    for _ in range(people):
        test = ata_speed.AdaptiveTest(pool, design="both")
        while item := test.next_item():
            test.record(item, rng.integers(2), rng.lognormal(3.9, 0.5))
            items += 1
    print(f"AdaptiveTest, both: {(time.perf_counter() - began) / items * 1e3:.2f} ms an item")


if __name__ == "__main__":
    live()
    against_cbc(SPEC, Design.PLAIN, people=6, every=2)
    against_cbc(SPEC, Design.BOTH, people=10, every=2)
    against_cbc(ROOT / "specs" / "passages", Design.BOTH, people=6, every=9)
    four_designs()
    prior_gain()
