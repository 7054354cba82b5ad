"""The figures that need no model: completion rates, Cohen's d and Cronbach's alpha."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ata_speed.analysis.fairness.design import Group
from ata_speed.analysis.fairness.responses import Responses
from ata_speed.models.arrays import Flags, Ints

Z_95 = 1.959964


def cronbach_alpha(correct: Flags) -> float:
    """Alpha of a person by item table; NaN if the total score does not vary."""
    p, total_variance = correct.mean(axis=0), correct.sum(axis=1).var()
    if total_variance == 0:
        return np.nan
    return float(len(p) / (len(p) - 1) * (1 - p @ (1 - p) / total_variance))


def cohen_d(focal: Ints, baseline: Ints) -> tuple[float, float]:
    """The difference in pooled SDs, and its large-sample standard error."""
    size = len(focal) + len(baseline)
    squares = len(focal) * focal.var() + len(baseline) * baseline.var()
    if squares == 0:
        return np.nan, np.nan
    d = (focal.mean() - baseline.mean()) / np.sqrt(squares / (size - 2))
    return d, np.sqrt(size / (len(focal) * len(baseline)) + d**2 / (2 * size))


def _counts(responses: Responses) -> dict[str, Ints]:
    return {
        "reached": responses.num_reached,
        "attempted": responses.attempted.sum(axis=1),
        "correct": responses.score,
    }


def group_table(responses: Responses, groups: Sequence[Group]) -> pd.DataFrame:
    counts, correct = _counts(responses), responses.by_item(responses.correct)
    share_reached = responses.num_reached / len(responses.item_ids)
    return pd.DataFrame(
        {
            "term": group.term,
            "level": group.level,
            "people": group.members.sum(),
            "finished": (share_reached[group.members] == 1).mean(),
            "reached_three_quarters": (share_reached[group.members] >= 0.75).mean(),
            **{name: values[group.members].mean() for name, values in counts.items()},
            "alpha": cronbach_alpha(correct[group.members]),
        }
        for group in groups
    )


def difference_table(responses: Responses, groups: Sequence[Group]) -> pd.DataFrame:
    """Each group minus its baseline, in items reached, attempted and correct."""
    rows, counts = [], _counts(responses)
    for group in groups:
        if group.baseline is None:
            continue
        baseline = groups[group.baseline]
        for measure, values in counts.items():
            ours, theirs = values[group.members], values[baseline.members]
            d, error = cohen_d(ours, theirs)
            names = group.term, group.level, baseline.level, measure
            interval = d - Z_95 * error, d + Z_95 * error
            rows.append((*names, ours.mean() - theirs.mean(), d, *interval))
    columns = ["term", "level", "baseline", "measure", "difference", "d", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def position_table(responses: Responses, groups: Sequence[Group]) -> pd.DataFrame:
    """The proportions of each group that reached, attempted and solved each position."""
    return pd.concat(
        [
            pd.DataFrame(
                {
                    "term": group.term,
                    "level": group.level,
                    "position": np.arange(1, len(responses.item_ids) + 1),
                    "reached": responses.reached[group.members].mean(axis=0),
                    "attempted": responses.attempted[group.members].mean(axis=0),
                    "correct": responses.correct[group.members].mean(axis=0),
                }
            )
            for group in groups
        ],
        ignore_index=True,
    )
