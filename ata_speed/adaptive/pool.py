"""A spec made ready for adaptive testing, once for any number of test takers."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from ata_speed.adaptive.ability import AbilityTables
from ata_speed.adaptive.blueprint import adaptive_spec, excluded_items, first_test
from ata_speed.errors import InputError, Mistakes
from ata_speed.models.arrays import Ints
from ata_speed.models.times import ItemTimes
from ata_speed.spec.measures import has_times, require_responses, require_times
from ata_speed.spec.model import Spec
from ata_speed.tables.names import quoted

FIRST_EFFORT = 30
NO_CORRELATION = (
    "ability speed correlation: 0 (default), so the response-time prior changes nothing."
)


class Design(StrEnum):
    """What response times are used for."""

    PLAIN = "plain"
    TIME_PRIOR = "time-prior"
    TIME_CONTROL = "time-control"
    BOTH = "both"

    @property
    def has_prior(self) -> bool:
        return self in (Design.TIME_PRIOR, Design.BOTH)

    @property
    def has_control(self) -> bool:
        return self in (Design.TIME_CONTROL, Design.BOTH)


@dataclass(frozen=True)
class Policy:
    """How items are chosen. `risk` is the chance of running out that time control plans for."""

    design: Design
    risk: float


class Pool:
    """The items, the rules and the search. It never changes, so threads may share it.

    Attributes
    ----------
    spec
        That of a single test.
    left_out
        A sentence on each part of the user's spec that does not apply.
    opening
        Per item, whether it is on the shadow test that everyone's search starts from.
    """

    def __init__(self, spec: Spec) -> None:
        self.spec, self.left_out = adaptive_spec(spec)
        self.bank = bank = spec.bank
        self.usable = ~excluded_items(spec)
        self.responses = require_responses(bank, np.flatnonzero(self.usable))
        self.problem, items, notes = first_test(self.spec)
        self.notes = [*self.spec.notes, *notes]
        self.tables = AbilityTables(self.responses, bank.scored, bank.unit_count)
        self.correlation = spec.ability_speed_correlation or 0.0
        if spec.ability_speed_correlation is None:
            self.notes.append(NO_CORRELATION)
        self.notes += (
            f"Group {quoted(group.name)}: time control plans for a risk of at most its max out of "
            f"time, {100 * group.max_out_of_time:g}%. The proportion that results is not checked."
            for group in spec.groups
            if group.max_out_of_time is not None
        )
        self.limit = self.spec.forms[0].time_limit_seconds

        # Imported here, so that a mistake in the spec is reported before anything is compiled.
        from ata_speed.solvers.search.shadow import ShadowSearch

        self.search = ShadowSearch(self.problem)
        self.anchors = self.search.required
        test = np.isin(np.arange(len(bank.ids)), items)[None]
        nothing, information = np.zeros_like(test), self.tables.information(np.zeros(1))
        (self.opening,) = self.search.improve(
            test, information, forced=nothing, barred=nothing, effort=FIRST_EFFORT
        )

    @cached_property
    def is_timed(self) -> bool:
        """Whether times can say anything about speed."""
        return bool(self.spec.groups) and has_times(self.bank, np.flatnonzero(self.usable))

    @cached_property
    def times(self) -> ItemTimes:
        """Per unit. What is excluded, and so need have no parameters, takes no time."""
        times = require_times(self.bank, np.flatnonzero(self.usable))
        known = np.isfinite(times.variance())
        return replace(
            times,
            q=np.where(known, times.q, 0.0),
            log_variance=np.where(known, times.log_variance, 0.0),
            phi=np.where(known, times.phi, 1.0),
        )

    @cached_property
    def bundles(self) -> Ints:
        """Per item, a number that it shares with its set, or with what must come with it."""
        set_of = self.bank.set_of
        return np.where(set_of >= 0, set_of, len(self.bank.set_names) + self.search.choice_of)


def require_timing(spec: Spec, *, limit: bool) -> None:
    """Refuse a spec that lacks what it takes to predict times, or to compare them with a limit."""
    mistakes = Mistakes()
    if not spec.groups:
        mistakes.add(
            "there is no speed sd. Set 'speed sd' in the settings or add a groups sheet; "
            "calibrate estimates it."
        )
    if limit and spec.forms[0].time_limit_seconds is None:
        mistakes.add("there is no time limit. Set 'time limit' in the settings, or give --limit.")
    with mistakes.collect():
        require_times(spec.bank, np.flatnonzero(~excluded_items(spec)))
    mistakes.raise_any()


def parse_design(name: object) -> Design:
    try:
        return Design("-".join(str(name).lower().replace("_", " ").split()))
    except ValueError:
        raise InputError(f"there is no design '{name}'. Use one of: {', '.join(Design)}.") from None
