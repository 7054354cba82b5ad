"""The part of R that TestDesign conditions use. It is parsed and worked out here, never run.

pandas' nullable columns share R's three-valued logic, in which a missing value is neither true
nor false.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import pandas as pd
from lark import Lark, Token, Transformer, UnexpectedInput, v_args
from lark.exceptions import VisitError

from ata_speed.errors import InputError
from ata_speed.spec.grammar import DEEPEST_NESTING, MOST_CHARACTERS
from ata_speed.tables.column import cell_text
from ata_speed.tables.names import did_you_mean, quoted

_GRAMMAR = r"""
?start: either
?either: both ("|" both)*
?both: negation ("&" negation)*
?negation: "!" negation -> negated
    | sum SIGN sum      -> compared
    | sum
?sum: product | sum (PLUS | MINUS) product -> calculated
?product: member | product (TIMES | OVER) member -> calculated
?member: signed | signed "%in%" values -> listed
values: entry | "c(" entry ("," entry)* ")"
?entry: literal | MINUS NUMBER -> below_zero
    | NUMBER ":" NUMBER -> span
?signed: atom | MINUS atom -> negative
?atom: literal | NAME -> column
    | "is.na(" NAME ")" -> missing
    | "(" either ")"
?literal: NUMBER -> number
    | TEXT -> text
    | TRUTH -> truth

SIGN: /==|!=|<=|>=|<(?!-)|>/
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
TRUTH.2: /(TRUE|FALSE)(?![\w.])/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?/
NAME: /(?!is\.na\()[^\W\d_][\w.]*/
TEXT: /"[^"\\]*"|'[^'\\]*'/
%ignore /\s+/
"""
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_LONGEST_SPAN = 100_000


@dataclass(frozen=True)
class Term:
    """Part of an expression: its value for each unit, and its wording in a spec, if it has one."""

    values: pd.Series  # of dtype Float64, boolean or string
    wording: str | None = None
    kind: str = "test"  # or column, literal, and, or

    @property
    def is_text(self) -> bool:
        return isinstance(self.values.dtype, pd.StringDtype)

    @property
    def truth(self) -> pd.Series:
        if self.is_text:
            raise InputError("text stands where a comparison is needed. Compare it with ==.")
        return self.values != 0


def evaluate(text: str, columns: Mapping[str, Term], size: int, notes: list[str]) -> Term:
    """An expression over `columns`, which are keyed by their upper-case names in R."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"the condition has more than {MOST_CHARACTERS:,} characters.")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        rest = text[error.pos_in_stream or 0 :]
        raise InputError(
            f"cannot read the condition {quoted(text)} from {quoted(rest, 20)} on. Use columns, "
            "values, comparisons, %in% c(...), is.na(), &, | and !. R code is never run."
        ) from None
    level = [tree]
    for _ in range(DEEPEST_NESTING):
        level = [child for node in level for child in getattr(node, "children", ())]
    if level:
        raise InputError(f"the condition is nested more than {DEEPEST_NESTING} deep. Simplify it.")
    try:
        return _Evaluator(columns, size, notes).transform(tree)
    except VisitError as error:
        raise error.orig_exc from None


def find_column(name: str, columns: Mapping[str, Term]) -> Term:
    if name.upper() not in columns:
        raise InputError(f"no attribute is called {quoted(name)}. {did_you_mean(name, columns)}")
    return columns[name.upper()]


@v_args(inline=True)
class _Evaluator(Transformer[Token, Term]):
    def __init__(self, columns: Mapping[str, Term], size: int, notes: list[str]) -> None:
        self.columns, self.index, self.notes = columns, pd.RangeIndex(size), notes

    def _literal(self, value: object, dtype: str, wording: str) -> Term:
        return Term(pd.Series(value, self.index, dtype), wording, "literal")

    def number(self, digits: str) -> Term:
        return self._literal(float(digits), "Float64", cell_text(float(digits)))

    def below_zero(self, _: Token, digits: Token) -> Term:
        return self.number(f"-{digits}")

    def text(self, in_quotes: Token) -> Term:
        return self._literal(in_quotes[1:-1], "string", f'"{in_quotes[1:-1]}"')

    def truth(self, word: Token) -> Term:
        return self._literal(word == "TRUE", "boolean", str(word))

    def column(self, name: Token) -> Term:
        return find_column(name, self.columns)

    def span(self, first: Token, last: Token) -> list[float]:
        low, high = sorted((float(first), float(last)))
        if not (low.is_integer() and high.is_integer()) or high - low > _LONGEST_SPAN:
            raise InputError(f"write the range {first}:{last} with >= and <=.")
        return [float(value) for value in range(int(low), int(high) + 1)]

    def values(self, *entries: Term | list[float]) -> list[object]:
        spans = (entry if isinstance(entry, list) else [entry.values[0]] for entry in entries)
        return [value for span in spans for value in span]

    def negative(self, minus: Token, term: Term) -> Term:
        if term.kind == "literal" and term.values.dtype == "Float64":
            return self.number(str(-term.values[0]))
        return self.calculated(self.number("0"), minus, term)

    def calculated(self, left: Term, sign: Token, right: Term) -> Term:
        if left.is_text or right.is_text:
            raise InputError(f"'{sign}' needs numbers on both sides.")
        return Term(_OPERATIONS[sign](*(side.values.astype("Float64") for side in (left, right))))

    def compared(self, left: Term, sign: Token, right: Term) -> Term:
        if not (left.is_text or right.is_text):
            sides = [side.values.astype("Float64") for side in (left, right)]
        elif sign in ("==", "!="):
            sides = [_as_text(left, right), _as_text(right, left)]
        else:
            raise InputError(f"'{sign}' on text depends on the computer's language. Use %in%.")
        plain = (left.kind, right.kind) == ("column", "literal")
        wording = f"{left.wording} {sign.replace('==', '=')} {right.wording}" if plain else None
        return Term(_OPERATIONS[sign](*sides), wording)

    def listed(self, term: Term, values: list[object]) -> Term:
        texts = _as_text(term)
        present = set(texts.dropna())
        wanted = dict.fromkeys(map(cell_text, values))
        known = [text for text in wanted if text in present]
        # Ids that R read as numbers lost their leading zeros on both sides.
        if not term.is_text:
            known += [t.lstrip("0") for t in wanted if t[:1] == "0" and t.lstrip("0") in present]
        if absent := [t for t in wanted if t not in present and t.lstrip("0") not in known]:
            self.notes.append(f"nothing has the value {', '.join(map(quoted, absent[:10]))}.")
        shown = ", ".join(f'"{text}"' if term.is_text else text for text in known)
        wording = f"{term.wording} in ({shown})" if term.kind == "column" and known else None
        return Term(texts.isin(known).astype("boolean"), wording)

    def missing(self, name: Token) -> Term:
        column = self.column(name)
        return Term(column.values.isna().astype("boolean"), f"{column.wording} is empty")

    def negated(self, term: Term) -> Term:
        return Term(~term.truth, term.wording and f"not ({term.wording})")

    def both(self, *terms: Term) -> Term:
        return _joined(terms, "and", operator.and_)

    def either(self, *terms: Term) -> Term:
        return _joined(terms, "or", operator.or_)


def _joined(terms: tuple[Term, ...], word: str, join: Callable[[Any, Any], Any]) -> Term:
    parts = [f"({t.wording})" if t.kind == "or" else t.wording or "" for t in terms]
    wording = f" {word} ".join(parts) if all(term.wording for term in terms) else None
    return Term(reduce(join, (term.truth for term in terms)), wording, word)


def _as_text(term: Term, other: Term | None = None) -> pd.Series:
    """Where a number meets text, R turns the number into text."""
    if not term.is_text:
        return term.values.astype(object).map(cell_text, na_action="ignore").astype("string")
    read_as_numbers = term.values.dropna().str.fullmatch(r"\d+").all()
    if other is not None and other.values.dtype == "Float64" and read_as_numbers:
        return term.values.str.replace(r"^0+(?=\d+$)", "", regex=True)
    return term.values


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")
