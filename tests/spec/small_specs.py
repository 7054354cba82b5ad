"""A six-item bank, and sheets written as inline CSV."""

import io
import textwrap

import pandas as pd
import pytest

from ata_speed.errors import InputError
from ata_speed.spec.load import load_spec

BANK = """
    item,a,b,rt_alpha,rt_beta,domain,dok,word count,key,tags
    A,1,-1,2,3,Algebra,1,10,A,linear; graphs
    B,1,0,2,4,Algebra,2,20,B,non-linear
    C,2,0,2,4,Number sense,2,30,,graphs
    D,2,1,2,5,Number sense,3,40,A,
    E,1,2,2,3,Geometry,3,50,,
    F,1,0,2,4,Geometry,,60,B,
"""
PASSAGES = """
    item,b,rt_alpha,rt_beta,set,genre,dok
    A,0,2,3,P,story,1
    B,0,2,3,P,story,2
    C,0,2,3,Q,science,1
    D,0,2,3,Q,science,1
    E,0,2,3,,,2
"""


def table(text):
    return pd.read_csv(io.StringIO(textwrap.dedent(text)), dtype=str, keep_default_na=False)


def sheets(bank=BANK, settings=None, **others):
    """Sheets as CSV text, or as a list of rows given as dictionaries."""
    frames = {
        name: table(sheet) if isinstance(sheet, str) else pd.DataFrame(sheet)
        for name, sheet in {"bank": bank, **others}.items()
    }
    return frames | {"settings": {"scaling constant": 1, "length": 2} | (settings or {})}


def load(**given):
    return load_spec(sheets(**given))


def refusal(**given):
    with pytest.raises(InputError) as caught:
        load(**given)
    return str(caught.value)


def names(spec, units):
    return "".join((spec.bank.ids + spec.bank.set_names)[unit] for unit in units)


def rules_of(spec, kind):
    return [rule for rule in spec.rules if rule.type == kind]
