"""Assemble three parallel forms from a spec made in code, then choose their time limit.

Run it as `python examples/assemble_forms.py`. The bank is simulated.
"""

from pathlib import Path

import pandas as pd

import ata_speed

BANK = Path(__file__).resolve().parents[1] / "banks" / "mathematics.csv"

spec = {
    "settings": {"forms": 3, "length": 40, "scaling constant": 1, "speed sd": 0.24},
    "bank": pd.read_csv(BANK),
    "blueprint": pd.DataFrame(
        [
            {"rule": "domains", "type": "items", "for each": "domain", "min": 9, "max": 11},
            {"rule": "deep items", "type": "items", "where": "dok = 3", "min": 10},
            {"rule": "reading load", "type": "sum", "of": "words", "max": 1800},
        ]
    ),
    "targets": pd.DataFrame(
        [
            ("information", -1, 7.5, "2%"),
            ("information", 1, 8.0, "2%"),
            ("mean time", None, "45min", "15s"),
            ("time variance", None, "equal", "2%"),
        ],
        columns=["measure", "at", "goal", "tolerance"],
    ),
}

result = ata_speed.assemble(spec, seed=1, out="ata-speed-output/example")
print(result)
if result.exit_status:
    raise SystemExit(result.exit_status)

print("\nItems per form and domain:", pd.crosstab(result.items.form, result.items.domain), sep="\n")
limit = ata_speed.time_limit(spec, forms=result.forms, out_of_time="5%")
print(f"\nIn {limit.common_limit_seconds / 60:.0f} minutes, at most 5% run out of time.")
