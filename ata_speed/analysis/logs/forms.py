"""The forms behind a log, in which people stop early and skip items."""

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from ata_speed.analysis.logs.model import Log
from ata_speed.models.arrays import Flags, Ints

# A set of items counts as a form if this many people, and this share of them, took it.
FEWEST_ON_A_FORM, SMALLEST_SHARE_ON_A_FORM = 10, 0.01
# Where people run out of time, others get a few items further. At the end of a form, few do.
A_FEW_ITEMS, GOING_ON = 3, 0.25
MOST_OF_A_FORM = 0.6
MOST_FRUITLESS_TRIES = 5
SAMPLE_FORMS = 5
PEOPLE_FOR_AN_ORDER = 1000


class _ItemSets:
    """The distinct sets of items that people met, numbered as in `Log.form_of`."""

    def __init__(self, log: Log) -> None:
        self.log, self.takers = log, np.bincount(log.form_of)
        self.first_taker = np.unique(log.form_of, return_index=True)[1]
        rows = (np.arange(log.shape[0]) == self.first_taker[log.form_of])[log.person]
        places = log.form_of[log.person[rows]], log.item[rows]
        ones = np.ones(len(places[0]), np.int32)
        self.met = csc_array((ones, places), (len(self.takers), log.shape[1]))
        self.lengths = self.met.sum(axis=1)
        people = log.shape[0]
        self.enough = max(min(FEWEST_ON_A_FORM, people), SMALLEST_SHARE_ON_A_FORM * people)

    def items(self, number: int) -> Ints:
        return self.log.item[self.log.responses_of(self.first_taker[number])]

    def shared(self, items: Ints) -> Ints:
        """Per set, how many of these items it has."""
        return self.met[:, items].sum(axis=1)

    def whole_forms(self) -> Flags:
        """The sets that many met, unless they are just places at which people stopped."""
        whole = self.takers >= self.enough
        for number in np.flatnonzero(whole).tolist():
            length = self.lengths[number]
            near = (self.lengths > length) & (self.lengths <= length + A_FEW_ITEMS)
            going_on = self.takers[near & (self.shared(self.items(number)) == length)].sum()
            whole[number] = going_on < GOING_ON * self.takers[number]
        return whole


def took_a_whole_form(log: Log) -> Flags:
    """Per person, whether they met exactly the items of a common form."""
    return _ItemSets(log).whole_forms()[log.form_of]


def common_forms(log: Log) -> list[Ints]:
    """The forms that many took, finished or not, each in its usual order. The commonest first."""
    sets = _ItemSets(log)
    forms, placed = [], np.zeros(len(sets.takers), bool)
    for number in np.flatnonzero(sets.whole_forms()).tolist():
        forms.append(_in_order(log, sets.items(number), np.flatnonzero(log.form_of == number)))
        placed |= sets.shared(sets.items(number)) == sets.lengths
    # A form that hardly anyone finished shows in a long test of which many others are most.
    fruitless = 0
    for number in np.argsort(-sets.lengths, kind="stable").tolist():
        if placed[number]:
            continue
        items = _with_skipped(sets, sets.items(number), ~placed)
        within = ~placed & (sets.shared(items) == sets.lengths)
        if sets.takers[within & (sets.lengths >= MOST_OF_A_FORM * len(items))].sum() >= sets.enough:
            forms.append(_in_order(log, items, np.flatnonzero(within[log.form_of])))
            placed |= within
        elif (fruitless := fruitless + 1) == MOST_FRUITLESS_TRIES:
            break
    return forms


def sample_forms(log: Log) -> list[Ints]:
    """Where everyone had their own items: a few of the longer tests, which nobody cut short."""
    lengths = log.per_person()
    takers = np.unique(log.form_of, return_index=True)[1]
    usual = takers[lengths[takers] == np.quantile(lengths, 0.9, method="higher")]
    return [log.items_of(taker) for taker in usual[:SAMPLE_FORMS]]


def _with_skipped(sets: _ItemSets, items: Ints, among: Flags) -> Ints:
    """Add the items of like tests, if the positions show that one test had room for them all."""
    log = sets.log
    if log.position is None:
        return items
    alike = among & (sets.shared(items) >= MOST_OF_A_FORM * sets.lengths)
    union = np.flatnonzero(alike.astype(int) @ sets.met)
    return union if len(union) <= log.position[alike[log.form_of][log.person]].max() else items


def _in_order(log: Log, items: Ints, people: Ints) -> Ints:
    if log.position is None:
        return items
    rows = np.r_[tuple(map(log.responses_of, people[:PEOPLE_FOR_AN_ORDER]))]
    usual = pd.Series(log.position[rows]).groupby(log.item[rows]).median().reindex(items)
    return items[np.argsort(usual.to_numpy(), kind="stable")]
