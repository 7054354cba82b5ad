"""The groups who sit a test, as the total-time model needs them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ata_speed.models.distribution import Mixture, TotalTime
from ata_speed.models.speeds import Speeds
from ata_speed.spec.model import Spec

EVERYONE = "all"


@dataclass(frozen=True, eq=False)
class Takers:
    """One group. Unlike a spec's, its speeds may be a single value or an observed sample."""

    name: str
    speeds: Speeds
    share: float = 1.0
    limit_multiplier: float = 1.0
    max_out_of_time: float | None = None


def takers_of(spec: Spec) -> tuple[Takers, ...]:
    return tuple(
        Takers(
            group.name,
            Speeds(group.speed_mean, group.speed_sd),
            group.share,
            group.limit_multiplier,
            group.max_out_of_time,
        )
        for group in spec.groups
    )


def main_group(takers: Sequence[Takers]) -> Takers:
    """The largest of the groups with the plain limit, or else the largest."""
    return max(takers, key=lambda group: (group.limit_multiplier == 1, group.share))


def name_for_everyone(takers: Sequence[Takers]) -> str:
    """A name for the groups together that is not the name of one of them."""
    name = EVERYONE
    while len(takers) > 1 and any(group.name == name for group in takers):
        name += " groups"
    return name


def together(totals: Sequence[TotalTime], takers: Sequence[Takers]) -> TotalTime:
    """All groups on one form, given each one's total time; its limits are before multipliers."""
    return Mixture(
        totals, [group.share for group in takers], [group.limit_multiplier for group in takers]
    )
