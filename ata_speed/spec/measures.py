"""What each unit adds to a form's information, score or time, and whether that is known.

A bank needs only the parameters that a job uses, so each job demands them here, for the items
that it may touch.
"""

import numpy as np

from ata_speed.errors import InputError, Mistakes
from ata_speed.models.arrays import Flags, Floats, Ints
from ata_speed.models.irt import ItemResponses
from ata_speed.models.times import ItemTimes
from ata_speed.spec.model import Bank

RESPONSE_MEASURES = ("information", "score")
TIME_MEASURES = ("mean time", "time variance")
_MOST_ITEMS_NAMED = 8
_KEEP_OFF = "keep the item off the forms (when assembling, with an exclude rule)."


def require_responses(bank: Bank, items: Ints | None = None) -> ItemResponses:
    """The bank's response models, once sure that the scored ones of `items` (or all) have one."""
    if bank.responses is None:
        raise InputError(bank.why_no_responses or "the bank has no IRT parameters.", at=bank.origin)
    lacking = _uncalibrated(bank.responses) & bank.scored
    refuse_items(
        bank,
        _among(lacking, items),
        "lacks an IRT parameter that its model needs (a above 0; b, or steps b1, b2 and so on; "
        "c for a 3PL item). "
        f"Fill it in, mark the item as not scored, or {_KEEP_OFF}",
        advice=bank.why_no_responses,
    )
    return bank.responses


def require_times(bank: Bank, items: Ints | None = None, *, variances: bool = True) -> ItemTimes:
    """The bank's times per unit, once sure that `items` (or all) and their sets have them.

    With `variances=False` mean times are enough.
    """
    if bank.times is None:
        raise InputError(bank.why_no_times, at=bank.origin)
    count = len(bank.ids)
    if variances and np.isnan(bank.times.log_variance[:count]).all():
        raise InputError(bank.why_no_variances, at=bank.origin)
    lacking = _untimed(bank.times, variances)
    refuse_items(
        bank,
        _among(lacking[:count], items),
        "lacks a time parameter (rt_alpha and rt_beta, rt_phi if the bank has that column, or "
        f"time mean and time sd). Fill it in, or {_KEEP_OFF}",
    )
    sets = bank.units(np.arange(count) if items is None else items)
    if names := [bank.set_names[unit - count] for unit in sets[(sets >= count) & lacking[sets]]]:
        raise InputError(
            f"the sets sheet gives only part of the reading time of {', '.join(names[:10])}. "
            "Give rt_alpha and rt_beta, or time mean and time sd."
        )
    return bank.times


def has_responses(bank: Bank, items: Ints | None = None) -> bool:
    """Whether `require_responses` would pass."""
    if bank.responses is None:
        return False
    return not _among(_uncalibrated(bank.responses) & bank.scored, items).size


def has_times(bank: Bank, items: Ints | None = None, *, variances: bool = True) -> bool:
    """Whether `require_times` would pass."""
    units = slice(None) if items is None else bank.units(items)
    return bank.times is not None and not _untimed(bank.times, variances)[units].any()


def unit_values(bank: Bank, measure: str, at: float = 0.0, items: Ints | None = None) -> Floats:
    """Per unit, its `information` or `score` at an ability, or `mean time` or `time variance`.

    Unscored items add time but no information or score, and so do sets. Parameters are demanded
    of `items` (by default all); any other unit that lacks them counts as 0.
    """
    if measure in TIME_MEASURES:
        times = require_times(bank, items, variances=measure == "time variance")
        return np.nan_to_num(times.mean(at) if measure == "mean time" else times.variance(at))
    responses = require_responses(bank, items)
    per_item = {"information": responses.information, "score": responses.score}[measure](at)
    return np.pad(np.nan_to_num(per_item) * bank.scored, (0, len(bank.set_names)))


def refuse_items(bank: Bank, items: Ints, complaint: str, advice: str = "") -> None:
    """Raise, if there are any `items`, naming each with its row."""
    mistakes = Mistakes()
    if advice and len(items):
        mistakes.add(f"some items lack parameters. {advice}", bank.origin)
    for item in items[:_MOST_ITEMS_NAMED]:
        mistakes.add(f"item {bank.ids[item]} {complaint}", bank.origin_of(item))
    if len(items) > _MOST_ITEMS_NAMED:
        mistakes.add(f"the same goes for {len(items) - _MOST_ITEMS_NAMED} more items.", bank.origin)
    mistakes.raise_any()


def _uncalibrated(responses: ItemResponses) -> Flags:
    return np.isnan(responses.slope + responses.steps[:, 0] + responses.guessing)


def _untimed(times: ItemTimes, variances: bool) -> Flags:
    return np.isnan(times.variance() if variances else times.mean())


def _among(flags: Flags, items: Ints | None) -> Ints:
    found = np.flatnonzero(flags)
    return found if items is None else np.intersect1d(found, items)
