"""The reference and existing sheets: forms whose items are already known."""

from dataclasses import dataclass, field

import numpy as np

from ata_speed.errors import InputError, Mistakes, Origin
from ata_speed.models.arrays import Ints
from ata_speed.spec.bank import item_positions
from ata_speed.spec.bank_cells import refuse_rows
from ata_speed.spec.forms import long_forms, positions_of
from ata_speed.spec.model import Bank, KeptItem
from ata_speed.spec.scope import Scope
from ata_speed.spec.sheets import form_key, keyword, placed
from ata_speed.tables.names import did_you_mean, listed, quoted
from ata_speed.tables.table import Table

ROLES = ("keep", "past")


@dataclass(frozen=True)
class Existing:
    forms: dict[str, Ints] = field(default_factory=dict)  # whatever their role
    past: dict[str, Ints] = field(default_factory=dict)
    kept_rows: Table | None = None
    roleless: tuple[str, ...] = ()  # forms that are past by default
    at: Origin = Origin()


def read_reference(table: Table | None, bank: Bank) -> Ints | None:
    if table is None:
        return None
    forms = long_forms(table, bank)
    if len(forms) > 1:
        raise InputError(f"the reference is one form, but this has {listed(forms)}.", at=table.at)
    return next(iter(forms.values()))


def read_existing(table: Table | None, bank: Bank) -> Existing:
    if table is None:
        return Existing()
    forms, mistakes = long_forms(table, bank), Mistakes()
    typed = table.text("role") if "role" in table else np.full(len(table), "")
    keep = np.zeros(len(table), bool)
    for role in dict.fromkeys(typed):
        with mistakes.collect(), placed(table.origin(np.argmax(typed == role))):
            keep[typed == role] = keyword(role or "past", ROLES, "role") == "keep"
    mistakes.raise_any()
    names = table.text("form")
    return Existing(
        forms,
        past=long_forms(table.take(~keep), bank) if keep.any() else forms,
        kept_rows=table.take(keep),
        roleless=tuple(dict.fromkeys(names[typed == ""])),
        at=table.at,
    )


def kept_items(existing: Existing, scope: Scope) -> tuple[KeptItem, ...]:
    if scope.finished is None:
        _refuse_unclear_roles(existing, scope)
    if (table := existing.kept_rows) is None:
        return ()
    names, positions = table.text("form"), positions_of(table)
    form_of, mistakes = {}, Mistakes()
    for name in dict.fromkeys(names):
        form = scope.position_of.get(form_key(name), len(scope.plans))
        if form < len(scope.plain):
            form_of[name] = form
        elif form_key(name) not in scope.absent:
            hint = did_you_mean(name, [scope.plans[form].name for form in scope.plain])
            mistakes.add(
                f"items are kept on {quoted(name)}, which is not a form that holds items. {hint} "
                "Forms are numbered from 1 unless the forms sheet names them.",
                table.origin(np.argmax(names == name)),
            )
    longest = [
        scope.plans[form_of[name]].max_length or np.inf if name in form_of else np.inf
        for name in names
    ]
    with mistakes.collect():
        outside = (positions < 1) | (positions > np.array(longest)) | (positions % 1 > 0)
        refuse_rows(table, outside, "position", "but positions run from 1 to the form's length.")
    mistakes.raise_any()
    items = item_positions(scope.bank, table, "item")
    return tuple(
        KeptItem(form_of[name], int(item), None if np.isnan(position) else int(position))
        for name, item, position in zip(names, items, positions, strict=True)
        if name in form_of
    )


def _refuse_unclear_roles(existing: Existing, scope: Scope) -> None:
    if unclear := [name for name in existing.roleless if form_key(name) in scope.position_of]:
        raise InputError(
            f"form {listed(unclear)} is being assembled, and has rows without a role. Write keep "
            "for items that stay on it, or past for an earlier form.",
            at=existing.at,
        )
    if existing.roleless:
        scope.notes.append(f"Existing forms {listed(existing.roleless)}: role past (default).")
