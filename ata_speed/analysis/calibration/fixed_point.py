"""Anderson acceleration, which turns hundreds of EM steps into a few dozen."""

from collections.abc import Callable

import numpy as np

from ata_speed.models.arrays import Floats

MEMORY = 10
LONGEST_LEAP = 0.5


def solve(
    step: Callable[[Floats], Floats], start: Floats, tolerance: float = 2e-5, most_steps: int = 500
) -> tuple[Floats, int, bool]:
    """A point that `step` leaves in place, the steps taken, and whether it was reached.

    Walker and Ni (2011): leap to the mix of recent points whose changes cancel best.

    >>> point, _, converged = solve(np.cos, np.array([1.0]))
    >>> point.round(4), converged
    (array([0.7391]), True)
    """
    points: list[Floats] = []
    changes: list[Floats] = []
    current, smallest, stalled = start, np.inf, 0
    for count in range(1, most_steps + 1):
        following = step(current)
        change = following - current
        if np.abs(change).max() < tolerance:
            return following, count, True
        size = float(np.linalg.norm(change))
        smallest, stalled = (size, 0) if size < 0.8 * smallest else (smallest, stalled + 1)
        if len(points) > 1 and not size < 2 * np.linalg.norm(changes[-1]):
            # The leap went astray: go on from the last plain step.
            current, points, changes = points[-1], [], []
            continue
        # Leaps can circle a plateau that plain steps cross, so a long stall alternates the two.
        kept = 0 if stalled % (3 * MEMORY) >= MEMORY else MEMORY
        old = max(len(points) - kept, 0)
        points, changes = points[old:], changes[old:]
        points.append(following)
        changes.append(change)
        current = following - _leap(points, changes)
    return points[-1] if points else current, most_steps, False


def _leap(points: list[Floats], changes: list[Floats]) -> Floats | float:
    if len(points) < 2:
        return 0.0
    mix = np.linalg.lstsq(np.diff(changes, axis=0).T, changes[-1], rcond=1e-8)[0]
    leap = mix @ np.diff(points, axis=0)
    return leap / max(1.0, np.abs(leap).max() / LONGEST_LEAP)
