"""Covariates as the columns of a regression, and as groups to compare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod

import numpy as np

from ata_speed.errors import InputError, Origin
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.tables.names import listed, normalise

MOST_EFFECTS = 60
MOST_IN_INTERACTION = 4

Term = tuple[str, ...]  # normalised column names


@dataclass(frozen=True, eq=False)
class Covariate:
    """A column of categories or of numbers. Numbers are also split in two for the tables."""

    name: str
    levels: tuple[str, ...]  # the baseline first
    level_of: Ints
    numbers: Floats | None = None


@dataclass(frozen=True)
class Effect:
    term: str
    level: str | None  # None if the term is wholly numeric
    baseline: str | None
    unit: float = 1.0  # the SD of its numeric part, which the model works in


@dataclass(frozen=True, eq=False)
class Group:
    term: str
    level: str
    members: Flags
    baseline: int | None = None  # the place of the group that this one is compared with


@dataclass(frozen=True, eq=False)
class Design:
    """Each effect's column is its indicator times one column of `numbers`."""

    covariates: tuple[Covariate, ...]
    effects: tuple[Effect, ...]
    indicators: Flags  # person by effect
    numbers: Floats  # ones, then standardized numeric covariates and their products
    number_of: Ints  # by effect

    @property
    def matrix(self) -> Floats:
        return self.indicators * self.numbers[:, self.number_of]

    @property
    def groups(self) -> list[Group]:
        """Everyone, then the levels of each covariate."""
        groups = [Group("", "Everyone", np.ones(len(self.numbers), dtype=bool))]
        for covariate in self.covariates:
            baseline = len(groups)
            groups += [
                Group(covariate.name, level, covariate.level_of == code, baseline if code else None)
                for code, level in enumerate(covariate.levels)
            ]
        return groups


def parse_terms(by: Sequence[str], columns: Sequence[str]) -> list[Term]:
    """The terms named, with every lower term that an interaction implies.

    >>> parse_terms(["Sex:age"], columns=["sex", "age"])
    [('sex',), ('age',), ('sex', 'age')]
    """
    terms: dict[frozenset[str], Term] = {}
    for text in by:
        parts = [text] if normalise(text) in columns else text.replace("*", ":").split(":")
        names = [normalise(part) for part in parts]
        if not all(names) or len(set(names)) < len(names) or len(names) > MOST_IN_INTERACTION:
            raise InputError(
                f"'{text}' is not a term. Name a column, or up to {MOST_IN_INTERACTION} different "
                "ones with colons between them, as in gender:condition."
            )
        for size in range(1, len(names) + 1):
            for term in combinations(names, size):
                terms.setdefault(frozenset(term), term)
    return sorted(terms.values(), key=len)


def build_design(
    terms: Sequence[Term], covariates: Mapping[str, Covariate], num_people: int, at: Origin
) -> Design:
    """Categories are coded against their baseline; numbers are centred at their mean."""
    factors_of = {t: [covariates[n] for n in t if covariates[n].numbers is None] for t in terms}
    size = sum(prod(len(factor.levels) - 1 for factor in each) for each in factors_of.values())
    if size > MOST_EFFECTS:
        raise InputError(
            f"the terms make {size:,} effects on each trait; the limit is {MOST_EFFECTS}. "
            "Merge categories, or leave out a term.",
            at=at,
        )
    effects, number_of = list[Effect](), []
    indicators = np.ones((num_people, size), dtype=bool)
    products = {frozenset[str](): np.ones(num_people)}
    for term, factors in factors_of.items():
        numeric = {n: values for n in term if (values := covariates[n].numbers) is not None}
        standardized = [(values - values.mean()) / values.std() for values in numeric.values()]
        products.setdefault(frozenset(numeric), np.prod(standardized, axis=0))
        for codes in product(*(range(1, len(factor.levels)) for factor in factors)):
            chosen = list(zip(factors, codes, strict=True))
            for factor, code in chosen:
                indicators[:, len(effects)] &= factor.level_of == code
            number_of.append(list(products).index(frozenset(numeric)))
            effect = Effect(
                term=":".join(covariates[name].name for name in term),
                level=":".join(factor.levels[code] for factor, code in chosen) or None,
                baseline=":".join(factor.levels[0] for factor in factors) or None,
                unit=prod(float(values.std()) for values in numeric.values()),
            )
            effects.append(effect)
    numbers = np.column_stack(list(products.values()))
    design = Design(
        tuple(covariates.values()), tuple(effects), indicators, numbers, np.array(number_of, int)
    )
    _refuse_confounding(design, at)
    return design


def _refuse_confounding(design: Design, at: Origin) -> None:
    """The prior would give such an effect a value that the data do not."""
    columns = np.column_stack([design.numbers[:, 0], design.matrix])
    own_part = np.zeros(columns.shape[1])
    own_part[: len(columns)] = np.abs(np.diag(np.linalg.qr(columns, mode="r")))
    if lost := [e for e, part in zip(design.effects, own_part[1:], strict=True) if part < 1e-6]:
        names = listed(e.term if e.level is None else f"{e.term} = {e.level}" for e in lost)
        raise InputError(
            f"the effect of {names} cannot be told from the others: nobody has some combination "
            "of levels, or one column repeats another. Merge categories, or leave out a term.",
            at=at,
        )
