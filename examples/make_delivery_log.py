"""Write delivery_log.csv.gz: 900 simulated people, on five forms of 40 items in random order.

Second-language candidates are slower, and some of them hurry at the end. Nine people know a fifth
of the 120 items, and P201 and P206 work together. delivery_items.csv gives the items' content.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ata_speed.analysis.logs.simulate import simulate_log

PEOPLE, ITEMS = 900, 120

if __name__ == "__main__":
    rng = np.random.default_rng(1)
    second = rng.random(PEOPLE) < 0.2
    # Five forms, each sharing half its items with the next.
    forms = [np.arange(start, start + 40) for start in range(0, ITEMS - 20, 20)]
    simulated = (
        simulate_log(PEOPLE, ITEMS, seed=2, forms=forms, speed_mean=0.04 - 0.2 * second)
        .with_hurrying(np.flatnonzero(second & (rng.random(PEOPLE) < 0.3)), rng, factor=2)
        .with_preknowledge(rng.choice(PEOPLE, 9, replace=False), np.arange(0, ITEMS, 5))
        .with_collusion(np.array([[200, 205]]), correlation=0.95)
    )
    languages = pd.DataFrame({"language": np.where(second, "second", "first")})
    table = replace(simulated, log=replace(simulated.log, attributes=languages)).table()
    table = table.astype({"score": int}).round({"time": 1}).sort_values(["person", "position"])
    path = Path(__file__).with_name("delivery_log.csv.gz")
    table.to_csv(path, index=False, compression={"method": "gzip", "mtime": 0})
    content = {
        "item": sorted(table["item"].unique()),
        "domain": rng.permutation(np.resize(["Algebra", "Geometry", "Number"], ITEMS)),
        "format": rng.choice(["choice", "short answer"], ITEMS, p=[0.7, 0.3]),
    }
    pd.DataFrame(content).to_csv(path.with_name("delivery_items.csv"), index=False)
