"""A first deal of items that is right on average.

A reference form is seldom typical of the bank. Forms that start at random would race for the
items that lead towards it, and the last ones would starve. So each item gets a chance of being
used, as even as possible (maximum entropy) given that the average form meets every row within
the items' use limits, and the items drawn are dealt round like cards.
"""

import numpy as np
from threadpoolctl import ThreadpoolController

from ata_speed.models.arrays import Floats, Ints
from ata_speed.models.irt import logistic
from ata_speed.problem.model import Role
from ata_speed.solvers.search.engine import Engine
from ata_speed.solvers.search.layout import Layout
from ata_speed.solvers.search.state import FORCED, NONE, OPEN

NEWTON_STEPS = 12
MOST_KINDS = 32


# Threads would make the rounding of matrix products, and so the forms, depend on the cores.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def deal(engine: Engine, rng: np.random.Generator) -> None:
    """Give every form its first choices."""
    layout = engine.layout
    kinds: dict[bytes, list[int]] = {}
    for form in range(layout.form_count):
        kinds.setdefault(layout.rows.applies[form].tobytes(), []).append(form)
        engine.place(form, np.zeros(0, int))
    lengths = starting_lengths(layout)
    for forms in kinds.values():
        if len(kinds) > MOST_KINDS:
            hands = [np.zeros(0, int)] * len(forms)
        else:
            hands = _hands(engine, forms, lengths[forms].mean(), rng)
        for form, hand in zip(forms, hands, strict=True):
            engine.place(form, hand, layout.lengths[form, 0] if len(hand) else lengths[form])


def starting_lengths(layout: Layout) -> Floats:
    least, most = layout.lengths.T
    owed = layout.min_use @ layout.size / layout.form_count
    affordable = layout.max_use @ layout.size / layout.form_count
    middle = np.where(most < layout.size.sum(), (least + most) / 2, least)
    return np.clip(np.clip(middle, owed, affordable), least, most)


def _hands(engine: Engine, forms: list[int], length: float, rng: np.random.Generator) -> list[Ints]:
    layout, s = engine.layout, engine.state
    count = layout.choice_count
    marks = s.marks[forms, :count]
    units = s.units[:count]
    room = np.minimum(units["max_use"] - units["use"], (marks == OPEN).sum(axis=0)) / len(forms)
    fixed = (marks == FORCED).mean(axis=0)

    slots = engine.panel.slot_rows
    slots = slots[layout.rows.applies[forms[0], slots] & (layout.rows.pair[slots] == NONE)]
    slots = slots[~np.isin(layout.rows.role[slots], (Role.EQUAL, Role.EQUAL_RELATIVE))]
    rows = s.rows[slots]
    values = layout.rows.matrix[slots][:, :count].toarray()
    low, high = rows["pull_low"], rows["pull_high"]
    inset = np.minimum((high - low) / 4, rows["spread"])
    longest = max(length, layout.lengths[forms, 1].mean() - 1)
    values = np.vstack([values, layout.size])
    low, high = np.append(low + inset, length), np.append(high - inset, longest)
    chance = _chances(values, low - values @ fixed, high - values @ fixed, room)

    # Systematic sampling along the content categories gives each form its share of each.
    categories = values[:-1][(rows["linear"] > 0)][:64]
    order = np.lexsort([rng.random(count), *categories[::-1]])
    drawn = np.diff(np.floor(np.cumsum(chance[order] * len(forms)) + rng.random()), prepend=0)
    cards = np.repeat(order, drawn.astype(int))
    if layout.max_use.max() > 1:  # dealt in a fixed order, neighbouring forms would be near copies
        owner = np.concatenate(
            [rng.permutation(len(forms)) for _ in range(0, len(cards) + 1, len(forms))]
        )
    else:
        owner = np.arange(len(cards)) % len(forms)
    cards = cards[np.argsort(owner[: len(cards)], kind="stable")]
    return np.split(cards, np.cumsum(np.bincount(owner[: len(cards)], minlength=len(forms)))[:-1])


def _chances(values: Floats, low: Floats, high: Floats, room: Floats) -> Floats:
    """Damped Newton steps on the logits until expected totals are within their bounds."""
    scale = np.sqrt((values**2) @ room / max(room.sum(), 1e-9)) + 1e-12
    values = (values / scale[:, None]).astype(np.float32)
    low, high = low / scale, high / scale
    share = np.clip(low[-1] / max(values[-1] @ room, 1e-9), 1e-6, 0.99)
    logits = np.full(len(room), np.log(share / (1 - share)))
    pressed = np.zeros(len(low), bool)
    for _ in range(NEWTON_STEPS):
        used = logistic(logits)
        totals = values @ (room * used).astype(np.float32)
        missing = np.clip(np.clip(totals, low, high) - totals, -1e4, 1e4)
        pressed |= missing != 0
        weighted = values[pressed] * np.sqrt(room * used * (1 - used)).astype(np.float32)
        curvature = (weighted @ weighted.T).astype(float)
        curvature += np.diag(curvature.diagonal() * 1e-5 + 1e-6)
        step = np.linalg.solve(curvature, missing[pressed]) @ values[pressed]
        size = float(np.sqrt(np.average(step**2, weights=room * used + 1e-30)))
        logits = np.clip(logits + step / max(size, 1.0), -30, 30)
        if size < 0.03:
            break
    return room * logistic(logits)
