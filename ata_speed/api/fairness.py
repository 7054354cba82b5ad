"""Tell whether a time limit is unfair to a group, from the items that people did not reach."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ata_speed.analysis.fairness.reader import Request, read_responses
from ata_speed.analysis.fairness.study import Study, study_fairness
from ata_speed.analysis.logs.layout import LogLayout
from ata_speed.api.result import Folder, Result, input_files
from ata_speed.errors import InputError
from ata_speed.report.document import Document, Table
from ata_speed.report.fairness import fairness_document, fairness_summary
from ata_speed.tables.column import cell_text
from ata_speed.tables.reader import Source

OneOrMore = str | float | Iterable[str | float] | None

FEWEST_DRAWS, MOST_DRAWS = 100, 100_000
LARGEST_TAU0 = 20


@dataclass(frozen=True, eq=False)
class FairnessResult(Result):
    """Gaps are a group minus its baseline; `low` and `high` bound a 95% HPD interval."""

    command = "fairness"
    file_names = ("effects.csv", "items.csv", "persons.csv")
    study: Study

    @property
    def converged(self) -> bool | None:
        """None if no model was fitted, as when nobody runs out of time."""
        return self.study.converged

    @property
    def correlation(self) -> float | None:
        """The posterior mean of the correlation between ability and completion."""
        return dict(self.latent[["parameter", "mean"]].to_numpy()).get("correlation")

    @property
    def effects(self) -> pd.DataFrame:
        """The effect of each term on each trait, in logits and standardized."""
        return self.study.effects

    @property
    def gaps(self) -> pd.DataFrame:
        """Each group's score gap, as observed and as it would be if everyone reached every item."""
        return self.study.gaps

    @property
    def latent(self) -> pd.DataFrame:
        """The variances, covariance and correlation of the traits, and tau0 and tau1."""
        return self.study.latent

    @property
    def groups(self) -> pd.DataFrame:
        """Completion rates, mean counts and Cronbach's alpha."""
        return self.study.groups

    @property
    def differences(self) -> pd.DataFrame:
        """Cohen's d on the items reached, attempted and correct."""
        return self.study.differences

    @property
    def items(self) -> pd.DataFrame:
        return self.study.items

    @property
    def persons(self) -> pd.DataFrame:
        return self.study.persons

    @property
    def exit_status(self) -> int:
        return int(self.converged is False)

    def _details(self) -> Mapping[str, Any]:
        study, fit = self.study, self.study.fit
        return {
            "converged": self.converged,
            "headline": self.document.headline,
            "stopping": str(study.stopping),
            "people": len(study.responses.person_ids),
            "correlation": self.correlation,
            "effects": self.effects,
            "gaps": self.gaps,
            "latent": self.latent,
            "groups": self.groups,
            "differences": self.differences,
            "items": self.items,
            "diagnostics": fit and fit.diagnostics | {"reach_misfit": study.reach_misfit},
            "notes": study.notes,
        }

    def _document(self) -> Document:
        return fairness_document(self.study)

    def _summary(self) -> Sequence[str | Table]:
        return fairness_summary(self.study)

    def _files(self) -> Mapping[str, pd.DataFrame]:
        return {"effects.csv": self.effects, "items.csv": self.items, "persons.csv": self.persons}


def fairness(
    responses: Source,
    by: OneOrMore = None,
    *,
    items: OneOrMore = None,
    not_reached: OneOrMore = None,
    omitted: OneOrMore = None,
    correct: OneOrMore = None,
    wrong: OneOrMore = None,
    where: str | None = None,
    baseline: Mapping[str, object] | None = None,
    numeric: OneOrMore = None,
    categorical: OneOrMore = None,
    person: str | None = None,
    item: str | None = None,
    score: str | None = None,
    position: str | None = None,
    time: str | None = None,
    fix_tau0: float | None = None,
    fit_anyway: bool = False,
    max_draws: int = 20_000,
    seed: int = 0,
    out: Folder | None = None,
    progress: Callable[[str], None] = lambda text: None,
) -> FairnessResult:
    """Separate a gap in ability from a gap in getting through the test.

    Parameters
    ----------
    responses
        A file or DataFrame with a row per person and the items in order, or a log.
    by
        Columns that describe people. "a:b" is an interaction, and implies "a" and "b".
    items
        Item columns: names, patterns such as "q*", or ranges such as "q1..q25".
    not_reached, omitted, correct, wrong
        Codes, besides empty, 1 and 0. Empty and `not_reached` cells are not reached only in a
        trailing run. An `omitted` cell always counts as reached.
    where
        A condition that picks a subgroup, such as "gender = woman".
    baseline
        The level that the others are compared with, by column. By default the first in order.
    numeric, categorical
        Columns of numbers to read as a trend, or as codes.
    person, item, score, position, time
        Columns of a log, where their headers are not recognised.
    fix_tau0
        Hold tau0 at this value, and do not estimate it. The paper holds it at 1.
    fit_anyway
        Fit the model even if few people stop early, or their stopping looks like skipping.
    max_draws
        Sampling ends when the chains have converged, or at this many draws over all four.
    """
    if not FEWEST_DRAWS <= max_draws <= MOST_DRAWS:
        raise InputError(f"--max-draws must be between {FEWEST_DRAWS} and {MOST_DRAWS:,}.")
    if fix_tau0 is not None and not math.fabs(fix_tau0) <= LARGEST_TAU0:
        raise InputError(f"--fix-tau0 must be between -{LARGEST_TAU0} and {LARGEST_TAU0}.")
    if seed < 0:
        raise InputError("--seed must be 0 or more.")
    request = Request(
        by=_texts(by),
        items=_texts(items),
        where=where,
        correct=_texts(correct),
        wrong=_texts(wrong),
        omitted=_texts(omitted),
        not_reached=_texts(not_reached),
        numeric=_texts(numeric),
        categorical=_texts(categorical),
        baselines={name: cell_text(level) for name, level in (baseline or {}).items()},
        layout=LogLayout(person=person, item=item, time=time, score=score, position=position),
    )
    inputs = input_files(responses)
    with FairnessResult.saving(out, inputs) as save:
        study = study_fairness(
            *read_responses(responses, request),
            fixed_tau0=None if fix_tau0 is None else float(fix_tau0),
            fit_anyway=fit_anyway,
            most_draws=max_draws,
            seed=seed,
            progress=progress,
        )
        return save(FairnessResult(study, inputs=inputs, seed=seed))


def _texts(given: OneOrMore) -> tuple[str, ...]:
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(map(str, given if several else [given]))  # type: ignore[arg-type]
