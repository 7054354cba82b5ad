"""What an assembly run produced."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import TYPE_CHECKING

from ata_speed.models.arrays import Forms
from ata_speed.spec.model import Spec

if TYPE_CHECKING:
    from ata_speed.problem.verdict import Verdict


class Status(StrEnum):
    MATCHED = auto()  # every rule holds and every target is within its tolerance
    OPTIMAL = auto()  # the same, and the maximized or minimized value is proven best
    FEASIBLE = auto()  # the same, without that proof
    MISSED = auto()  # every rule holds, but a target is outside its tolerance
    INFEASIBLE = auto()  # proven: no forms meet the rules
    UNKNOWN = auto()  # no valid forms were found, and nothing was proven


@dataclass(frozen=True, eq=False)
class Assembly:
    """Forms come with the verdict on them, and always meet every rule."""

    spec: Spec
    forms: Forms | None  # those without parts, their items in order
    verdict: "Verdict | None"
    status: Status
    bound: float | None  # proven: on the optimized value if there is one, else on the deviation
    solve_seconds: float
    seed: int
    method: str
    interrupted: bool = False
    conflict: tuple[str, ...] = ()
    explanation: tuple[str, ...] = ()
