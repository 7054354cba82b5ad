"""Which units stand on which forms, held sparsely so that the cost follows the forms' size."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ata_speed.models.arrays import Flags, Floats, Forms, Ints
from ata_speed.spec.model import Spec


def stack(units: Sequence[Ints], values: Sequence[Floats] | None, unit_count: int) -> csr_array:
    """A sparse matrix with one row per entry of `units`, holding `values` or else ones."""
    columns = np.concatenate([np.empty(0, int), *units], dtype=np.int32)
    data = np.ones(len(columns)) if values is None else np.concatenate([np.empty(0), *values])
    starts = np.cumsum([0, *map(len, units)], dtype=np.int32)
    return csr_array((data, columns, starts), shape=(len(units), unit_count))


def scope_flags(scopes: Sequence[tuple[int, ...]], form_count: int) -> Flags:
    """Forms by scopes: whether each scope names each form."""
    flags = np.ones((form_count, len(scopes)), bool)
    for column, scope in enumerate(scopes):
        if len(scope) < form_count:
            flags[:, column] = False
            flags[scope, column] = True
    return flags


class Selection:
    """The items of a spec's forms without parts, and what follows for all its forms.

    Attributes
    ----------
    items, units
        Per form, those with parts included. What stands on a form twice is listed twice.
    counts, held
        Units by forms: how often a unit is there, and 1 if it is there at all.
    """

    def __init__(self, spec: Spec, forms: Forms) -> None:
        if len(forms) != spec.form_count:
            raise ValueError(f"The spec has {spec.form_count} forms, not {len(forms)}.")
        self.spec = spec
        self.items = _with_unions(spec, [np.asarray(items, np.int64) for items in forms])
        self.units = _with_unions(spec, list(map(spec.bank.units, self.items[: len(forms)])))
        self.counts = stack(self.units, None, spec.bank.unit_count).T.tocsr()
        self.counts.sum_duplicates()
        self.has_repeats = bool((self.counts.data > 1).any())
        self.held = self.counts.minimum(1) if self.has_repeats else self.counts

    @property
    def touched(self) -> Flags:
        """Per unit, whether any form holds it."""
        return np.diff(self.held.indptr) > 0

    @cached_property
    def uses(self) -> Ints:
        """Per item, how many forms without parts hold it."""
        plain = np.arange(len(self.items)) < self.spec.form_count
        return (self.held @ plain)[: len(self.spec.bank.ids)].astype(int)

    def overlap(self, items: Ints) -> Ints:
        """How many of `items` each two forms without parts have in common."""
        held = self.held[items][:, : self.spec.form_count].astype(np.int32)
        return (held.T @ held).toarray()


def _with_unions(spec: Spec, plain: list[Ints]) -> Forms:
    unions = (np.concatenate([plain[p] for p in form.parts]) for form in spec.forms[len(plain) :])
    return (*plain, *unions)
