from pathlib import Path

import numpy as np
import pandas as pd

from ata_speed import assemble, audit

ROOT = Path(__file__).resolve().parents[2]


def test_assembled_forms_are_as_speeded_as_the_reference_at_every_speed(simulate):
    """Judged by simulation, each speed at the limit where the reference's risk is 20%."""
    spec = ROOT / "specs/parallel-forms"
    bank = pd.read_csv(ROOT / "banks/mathematics.csv", index_col="item")
    reference = bank.loc[pd.read_csv(spec / "reference.csv")["item"]]
    assembled = assemble(spec, seed=1).forms
    unmatched = pd.read_csv(ROOT / "banks/mathematics-forms.csv")

    def largest_gap(forms, speed):
        speeds = np.full(50_000, speed)
        limit = np.quantile(simulate(reference, speeds).sum(axis=1), 0.8)
        totals = [
            simulate(bank.loc[f["item"]], speeds).sum(axis=1) for _, f in forms.groupby("form")
        ]
        return max(abs(np.mean(total > limit) - 0.2) for total in totals)

    for speed in (-0.3, 0.0, 0.3):
        assert largest_gap(assembled, speed) < 0.025
    assert largest_gap(unmatched, 0.0) > 0.05  # so the bound above is not met by any forms
    spread = audit(spec, forms=assembled).risk_spread
    assert len(spread) == 4 and spread["largest_gap"].abs().max() < 0.03
