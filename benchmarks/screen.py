"""What `screen` finds, and how fast. Run as ``python -m benchmarks.screen [PART ...]``.

The parts are exam and planted, and on request large. Only exam uses real data.
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from ata_speed import screen
from ata_speed.analysis.logs.simulate import simulate_log
from ata_speed.analysis.screening.screening import screen_log
from benchmarks.log_runs import EXAM, measured

PEOPLE, CHEATS, PAIRS = 2000, 20, 10
SEEDS = range(1000, 1010)  # not those on which the screening rules were tuned


def exam() -> None:
    if not EXAM.is_dir():
        print("\nThe licensure exam is absent.")
        return
    log = pd.read_csv(EXAM / "credential_form1.csv.gz")
    suspected = (log["Flagged"] == 1).to_numpy()
    print(
        f"\nLicensure exam: {suspected.sum()} suspected candidates, {(~suspected).sum():,} others"
    )

    def tally(flags: pd.Series) -> str:
        others = flags[~suspected]
        return f"{flags[suspected].sum()} suspected, {others.sum()} others ({others.mean():.1%})"

    leaked = EXAM / "flagged_items.csv"
    for name, options in [
        ("default", {}),
        ("listed items", {"compromised": leaked}),
        ("textbook", {"textbook": True}),
    ]:
        result = screen(log, **options)
        pairs = result.pairs.loc[result.pairs["flagged"], ["person_1", "person_2"]]
        unsuspected = (~pairs.isin(set(log["EID"][suspected])).any(axis=1)).sum()
        print(f"  {name:12} {tally(result.persons['flagged'])}; {unsuspected} pairs of others")
        if "listed_items_p" in result.persons:
            print("    its test alone, at 1% each:", tally(result.persons["listed_items_p"] < 0.01))


def planted_once(items: int, order: str, hurrying: bool, cheating: bool, seed: int) -> list[int]:
    """Cheats found, pairs found, and false flags of people and of pairs."""
    rng = np.random.default_rng([seed, 3])
    simulated = simulate_log(
        PEOPLE, items, seed=seed, order="random" if order == "random" else "fixed"
    )
    guilty = rng.choice(PEOPLE, (CHEATS + 2 * PAIRS) * cheating, replace=False)
    cheats, pairs = guilty[:CHEATS], np.sort(guilty[CHEATS:].reshape(-1, 2))
    known = rng.choice(items, items // 5, replace=False)
    simulated = simulated.with_collusion(pairs).with_preknowledge(cheats, known)
    if hurrying:
        simulated = simulated.with_hurrying(rng.choice(PEOPLE, PEOPLE // 2, replace=False), rng)
    log = replace(simulated.log, position=None) if order == "unknown" else simulated.log
    screening = screen_log(log)
    assert screening.pairs
    flagged, table = screening.persons["flagged"].to_numpy(), screening.pairs.table
    found = set(table.loc[table["flagged"], ["person_1", "person_2"]].itertuples(False, None))
    true = {(log.person_ids[first], log.person_ids[second]) for first, second in pairs}
    return [
        flagged[cheats].sum(),
        len(found & true),
        np.delete(flagged, guilty).sum(),
        len(found - true),
    ]


def planted() -> None:
    print(
        f"\n{PEOPLE:,} simulated people, {len(SEEDS)} logs each: {CHEATS} know a fifth of the "
        f"items and are six times as fast on them;\n{PAIRS} pairs' residuals correlate at 0.9. "
        "False flags are per log."
    )
    for items, order, hurrying in product((40, 100), ("random", "fixed", "unknown"), (False, True)):
        (cheats, pairs, people, false_pairs), clean = (
            np.mean([planted_once(items, order, hurrying, cheating, seed) for seed in SEEDS], 0)
            for cheating in (True, False)
        )
        print(
            f"  {items:3} items, {order:7} order, {'half hurry' if hurrying else 'none hurry'}: "
            f"{cheats / CHEATS:4.0%} of cheats, {pairs / PAIRS:4.0%} of pairs; false {people:.1f} "
            f"people, {false_pairs:.1f} pairs; with no cheating {clean[2]:.1f} people"
        )


def large() -> None:
    print("\nAll pairs of 20,000 simulated people, by the command line")
    print("  200 items:", measured(simulate_log(20_000, 200, seed=1), "screen"))
    print("  60 of 600 items:", measured(simulate_log(20_000, 600, length=60, seed=1), "screen"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (exam, planted, large)}
    for name in sys.argv[1:] or list(parts)[:2]:
        parts[name]()
