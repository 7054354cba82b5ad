"""When to stop: a clock and two signals, shared between threads."""

import math
import threading
import time


class Deadline:
    """The moment by which work must end.

    `expire()` brings it forward to now: solvers hand in the best they have, as Ctrl-C should
    make them. `cancel()`, or setting `stop`, abandons their work at once. Both reach every
    deadline made with `within`, but not the one this was made from.

    >>> whole = Deadline(60)
    >>> part = whole.within(5)
    >>> part.cancel()
    >>> part.expired, whole.expired
    (True, False)
    """

    def __init__(
        self,
        seconds: float = math.inf,
        stop: threading.Event | None = None,
        parent: "Deadline | None" = None,
    ) -> None:
        self.stop = stop or threading.Event()
        self._end = time.monotonic() + seconds
        self._parent = parent

    def within(self, seconds: float = math.inf) -> "Deadline":
        """A deadline that comes after `seconds`, or with this one if that is sooner."""
        return Deadline(seconds, parent=self)

    def expire(self) -> None:
        self._end = -math.inf

    def cancel(self) -> None:
        self.stop.set()

    @property
    def cancelled(self) -> bool:
        return self.stop.is_set() or (self._parent is not None and self._parent.cancelled)

    @property
    def remaining(self) -> float:
        """Seconds left, never negative."""
        if self.stop.is_set():
            return 0.0
        own = max(0.0, self._end - time.monotonic())
        return own if self._parent is None else min(own, self._parent.remaining)

    @property
    def expired(self) -> bool:
        return self.remaining == 0
