"""The report of `screen`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ata_speed.analysis.screening.collusion import FEWEST_COMMON_ITEMS
from ata_speed.analysis.screening.null import FEWEST_FOR_A_NULL
from ata_speed.analysis.screening.screening import EXTREME, Screening
from ata_speed.errors import cautions
from ata_speed.report import charts
from ata_speed.report.document import (
    Block,
    Bullets,
    Chart,
    Document,
    KeyFigure,
    Section,
    Table,
    Tone,
)
from ata_speed.report.log_tables import MOST_PEOPLE_IN_WORKBOOK, people, titled
from ata_speed.report.screen_pacing import pacing_section, pacing_verdicts
from ata_speed.report.wording import count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PEOPLE_DRAWN = 4
_NOT_PROOF = (
    "A flag is a reason to look, not proof. Unusual times also come from a disability, an "
    "interruption, a fault of the system, or plain expertise. Never act on a flag alone."
)
_P_TITLES = {
    "listed_items_p": "Listed items p",
    "preknowledge_p": "Preknowledge p",
    "memorising_p": "Memorising p",
}


def screening_document(screening: Screening, notes: Sequence[str]) -> Document:
    pacing, persons = screening.pacing, screening.persons
    flagged, speeded = int(persons["flagged"].sum()), bool(pacing and pacing.speeded)
    lead = [" ".join(pacing_verdicts(pacing)), *cautions(notes)]
    headline = f"Nobody stands out among {people(len(persons))}."
    if flagged:
        headline = f"{flagged:,} of {people(len(persons))} stand{'s' * (flagged == 1)} out."
        lead.insert(0, _NOT_PROOF)
    elif not screening.can_flag:
        headline = (
            f"It takes {FEWEST_FOR_A_NULL} people to tell what is unusual; nobody is flagged."
        )
    if screening.textbook:
        lead.append("The cut-offs are the model's own, which on real logs flag honest people.")
    sheets = [Table(screening.items, sheet="items")]
    everyone = len(persons) <= MOST_PEOPLE_IN_WORKBOOK
    sheets.insert(0, Table(persons if everyone else persons[persons["flagged"]], sheet="persons"))
    if pacing:
        sheets.append(Table(pacing.positions, sheet="positions"))
    concern = flagged or speeded or screening.items["flagged"].any()
    return Document(
        "Screening",
        headline + " The test is speeded." * speeded,
        Tone.WARNING if concern else Tone.NEUTRAL,
        lead,
        _key_figures(screening),
        [
            pacing_section(pacing),
            _people(screening),
            _items(screening),
            _pairs(screening),
            Section("Method and defaults", [_method(screening), Bullets(notes)]),
        ],
        sheets,
    )


def _key_figures(screening: Screening) -> list[KeyFigure]:
    tables = {"People": screening.persons, "Items": screening.items}
    figures = [
        KeyFigure(f"{name} flagged", f"{table['flagged'].sum():,}", f"of {len(table):,}")
        for name, table in tables.items()
    ]
    if pairs := screening.pairs:
        found = pairs.table["flagged"].sum()
        figures.append(KeyFigure("Pairs flagged", f"{found:,}", f"of {pairs.tested:,} compared"))
    return figures


def _people(screening: Screening) -> Section:
    explanation = (
        "Many very fast, right answers suggest preknowledge; many very slow ones suggest that "
        "items were being memorised."
    )
    if screening.log.score is None:
        explanation += " This log has no scores, so every fast answer counts."
    flagged = screening.persons[screening.persons["flagged"]]
    if not len(flagged):
        caution = "Nobody is flagged. That clears nobody: a cheat who keeps a usual pace is unseen."
        return Section("People", [f"{explanation} {caution}"])
    flagged = flagged.iloc[np.argsort(flagged.filter(like="_p").min(axis=1), kind="stable")]
    table = titled(
        flagged,
        person="Person",
        reasons="Reasons",
        items="Items",
        very_fast_and_right="Very fast and right",
        very_slow="Very slow",
        **_P_TITLES,
    )
    caption = (
        f"'Very' is a residual beyond {EXTREME:g}. responses.csv has these people's responses."
    )
    formats = dict.fromkeys(_P_TITLES.values(), ".1e")
    drawn = flagged[flagged["reasons"] != "collusion"].head(PEOPLE_DRAWN)
    patterns = [_pattern(screening, int(row), drawn.loc[row]) for row in drawn.index]
    return Section(
        "People", [explanation, Table(table, "", caption, formats, most_rows=20), *patterns]
    )


def _pattern(screening: Screening, person: int, row: pd.Series) -> Chart:
    def draw(axes: Axes) -> None:
        own = screening.responses(screening.log.responses_of(person))
        x = own["position"] if "position" in own else pd.Series(np.arange(1, len(own) + 1))
        wrong = own["score"] == 0 if "score" in own else pd.Series(False, own.index)
        axes.axhspan(-2, 2, color=charts.FAINT, alpha=0.6, linewidth=0)
        right = "Right" if "score" in own else "Response"
        axes.plot(x[~wrong], own["residual"][~wrong], "o", markersize=3.5, label=right)
        if wrong.any():
            axes.plot(
                x[wrong], own["residual"][wrong], "x", markersize=4, color=charts.RED, label="Wrong"
            )
        axes.set(xlabel="Position" if "position" in own else "Item", ylabel="Residual")
        charts.legend(axes)

    return Chart(f"person {row['person']}", f"{row['person']}: {row['reasons']}", draw, height=2.6)


def _items(screening: Screening) -> Section:
    flagged = screening.items[screening.items["flagged"]]
    text = (
        "An item looks compromised if it draws far more very fast, right answers than the others, "
        "or if the people flagged for preknowledge are fast on it."
    )
    if not len(flagged):
        return Section("Items", [f"{text} None does."])
    table = titled(
        flagged,
        item="Item",
        people="People",
        very_fast_and_right="Very fast and right",
        everyone_p="Among everyone, p",
        flagged_people_p="Among flagged people, p",
    )
    formats = dict.fromkeys(table.columns[3:], ".1e")
    return Section("Items", [text, Table(table, formats=formats, most_rows=20)])


def _pairs(screening: Screening) -> Section:
    if screening.pairs is None:
        return Section("Pairs", ["Pairs were not compared."])
    pairs = screening.pairs.table
    blocks: list[Block] = [
        "People who work together are slow and fast on the same items, beyond what the items "
        f"explain. Pairs with at least {FEWEST_COMMON_ITEMS} items in common were compared. Check "
        "whether a flagged pair sat at the same time, and whether one sitting was recorded twice."
    ]
    if len(pairs):
        table = titled(
            pairs,
            person_1="Person",
            person_2="Other person",
            common_items="Common items",
            correlation="Correlation",
            p="Pair p",
        )
        # Runners-up are for pairs.csv: a name on the page reads as an accusation.
        shown = table[pairs["flagged"]]
        formats = {"Correlation": ".2f", "Pair p": ".1e"}
        blocks += [Table(shown, formats=formats, sheet="pairs", most_rows=20)] if len(shown) else []
    return Section("Pairs", blocks if len(blocks) > 1 else [f"{blocks[0]} No pair is flagged."])


def _method(screening: Screening) -> str:
    spread = screening.nulls["preknowledge"].spread
    sentences = [
        "Each time is compared with what the person's other times predict for it "
        "(van der Linden, 2011, section 3.4).",
        screening.hurried.any()
        and f"{count(screening.hurried.sum(), 'hurried response')} were set aside.",
        screening.patterns
        and f"Patterns that many people share were taken out ({screening.patterns}).",
        not screening.textbook
        and "What counts as unusual is read from the log itself, where the statistic for "
        f"preknowledge spreads {spread:.1f} times as widely as the model expects.",
        f"Flags are chosen so that about {screening.rate:.0%} of them, at most, are due to chance. "
        "That is a statement about chance, not about guilt.",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))
