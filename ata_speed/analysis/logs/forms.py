"""The forms behind a log, in which people stop early and skip items."""

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Flags, Ints

# A set of items counts as a form if this many people, and this share of them, took it.
FEWEST_ON_A_FORM, SMALLEST_SHARE_ON_A_FORM = 10, 0.01
SHORT_FORM_SHARE = 0.25  # so many who end at one place of a longer form had a shorter one
LIKE = 0.75  # of a person's items that lie on a form, for them to tell what it lacks
MOST_FRUITLESS_TRIES = 5
SAMPLE_FORMS = 5


def common_forms(log: Log) -> list[Ints]:
    """The forms that many took, the commonest first, each in its usual order."""
    takers, met = np.bincount(log.form_of), _item_sets(log)
    lengths = met.sum(axis=1)
    enough = max(min(FEWEST_ON_A_FORM, log.shape[0]), SMALLEST_SHARE_ON_A_FORM * log.shape[0])
    placed, found, fruitless = np.zeros(len(takers), bool), [], 0
    first_taker = np.unique(log.form_of, return_index=True)[1]
    for seed in np.argsort(-lengths, kind="stable"):
        is_rare = takers[seed] < enough
        if placed[seed] or (is_rare and fruitless >= MOST_FRUITLESS_TRIES):
            continue
        items = log.item[log.responses_of(first_taker[seed])]
        if is_rare:
            items = _with_skipped(
                items, met, ~placed & (met[:, items].sum(axis=1) >= LIKE * lengths)
            )
        within = ~placed & (met[:, items].sum(axis=1) == lengths)
        people = takers[within].sum()
        if people < enough:
            fruitless += 1
            continue
        found.append((people, _in_order(log, items, within)))
        is_shorter_form = (lengths < len(items)) & (
            takers >= max(enough, SHORT_FORM_SHARE * people)
        )
        placed |= within & ~is_shorter_form
    return [items for _, items in sorted(found, key=lambda form: -form[0])]


def sample_forms(log: Log) -> list[Ints]:
    """Where everyone had their own items: a few of the longer tests, which nobody cut short."""
    lengths = log.per_person()
    takers = np.unique(log.form_of, return_index=True)[1]
    usual = takers[lengths[takers] == np.quantile(lengths, 0.9, method="higher")]
    return [log.items_of(taker) for taker in usual[:SAMPLE_FORMS]]


def _item_sets(log: Log) -> csc_array:
    """The distinct sets of items that people met, by items."""
    is_first = np.zeros(log.shape[0], bool)
    is_first[np.unique(log.form_of, return_index=True)[1]] = True
    rows = is_first[log.person]
    places = log.form_of[log.person[rows]], log.item[rows]
    return csc_array((np.ones(rows.sum(), np.int32), places), (is_first.sum(), log.shape[1]))


def _with_skipped(items: Ints, met: csc_array, alike: Flags) -> Ints:
    """Add the items that like people met together with each of these: not another form's."""
    rows = met[np.flatnonzero(alike)]
    return np.union1d(items, np.flatnonzero((rows[:, items].T @ rows).toarray().all(axis=0)))


def _in_order(log: Log, items: Ints, sets: Flags) -> Ints:
    if log.position is None:
        return items
    people = np.flatnonzero(sets[log.form_of])[:200]
    rows = np.r_[tuple(map(log.responses_of, people))]
    usual = pd.Series(log.position[rows]).groupby(log.item[rows]).median().reindex(items)
    return items[np.argsort(usual.to_numpy(), kind="stable")]
