"""How an assembly run is to be carried out."""

from collections.abc import Callable
from dataclasses import dataclass

DEFAULT_SECONDS = 60.0
METHODS = ("auto", "milp")
# An optimized value this close to its proven bound, as a fraction, ends the run.
CLOSE_ENOUGH = 0.003


@dataclass(frozen=True)
class Options:
    seconds: float = DEFAULT_SECONDS
    seed: int = 0
    best: bool = False
    method: str = "auto"
    solver: str | None = None
    progress: Callable[[str], None] = lambda text: None
