"""Ids that a spreadsheet has altered. They are never matched by guesswork."""

import re
from collections.abc import Collection, Iterable

from ata_speed.errors import InputError, Origin

_REMEDY = "Ids must agree in case and leading zeros: keep them as text."


def _bare(text: str) -> str:
    return re.sub(r"(?<![\d.])0+(?=\d)", "", text.casefold().removesuffix(".0"))


def id_hint(typed: str, ids: Iterable[str]) -> str:
    """Ids resemble each other, so only a change of case or leading zeros is suggested."""
    meant = next((item for item in ids if _bare(item) == _bare(typed)), None)
    if meant is None:
        return "Check the id, or add the item to the bank."
    return f"Did you mean {meant}? {_REMEDY}"


def refuse_lookalikes(
    typed: Iterable[str], ids: Collection[str], noun: str, place: str, at: Origin
) -> None:
    """For where an unknown id is allowed, so that 7 would quietly pass for another than 007."""
    known = set(ids)
    if not (unknown := [text for text in dict.fromkeys(typed) if text not in known]):
        return
    spelt = {_bare(text): text for text in ids}
    if alike := [text for text in unknown if _bare(text) in spelt]:
        raise InputError(
            f"{noun} {alike[0]} is not in {place}, but {spelt[_bare(alike[0])]} is (such ids "
            f"in all: {len(alike):,}). {_REMEDY}",
            at=at,
        )
