"""Names as people type them: headers, sheet names and keywords."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))


def tidy(text: str) -> str:
    """Text without what cannot be seen: outer spaces, odd spaces, accents typed separately."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
        text = re.sub("[\u00a0\u2007\u2009\u202f]", " ", text)
    return text.strip()


def normalise(name: object) -> str:
    """The spelling under which names are compared.

    >>> normalise(" Max_Item\\nUse ")
    'max item use'
    """
    return " ".join(tidy(str(name)).replace("_", " ").lower().split())


def squash(name: str) -> str:
    """Letters and digits alone, for recognising `A-Param` as `a param` or `aParam`."""
    return "".join(filter(str.isalnum, normalise(name)))


def group_key(name: str) -> str:
    """The spelling under which people's attributes are compared.

    >>> group_key("Ｆemale.")
    'female'
    """
    return normalise(unicodedata.normalize("NFKC", name)).removesuffix(".")


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of, if any."""
    spelling_of = {normalise(choice): choice for choice in choices}
    matches = difflib.get_close_matches(normalise(word), spelling_of, n=1, cutoff=0.7)
    return spelling_of[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or else lists the choices.

    >>> did_you_mean("domian", ["domain", "format"])
    "Did you mean 'domain'?"
    >>> did_you_mean("topic", ["domain", "format"])
    "Choose from 'domain', 'format'."
    """
    choices = list(choices)
    if match := closest(word, choices):
        return f"Did you mean '{match}'?"
    return f"Choose from {listed(choices, most=15)}." if choices else ""


def listed(values: Iterable[object], most: int = 8) -> str:
    """Values in quotes, cut short for a message."""
    values = list(values)
    shown = ", ".join(map(quoted, values[:most]))
    return f"{shown} and {len(values) - most:,} more" if len(values) > most else shown


def quoted(value: object, most: int = 60) -> str:
    """A cell's text in quotes, on one line and cut short for a message."""
    text = " ".join(str(value).split())
    return f"'{text[:most]}...'" if len(text) > most else f"'{text}'"
