"""The language of the `where` column: text to a tree. Nothing is ever evaluated as code."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from ata_speed.errors import InputError

MOST_CHARACTERS = 100_000
DEEPEST_NESTING = 50

_GRAMMAR = r"""
?start: either
?either: both ("or"i both)*
?both: term ("and"i term)*
?term: "not"i term                          -> negated
    | "(" either ")"
    | phrase SIGN phrase                    -> compared
    | phrase "in"i listing                  -> listed
    | phrase "not"i "in"i listing           -> not_listed
    | phrase "between"i phrase "and"i phrase -> between
    | phrase "contains"i phrase             -> contains
    | phrase "is"i _empty                   -> empty
    | phrase "is"i "not"i _empty            -> not_empty
_empty: "empty"i | "blank"i
listing: "(" phrase (("," | ";") phrase)* ")"
phrase: WORD+ | QUOTED

SIGN: /<=|>=|<>|!=|==|[=<>≤≥≠]/
QUOTED: /["“”„«][^"“”„«»]*["“”»]|['‘’‚][^'‘’]*['‘’]|`[^`]*`/
WORD: /[^\s()\[\],;=<>!≤≥≠"“”„«»`'‘’‚][^\s()\[\],;=<>!≤≥≠"“”„«»`]*/
%ignore /\s+/
"""
_PLAIN_SIGN = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}


@dataclass(frozen=True)
class Comparison:
    column: str
    sign: str  # =, !=, <, <=, >, >=, contains or empty; = takes any of several values
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Logic:
    word: str  # and, or, not
    terms: tuple["Comparison | Logic", ...]


Condition = Comparison | Logic


def parse_condition(text: str) -> Condition:
    """The tree of a condition.

    >>> parse_condition("word count ≤ 40")
    Comparison(column='word count', sign='<=', values=('40',))
    """
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"the condition has more than {MOST_CHARACTERS:,} characters. "
            "Mark the items in a column of the bank and test that column."
        )
    try:
        condition = _parser().parse(text)
    except UnexpectedInput as error:
        raise InputError(_syntax_message(text, error)) from None
    if _depth(condition) > DEEPEST_NESTING:
        raise InputError(f"the condition is nested more than {DEEPEST_NESTING} deep. Simplify it.")
    return condition


def _depth(condition: Condition) -> int:
    depth, level = 0, [condition]
    while level := [term for node in level if isinstance(node, Logic) for term in node.terms]:
        depth += 1
    return depth


def _syntax_message(text: str, error: UnexpectedInput) -> str:
    ended = getattr(getattr(error, "token", None), "type", "") == "$END"
    rest = text[error.pos_in_stream or 0 :]
    trouble = "it ends too soon" if ended else f"reading stops at '{rest[:30]}'"
    return (
        f"cannot read the condition '{text[:120]}': {trouble}. Write it like "
        'domain = "Number sense" and b >= 0.5, or format in (MC, MS), with a point in decimals '
        "and quotes around names that hold signs, commas, brackets or words such as 'and' and "
        "'or'. Code is never run."
    )


@v_args(inline=True)
class _Builder(Transformer[Token, Condition]):
    def phrase(self, *words: Token) -> str:
        return words[0][1:-1].strip() if words[0].type == "QUOTED" else " ".join(words)

    def listing(self, *values: str) -> tuple[str, ...]:
        return values

    def compared(self, column: str, sign: Token, value: str) -> Condition:
        return Comparison(column, _PLAIN_SIGN.get(sign, str(sign)), (value,))

    def listed(self, column: str, values: tuple[str, ...]) -> Condition:
        return Comparison(column, "=", values)

    def not_listed(self, column: str, values: tuple[str, ...]) -> Condition:
        return self.negated(self.listed(column, values))

    def between(self, column: str, low: str, high: str) -> Condition:
        return self.both(Comparison(column, ">=", (low,)), Comparison(column, "<=", (high,)))

    def contains(self, column: str, value: str) -> Condition:
        return Comparison(column, "contains", (value,))

    def empty(self, column: str) -> Condition:
        return Comparison(column, "empty")

    def not_empty(self, column: str) -> Condition:
        return self.negated(self.empty(column))

    def negated(self, term: Condition) -> Condition:
        return Logic("not", (term,))

    def both(self, *terms: Condition) -> Condition:
        return Logic("and", terms)

    def either(self, *terms: Condition) -> Condition:
        return Logic("or", terms)


@cache
def _parser() -> Any:
    return Lark(_GRAMMAR, parser="lalr", transformer=_Builder())
