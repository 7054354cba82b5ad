"""From a workbook, a folder of CSV files or DataFrames to a checked Spec."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from ata_speed.errors import InputError, Mistakes, Origin
from ata_speed.models.arrays import Forms, Ints
from ata_speed.spec import implied
from ata_speed.spec.bank import BANK_HEADERS, read_bank
from ata_speed.spec.blueprint import read_blueprint
from ata_speed.spec.existing import Existing, kept_items, read_existing, read_reference
from ata_speed.spec.forms import FORMS_HEADERS, read_forms
from ata_speed.spec.groups import read_groups
from ata_speed.spec.measures import require_times
from ata_speed.spec.model import Bank, Group, Spec
from ata_speed.spec.plans import Plans, plans_for, read_plans, refuse_unplanned, with_summed_lengths
from ata_speed.spec.scope import Scope
from ata_speed.spec.settings import Settings, read_settings
from ata_speed.spec.sheets import SpecSource, placed, read_spec_sheets
from ata_speed.spec.targets import read_targets
from ata_speed.tables.names import listed, normalise
from ata_speed.tables.reader import Source, Table, read_sheets, read_table

__all__ = ["SpecSource", "load_spec", "load_spec_for_forms"]


def load_spec(source: SpecSource, bank: Source | None = None) -> Spec:
    """The spec for assembling or simulating. `bank` takes the place of the spec's own."""
    inputs = _read(source, bank, {})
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
    inputs = _read(spec, bank, given, speed_sd)
    finished, at = _finished_forms(inputs, forms)
    if with_rules and "forms" in inputs.sheets:
        refuse_unplanned(finished, inputs.plans, at)
    if limit_seconds is not None:
        inputs.settings = replace(inputs.settings, time_limit=limit_seconds)
    plans = plans_for(list(finished), inputs.plans, inputs.settings)
    if limit_seconds is not None:
        inner = {part for plan in inputs.plans for part in plan.parts}
        modules = {normalise(inputs.plans[part].name) for part in inner}
        plans = tuple(
            p if normalise(p.name) in modules else replace(p, time_limit_seconds=limit_seconds)
            for p in plans
        )
    held = tuple(finished.values())
    if with_rules:
        return _with_rules(inputs, plans, held), held
    inputs.mistakes.raise_any()
    return _bare_spec(inputs, plans), held


@dataclass(eq=False)
class _Inputs:
    """Everything that does not depend on which forms are assembled or judged."""

    sheets: dict[str, Table]
    settings: Settings
    groups: tuple[Group, ...]
    bank: Bank
    plans: Plans
    reference: Ints | None
    existing: Existing
    files: list[Path | None]
    notes: list[str]
    mistakes: Mistakes

    def place_of(self, sheet: str) -> Origin:
        return self.sheets[sheet].at if sheet in self.sheets else Origin()


def _read(
    source: SpecSource | None,
    bank: Source | None,
    given: Mapping[str, object],
    speed_sd: float | None = None,
) -> _Inputs:
    notes, mistakes = list[str](), Mistakes()
    sheets = {} if source is None else read_spec_sheets(source, notes, mistakes)
    settings = read_settings(sheets.get("settings"), given, mistakes)
    if settings.speed_sd is None:
        settings = replace(settings, speed_sd=speed_sd)
    groups, plans, items, reference, existing = (), None, None, None, None
    with mistakes.collect():
        groups = read_groups(sheets.get("groups"), settings, notes)
    with mistakes.collect():
        plans = read_plans(sheets.get("forms"), settings, notes)
    with mistakes.collect():
        table = _bank_table(source, bank, settings)
        items = read_bank(
            table,
            scaling_constant=settings.scaling_constant,
            time_unit=settings.time_unit,
            groups=groups,
            sets=sheets.get("sets"),
            columns=sheets.get("columns"),
        )
        # Stand-ins, so that mistakes on these sheets hide none on the others.
        reference, existing = np.empty(0, int), Existing()
        with mistakes.collect():
            reference = read_reference(sheets.get("reference"), items)
        with mistakes.collect():
            existing = read_existing(sheets.get("existing"), items)
    if plans is None or items is None or existing is None:
        raise InputError(*mistakes.messages)
    files = [sheet.path for sheet in (*sheets.values(), table)]
    notes += items.notes
    return _Inputs(
        sheets, settings, groups, items, plans, reference, existing, files, notes, mistakes
    )


def _bank_table(source: SpecSource | None, bank: Source | None, settings: Settings) -> Table:
    if bank is not None:
        return read_table(bank, name="bank", expect=BANK_HEADERS)
    if source is not None and settings.bank:
        path = Path() if isinstance(source, Mapping) else Path(source)
        folder = path if path.is_dir() else path.parent
        # Specs travel between Windows and other systems.
        file = folder / Path(PureWindowsPath(settings.bank).as_posix()).expanduser()
        return read_table(file, name="bank", expect=BANK_HEADERS)
    if source is not None and (own := read_sheets(source, expect={"bank": BANK_HEADERS})):
        return own["bank"]
    raise InputError(
        "there is no bank. Pass one with --bank, name its file in the 'bank' setting, or give "
        "the spec a bank sheet."
    )


def _finished_forms(inputs: _Inputs, source: Source | None) -> tuple[dict[str, Ints], Origin]:
    if source is not None:
        with inputs.mistakes.collect():
            table = read_table(source, name="forms", expect=FORMS_HEADERS)
            inputs.files.append(table.path)
            return read_forms(table, inputs.bank), table.at
    inputs.mistakes.raise_any()
    if inputs.existing.forms:
        inputs.notes.append("No forms were given, so the spec's existing forms are used.")
        return inputs.existing.forms, inputs.existing.at
    inputs.notes.append("No forms were given, so the whole bank is treated as one form.")
    return {"whole bank": np.arange(len(inputs.bank.ids))}, inputs.bank.origin


def _bare_spec(inputs: _Inputs, plans: Plans) -> Spec:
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


def _with_rules(inputs: _Inputs, plans: Plans, finished: Forms | None = None) -> Spec:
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
    rules, kept, targets = list(implied.length_rules(plans, len(inputs.bank.ids))), (), []
    with mistakes.collect():
        rules += read_blueprint(sheets.get("blueprint"), scope, mistakes)
    with mistakes.collect():
        kept = kept_items(inputs.existing, scope)
        rules += implied.keep_rules(kept, inputs.existing.at)
    if for_assembly:
        rules += list(implied.whole_set_rules(rules, scope))
    rules += list(implied.reference_rules(rules, scope, settings, inputs.place_of("reference")))
    if inputs.reference is not None and not inputs.reference.size:
        mistakes.raise_any()  # goals cannot be taken from a reference that is unreadable
    with mistakes.collect():
        targets = read_targets(sheets.get("targets"), scope, inputs.place_of("reference"), mistakes)
    with mistakes.collect():
        _check_group_limits(scope)
    with mistakes.collect(), placed(settings.origins.get("order by", Origin()), "order by: "):
        order_by = tuple(_order_key(key, scope) for key in settings.order_by)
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
        order_by=order_by,
    )


def _absent_forms(inputs: _Inputs, plans: Plans) -> set[str]:
    """Planned forms that are not among those judged, so that rules about them lapse."""
    planned = {normalise(plan.name): plan.name for plan in inputs.plans}
    present = {normalise(plan.name) for plan in plans}
    stated = inputs.settings.forms is not None or "forms" in inputs.sheets
    if stated and len(present) != len(planned):
        inputs.notes.append(f"The spec asks for {len(planned)} forms; {len(present)} are judged.")
    # Under other names, a rule for form 1 may well be meant for one of these.
    return planned.keys() - present if present <= planned.keys() else set()


def _use_limits(inputs: _Inputs, scope: Scope, for_assembly: bool) -> tuple[int, int | None]:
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


def _order_key(typed: str, scope: Scope) -> str:
    return scope.columns.name(typed)
