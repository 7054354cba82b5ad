"""From a workbook, a folder of CSV files or DataFrames to a checked Spec."""

from dataclasses import replace

import numpy as np

from ata_speed.errors import Caution, InputError, Origin
from ata_speed.models.arrays import Forms, Ints
from ata_speed.spec import implied
from ata_speed.spec.blueprint import read_blueprint
from ata_speed.spec.existing import kept_items
from ata_speed.spec.forms import FORMS_HEADERS, read_forms
from ata_speed.spec.inputs import Inputs, read_inputs
from ata_speed.spec.kept_places import position_rules
from ata_speed.spec.measures import require_times
from ata_speed.spec.model import KeptItem, Shape, Spec
from ata_speed.spec.plans import (
    Plans,
    plans_for,
    refuse_stranded_parts,
    refuse_unplanned,
    with_summed_lengths,
)
from ata_speed.spec.scope import Scope
from ata_speed.spec.sheets import SpecSource, form_key, placed
from ata_speed.spec.targets import read_targets
from ata_speed.tables.names import listed, normalise, quoted
from ata_speed.tables.reader import Source, read_table

__all__ = ["SpecSource", "load_spec", "load_spec_for_forms"]


def load_spec(source: SpecSource, bank: Source | None = None) -> Spec:
    """The spec for assembling or simulating. `bank` takes the place of the spec's own."""
    inputs = read_inputs(source, bank, {})
    if inputs.settings.forms is None and "forms" not in inputs.sheets:
        inputs.notes.append("forms: 1 (default).")
    if any(plan.max_length is None and not plan.parts for plan in inputs.plans):
        inputs.notes.append("length: free (default).")
    return _with_rules(inputs, inputs.plans)


def load_spec_for_forms(
    spec: SpecSource | None = None,
    bank: Source | None = None,
    forms: Source | None = None,
    *,
    limit_seconds: float | None = None,
    speed_sd: float | None = None,
    scaling_constant: float | None = None,
    time_unit: str | None = None,
    with_rules: bool = True,
) -> tuple[Spec, Forms]:
    """The spec for judging finished forms, and their items; one array per form without parts.

    The forms are those of `forms`, or else the spec's existing forms, or else the whole bank.

    Parameters
    ----------
    limit_seconds
        Replaces the time limit of every form that is nobody's part.
    speed_sd
        Stands in if the spec has no speed sd of its own.
    scaling_constant, time_unit
        Replace those settings.
    with_rules
        False leaves out rules and targets, and so demands nothing that only they use.
    """
    given = {"scaling constant": scaling_constant, "time unit": time_unit}
    inputs = read_inputs(spec, bank, given, speed_sd)
    finished, at = _finished_forms(inputs, forms)
    if with_rules and "forms" in inputs.sheets:
        refuse_unplanned(finished, inputs.plans, at)
    if not with_rules:
        refuse_stranded_parts(finished, inputs.plans, at)
        if forms is not None and any(plan.parts for plan in inputs.plans):
            refuse_unplanned(finished, tuple(replace(p, parts=()) for p in inputs.plans), at)
    if limit_seconds is not None:
        inputs.settings = replace(inputs.settings, time_limit=limit_seconds)
    plans = plans_for(list(finished), inputs.plans, inputs.settings)
    if limit_seconds is not None:
        inner = {part for plan in inputs.plans for part in plan.parts}
        modules = {form_key(inputs.plans[part].name) for part in inner}
        plans = tuple(
            p if form_key(p.name) in modules else replace(p, time_limit_seconds=limit_seconds)
            for p in plans
        )
    held, judged = tuple(finished.values()), {form_key(plan.name) for plan in plans}
    if lost := [p.name for p in inputs.plans if p.parts and form_key(p.name) not in judged]:
        inputs.notes.append(
            Caution(f"Left out, since not all their parts are here: {listed(lost)}.")
        )
    if with_rules:
        return _with_rules(inputs, plans, held), held
    if short := [
        p.name for p, items in zip(plans, held, strict=False) if len(items) < p.min_length
    ]:
        inputs.notes.append(Caution(f"Shorter than the spec's length: {listed(short)}."))
    inputs.mistakes.raise_any()
    return _bare_spec(inputs, plans), held


def _finished_forms(inputs: Inputs, source: Source | None) -> tuple[dict[str, Ints], Origin]:
    if source is not None:
        with inputs.mistakes.collect():
            table = read_table(source, name="forms", expect=FORMS_HEADERS)
            inputs.files.append(table.path)
            return read_forms(table, inputs.bank), table.at
    inputs.mistakes.raise_any()
    if inputs.existing.forms:
        _refuse_forms_with_gaps(inputs)
        inputs.notes.append(Caution("No forms were given, so the spec's existing forms are used."))
        return inputs.existing.forms, inputs.existing.at
    inputs.notes.append(Caution("No forms were given, so the whole bank is treated as one form."))
    return {"whole bank": np.arange(len(inputs.bank.ids))}, inputs.bank.origin


def _refuse_forms_with_gaps(inputs: Inputs) -> None:
    """The kept items of a form that awaits replacements take less time than the form will."""
    rows, least = inputs.existing.kept_rows, {form_key(p.name): p.min_length for p in inputs.plans}
    kept = set() if rows is None else set(map(form_key, rows.text("form")))
    if kept:
        inputs.notes.append(
            Caution("Only the kept items are counted, not any that will join them.")
        )
    kept |= set(map(form_key, inputs.existing.roleless))
    for name, items in inputs.existing.forms.items():
        if form_key(name) in kept and len(items) < (length := least.get(form_key(name), 0)):
            raise InputError(
                f"form {quoted(name)} keeps only {len(items)} of its {length} items. Assemble "
                "the spec first, and give the finished forms with --forms.",
                at=inputs.existing.at,
            )


def _bare_spec(inputs: Inputs, plans: Plans) -> Spec:
    settings = inputs.settings
    return Spec(
        bank=inputs.bank,
        forms=with_summed_lengths(plans),
        max_item_use=None,
        reference=inputs.reference,
        groups=inputs.groups,
        existing=inputs.existing.forms,
        time_limit_seconds=settings.time_limit,
        ability_speed_correlation=settings.ability_speed_correlation,
        setting_origins=settings.origins,
        notes=tuple(dict.fromkeys(inputs.notes)),
        files=tuple(dict.fromkeys(file for file in inputs.files if file)),
    )


def _with_rules(inputs: Inputs, plans: Plans, finished: Forms | None = None) -> Spec:
    sheets, settings, mistakes = inputs.sheets, inputs.settings, inputs.mistakes
    scope = Scope(
        inputs.bank,
        with_summed_lengths(plans),
        inputs.notes,
        inputs.groups,
        inputs.reference,
        inputs.existing.past,
        finished,
        _absent_forms(inputs, plans),
    )
    # Assembly's defaults would be false findings under a spec that describes no assembly.
    for_assembly = finished is None or bool(
        settings.length or {"blueprint", "targets", "forms"} & sheets.keys()
    )
    rules = list(implied.length_rules(plans, len(inputs.bank.ids)))
    kept: tuple[KeptItem, ...] = ()
    with mistakes.collect():
        rules += read_blueprint(sheets.get("blueprint"), scope, mistakes)
    with mistakes.collect():
        kept = kept_items(inputs.existing, scope)
        rules += implied.keep_rules(kept, inputs.existing.at)
    if for_assembly:
        rules += list(implied.whole_set_rules(rules, scope))
    if finished is None and any(rule.shape is Shape.PER_SET for rule in rules):
        rules += list(position_rules(kept, scope, inputs.existing.at))
    rules += list(implied.reference_rules(rules, scope, settings, inputs.place_of("reference")))
    with mistakes.collect():
        targets = read_targets(sheets.get("targets"), scope, inputs.place_of("reference"), mistakes)
    with mistakes.collect():
        _check_group_limits(scope)
    with mistakes.collect(), placed(settings.origins.get("order by", Origin()), "order by: "):
        order = dict(_order_key(key, scope) for key in settings.order_by)
    with mistakes.collect():
        least, most = _use_limits(inputs, scope, for_assembly)
    mistakes.raise_any()
    return replace(
        _bare_spec(inputs, plans),
        rules=tuple(rules),
        targets=tuple(targets),
        min_item_use=least,
        max_item_use=most,
        max_overlap=settings.max_overlap,
        kept=kept,
        order_by=tuple(order),
        descending=tuple(column for column, down in order.items() if down),
    )


def _order_key(typed: str, scope: Scope) -> tuple[str, bool]:
    """A column to order by, and whether it runs downwards."""
    column, _, way = normalise(typed).rpartition(" ")
    if column and way in ("asc", "ascending", "desc", "descending"):
        return scope.columns.name(column), way.startswith("desc")
    return scope.columns.name(typed), False


def _absent_forms(inputs: Inputs, plans: Plans) -> set[str]:
    """Planned forms that are not among those judged, so that rules about them lapse."""
    planned = {form_key(plan.name): plan.name for plan in inputs.plans}
    present = {form_key(plan.name) for plan in plans}
    stated = inputs.settings.forms is not None or "forms" in inputs.sheets
    if stated and len(present) != len(planned):
        counts = f"The spec asks for {len(planned)} forms; {len(present)} are judged."
        inputs.notes.append(Caution(counts))
    # Under other names, a rule for form 1 may well be meant for one of these.
    return planned.keys() - present if present <= planned.keys() else set()


def _use_limits(inputs: Inputs, scope: Scope, for_assembly: bool) -> tuple[int, int | None]:
    settings = inputs.settings
    least, most = settings.min_item_use or 0, settings.max_item_use
    if "max item use" not in settings.origins and for_assembly:
        most = 1
        inputs.notes.append("max item use: 1 (default).")
    if settings.min_item_use is None and scope.finished is None:
        inputs.notes.append("min item use: 0 (default).")
    if most is not None and least > most:
        raise InputError(
            f"min item use {least} is above max item use {most}. Raise 'max item use'.",
            at=settings.origins["min item use"],
        )
    if least and len(scope.plain) < sum(not plan.parts for plan in inputs.plans):
        inputs.notes.append("min item use is not judged, since some forms are missing.")
        least = 0
    return least, most


def _check_group_limits(scope: Scope) -> None:
    if limited := [group for group in scope.groups if group.max_out_of_time is not None]:
        if scope.timed:
            require_times(scope.bank, scope.candidates(scope.timed))
        elif not scope.absent:
            raise InputError(
                f"max out of time for {listed(group.name for group in limited)} needs a "
                "'time limit', in the settings or the forms sheet.",
                at=limited[0].origin,
            )
