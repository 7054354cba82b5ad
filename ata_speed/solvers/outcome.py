"""The one result type of every way of solving."""

from dataclasses import dataclass
from enum import StrEnum, auto

from ata_speed.models.arrays import Floats, Forms


class Proof(StrEnum):
    OPTIMAL = auto()  # nothing ranks better
    INFEASIBLE = auto()  # the requirements cannot all be met
    NONE = auto()


@dataclass(frozen=True, eq=False)
class Outcome:
    """What was found and what was proved. A time-out or a crash proves nothing."""

    forms: Forms | None = None  # of those without parts; they meet every requirement
    proof: Proof = Proof.NONE
    # No forms have a better objective or, without one, a lower deviation than this.
    bound: float | None = None
    uses: Floats | None = None  # from the pooled model: how many forms hold each item
    failure: str = ""  # why the solver gave no answer, if it broke down


def ranking(deviation: float, loss: float, shortfall: float) -> tuple[float, ...]:
    """Sorts valid forms, best first: by match, objective, preferences, and then closeness."""
    return round(max(deviation, 1.0), 6), round(loss, 9), round(shortfall, 6), deviation
