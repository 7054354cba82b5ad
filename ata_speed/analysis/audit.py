"""Existing forms judged against a spec, profiled, and set beside their delivery log."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from ata_speed.analysis.calibration.groups import speed_groups
from ata_speed.analysis.logs.model import Log
from ata_speed.analysis.observed import FEWEST_PEOPLE, Comparison, compare_totals
from ata_speed.analysis.profiles import Profiles
from ata_speed.analysis.takers import EVERYONE, Takers, takers_of
from ata_speed.assembly.ordering import displaced, splits_a_set
from ata_speed.errors import Caution, InputError
from ata_speed.models.arrays import Floats, Forms, Ints
from ata_speed.models.speed import Population, TimeEvidence
from ata_speed.models.speeds import Speeds
from ata_speed.models.times import ItemTimes
from ata_speed.problem.verdict import Verdict, judge
from ata_speed.spec.measures import require_times
from ata_speed.spec.model import Spec
from ata_speed.tables.ids import refuse_lookalikes
from ata_speed.tables.names import listed

MOST_FORMS_COMPARED = 12
WHOLE_FORM = 0.75  # with less of the shortest form than this, the time limit says nothing


@dataclass(frozen=True, eq=False)
class Audit:
    """The verdict on forms, with all that is known about them.

    Attributes
    ----------
    observed
        Empty without a log. Otherwise the whole log's comparison, then those of single forms.
    notes
        The defaults applied and what could not be worked out, the spec's own notes included.
    """

    spec: Spec
    forms: Forms
    verdict: Verdict
    profiles: Profiles
    observed: tuple[Comparison, ...] = ()
    notes: tuple[str, ...] = ()


def audit_forms(spec: Spec, forms: Forms, log: Log | None = None) -> Audit:
    verdict, takers, notes = judge(spec, forms), takers_of(spec), list(spec.notes)
    notes += _faults_of_order(spec, forms)
    observed: tuple[Comparison, ...] = ()
    if log is not None:
        responses = _Responses.of(log, spec, forms)
        notes += [*log.notes, *responses.notes]
        if not takers:
            speeds = responses.speeds()
            takers = (Takers(EVERYONE, speeds),)
            notes.append(
                "No speed SD was given, so speeds are taken to be normal with the mean "
                f"({speeds.mean:z.3f}) and SD ({speeds.sd:.3f}) estimated from the log."
            )
        profiles, met = Profiles.of(spec, forms, takers), np.median(np.bincount(responses.person))
        whole_forms = float(met) >= WHOLE_FORM * min(map(len, profiles.items))
        if not whole_forms:
            notes.append(
                Caution(
                    f"People in the log typically met only {met:.0f} of the forms' items. Their "
                    "totals check the model, but are not those of whole forms."
                )
            )
        observed = _comparisons(responses, profiles, spec, with_limits=whole_forms)
    return Audit(spec, forms, verdict, Profiles.of(spec, forms, takers), observed, tuple(notes))


def _faults_of_order(spec: Spec, forms: Forms) -> Iterator[Caution]:
    """These fail nothing, since a table of forms need not be in the order of delivery."""
    bank = spec.bank
    if split := [
        plan.name for plan, own in zip(spec.forms, forms, strict=False) if splits_a_set(bank, own)
    ]:
        yield Caution(f"In the order given, a set's items are not adjacent on {listed(split)}.")
    if moved := [bank.ids[kept.item] for kept in displaced(spec, forms)]:
        yield Caution(
            f"In the order given, kept items are not at their positions: {listed(moved)}."
        )


@dataclass(frozen=True, eq=False)
class _Responses:
    """The log's timed responses to the items on the forms; `item` is a position in the bank."""

    times: ItemTimes
    person: Ints
    item: Ints
    seconds: Floats
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, log: Log, spec: Spec, forms: Forms) -> "_Responses":
        on_forms = np.unique(np.concatenate(forms))
        times = require_times(spec.bank, on_forms)
        if log.seconds is None or not log.timed.any():
            raise InputError("the log has no times to compare. Add a time column.", at=log.origin)
        refuse_lookalikes(log.item_ids, spec.bank.ids, "item", "the bank", log.origin)
        positions = np.array([spec.bank.position_of.get(name, -1) for name in log.item_ids])
        wanted = np.isin(positions, on_forms)
        kept = log.timed & wanted[log.item]
        if not kept.any():
            raise InputError(
                f"the log has no time for any item on the forms: its ids look like "
                f"'{log.item_ids[0]}', theirs like '{spec.bank.ids[on_forms[0]]}'. "
                "Use the same ids in both.",
                at=log.origin,
            )
        notes = []
        if others := int((~wanted).sum()):
            notes.append(f"{others:,} of the log's items are on no form; their times are left out.")
        person = np.unique(log.person[kept], return_inverse=True)[1]
        return cls(times, person, positions[log.item[kept]], log.seconds[kept], tuple(notes))

    def take(self, rows: Ints) -> "_Responses":
        return replace(
            self, person=self.person[rows], item=self.item[rows], seconds=self.seconds[rows]
        )

    def speeds(self) -> Speeds:
        """The normal population behind people's estimated speeds, less their estimation error."""
        with np.errstate(divide="ignore", invalid="ignore"):
            evidence = TimeEvidence.per_item(self.times.take(self.item), self.seconds)
        telling = np.isfinite(evidence.precision)  # an item of fixed length says nothing
        precision, pull = np.array(
            [np.bincount(self.person[telling], x[telling]) for x in evidence], float
        )
        precision, pull = precision[precision > 0], pull[precision > 0]
        if len(precision) < FEWEST_PEOPLE:
            raise InputError(
                f"The log has times for {len(precision)} people, too few to estimate the speed SD "
                "from. Give --speed-sd, or 'speed sd' in the spec."
            )
        estimates = pull / precision
        start = Population(max(float(estimates.std()), 1e-6), speed_mean=float(estimates.mean()))
        one_group = np.zeros(len(pull), int)
        found = speed_groups(one_group, [EVERYONE], TimeEvidence(precision, pull), start).iloc[0]
        return Speeds(float(found["speed mean"]), float(found["speed sd"]))

    def form_of(self, items: Forms) -> Ints:
        """Per person, the shortest form that holds all their items; -1 if there is none."""
        size = len(self.times.q)
        lengths = np.array([len(form) for form in items])
        rows = np.repeat(np.arange(len(items)), lengths)
        holds = csr_array((np.ones(len(rows)), (np.concatenate(items), rows)), (size, len(items)))
        took = csr_array(
            (np.ones(len(self.item)), (self.person, self.item)), (self.person.max() + 1, size)
        )
        shared = (took @ holds).tocoo()
        fits = np.flatnonzero(shared.data == np.bincount(self.person)[shared.row])
        fits = fits[np.argsort(lengths[shared.col[fits]], kind="stable")]
        people, first = np.unique(shared.row[fits], return_index=True)
        form = np.full(took.shape[0], -1)
        form[people] = shared.col[fits[first]]
        return form


def _comparisons(
    responses: _Responses, profiles: Profiles, spec: Spec, *, with_limits: bool
) -> tuple[Comparison, ...]:
    """The whole log, then the most-taken forms, whose gaps could cancel in the whole."""
    limits = [plan.time_limit_seconds if with_limits else None for plan in spec.forms]
    whole = profiles.names[0] if len(limits) == 1 else "all forms"
    parts = [(whole, limits[0] if len(set(limits)) == 1 else None, responses)]
    if len(profiles.names) > 1:
        form_of = responses.form_of(profiles.items)
        people = np.bincount(form_of[form_of >= 0], minlength=len(profiles.names))
        for form in np.sort(np.argsort(-people, kind="stable")[:MOST_FORMS_COMPARED]):
            if people[form] >= FEWEST_PEOPLE:
                rows = np.flatnonzero(form_of[responses.person] == form)
                parts.append((profiles.names[form], limits[form], responses.take(rows)))
    return tuple(
        compare_totals(
            part.times,
            part.person,
            part.item,
            part.seconds,
            profiles.takers,
            name=name,
            limit_seconds=limit,
            units=spec.bank.units,
            comparisons=len(parts),
        )
        for name, limit, part in parts
    )
